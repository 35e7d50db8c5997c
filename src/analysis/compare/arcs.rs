//! Changes in how often one function calls another.

use super::FunctionChange;
use super::moved::Rows;
use crate::analysis::stats::{self, Trials};

/// The chance that counts which only vary from run to run are taken to have changed anywhere.
const FALSE_ALARMS: f64 = 0.05;

/// An arc whose count changed by more than it varies.
pub struct ArcChange {
    /// These are rows, as in `FunctionChange::identity`. The caller may be unknown.
    pub caller: Option<usize>,
    pub callee: usize,
    /// Per trial.
    pub base_calls: f64,
    pub new_calls: f64,
}

impl ArcChange {
    pub fn added(&self) -> f64 {
        self.new_calls - self.base_calls
    }
}

/// The calls on one arc in one trial of one side.
struct Tally {
    /// The caller and the callee.
    arc: (Option<usize>, usize),
    side: usize,
    trial: usize,
    count: u64,
}

/// The calls on one arc of one side, in the trials that have any.
struct Counts<'a>(&'a [Tally]);

impl Counts<'_> {
    fn mean(&self, trials: usize) -> f64 {
        self.0.iter().map(|tally| tally.count as f64).sum::<f64>() / trials.max(1) as f64
    }

    fn is_steady(&self, trials: usize) -> bool {
        self.0.is_empty() || self.0.len() == trials && self.0.iter().all(|it| it.count == self.0[0].count)
    }

    /// The mean and the summed squared deviations of the logarithms, since counts vary in proportion.
    fn logarithms(&self, trials: usize) -> (f64, f64) {
        let logs = || self.0.iter().map(|tally| (tally.count as f64).ln_1p());
        let mean = logs().sum::<f64>() / trials as f64;
        let of_empty_trials = (trials - self.0.len()) as f64 * mean * mean;
        (mean, logs().map(|log| (log - mean).powi(2)).sum::<f64>() + of_empty_trials)
    }
}

/// The arcs that changed, most growth first. `functions` is by row.
pub fn changes(sides: [Rows; 2], trials: [&Trials; 2], functions: &[FunctionChange]) -> Vec<ArcChange> {
    let tallies = tallies(sides, functions);
    let arcs = tallies.chunk_by(|a, b| a.arc == b.arc).map(|of_arc| {
        let (base, new) = of_arc.split_at(of_arc.partition_point(|tally| tally.side == 0));
        (of_arc[0].arc, [Counts(base), Counts(new)])
    });
    let trials = trials.map(Trials::count);
    let varies = |counts: &[Counts; 2]| !(counts[0].is_steady(trials[0]) && counts[1].is_steady(trials[1]));
    let chance = FALSE_ALARMS / arcs.clone().filter(|(_, counts)| varies(counts)).count().max(1) as f64;
    let changed = arcs.filter(|(_, counts)| !varies(counts) || differ(counts, trials, chance));
    let mut changes: Vec<_> = changed
        .map(|((caller, callee), [base, new])| ArcChange {
            caller,
            callee,
            base_calls: base.mean(trials[0]),
            new_calls: new.mean(trials[1]),
        })
        .filter(|arc| arc.added() != 0.0)
        .collect();
    changes.sort_by(|a, b| b.added().total_cmp(&a.added()));
    changes
}

/// Those of the functions whose calls both sides counted, by arc, side and trial.
fn tallies(sides: [Rows; 2], functions: &[FunctionChange]) -> Vec<Tally> {
    let is_counted: Vec<_> = functions.iter().map(|function| function.added_calls().is_some()).collect();
    let mut tallies = Vec::new();
    for (at, side) in sides.into_iter().enumerate() {
        let (profile, trial_of) = (side.profile, stats::trial_of_each(&side.profile.runs));
        let calls = profile.calls.iter().filter(|call| is_counted[side.of(call.callee)]);
        tallies.extend(calls.map(|call| Tally {
            arc: (call.site.map(|site| side.of(profile[site].function)), side.of(call.callee)),
            side: at,
            trial: trial_of[profile.run_of(call.thread).index()],
            count: call.count,
        }));
    }
    let key = |tally: &Tally| (tally.arc, tally.side, tally.trial);
    tallies.sort_unstable_by_key(key);
    tallies.dedup_by(|next, kept| {
        let is_same = key(next) == key(kept);
        if is_same {
            kept.count = kept.count.saturating_add(next.count);
        }
        is_same
    });
    tallies
}

/// Student's test with a pooled variance, which lets the runs of one side speak for a single run of the other.
fn differ(counts: &[Counts; 2], trials: [usize; 2], chance: f64) -> bool {
    let [(base, base_squares), (new, new_squares)] = [0, 1].map(|at| counts[at].logarithms(trials[at]));
    let [base_trials, new_trials] = trials.map(|count| count as f64);
    let freedom = base_trials + new_trials - 2.0;
    let variance = (base_squares + new_squares) / freedom * (1.0 / base_trials + 1.0 / new_trials);
    (new - base).abs() > stats::quantile(chance, freedom) * variance.sqrt()
}
