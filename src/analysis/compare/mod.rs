//! What changed between two profiles, and whether the change is more than noise.
//!
//! `matching` gives the functions of both profiles shared numbers, called rows. `change` tests each
//! row's times and `arcs` its calls. `moved` withdraws the verdicts that inlining explains, `cause`
//! finds the user's functions behind the rest, and `gate` says whether the change may pass.

mod arcs;
#[cfg(test)]
mod calibration;
mod cause;
mod caveats;
mod change;
mod counterparts;
mod gate;
#[cfg(test)]
mod gate_tests;
mod matching;
mod measured;
mod moved;
mod numbering;

use crate::profile::{Clock, Finding, Profile, Run};
pub use arcs::ArcChange;
pub use cause::Cause;
pub use caveats::Doubts;
pub use change::{Change, Design, Verdict};
pub use gate::{Breach, Limits, Role};
use matching::Matching;
use measured::{Coverage, Measured};
use moved::{Folded, JointTree, Rows, Transfers};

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
    pub design: Design,
    /// All the sampled time.
    pub total: Change,
    /// Those with time or calls on either side: the largest change in self time first.
    pub functions: Vec<FunctionChange>,
    /// Those of slowing and then those of speeding up, each the largest first.
    pub causes: Vec<Cause>,
    /// The most growth first.
    pub arcs: Vec<ArcChange>,
    /// What the comparison cannot know.
    pub caveats: Vec<Finding>,
    /// By row, the place in `functions`.
    places: Vec<usize>,
}

pub struct Side {
    /// Repetitions: the ranks of a job make one. Times and calls are means over these.
    pub trials: usize,
    pub samples: f64,
    /// Per trial.
    pub seconds: f64,
    /// By `FunctionId::index`, the row: a number that matching functions of the two profiles share.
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
    /// With its callees. Without stacks it is an estimate, and gets no verdict.
    pub total: Change,
    /// Per trial; `None` if they were not counted.
    pub base_calls: Option<f64>,
    pub new_calls: Option<f64>,
    pub presence: Presence,
    /// Whether the base missed calls that the new side counts, so that a rise in them means nothing.
    is_better_counted: bool,
    folded: Option<Folded>,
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

    /// Whether its self time changed only by moving to or from a caller or a callee.
    pub fn only_moved(&self) -> bool {
        self.folded.is_some_and(|folded| folded.only_moved)
    }

    /// Whether it does more than call others.
    pub fn has_self_time_or_calls(&self) -> bool {
        self.time.has_time() || self.base_calls.or(self.new_calls).is_some()
    }

    fn between(row: usize, (name, module): (String, String), sides: &[Measured; 2], design: Design) -> Self {
        let [base, new] = sides;
        let (base_calls, new_calls) = (base.calls(row, new), new.calls(row, base));
        let presence = match (base.lacks(row, new), new.lacks(row, base)) {
            (true, _) => Presence::New,
            (_, true) => Presence::Vanished,
            _ => Presence::Both,
        };
        let is_better_counted = base.coverage(row) == Coverage::Partial && new.coverage(row) == Coverage::All;
        let time = Change::between([base.own(row), new.own(row)], design);
        let total = measured::change_in_total(sides, row, design);
        Self {
            name,
            module,
            identity: row,
            time,
            total,
            base_calls,
            new_calls,
            presence,
            is_better_counted,
            folded: None,
        }
    }

    /// Withdraws the verdicts that inlining, splitting or renaming explains.
    fn allow_for_moves(&mut self, folded: Option<Folded>) {
        self.folded = folded;
        if let Some(folded) = folded.filter(|folded| folded.only_moved) {
            self.time.verdict = Verdict::Unclear;
            if folded.host != self.identity {
                self.total.verdict = Verdict::Unclear;
            }
        }
    }
}

impl Comparison {
    #[cfg(any(test, fuzzing))]
    pub fn of(base: &Profile, new: &Profile) -> Result<Self, Incomparable> {
        Self::with_doubts([base, new], [base, new].map(Doubts::of))
    }

