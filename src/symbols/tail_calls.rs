//! Arcs that tail calls have moved.
//!
//! When `f` ends by jumping to `g`, the hook in `g` finds the return address of the call to `f`. So
//! one call site seems to call both, and the code of `f` holds a jump to `g`.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Image;
use crate::profile::{FunctionId, LocationId, ModuleId, MovedCalls, Origin, Profile};

/// What the arcs from one call instruction have in common. A gmon file rounds return addresses down
/// to two words, and its reader finds the instruction again only where that names the callee.
fn place(profile: &Profile, site: LocationId, image: Option<&Image>) -> (FunctionId, u64) {
    let (function, address) = (profile[site].function, profile[site].address.0);
    let Some(image) = image.filter(|_| profile.origin == Origin::Gmon) else { return (function, address) };
    let returns_to = image.direct_call(address).map_or(address, |call| call.returns_to);
    (function, returns_to / (2 * image.layout().word_size as u64))
}

/// `image_of` gives the code of a module, where it is at hand.
pub fn moved_calls<'a>(
    profile: &Profile,
    image_of: impl Fn(ModuleId) -> Option<&'a Image>,
) -> Vec<MovedCalls> {
    let mut sites: FxHashMap<(FunctionId, u64), FxHashMap<FunctionId, f64>> = FxHashMap::default();
    for call in &profile.calls {
        if let Some(site) = call.site {
            let image = image_of(profile[profile[site].function].module);
            *sites.entry(place(profile, site, image)).or_default().entry(call.callee).or_default() +=
                call.count as f64;
        }
    }
    sites.retain(|_, callees| callees.len() > 1);

    let mut jumps: FxHashMap<FunctionId, FxHashSet<&str>> = FxHashMap::default();
    let mut moved = BTreeMap::new();
    for ((apparent_caller, _), callees) in sites {
        let by_symbol: FxHashMap<_, _> =
            callees.keys().map(|&id| (profile[id].symbol.as_str(), id)).collect();
        for (&jumper, &entries) in &callees {
            let targets = jumps.entry(jumper).or_insert_with(|| {
                let function = &profile[jumper];
                let code = image_of(function.module).zip(function.address);
                code.map(|(image, entry)| image.jumps_out_of(entry)).unwrap_or_default()
            });
            for &callee in
                targets.iter().filter_map(|symbol| by_symbol.get(symbol)).filter(|&&id| id != jumper)
            {
                // Each entry to a function leaves it by at most one jump.
                *moved.entry([apparent_caller, jumper, callee]).or_default() += callees[&callee].min(entries);
            }
        }
    }
    let row = |([apparent_caller, jumper, callee], count): ([FunctionId; 3], f64)| MovedCalls {
        apparent_caller,
        jumper,
        callee,
        count,
    };
    moved.into_iter().map(row).collect()
}
