//! Choosing the part of a call graph that is worth drawing.

use rustc_hash::FxHashSet;

use crate::analysis::summary::{Arc, Summary};
use crate::profile::{FunctionId, Profile};

/// More arcs than this for each function make a drawing unreadable, and slow to lay out.
const ARCS_PER_FUNCTION: usize = 2;
/// Where functions are left out, so are arcs with a smaller share, but for those of a cycle.
const LEAST_ARC_PERCENT: f64 = 0.5;
/// What time counts for when a function only passes it on.
const WRAPPER_WEIGHT: f64 = 0.01;
/// The same for a function of the system or one that nothing calls, such as those that start a thread.
const PLUMBING_WEIGHT: f64 = 0.001;
/// How many callers are followed in search of ones that are drawn, for all the functions together.
const DETOUR_STEPS: usize = 1_000_000;

pub struct Drawing {
    /// The heaviest first.
    pub functions: Vec<FunctionId>,
    /// Indices into `Summary::arcs`.
    pub arcs: Vec<usize>,
    /// Caller and callee, joined through functions that are not drawn.
    pub detours: Vec<(FunctionId, FunctionId)>,
}

impl Drawing {
    /// At most `limit` of the `ranked` functions, with the arcs that matter most.
    pub fn of(profile: &Profile, summary: &Summary, ranked: &[FunctionId], limit: usize) -> Self {
        let functions = heaviest(profile, summary, ranked, limit);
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

fn heaviest(profile: &Profile, summary: &Summary, ranked: &[FunctionId], limit: usize) -> Vec<FunctionId> {
    let mut weighed: Vec<_> = ranked.iter().map(|&id| (weight(profile, summary, id), id)).collect();
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
    weighed.into_iter().take(limit).map(|(_, id)| id).collect()
}

/// The time that a function spends itself or divides among its callees. Ranking by total time would
/// fill a drawing with wrappers that only pass their time on. Of those, two kinds are landmarks: `main`,
/// and the user's function that hands its time to the system, as that is where it can be saved.
fn weight(profile: &Profile, summary: &Summary, id: FunctionId) -> f64 {
    let is_system = |function: FunctionId| profile[profile[function].module].is_system();
    let row = &summary[id];
    let is_plumbing = is_system(id) || row.callers.is_empty();
    let callees = row.callees.iter().map(|&arc| &summary.arcs[arc]);
    let heirs = callees.filter(|arc| arc.callee != id && (is_plumbing || !is_system(arc.callee)));
    let passed_on = heirs.map(|arc| arc.total.seconds).fold(0.0, f64::max);
    let kept = (row.total.seconds - passed_on).max(row.own.seconds);
    let wrapper = if is_plumbing { PLUMBING_WEIGHT } else { WRAPPER_WEIGHT };
    if profile[id].name == "main" { row.total.seconds } else { kept + wrapper * row.total.seconds }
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
        .take(DETOUR_STEPS.div_ceil(drawn.len()))
        .find(|id| drawn.contains(id))
}
