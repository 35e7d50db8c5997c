//! Choosing the part of a call graph that is worth drawing.

use rustc_hash::FxHashSet;

use crate::analysis::summary::{Arc, Summary};
use crate::profile::FunctionId;

/// More arcs than this for each function make a drawing unreadable, and slow to lay out.
const ARCS_PER_FUNCTION: usize = 2;
/// Where functions are left out, so are arcs with a smaller share, but for those of a cycle.
const LEAST_ARC_PERCENT: f64 = 0.5;
/// How far up a function's callers are followed in search of one that is drawn.
const LONGEST_DETOUR: usize = 10_000;

pub struct Drawing {
    /// The function with the most self time comes first.
    pub functions: Vec<FunctionId>,
    /// Indices into `Summary::arcs`.
    pub arcs: Vec<usize>,
    /// Caller and callee, joined through functions that are not drawn.
    pub detours: Vec<(FunctionId, FunctionId)>,
}

impl Drawing {
    /// At most `limit` of the `ranked` functions, with the arcs that matter most.
    pub fn of(summary: &Summary, ranked: &[FunctionId], limit: usize) -> Self {
        let functions = heaviest(summary, ranked, limit);
        let drawn: FxHashSet<FunctionId> = functions.iter().copied().collect();
        let (mut arcs, mut spare, mut detours) = (Vec::new(), Vec::new(), Vec::new());
        for &callee in &functions {
            let callers = summary[callee].callers.iter().copied();
            let direct: Vec<usize> =
                callers.filter(|&arc| drawn.contains(&summary.arcs[arc].caller)).collect();
            // Each function keeps its heaviest caller, so that pruning cuts nothing loose.
            let kept = direct.iter().copied().find(|&arc| summary.arcs[arc].caller != callee);
            arcs.extend(kept);
            spare.extend(direct.iter().copied().filter(|&arc| Some(arc) != kept));
            let is_direct = |caller| direct.iter().any(|&arc| summary.arcs[arc].caller == caller);
            let ancestor = drawn_ancestor(summary, callee, &drawn).filter(|&caller| !is_direct(caller));
            detours.extend(ancestor.map(|caller| (caller, callee)));
        }
        spare.retain(|&arc| functions.len() == ranked.len() || matters(summary, &summary.arcs[arc]));
        spare.sort_by(|&a, &b| {
            let (a, b) = (&summary.arcs[a], &summary.arcs[b]);
            b.total.seconds.total_cmp(&a.total.seconds).then(b.calls.cmp(&a.calls))
        });
        spare.truncate(limit.saturating_mul(ARCS_PER_FUNCTION) - arcs.len() - detours.len());
        arcs.extend(spare);
        Self { functions, arcs, detours }
    }
}

fn matters(summary: &Summary, arc: &Arc) -> bool {
    arc.total.percent >= LEAST_ARC_PERCENT || is_in_cycle(summary, arc)
}

pub fn is_in_cycle(summary: &Summary, arc: &Arc) -> bool {
    summary[arc.caller].cycle.is_some_and(|cycle| summary[arc.callee].cycle == Some(cycle))
}

/// Takes in turn by self time and by total time: the first alone would give only leaves, and the
/// second only the trunk.
fn heaviest(summary: &Summary, ranked: &[FunctionId], limit: usize) -> Vec<FunctionId> {
    let mut by_total = ranked.to_vec();
    by_total.sort_by(|&a, &b| summary[b].total.seconds.total_cmp(&summary[a].total.seconds));
    let mut seen = FxHashSet::default();
    let in_turn = ranked.iter().zip(&by_total).flat_map(|(&leaf, &trunk)| [leaf, trunk]);
    in_turn.filter(|&id| seen.insert(id)).take(limit).collect()
}

/// The first drawn function on the way up through the heaviest callers.
fn drawn_ancestor(summary: &Summary, start: FunctionId, drawn: &FxHashSet<FunctionId>) -> Option<FunctionId> {
    let mut visited = FxHashSet::from_iter([start]);
    let heaviest_caller = |&callee: &FunctionId| {
        summary[callee]
            .callers
            .iter()
            .map(|&arc| summary.arcs[arc].caller)
            .find(|&caller| visited.insert(caller))
    };
    std::iter::successors(Some(start), heaviest_caller)
        .skip(1)
        .take(LONGEST_DETOUR)
        .find(|id| drawn.contains(id))
}
