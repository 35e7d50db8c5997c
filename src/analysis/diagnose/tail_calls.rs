//! The finding about arcs that tail calls have moved.

use super::{heaviest, mention};
use crate::analysis::summary::Summary;
use crate::profile::{Finding, MovedCalls, Profile};

/// The share of all time that one moved arc must carry to be worth a finding.
const MOVED_PERCENT: f64 = 20.0;

/// Only the machine code shows which calls have `moved`, so whoever had it at hand must tell.
pub fn tail_calls(profile: &Profile, moved: &[MovedCalls]) -> Option<Finding> {
    if moved.is_empty() {
        return None;
    }
    let summary = Summary::of(profile);
    let estimates = moved.iter().filter_map(|arc| {
        let seconds = summary[arc.callee].per_call(summary[arc.callee].total.seconds)? * arc.count;
        Some((arc, summary.percent(seconds)))
    });
    // Few arcs can be this heavy, and only those are worth a pass over the stacks.
    let weighed = estimates.filter(|&(_, share)| share > MOVED_PERCENT);
    let weighed = weighed.map(|(arc, share)| (arc, share.min(outside_jumper(profile, &summary, arc))));
    let (arc, share) = heaviest(weighed)?;
    (share > MOVED_PERCENT).then(|| {
        let [apparent, jumper, callee] =
            [arc.apparent_caller, arc.jumper, arc.callee].map(|id| mention(profile, id));
        let evidence = format!(
            "{jumper} ends by jumping to {callee}, so those calls show as made by {apparent}, and about \
             {share:.0}% of the time is missing from the total of {jumper}."
        );
        Finding::advice("tail-calls", evidence)
            .cure("Rebuild with -fno-optimize-sibling-calls to keep the arcs of the source.")
    })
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
