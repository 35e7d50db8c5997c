//! The sentences of a comparison. Each format says how a name is to be set in them.

use super::rows::{calls, signed};
use crate::analysis::compare::{
    ArcChange, Breach, Cause, Change, Comparison, Design, FunctionChange, Presence, Role, Side, Verdict,
};
use crate::report::{names, units};

const NAME_WIDTH: usize = 60;
const MOST_NAMED: usize = 5;

pub struct Wording<'a> {
    pub comparison: &'a Comparison,
    pub unit: &'a str,
    /// Sets off a name that is already safe and short.
    pub quote: fn(&str) -> String,
}

impl<'a> Wording<'a> {
    pub fn plain(comparison: &'a Comparison, unit: &'a str) -> Self {
        Self { comparison, unit, quote: str::to_owned }
    }

    pub fn size(&self, side: &Side) -> String {
        let runs = if self.comparison.design == Design::Paired { "paired run" } else { "run" };
        let samples = units::counted(side.samples.round() as u64, "sample");
        format!("{}, {samples}", units::counted(side.trials as u64, runs))
    }

    /// The verdict on the whole program.
    pub fn headline(&self) -> String {
        let total = &self.comparison.total;
        match (total.verdict, total.percent) {
            (Verdict::Unclear, _) => "No change in the total time can be told from noise.".to_owned(),
            (Verdict::Faster, Some(percent)) => format!("The program takes {:.0}% less time.", -percent),
            (_, Some(percent)) => format!("The program takes {percent:.0}% more time."),
            (_, None) => "The program takes more time.".to_owned(),
        }
    }

    pub fn tally(&self) -> String {
        let functions = &self.comparison.functions;
        let with = |verdict| functions.iter().filter(|it| it.time.verdict == verdict).count();
        let functions = match (with(Verdict::Slower), with(Verdict::Faster)) {
            (0, 0) => "No function's self time is clearly slower or faster".to_owned(),
            (slower, faster) => format!("Functions: {slower} slower and {faster} faster in self time"),
        };
        format!("{functions}, allowing for the number compared.")
    }

    /// A sentence for each cause, those that go the way of the whole program first.
    pub fn causes(&self) -> Vec<String> {
        let mut causes: Vec<_> = self.comparison.causes.iter().collect();
        causes.sort_by_key(|cause| cause.verdict != self.comparison.total.verdict);
        causes.into_iter().map(|cause| self.cause(cause)).collect()
    }

    fn cause(&self, cause: &Cause) -> String {
        let function = self.comparison.function(cause.function);
        let amount = units::amount(cause.seconds.abs(), self.unit);
        let what = match (cause.verdict, function.presence) {
            (Verdict::Slower, Presence::New) => format!("is new, and adds {amount} a run"),
            (Verdict::Slower, _) => format!("is slower by {amount} a run"),
            (_, Presence::Vanished) => format!("has gone, which saves {amount} a run"),
            _ => format!("is faster by {amount} a run"),
        };
        let mut sentence = format!("{} {what}", self.name(function));
        if let Some(leaf) = cause.spent_in {
            sentence += &format!(", mostly in {}", self.name(self.comparison.function(leaf)));
        }
        sentence += ".";
        if function.presence == Presence::Both {
            sentence += &format!(" Its total went {}.", self.movement(&function.total));
        }
        if function.added_calls().is_some_and(|added| added != 0.0) {
            sentence += &format!(" Calls: {}.", calls(function.base_calls, function.new_calls));
        }
        if !cause.callers.is_empty() {
            let path = cause.callers.iter().map(|&row| self.name(self.comparison.function(row)));
            sentence += &format!(" Called through {}.", path.collect::<Vec<_>>().join(" → "));
        }
        sentence
    }

    fn movement(&self, change: &Change) -> String {
        let [base, new] = [change.base_seconds, change.new_seconds].map(|it| units::amount(it, self.unit));
        let percent = change.percent.map(|percent| format!(" ({})", signed(percent)));
        format!("from {base} to {new}{}", percent.unwrap_or_default())
    }

    fn name(&self, function: &FunctionChange) -> String {
        (self.quote)(&names::shorten(&function.name, NAME_WIDTH))
    }

    /// `caller → callee`.
    pub fn arc(&self, arc: &ArcChange) -> String {
        let name = |row| self.name(self.comparison.function(row));
        format!("{} → {}", arc.caller.map_or_else(|| (self.quote)("[unknown]"), name), name(arc.callee))
    }

    /// Why a gate fails, as "cause; remedy" where there is a remedy.
    pub fn breach(&self, breach: &Breach) -> String {
        let side = |role: &Role| if *role == Role::Base { "the base" } else { "the new profile" };
        match breach {
            Breach::NewFailure(ending) => {
                format!(
                    "a run failed as none of the base did ({ending}); mend the program and record it again"
                )
            }
            Breach::FailedAtOnce(role, ending) => format!(
                "nothing was measured, since every run in {} failed at once ({ending}); mend the command and record it again",
                side(role)
            ),
            Breach::NoTime(role) => format!(
                "nothing was measured, since {} holds next to no time; give the program more work, or record more runs",
                side(role)
            ),
            Breach::NoCounts(role) => {
                format!(
                    "{} has no call counts to gate on; record both sides with --count, or build both with -pg",
                    side(role)
                )
            }
            Breach::NoCommonCounts => {
                "no function's calls were counted on both sides; count the same modules in both".to_owned()
            }
            Breach::CountsLost => "some calls went uncounted; see the findings, and record again".to_owned(),
            Breach::Slower { limit, total, functions } => {
                let describe = |name: String, change: &Change| {
                    format!("{name} ({})", change.percent.map_or("from no time".to_owned(), signed))
                };
                let whole = total.then(|| describe("the total".to_owned(), &self.comparison.total));
                let functions = functions.iter().map(|it| {
                    let is_self = it.time.verdict == Verdict::Slower && it.time.is_above(*limit);
                    describe(self.name(it), if is_self { &it.time } else { &it.total })
                });
                format!(
                    "significantly slower by more than {limit}%: {}",
                    some_of(whole.into_iter().chain(functions))
                )
            }
            Breach::MoreCalls { limit, arcs } => {
                let describe = |arc: &&ArcChange| {
                    let [base, new] = [arc.base_calls, arc.new_calls].map(|it| calls(Some(it), Some(it)));
                    format!("{} (from {base} to {new})", self.arc(arc))
                };
                format!("calls grew by more than {limit}%: {}", some_of(arcs.iter().map(describe)))
            }
        }
    }
}

fn some_of(mut items: impl Iterator<Item = String>) -> String {
    let mut named: Vec<_> = items.by_ref().take(MOST_NAMED).collect();
    if let others @ 1.. = items.count() {
        named.push(format!("and {others} more"));
    }
    named.join(", ")
}
