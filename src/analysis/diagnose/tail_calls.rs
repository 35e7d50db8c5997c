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
    let weighed = moved.iter().filter_map(|arc| {
        let seconds = summary[arc.callee].per_call(summary[arc.callee].total.seconds)? * arc.count;
        Some((arc, summary.percent(seconds)))
    });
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
