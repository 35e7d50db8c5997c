//! What one profile says about each row.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Side;
use super::change::{Change, Design, Mean};
use super::moved::Rows;
use crate::analysis::filter;
use crate::analysis::stats::{History, Trials};
use crate::analysis::summary::Summary;
use crate::profile::StackId;

/// A side may just have missed an uncounted function, unless it should have had this many samples of it.
const SAMPLES_TO_BE_MISSED: f64 = 10.0;

pub struct Measured<'a> {
    side: Rows<'a>,
    pub trials: Trials<'a>,
    whole: History,
    own: History,
    /// Self time once the calls that only one side makes are folded away. Its last row is the root's.
    folded: History,
    totals: Totals,
    calls: Vec<Option<u64>>,
    coverage: Vec<Coverage>,
    /// Whether the row's module is patched, so that its calls into any library are counted.
    counts_outward: Vec<bool>,
    /// For each row outside such modules, the rows that were counted calling it, if they are known.
    callers: FxHashMap<usize, FxHashSet<Option<usize>>>,
    seen: Vec<bool>,
}

enum Totals {
    Measured(History),
    /// Seconds over all trials.
    Estimated(Vec<f64>),
}

/// Which of a function's calls a side would have counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    None,
    /// It could not be patched, or some callers hold a copy of its first part.
    Partial,
    All,
}

impl<'a> Measured<'a> {
    /// `instrumented` tells for each row whether its module counts calls.
    pub fn of(side: Rows<'a>, instrumented: &[bool], host: impl Fn(StackId) -> usize) -> Self {
        let (profile, rows) = (side.profile, instrumented.len());
        let trials = Trials::of(profile);
        let totals = if profile.has_stacks() {
            Totals::Measured(trials.inclusive_history(rows, |stack| Some(side.of_stack(stack))))
        } else {
            let mut seconds = vec![0.0; rows];
            for (&row, function) in side.row_of.iter().zip(&Summary::of(profile).functions) {
                seconds[row] += function.total.seconds;
            }
            Totals::Estimated(seconds)
        };
        let (mut calls, mut seen) = (vec![None; rows], vec![false; rows]);
        for call in &profile.calls {
            let count: &mut u64 = calls[side.of(call.callee)].get_or_insert(0);
            *count = count.saturating_add(call.count);
            seen[side.of(call.callee)] = true;
        }
        profile.locations.iter().for_each(|location| seen[side.of(location.function)] = true);
        let mut coverage: Vec<_> =
            instrumented.iter().map(|&counts| if counts { Coverage::All } else { Coverage::None }).collect();
        for (&row, _) in side.row_of.iter().zip(&profile.functions).filter(|(_, it)| it.calls_are_lower_bound)
        {
            coverage[row] = Coverage::Partial;
        }
        let is_patched = !profile.patched_modules().is_empty();
        let counts_outward: Vec<_> = instrumented.iter().map(|&counts| counts && is_patched).collect();
        let mut callers = FxHashMap::<_, FxHashSet<_>>::default();
        for call in profile.calls.iter().filter(|call| !instrumented[side.of(call.callee)]) {
            let caller = call.site.map(|site| side.of(profile[site].function));
            callers.entry(side.of(call.callee)).or_default().insert(caller);
        }
        Self {
            counts_outward,
            callers,
            whole: trials.own_history(1, |_| Some(0)),
            own: trials.own_history(rows, |sample| Some(side.of_stack(sample.stack))),
            folded: trials.own_history(rows + 1, |sample| Some(host(sample.stack))),
            side,
            trials,
            totals,
            calls,
            coverage,
            seen,
        }
    }

    pub fn whole(&self) -> Mean<'_> {
        Mean::of(&self.whole, 0, &self.trials)
    }

    pub fn own(&self, row: usize) -> Mean<'_> {
        Mean::of(&self.own, row, &self.trials)
    }

    pub fn folded(&self, row: usize) -> Mean<'_> {
        Mean::of(&self.folded, row, &self.trials)
    }

    pub fn coverage(&self, row: usize) -> Coverage {
        self.coverage[row]
    }

    /// A function that the `other` side counted was called 0 times here, if it would have been counted.
    pub fn calls(&self, row: usize, other: &Self) -> Option<f64> {
        let never = self.never_ran(row, other) || self.never_called_out_to(row, other);
        Some(self.per_trial(self.calls[row].or(never.then_some(0))? as f64))
    }

    fn never_ran(&self, row: usize, other: &Self) -> bool {
        self.coverage[row] == Coverage::All && !self.seen[row] && other.calls[row].is_some()
    }

    /// Whether the `other` side calls a library's function only from modules that are patched here too.
    fn never_called_out_to(&self, row: usize, other: &Self) -> bool {
        let is_patched = |caller: &Option<usize>| caller.is_some_and(|caller| self.counts_outward[caller]);
        !self.counts_outward[row]
            && other.callers.get(&row).is_some_and(|callers| callers.iter().all(is_patched))
    }

    /// Whether a function of the `other` side surely did not run here.
    pub fn lacks(&self, row: usize, other: &Self) -> bool {
        let scale = other.per_trial(self.trials.count() as f64).min(1.0);
        let samples = match &other.totals {
            Totals::Measured(totals) if other.seen[row] => totals.sums[row].all.samples,
            _ => other.own.sums[row].all.samples,
        };
        !self.seen[row] && (self.never_ran(row, other) || scale * samples >= SAMPLES_TO_BE_MISSED)
    }

    pub fn side(&self) -> Side {
        let all = self.trials.whole().all;
        Side {
            trials: self.trials.count(),
            samples: all.samples,
            seconds: self.per_trial(all.seconds),
            identities: self.side.row_of.to_vec(),
        }
    }

    fn per_trial(&self, amount: f64) -> f64 {
        amount / self.trials.count().max(1) as f64
    }
}

pub fn change_in_total([base, new]: &[Measured; 2], row: usize, design: Design) -> Change {
    if let (Totals::Measured(before), Totals::Measured(after)) = (&base.totals, &new.totals) {
        return Change::between(
            [Mean::of(before, row, &base.trials), Mean::of(after, row, &new.trials)],
            design,
        );
    }
    Change::estimated([base, new].map(|side| match &side.totals {
        Totals::Measured(totals) => side.per_trial(totals.sums[row].all.seconds),
        Totals::Estimated(seconds) => side.per_trial(seconds[row]),
    }))
}

/// By row, whether it is the user's own code on either side.
pub fn own_rows(sides: [Rows; 2], rows: usize) -> Vec<bool> {
    let mut is_own = vec![false; rows];
    for side in sides {
        for (&row, own) in side.row_of.iter().zip(filter::own_functions(side.profile)) {
            is_own[row] |= own;
        }
    }
    is_own
}
