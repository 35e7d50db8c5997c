//! What changed between two profiles, and whether the change is more than noise.

mod caveats;
mod change;
mod counterparts;
mod matching;

use crate::analysis::stats::{Sums, Trials};
use crate::profile::{Clock, Finding, FunctionId, Profile};
use change::Mean;
pub use change::{Change, Verdict};
use matching::Matching;

/// A side may just have missed an uncounted function, unless it should have had this many samples of it.
const SAMPLES_TO_BE_MISSED: f64 = 10.0;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Incomparable {
    #[error(
        "the base is on the {} clock and the new profile on the {} clock; record both with the same --clock",
        .0.name(), .1.name()
    )]
    Clocks(Clock, Clock),
    #[error("the base counts {0:?} and the new profile {1:?}; compare profiles that count the same thing")]
    Units(String, String),
    #[error(
        "one profile is gmon data, which leaves out libraries and the kernel, and the other is a \
         recording; make both with `arcprof record`"
    )]
    Origins,
}

pub struct Comparison {
    pub base: Side,
    pub new: Side,
    /// All the sampled time.
    pub total: Change,
    /// Those with self time or calls on either side: the largest change in self time first.
    pub functions: Vec<FunctionChange>,
    /// What the comparison cannot know.
    pub caveats: Vec<Finding>,
}

pub struct Side {
    /// Repetitions: the ranks of a job make one. Times and calls are means over these.
    pub trials: usize,
    pub samples: f64,
    /// By `FunctionId::index`, a number that matching functions of the two profiles share.
    pub identities: Vec<usize>,
}

pub struct FunctionChange {
    pub name: String,
    /// Its name in the new profile, if that has the module.
    pub module: String,
    /// As in `Side::identities`.
    pub identity: usize,
    /// Self time.
    pub time: Change,
    /// Per trial; `None` if they were not counted.
    pub base_calls: Option<f64>,
    pub new_calls: Option<f64>,
    pub presence: Presence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// On both sides, or too rare for its absence from one to mean anything.
    Both,
    New,
    Vanished,
}

impl FunctionChange {
    /// The change in calls per trial, if both sides counted them.
    pub fn added_calls(&self) -> Option<f64> {
        Some(self.new_calls? - self.base_calls?)
    }
}

/// What one profile says about each matched function.
struct Measured<'a> {
    trials: Trials<'a>,
    own: Vec<Sums>,
    calls: Vec<Option<u64>>,
    seen: Vec<bool>,
}

impl<'a> Measured<'a> {
    fn of(profile: &'a Profile, row_of: &[usize], rows: usize) -> Self {
        let row = |function: FunctionId| row_of[function.index()];
        let trials = Trials::of(profile);
        let own = trials.own(rows, |sample| Some(row(profile.function_of(sample.stack))));
        let (mut calls, mut seen) = (vec![None; rows], vec![false; rows]);
        for call in &profile.calls {
            let count: &mut u64 = calls[row(call.callee)].get_or_insert(0);
            *count = count.saturating_add(call.count);
            seen[row(call.callee)] = true;
        }
        profile.locations.iter().for_each(|location| seen[row(location.function)] = true);
        Self { trials, own, calls, seen }
    }

    fn mean(&self, row: usize) -> Mean {
        Mean::of(&self.own[row], &self.trials)
    }

    /// A function that the `other` side counted was called 0 times here, if it would have been counted.
    fn calls(&self, row: usize, instrumented: bool, other: &Self) -> Option<f64> {
        let never = instrumented && !self.seen[row] && other.calls[row].is_some();
        let count = self.calls[row].or(never.then_some(0))?;
        Some(count as f64 / self.trials.count().max(1) as f64)
    }

    fn side(&self, identities: Vec<usize>) -> Side {
        Side { trials: self.trials.count(), samples: self.trials.whole().all.samples, identities }
    }
}

impl Comparison {
    pub fn of(base: &Profile, new: &Profile) -> Result<Self, Incomparable> {
        check_comparable(base, new)?;
        let Matching { rows, row_of: [base_rows, new_rows], instrumented } = Matching::of(base, new);
        let (before, after) =
            (Measured::of(base, &base_rows, rows.len()), Measured::of(new, &new_rows, rows.len()));
        let has_figures =
            |side: &Measured, row: usize| side.own[row].all.seconds > 0.0 || side.calls[row].is_some();
        let compare = |(row, (name, module))| {
            let base_calls = before.calls(row, instrumented[0][row], &after);
            let new_calls = after.calls(row, instrumented[1][row], &before);
            let lacks = |side: &Measured, calls: Option<f64>, other: &Measured| {
                let scale = (side.trials.count() as f64 / other.trials.count().max(1) as f64).min(1.0);
                let expected = scale * other.own[row].all.samples;
                !side.seen[row] && (calls.is_some() || expected >= SAMPLES_TO_BE_MISSED)
            };
            let presence = match (lacks(&before, base_calls, &after), lacks(&after, new_calls, &before)) {
                (true, _) => Presence::New,
                (_, true) => Presence::Vanished,
                _ => Presence::Both,
            };
            let time = Change::between(before.mean(row), after.mean(row));
            FunctionChange { name, module, identity: row, time, base_calls, new_calls, presence }
        };
        let mut functions: Vec<_> = (rows.into_iter().enumerate())
            .filter(|&(row, _)| has_figures(&before, row) || has_figures(&after, row))
            .map(compare)
            .collect();

        let whole = |side: &Measured| Mean::of(side.trials.whole(), &side.trials);
        let mut total = Change::between(whole(&before), whole(&after));
        change::judge(functions.iter_mut().map(|function| &mut function.time).chain([&mut total]));
        functions.sort_by(|a, b| {
            let calls = |function: &FunctionChange| function.added_calls().unwrap_or(0.0).abs();
            (b.time.seconds().abs().total_cmp(&a.time.seconds().abs()))
                .then(calls(b).total_cmp(&calls(a)))
                .then_with(|| (&a.name, &a.module).cmp(&(&b.name, &b.module)))
        });
        let sides = [before.side(base_rows), after.side(new_rows)];
        let caveats = caveats::of([base, new], &sides);
        let [base, new] = sides;
        Ok(Self { base, new, total, functions, caveats })
    }

    /// The functions that are significantly slower by more than `percent`. A new function has no
    /// time to be measured against and may be an old one renamed, so it counts only toward the total.
    pub fn regressions(&self, percent: f64) -> impl Iterator<Item = &FunctionChange> {
        let functions = self.functions.iter().filter(|function| function.presence != Presence::New);
        functions.filter(move |function| function.time.is_regression_above(percent))
    }
}

fn check_comparable(base: &Profile, new: &Profile) -> Result<(), Incomparable> {
    if base.clock != new.clock {
        Err(Incomparable::Clocks(base.clock, new.clock))
    } else if base.origin != new.origin {
        Err(Incomparable::Origins)
    } else if base.unit != new.unit {
        Err(Incomparable::Units(base.unit.clone(), new.unit.clone()))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests;
