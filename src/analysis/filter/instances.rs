//! Making one function of all the instances of a template or a generic function.

use rustc_hash::FxHashMap;

use crate::profile::name::Parts;
use crate::profile::{Function, FunctionId, Profile};

/// Gives the frames and calls of each instance to the first of its kind, which loses its template
/// arguments. Returns, by function, the one that now stands for it.
pub fn merge_instances(profile: &mut Profile) -> Vec<FunctionId> {
    let mut first = FxHashMap::default();
    let mut merged: Vec<FunctionId> = (0..profile.functions.len()).map(FunctionId::new).collect();
    for (at, kept) in merged.iter_mut().enumerate() {
        let function = &mut profile.functions[at];
        let Some(name) = generic_name(function) else { continue };
        let is_lower_bound = std::mem::take(&mut function.calls_are_lower_bound);
        // Overloads share a name, but not a line.
        *kept = *first.entry((function.module, name.clone(), function.start)).or_insert(*kept);
        function.name = name;
        profile[*kept].calls_are_lower_bound |= is_lower_bound;
    }
    for location in &mut profile.locations {
        let inlined = location.inlined.iter_mut().map(|scope| &mut scope.function);
        inlined.chain([&mut location.function]).for_each(|function| *function = merged[function.index()]);
    }
    profile.calls.iter_mut().for_each(|call| call.callee = merged[call.callee.index()]);
    super::sum_equal_calls(profile);
    merged
}

/// The name that a function shares with the other instances, if it can have any.
fn generic_name(function: &Function) -> Option<String> {
    let parts = Parts::of(&function.name);
    // Rust's usual symbols end in a hash, which may be all that tells its instances apart.
    let has_hash =
        function.symbol.rsplit_once("17h").is_some_and(|(_, hash)| hash.len() == 17 && hash.ends_with('E'));
    let has_arguments = parts.path.matches('<').count() > parts.stem().matches('<').count();
    (has_hash || has_arguments).then(|| parts.bare())
}
