//! Changes in how often one function calls another.

use std::collections::BTreeMap;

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

/// The calls on one arc of one side, in the trials that have any.
#[derive(Default)]
struct Counts(BTreeMap<usize, u64>);

impl Counts {
    fn mean(&self, trials: usize) -> f64 {
        self.0.values().map(|&count| count as f64).sum::<f64>() / trials.max(1) as f64
    }

    fn is_steady(&self, trials: usize) -> bool {
        self.0.is_empty() || self.0.len() == trials && self.0.values().min() == self.0.values().max()
    }

    /// The mean and the summed squared deviations of the logarithms, since counts vary in proportion.
    fn logarithms(&self, trials: usize) -> (f64, f64) {
        let logs = || self.0.values().map(|&count| (count as f64).ln_1p());
        let mean = logs().sum::<f64>() / trials as f64;
        let of_empty_trials = (trials - self.0.len()) as f64 * mean * mean;
        (mean, logs().map(|log| (log - mean).powi(2)).sum::<f64>() + of_empty_trials)
    }
}

/// The arcs that changed, most growth first. `functions` is by row.
pub fn changes(sides: [Rows; 2], trials: [&Trials; 2], functions: &[FunctionChange]) -> Vec<ArcChange> {
    let mut arcs = BTreeMap::<_, [Counts; 2]>::new();
    for (at, side) in sides.into_iter().enumerate() {
        let trial_of = stats::trial_of_each(&side.profile.runs);
        for call in
            side.profile.calls.iter().filter(|call| functions[side.of(call.callee)].added_calls().is_some())
        {
            let arc = (call.site.map(|site| side.of(side.profile[site].function)), side.of(call.callee));
            let count =
                arcs.entry(arc).or_default()[at].0.entry(trial_of[side.profile.run_of(call.thread).index()]);
            let count = count.or_default();
            *count = count.saturating_add(call.count);
        }
    }
    let trials = trials.map(Trials::count);
    let varies = |counts: &[Counts; 2]| !(counts[0].is_steady(trials[0]) && counts[1].is_steady(trials[1]));
    let chance = FALSE_ALARMS / arcs.values().filter(|counts| varies(counts)).count().max(1) as f64;
    let changed = arcs.iter().filter(|(_, counts)| !varies(counts) || differ(counts, trials, chance));
    let mut changes: Vec<_> = changed
        .map(|(&(caller, callee), [base, new])| ArcChange {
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

/// Student's test with a pooled variance, which lets the runs of one side speak for a single run of the other.
fn differ(counts: &[Counts; 2], trials: [usize; 2], chance: f64) -> bool {
    let [(base, base_squares), (new, new_squares)] = [0, 1].map(|at| counts[at].logarithms(trials[at]));
    let [base_trials, new_trials] = trials.map(|count| count as f64);
    let freedom = base_trials + new_trials - 2.0;
    let variance = (base_squares + new_squares) / freedom * (1.0 / base_trials + 1.0 / new_trials);
    (new - base).abs() > stats::quantile(chance, freedom) * variance.sqrt()
}
