//! Functions that two profiles call by different names.
//!
//! A closure's name holds its line, which moves. Either of two folded functions can lend its name to
//! both. And a name says more where there was debug information, or where a later arcprof recorded it.
//! Rust has two schemes of symbols, which spell most names differently.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::profile::name::{self, Parts};
use crate::profile::rust_name::{self, RustName};
use crate::profile::{Function, Profile};

/// What a function can be recognised by, within its module.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Clue<'a> {
    /// A build id, and an address in that build.
    Code(&'a [u8], u64),
    Symbol(&'a str),
    Name(Cow<'a, str>),
    /// A closure's name without its place.
    Unplaced(&'a str),
    Alias(&'a str),
    /// Whether the symbol is in Rust's v0 scheme, and what the other scheme has of its name. Within one
    /// scheme this would confuse the instances of a generic function.
    Rust(bool, RustName),
}

/// One profile, and what each of its modules is called in both.
pub struct Side<'a, 'k> {
    pub profile: &'a Profile,
    pub module_keys: &'k [&'a str],
}

/// For the base and then the new profile, the name under which each function is compared.
pub fn names<'a>(base: &Side<'a, '_>, new: &Side<'a, '_>) -> [Vec<&'a str>; 2] {
    let own = |side: &Side<'a, '_>| side.profile.functions.iter().map(|function| &*function.name).collect();
    let (mut of_base, mut of_new): (Vec<_>, Vec<_>) = (own(base), own(new));
    // The base goes first, so that rows have today's names where they can.
    adopt(base, &mut of_base, new, &of_new);
    adopt(new, &mut of_new, base, &of_base);
    [of_base, of_new]
}

/// Gives each of our functions that has no namesake among theirs the name of its counterpart.
fn adopt<'a>(ours: &Side<'a, '_>, our_names: &mut [&'a str], theirs: &Side<'a, '_>, their_names: &[&'a str]) {
    let mut present = FxHashSet::default();
    // `None` for a clue that leads to several names.
    let mut by_clue = FxHashMap::<_, Option<&str>>::default();
    for (function, &name) in theirs.profile.functions.iter().zip(their_names) {
        let module = theirs.module_keys[function.module.index()];
        present.insert((module, name));
        if function.nameless_offset().is_none() {
            let aliases = function.aliases.iter().map(|alias| Clue::Alias(alias));
            let names = aliases.chain([Clue::Name(name.into())]).chain(in_rust(function, |is_v0| is_v0));
            for clue in identity(theirs.profile, function).chain(names) {
                let known = by_clue.entry((module, clue)).or_insert(Some(name));
                *known = known.filter(|&known| known == name);
            }
        }
    }
    for (function, name) in ours.profile.functions.iter().zip(our_names) {
        let module = ours.module_keys[function.module.index()];
        if !present.contains(&(module, *name)) {
            let plainer = [name::undecorated(&function.name).into(), Cow::from(&function.symbol)];
            let other_names = function.aliases.iter().map(Cow::from).chain(plainer).map(Clue::Name);
            let other_names = other_names.chain(in_rust(function, |is_v0| !is_v0));
            let mut clues =
                identity(ours.profile, function).chain([Clue::Alias(&function.name)]).chain(other_names);
            *name = clues.find_map(|clue| *by_clue.get(&(module, clue))?).unwrap_or(name);
        }
    }
}

/// The clues that are the same on both sides, surest first.
fn identity<'a>(profile: &'a Profile, function: &'a Function) -> impl Iterator<Item = Clue<'a>> {
    let build = Some(&*profile[function.module].build_id).filter(|build| !build.is_empty());
    let code = build.zip(function.address).map(|(build, address)| Clue::Code(build, address.0));
    // Earlier profiles have clang's `.__uniq.N` and `.__part.N` in their symbols.
    let symbol = function.symbol.split(".__").next().unwrap_or_default();
    // An inlined function can have only `step` for a symbol, and every OpenMP region `.omp_outlined.`.
    let is_distinctive = (function.address.is_some() || symbol.starts_with('_')) && !symbol.starts_with('.');
    let parts = Parts::of(&function.name);
    let unplaced = parts.is_closure().then(|| &function.name[..function.name.len() - parts.suffix.len()]);
    [code, is_distinctive.then_some(Clue::Symbol(symbol)), unplaced.map(Clue::Unplaced)].into_iter().flatten()
}

/// The clues of a Rust function for the scheme that `scheme` picks, surest first.
fn in_rust<'a>(function: &Function, scheme: fn(bool) -> bool) -> impl Iterator<Item = Clue<'a>> {
    let is_v0 = function.symbol.starts_with("_R");
    let names = (is_v0 || rust_name::is_old_symbol(&function.symbol)).then(|| {
        let numbered = RustName::of(&function.name);
        let instance = RustName { path: function.name.replace("::<", "<"), ..numbered.clone() };
        [instance, numbered.clone(), RustName { path: name::undecorated(&numbered.path), ..numbered }]
    });
    names.into_iter().flatten().map(move |name| Clue::Rust(scheme(is_v0), name))
}
