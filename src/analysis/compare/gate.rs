//! Whether a change may pass.

use std::collections::BTreeSet;

use super::{ArcChange, Change, Comparison, FunctionChange, Presence, Side, Verdict};
use crate::profile::{Ending, Profile, Run};

/// With fewer samples than this on a side, it has no times to speak of.
const LEAST_SAMPLES: f64 = 10.0;
/// A run that takes less than this has only started and ended.
const START_UP_SECONDS: f64 = 0.002;
/// A run that fails within this time has not reached its work.
const AT_ONCE_SECONDS: f64 = 0.02;
/// A new function is large if it has this share of the base's time, or the gate's if that is less.
const LARGE_PERCENT: f64 = 5.0;
/// The findings that mean that some calls were made and not counted.
const LOST_CALLS: [&str; 4] = ["calls-lost", "calls-unnamed", "threads-missed", "cut-off-file"];

/// The growth, in percent, that each gate allows. `None` for a gate that was not asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    /// For the time of the whole program and of each function.
    pub any_time: Option<f64>,
    pub total_time: Option<f64>,
    pub calls: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Base,
    New,
}

/// A reason for a gate to fail.
pub enum Breach<'a> {
    /// A new run failed as none of the base did, in this way.
    NewFailure(String),
    /// Every run of a side failed at once, in this way.
    FailedAtOnce(Role, String),
    NoTime(Role),
    NoCounts(Role),
    /// Both sides have counts, but of no function in common.
    NoCommonCounts,
    CountsLost,
    Slower {
        limit: f64,
        total: bool,
        functions: Vec<&'a FunctionChange>,
    },
    MoreCalls {
        limit: f64,
        arcs: Vec<&'a ArcChange>,
    },
}

impl Limits {
    pub fn is_set(&self) -> bool {
        *self != Self::default()
    }

    /// Nothing if the change passes. `profiles` are the base and the new one, as they were compared.
    pub fn breaches<'a>(&self, comparison: &'a Comparison, profiles: [&Profile; 2]) -> Vec<Breach<'a>> {
        if !self.is_set() {
            return Vec::new();
        }
        let sides = [(Role::New, profiles[1], &comparison.new), (Role::Base, profiles[0], &comparison.base)];
        let failure = new_failure(profiles)
            .or_else(|| sides.iter().find_map(|&(role, profile, side)| failed_at_once(role, profile, side)));
        if let Some(failure) = failure {
            return vec![failure];
        }
        let of_time = (self.any_time.or(self.total_time)).and_then(|_| {
            let empty = sides.iter().find(|(_, profile, side)| has_no_time(profile, side));
            self.slower(comparison).or(empty.map(|side| Breach::NoTime(side.0)))
        });
        let of_calls = self.calls.and_then(|limit| {
            let uncounted = sides.iter().find(|(_, profile, _)| !profile.has_counts());
            uncounted.map(|side| Breach::NoCounts(side.0)).or_else(|| more_calls(comparison, limit))
        });
        of_time.into_iter().chain(of_calls).collect()
    }

    fn slower<'a>(&self, comparison: &'a Comparison) -> Option<Breach<'a>> {
        let functions: Vec<_> =
            self.any_time.iter().flat_map(|&limit| comparison.regressions(limit)).collect();
        let whole = &comparison.total;
        let limits = [self.any_time, self.total_time].into_iter().flatten();
        let of_total = limits.filter(|&limit| whole.verdict == Verdict::Slower && whole.is_above(limit));
        let of_total = of_total.reduce(f64::max);
        let of_functions = self.any_time.filter(|_| !functions.is_empty());
        let limit = of_total.into_iter().chain(of_functions).reduce(f64::min)?;
        Some(Breach::Slower { limit, total: of_total.is_some(), functions })
    }
}

impl Comparison {
    /// The functions that are significantly slower by more than `percent`: those whose self time is,
    /// and the causes whose total is. Where calls came or went, the caller must be so too, with them.
    pub fn regressions(&self, percent: f64) -> impl Iterator<Item = &FunctionChange> {
        let large = percent.min(LARGE_PERCENT) / 100.0 * self.total.base_seconds;
        self.functions.iter().filter(move |function| {
            let by_self = function.time.verdict == Verdict::Slower
                && function.time.is_above(percent)
                && function.folded.is_none_or(|folded| folded.change.is_above(percent));
            let by_total = function.total.verdict == Verdict::Slower
                && function.total.is_above(percent)
                && function.presence == Presence::Both
                && self.causes.iter().any(|cause| cause.function == function.identity);
            // What starts from nothing has grown by any percentage, so it must also be large.
            let matters = |change: &Change| change.percent.is_some() || change.seconds() > large;
            by_total && matters(&function.total) || by_self && matters(&function.time)
        })
    }
}

/// A new build that crashes early looks faster.
fn new_failure([base, new]: [&Profile; 2]) -> Option<Breach<'static>> {
    let known: BTreeSet<_> = base.runs.iter().map(Run::how_it_ended).collect();
    let failed = new.runs.iter().filter(|run| has_failed(run.ending));
    failed.map(Run::how_it_ended).find(|ending| !known.contains(ending)).map(Breach::NewFailure)
}

fn has_failed(ending: Option<Ending>) -> bool {
    ending.is_some_and(|ending| ending != Ending::Exit(0))
}

fn failed_at_once(role: Role, profile: &Profile, side: &Side) -> Option<Breach<'static>> {
    let first = profile.runs.first()?;
    (profile.runs.iter().all(|run| has_failed(run.ending)) && side.seconds < AT_ONCE_SECONDS)
        .then(|| Breach::FailedAtOnce(role, first.how_it_ended()))
}

fn has_no_time(profile: &Profile, side: &Side) -> bool {
    side.samples < LEAST_SAMPLES || profile.unit == "seconds" && side.seconds < START_UP_SECONDS
}

fn more_calls(comparison: &Comparison, limit: f64) -> Option<Breach<'_>> {
    if comparison.caveats.iter().any(|caveat| LOST_CALLS.contains(&caveat.code.as_str())) {
        return Some(Breach::CountsLost);
    }
    let counted = comparison.functions.iter().filter(|it| !it.is_better_counted);
    let counted = counted.filter_map(|it| Some((it.base_calls?, it.added_calls()?)));
    let Some((all_before, all_added)) = counted.reduce(|a, b| (a.0 + b.0, a.1 + b.1)) else {
        return Some(Breach::NoCommonCounts);
    };
    let is_above = |added: f64, before: f64| 100.0 * added > limit * before;
    let grew = |arc: &&ArcChange| {
        let callee = comparison.function(arc.callee);
        let (before, added) = (callee.base_calls.unwrap_or(0.0), callee.added_calls().unwrap_or(0.0));
        // Calls that the callee has lost from another caller have only moved, as when that was inlined.
        let gained = arc.added().min(added);
        // A new arc is measured against all calls to its callee, and a new callee against all calls.
        match [arc.base_calls, before].into_iter().find(|&count| count > 0.0) {
            Some(count) => is_above(gained, count),
            None => gained > 0.0 && is_above(all_added, all_before),
        }
    };
    let arcs: Vec<_> = comparison
        .arcs
        .iter()
        .filter(|arc| !comparison.function(arc.callee).is_better_counted)
        .filter(grew)
        .collect();
    (!arcs.is_empty()).then_some(Breach::MoreCalls { limit, arcs })
}
