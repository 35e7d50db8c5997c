//! What a comparison cannot know, and what makes either side doubtful.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::change::ASSUMED_VARIATION;
use super::{Design, Side};
use crate::analysis::diagnose;
use crate::profile::{Circumstance, Ending, Finding, Profile, Run};

pub fn of(profiles: [&Profile; 2], sides: &[Side; 2], design: Design, doubts: [Doubts; 2]) -> Vec<Finding> {
    let which = |flags: [bool; 2]| match flags {
        [true, true] => Some("Each profile"),
        [true, false] => Some("The base"),
        [false, true] => Some("The new profile"),
        [false, false] => None,
    };
    let with_more_runs = |finding: Finding| {
        (finding.cure("Record more runs with --repeat 10, best with `arcprof compare --run`."))
            .cure_for(Circumstance::Gmon, "Give `arcprof merge` about 8 gmon files for each side.")
            .fitted(&profiles[0].circumstances())
    };
    let mut caveats = Vec::from_iter(failed_runs(profiles));
    if let Some(which) = which(sides.each_ref().map(|side| side.trials < 2)) {
        let evidence = format!(
            "{which} holds one run, so the variation from run to run cannot be known. It is taken to be \
             {:.0}%; on a noisier machine or program a verdict may be chance.",
            100.0 * ASSUMED_VARIATION
        );
        caveats.push(with_more_runs(Finding::advice("single-run", evidence)));
    } else if sides.iter().any(|side| side.trials < if design == Design::Paired { 4 } else { 3 }) {
        let evidence = "So few runs say little of how runs vary, so only a vast change gets a verdict.";
        caveats.push(with_more_runs(Finding::advice("few-runs", evidence)));
    }
    if let Some(which) = which(sides.each_ref().map(|side| side.samples < diagnose::ENOUGH_SAMPLES)) {
        let evidence = format!("{which} has too few samples for any but a vast change to show.");
        caveats.push(with_more_runs(Finding::advice("few-samples", evidence)));
    }
    if let Some(which) = which([0, 1].map(|at| profiles[at].has_counts() && !profiles[1 - at].has_counts())) {
        let evidence = format!(
            "{which} counts calls and the other does not. Counting slows small functions, which shows \
             here as a change."
        );
        let cure = "Count calls in both, with -pg or --count, or in neither.";
        caveats.push(Finding::advice("instrumentation-differs", evidence).cure(cure));
    }
    // The runs of a pair share a machine, and the user has just typed both commands.
    if design == Design::Separate {
        caveats.extend(unlike_conditions(profiles).into_iter().flatten());
    }
    caveats.extend(of_sides(doubts));
    caveats
}

/// A program that stops early looks faster.
fn failed_runs(profiles: [&Profile; 2]) -> Option<Finding> {
    let [base, new] =
        profiles.map(|profile| profile.runs.iter().map(Run::how_it_ended).collect::<BTreeSet<_>>());
    let mut endings = profiles.iter().flat_map(|profile| &profile.runs).filter_map(|run| run.ending);
    (base != new || endings.any(|ending| ending != Ending::Exit(0))).then(|| {
        let [base, new] = [base, new].map(|endings| Vec::from_iter(endings).join(", "));
        let evidence = format!(
            "Not every run ended with success (base: {base}; new: {new}). A run that stops early does \
             less work and so looks faster."
        );
        Finding::fault("failed-runs", evidence)
            .cure("Unless these endings are meant, mend the program and record it again.")
    })
}

/// Differences in where and how the sides were recorded, which show as changes in the program.
fn unlike_conditions(profiles: [&Profile; 2]) -> [Option<Finding>; 3] {
    const ONE_MACHINE: &str = "Record both on one machine, best with `arcprof compare --run`.";
    let hosts = difference(profiles, |run| Some(run.host.clone()).filter(|host| !host.is_empty()));
    let processors = difference(profiles, |run| Some(run.processor.clone()).filter(|name| !name.is_empty()));
    // Two builds are seldom at one path, so only the arguments count.
    let arguments = difference(profiles, |run| {
        run.command.get(1..).map(|words| if words.is_empty() { "none".to_owned() } else { words.join(" ") })
    });
    let [hosts, processors, arguments] =
        [("hosts", hosts), ("processors", processors), ("arguments", arguments)].map(|(what, sides)| {
            Some(format!(
                "The sides were recorded with different {what} ({}), which may be all that changed.",
                sides?
            ))
        });
    [
        hosts.map(|evidence| Finding::advice("hosts-differ", evidence).cure(ONE_MACHINE)),
        processors.map(|evidence| Finding::advice("processors-differ", evidence).cure(ONE_MACHINE)),
        arguments
            .map(|evidence| Finding::advice("commands-differ", evidence).cure("Give both the same work.")),
    ]
}

/// What each side has of a `fact`, if both know it and they disagree.
fn difference(profiles: [&Profile; 2], fact: impl Fn(&Run) -> Option<String>) -> Option<String> {
    const MOST_NAMED: usize = 3;
    const MOST_BYTES: usize = 100;
    let [base, new] = profiles.map(|profile| profile.runs.iter().filter_map(&fact).collect::<BTreeSet<_>>());
    let list = |ours: &BTreeSet<String>, theirs| {
        let named = ours.difference(theirs).chain(ours.intersection(theirs)).take(MOST_NAMED);
        named.map(|fact| &fact[..fact.floor_char_boundary(MOST_BYTES)]).collect::<Vec<_>>().join(", ")
    };
    (base != new && !base.is_empty() && !new.is_empty())
        .then(|| format!("base: {}; new: {}", list(&base, &new), list(&new, &base)))
}

/// The findings stored in a side, and its other faults. The rest are advice, which `report` gives.
pub struct Doubts(Vec<Finding>);

impl Doubts {
    pub fn of(profile: &Profile) -> Self {
        let mut findings = diagnose::findings(profile);
        let derived = findings.split_off(diagnose::stored(profile).len());
        Self(findings.into_iter().chain(derived.into_iter().filter(Finding::is_fault)).collect())
    }
}

/// The doubts about each side, saying which.
fn of_sides([Doubts(base), Doubts(new)]: [Doubts; 2]) -> Vec<Finding> {
    let [in_base, in_new] = [&base, &new].map(|notes| FxHashSet::from_iter(notes.iter().map(Finding::line)));
    let of = |side: &str, note: &Finding| note.clone().introduced_by(&format!("In {side}:"));
    let ours = base
        .iter()
        .map(|note| of(if in_new.contains(&note.line()) { "each profile" } else { "the base" }, note));
    let theirs =
        new.iter().filter(|note| !in_base.contains(&note.line())).map(|note| of("the new profile", note));
    ours.chain(theirs).collect()
}
