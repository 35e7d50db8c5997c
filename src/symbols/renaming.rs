//! Naming a stored profile's code anew, from symbols that have turned up since it was made.
//!
//! A profile keeps the address of every frame, so this gives what recording would have given.

use rustc_hash::FxHashMap;

use super::calls::{self, CallSite, Callee, CountedCall};
use super::image::Image;
use super::resolver::Resolver;
use crate::profile::{Builder, Function, FunctionId, LinkAddr, LocationId, ModuleId, Profile};

/// Takes the names and lines of `module` from `image`, which must be of the same build.
pub fn rename(mut profile: Profile, module: ModuleId, image: &Image) -> Profile {
    let old_calls = std::mem::take(&mut profile.calls);
    // A file that holds only debug information lacks the code by which stubs are named.
    let gets_name = |function: &Function, address: LinkAddr| {
        function.module == module
            && !function.symbol.ends_with("@plt")
            && image.function_at(address).is_some()
    };
    let renamed: Vec<(LocationId, LinkAddr)> = (profile.locations.iter().enumerate())
        .filter(|(_, location)| gets_name(&profile[location.function], location.address))
        .map(|(at, location)| (LocationId::new(at), location.address))
        .collect();

    // The flag is no part of a function's identity, so it is set again once the names are settled.
    let mut lower_bounds = Vec::new();
    for (at, function) in profile.functions.iter_mut().enumerate() {
        if std::mem::take(&mut function.calls_are_lower_bound) {
            lower_bounds.push(FunctionId::new(at));
        }
    }

    let mut builder = Builder::resume(profile);
    let mut resolver = Resolver::of_module(image, module);
    let sites: FxHashMap<LocationId, CallSite> =
        renamed.into_iter().map(|(old, address)| (old, resolver.call_site(&mut builder, address))).collect();
    let mut callee = |builder: &mut Builder, old: FunctionId| {
        let function = &builder.profile()[old];
        let entry = function.address.filter(|&entry| gets_name(function, entry));
        entry.map_or(Callee::whole(old), |entry| resolver.callee(builder, entry))
    };
    for old in lower_bounds {
        let new = callee(&mut builder, old).function;
        builder.mark_calls_as_lower_bound(new);
    }
    // Names show which counts are of a function going on into its own split-off part.
    let counted: Vec<CountedCall> = (old_calls.into_iter())
        .map(|call| CountedCall {
            thread: call.thread,
            site: call.site.map(|old| sites.get(&old).copied().unwrap_or(CallSite::whole(old))),
            callee: callee(&mut builder, call.callee),
            count: call.count,
            certainty: call.certainty,
        })
        .collect();
    calls::add_calls(&mut builder, &counted);

    let mut profile = builder.finish();
    for stack in &mut profile.stacks {
        stack.location = sites.get(&stack.location).map_or(stack.location, |site| site.location);
    }
    profile[module].stripped &= image.is_stripped();
    profile[module].optimised = profile[module].optimised.or_else(|| image.is_optimised());
    drop_unused(&mut profile, module);
    profile
}

/// Drops the locations and functions of `module` to which nothing refers any more.
fn drop_unused(profile: &mut Profile, module: ModuleId) {
    let mut is_used: Vec<bool> =
        profile.locations.iter().map(|row| profile[row.function].module != module).collect();
    locations_used(profile).for_each(|id| is_used[id.index()] = true);
    let places = keep(&mut profile.locations, &is_used);
    locations_used(profile).for_each(|id| *id = LocationId::new(places[id.index()]));

    let mut is_used: Vec<bool> =
        profile.functions.iter().map(|row| row.module != module || row.calls_are_lower_bound).collect();
    functions_used(profile).for_each(|id| is_used[id.index()] = true);
    let places = keep(&mut profile.functions, &is_used);
    functions_used(profile).for_each(|id| *id = FunctionId::new(places[id.index()]));
}

fn locations_used(profile: &mut Profile) -> impl Iterator<Item = &mut LocationId> {
    let sites = profile.calls.iter_mut().filter_map(|call| call.site.as_mut());
    profile.stacks.iter_mut().map(|stack| &mut stack.location).chain(sites)
}

fn functions_used(profile: &mut Profile) -> impl Iterator<Item = &mut FunctionId> {
    let frames = profile.locations.iter_mut().flat_map(|location| {
        std::iter::once(&mut location.function)
            .chain(location.inlined.iter_mut().map(|inner| &mut inner.function))
    });
    frames.chain(profile.calls.iter_mut().map(|call| &mut call.callee))
}

/// Keeps the rows that are used, and returns the new place of each.
fn keep<Row>(rows: &mut Vec<Row>, is_used: &[bool]) -> Vec<usize> {
    let mut flags = is_used.iter();
    rows.retain(|_| flags.next() == Some(&true));
    is_used
        .iter()
        .scan(0, |kept, &is_used| Some(std::mem::replace(kept, *kept + usize::from(is_used))))
        .collect()
}