    /// `doubts` are about the profiles as they were before any filter.
    pub fn with_doubts(profiles: [&Profile; 2], doubts: [Doubts; 2]) -> Result<Self, Incomparable> {
        check_comparable(profiles)?;
        let design = design(profiles);
        let Matching { rows, row_of, instrumented } = Matching::of(profiles[0], profiles[1]);
        let sides = [0, 1].map(|at| Rows { profile: profiles[at], row_of: &row_of[at] });
        let tree = JointTree::of(sides, rows.len());
        let measured =
            [0, 1].map(|at| Measured::of(sides[at], &instrumented[at], |stack| tree.host(at, stack)));
        let trials = measured.each_ref().map(|side| side.trials.count());

        let compare = |(row, names)| FunctionChange::between(row, names, &measured, design);
        let mut functions: Vec<_> = rows.into_iter().enumerate().map(compare).collect();
        let mut total = Change::between(measured.each_ref().map(Measured::whole), design);
        change::judge(&mut total, functions.iter_mut().flat_map(|it| [&mut it.time, &mut it.total]));
        let transfers = [0, 1].map(|at| Transfers::of(&tree, at, sides[at], trials[at]));
        let folded = |host| Change::between(measured.each_ref().map(|side| side.folded(host)), design);
        for function in &mut functions {
            function.allow_for_moves(Folded::of(function.identity, &function.time, &transfers, folded));
        }

        let is_own = &measured::own_rows(sides, functions.len());
        let causes = cause::Evidence { tree: &tree, sides, trials, functions: &functions, is_own }.causes();
        let arcs = arcs::changes(sides, measured.each_ref().map(|side| &side.trials), &functions);
        let places = rank(&mut functions, &causes, &arcs);
        let sides = measured.each_ref().map(Measured::side);
        let caveats = caveats::of(profiles, &sides, design, doubts);
        let [base, new] = sides;
        Ok(Self { base, new, design, total, functions, causes, arcs, caveats, places })
    }

    /// The function in a row that a cause or an arc names.
    pub fn function(&self, row: usize) -> &FunctionChange {
        &self.functions[self.places[row]]
    }
}

/// Drops the rows of which there is nothing to say, and sorts the rest. Gives the place of each.
fn rank(functions: &mut Vec<FunctionChange>, causes: &[Cause], arcs: &[ArcChange]) -> Vec<usize> {
    let mut is_named = vec![false; functions.len()];
    let in_causes = causes.iter().flat_map(|cause| cause.callers.iter().copied().chain([cause.function]));
    in_causes.chain(arcs.iter().filter_map(|arc| arc.caller)).for_each(|row| is_named[row] = true);
    functions.retain(|it| it.has_self_time_or_calls() || it.total.has_time() || is_named[it.identity]);
    functions.sort_by(|a, b| {
        let calls = |function: &FunctionChange| function.added_calls().unwrap_or(0.0).abs();
        (b.time.seconds().abs().total_cmp(&a.time.seconds().abs()))
            .then(calls(b).total_cmp(&calls(a)))
            .then_with(|| (&a.name, &a.module).cmp(&(&b.name, &b.module)))
    });
    let mut places = vec![0; is_named.len()];
    functions.iter().enumerate().for_each(|(place, function)| places[function.identity] = place);
    places
}

/// Which side runs first and which second in the pair with this number. The order is Thue and Morse's,
/// ABBA BAAB, in which neither side gains from a machine that drifts or swings in a rhythm.
pub fn order_in_pair(pair: u64) -> [usize; 2] {
    if pair.count_ones().is_multiple_of(2) { [0, 1] } else { [1, 0] }
}

fn design([base, new]: [&Profile; 2]) -> Design {
    let pair = |run: &Run| run.pair.filter(|_| run.rank.is_none());
    let [base, new] = [base, new].map(|profile| profile.runs.iter().map(pair).collect::<Option<Vec<_>>>());
    if base.is_some() && base == new { Design::Paired } else { Design::Separate }
}

fn check_comparable([base, new]: [&Profile; 2]) -> Result<(), Incomparable> {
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
