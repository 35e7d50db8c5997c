//! Joining counted calls and sampled stacks into one row for each caller and callee.

use super::share::{Share, Shares};
use crate::profile::{Call, Certainty, FunctionId, Profile, StackId};

#[derive(Clone, Debug)]
pub struct Arc {
    pub caller: FunctionId,
    pub callee: FunctionId,
    /// `None` if the arc was only sampled.
    pub calls: Option<u64>,
    pub certainty: Certainty,
    /// Time in the callee and below it, when called from this caller. A sample counts once.
    pub total: Share,
}

pub(super) fn of(profile: &Profile, shares: &Shares) -> Vec<Arc> {
    let sampled = |stack: StackId| {
        profile[stack].parent.map(|parent| (profile.function_of(parent), profile.function_of(stack)))
    };
    let counted = |call: &Call| call.site.map(|site| (profile[site].function, call.callee));

    let mut pairs: Vec<_> = (0..profile.stacks.len()).map(StackId::new).filter_map(sampled).collect();
    pairs.extend(profile.calls.iter().filter_map(counted));
    pairs.sort_unstable();
    pairs.dedup();
    let index = |pair| pairs.binary_search(&pair).ok();

    let totals = shares.total(pairs.len(), |stack| sampled(stack).and_then(index));
    let mut arcs: Vec<Arc> = std::iter::zip(&pairs, totals)
        .map(|(&(caller, callee), total)| Arc {
            caller,
            callee,
            calls: None,
            certainty: Certainty::Exact,
            total,
        })
        .collect();
    for call in &profile.calls {
        if let Some(at) = counted(call).and_then(index) {
            arcs[at].calls = Some(arcs[at].calls.unwrap_or(0).saturating_add(call.count));
            arcs[at].certainty = arcs[at].certainty.max(profile.certainty(call));
        }
    }
    // Filters leave stacks that no sample reaches.
    arcs.retain(|arc| arc.calls.is_some() || arc.total.seconds > 0.0);
    arcs
}
