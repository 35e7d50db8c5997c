//! Arcs that tail calls have moved.
//!
//! When `f` ends by jumping to `g`, the hook in `g` finds the return address of the call to `f`. So
//! one call site seems to call both, and the code of `f` holds a jump to `g`.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{heaviest, mention};
use crate::analysis::summary::Summary;
use crate::profile::{FunctionId, LocationId, ModuleId, Note, Origin, Profile};
use crate::symbols::Image;

/// The share of all time that one moved arc must carry to be worth a finding.
const MOVED_PERCENT: f64 = 20.0;

/// `image_of` gives the code of a module, where it is at hand.
pub fn tail_calls<'a>(profile: &Profile, image_of: impl Fn(ModuleId) -> Option<&'a Image>) -> Option<Note> {
    let moved = moved_calls(profile, image_of);
    if moved.is_empty() {
        return None;
    }
    let summary = Summary::of(profile);
    let weighed = moved.into_iter().filter_map(|(arc, calls)| {
        let seconds = summary[arc.callee].per_call(summary[arc.callee].total.seconds)? * calls;
        Some((arc, summary.percent(seconds)))
    });
    let (arc, share) = heaviest(weighed)?;
    (share > MOVED_PERCENT).then(|| {
        let [apparent, jumper, callee] =
            [arc.apparent_caller, arc.jumper, arc.callee].map(|id| mention(profile, id));
        let message = format!(
            "{jumper} ends by jumping to {callee}, so those calls show as made by {apparent}, and about \
             {share:.0}% of the time is missing from the total of {jumper}. Rebuild with \
             -fno-optimize-sibling-calls to keep the arcs of the source."
        );
        Note::new("tail-calls", message)
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct MovedArc {
    apparent_caller: FunctionId,
    jumper: FunctionId,
    callee: FunctionId,
}

/// What the arcs from one call instruction have in common. A gmon file rounds return addresses down
/// to two words, and its reader finds the instruction again only where that names the callee.
fn place(profile: &Profile, site: LocationId, image: Option<&Image>) -> (FunctionId, u64) {
    let (function, address) = (profile[site].function, profile[site].address.0);
    let Some(image) = image.filter(|_| profile.origin == Origin::Gmon) else { return (function, address) };
    let returns_to = image.direct_call(address).map_or(address, |call| call.returns_to);
    (function, returns_to / (2 * image.layout().word_size as u64))
}

fn moved_calls<'a>(
    profile: &Profile,
    image_of: impl Fn(ModuleId) -> Option<&'a Image>,
) -> BTreeMap<MovedArc, f64> {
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
                let arc = MovedArc { apparent_caller, jumper, callee };
                *moved.entry(arc).or_default() += callees[&callee].min(entries);
            }
        }
    }
    moved
}
