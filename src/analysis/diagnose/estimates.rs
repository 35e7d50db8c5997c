//! Findings about totals that were estimated from call counts.

use super::{heaviest, mention};
use crate::analysis::summary::Summary;
use crate::profile::{Circumstance, Cure, Finding, FunctionId, Profile};

/// The share of all time that a guess must move between callers to be worth a finding.
const GUESSED_PERCENT: f64 = 25.0;

pub fn findings(profile: &Profile) -> Vec<Finding> {
    if profile.has_stacks() {
        return Vec::new();
    }
    let summary = Summary::of(profile);
    [averaged(profile, &summary), in_cycle(profile, &summary)].into_iter().flatten().collect()
}

fn with_cure(finding: Finding) -> Finding {
    finding
        .cure(Cure::by_recording("`arcprof record` measures them."))
        .cure_for(Circumstance::Unrecordable, "Go by self times and call counts, which need no such guess.")
}

fn averaged(profile: &Profile, summary: &Summary) -> Option<Finding> {
    let callers = |id: FunctionId| {
        let arcs = summary[id].callers.iter().map(|&at| &summary.arcs[at]);
        arcs.filter(|arc| arc.caller != id).count()
    };
    let functions = (0..profile.functions.len()).map(FunctionId::new);
    let shared = functions.filter(|&id| summary[id].cycle.is_none() && callers(id) > 1);
    let (function, share) = heaviest(shared.map(|id| (id, summary.percent(summary[id].total.seconds))))?;
    (share > GUESSED_PERCENT).then(|| {
        let evidence = format!(
            "{} takes {share:.0}% of the time and has {} callers. A gmon file holds no stacks, so their \
             totals assume that every call costs the average, and may be far out.",
            mention(profile, function),
            callers(function)
        );
        with_cure(Finding::advice("totals-from-averages", evidence))
    })
}

fn in_cycle(profile: &Profile, summary: &Summary) -> Option<Finding> {
    let seconds = |members: &[FunctionId]| {
        let own: f64 = members.iter().map(|&id| summary[id].own.seconds).sum();
        members.iter().map(|&id| summary[id].total.seconds).fold(own, f64::max)
    };
    let (members, share) =
        heaviest(summary.cycles.iter().map(|cycle| (cycle, summary.percent(seconds(cycle)))))?;
    let (function, _) = heaviest(members.iter().map(|&id| (id, summary[id].own.seconds)))?;
    (share > GUESSED_PERCENT).then(|| {
        let evidence = format!(
            "{} is in a cycle of {} functions that call each other and take at least {share:.0}% of the \
             time. A gmon file holds no stacks, so the total of each cannot be known.",
            mention(profile, function),
            members.len()
        );
        with_cure(Finding::advice("totals-in-cycle", evidence))
    })
}
