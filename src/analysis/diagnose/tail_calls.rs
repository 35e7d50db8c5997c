//! The finding about arcs that tail calls have moved.

use rustc_hash::FxHashSet;

use super::{heaviest, mention};
use crate::analysis::summary::{Arc, Summary};
use crate::profile::{Finding, FunctionId, MovedCalls, Profile};

/// The share of all time that one moved arc must carry to be worth a finding.
const MOVED_PERCENT: f64 = 20.0;
const CURE: &str = "Rebuild with -fno-optimize-sibling-calls to keep the arcs of the source.";

/// Only the machine code shows which calls have `moved`, so whoever had it at hand must tell.
pub fn tail_calls(profile: &Profile, moved: &[MovedCalls]) -> Option<Finding> {
    if moved.is_empty() && profile.patched_modules().is_empty() {
        return None;
    }
    let summary = Summary::of(profile);
    of_hooks(profile, &summary, moved).or_else(|| of_stubs(profile, &summary))
}

/// A hook counts a jump for the jumper's caller, and that is where the stacks have it too.
fn of_hooks(profile: &Profile, summary: &Summary, moved: &[MovedCalls]) -> Option<Finding> {
    let estimates = moved.iter().filter_map(|arc| {
        let seconds = summary[arc.callee].per_call(summary[arc.callee].total.seconds)? * arc.count;
        Some((arc, summary.percent(seconds)))
    });
    // Few arcs can be this heavy, and only those are worth a pass over the stacks.
    let weighed = estimates.filter(|&(_, share)| share > MOVED_PERCENT);
    let weighed = weighed.map(|(arc, share)| (arc, share.min(outside_jumper(profile, summary, arc))));
    let (arc, share) = heaviest(weighed)?;
    (share > MOVED_PERCENT).then(|| {
        let [apparent, jumper, callee] =
            [arc.apparent_caller, arc.jumper, arc.callee].map(|id| mention(profile, id));
        let evidence = format!(
            "{jumper} ends by jumping to {callee}, so those calls show as made by {apparent}, and about \
             {share:.0}% of the time is missing from the total of {jumper}."
        );
        Finding::advice("tail-calls", evidence).cure(CURE)
    })
}

/// A stub counts a jump for the jumper, so the time is on an arc that has no calls. Between patched modules
/// every real call has a count.
fn of_stubs(profile: &Profile, summary: &Summary) -> Option<Finding> {
    let is_patched = |function: FunctionId| profile[profile[function].module].patched;
    let counted = || summary.arcs.iter().filter(|arc| arc.calls.is_some() && arc.caller != arc.callee);
    let weigh = |timed: &Arc| {
        let (apparent_caller, callee) = (timed.caller, timed.callee);
        let called: FxHashSet<_> =
            counted().filter(|arc| arc.caller == apparent_caller).map(|arc| arc.callee).collect();
        let jumps = counted().filter(|arc| arc.callee == callee && called.contains(&arc.caller));
        // The jump itself never has time, as a call by the same function would.
        let jump = jumps.filter(|arc| arc.total.seconds == 0.0).max_by_key(|arc| arc.calls)?;
        let arc = MovedCalls { apparent_caller, jumper: jump.caller, callee, count: jump.calls? as f64 };
        Some((arc, summary.percent(timed.total.seconds).min(outside_jumper(profile, summary, &arc))))
    };
    let uncounted = summary.arcs.iter().filter(|arc| {
        let is_heavy = summary.percent(arc.total.seconds) > MOVED_PERCENT;
        is_heavy && arc.calls.is_none() && is_patched(arc.caller) && is_patched(arc.callee)
    });
    let (arc, share) = heaviest(uncounted.filter_map(weigh)).filter(|&(_, share)| share > MOVED_PERCENT)?;
    let [apparent, jumper, callee] =
        [arc.apparent_caller, arc.jumper, arc.callee].map(|id| mention(profile, id));
    let evidence = format!(
        "{jumper} ends by jumping to {callee}. Those calls are counted rightly, but their time shows under \
         {apparent}, so up to {share:.0}% of the time is missing from the total of {jumper}."
    );
    let finding = Finding::advice("tail-calls", evidence);
    let is_system = profile[profile[arc.jumper].module].is_system();
    Some(finding.cure(if is_system { "Read the two functions' times together." } else { CURE }))
}

/// The share of all time that the callee has while the jumper is not above it anyway, as it is if the
/// jumper has called itself.
fn outside_jumper(profile: &Profile, summary: &Summary, arc: &MovedCalls) -> f64 {
    if !profile.has_stacks() {
        let cycle = summary[arc.jumper].cycle;
        let is_recursive = arc.apparent_caller == arc.jumper
            || cycle.is_some() && cycle == summary[arc.apparent_caller].cycle;
        return if is_recursive { 0.0 } else { 100.0 };
    }
    // For each stack, whether it holds the callee and whether it holds the jumper.
    let mut holds = Vec::<[bool; 2]>::with_capacity(profile.stacks.len());
    for stack in &profile.stacks {
        let [callee, jumper] = stack.parent.map_or([false; 2], |parent| holds[parent.index()]);
        let function = profile[stack.location].function;
        holds.push([callee || function == arc.callee, jumper || function == arc.jumper]);
    }
    let outside = profile.samples.iter().filter(|sample| holds[sample.stack.index()] == [true, false]);
    summary.percent(outside.map(|sample| sample.seconds).sum())
}
