//! Who calls whom, for the filters that must follow calls.

use crate::analysis::callgraph::{Arc, CallGraph};
use crate::profile::{Call, Profile};

/// The node that stands for unknown callers. The others are functions, by index.
pub fn unknown(profile: &Profile) -> usize {
    profile.functions.len()
}

pub fn caller(profile: &Profile, call: &Call) -> usize {
    call.site.map_or(unknown(profile), |site| profile[site].function.index())
}

/// The graph of the counted calls that are `wanted`.
pub fn counted(profile: &Profile, wanted: impl Fn(&Call) -> bool) -> CallGraph {
    let arc =
        |call: &Call| Arc { caller: caller(profile, call), callee: call.callee.index(), count: call.count };
    let mut arcs: Vec<Arc> = profile.calls.iter().filter(|call| wanted(call)).map(arc).collect();
    arcs.sort_unstable_by_key(|arc| (arc.caller, arc.callee));
    arcs.dedup_by(|next, kept| {
        let equal = (next.caller, next.callee) == (kept.caller, kept.callee);
        if equal {
            kept.count = kept.count.saturating_add(next.count);
        }
        equal
    });
    CallGraph::new(unknown(profile) + 1, arcs)
}

/// Marks every node that steps lead to from one that is marked.
pub fn spread<Steps: Iterator<Item = usize>>(
    mut marked: Vec<bool>,
    steps: impl Fn(usize) -> Steps,
) -> Vec<bool> {
    let mut pending: Vec<usize> = (0..marked.len()).filter(|&node| marked[node]).collect();
    while let Some(node) = pending.pop() {
        pending.extend(steps(node).filter(|&next| !std::mem::replace(&mut marked[next], true)));
    }
    marked
}
