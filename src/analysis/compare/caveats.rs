//! What a comparison cannot know, and what makes either side doubtful.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Side;
use super::change::ASSUMED_VARIATION;
use crate::analysis::diagnose;
use crate::profile::{Circumstance, Ending, Finding, Profile, Run};

pub fn of(profiles: [&Profile; 2], sides: &[Side; 2]) -> Vec<Finding> {
    let which = |flags: [bool; 2]| match flags {
        [true, true] => Some("Each profile"),
        [true, false] => Some("The base"),
        [false, true] => Some("The new profile"),
        [false, false] => None,
    };
    let with_more_runs = |finding: Finding| {
        (finding.cure("Record both sides with `arcprof record --repeat 8`."))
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
        let cure = "Build both with -pg, or both without.";
        caveats.push(Finding::advice("instrumentation-differs", evidence).cure(cure));
    }
    caveats.extend(of_sides(profiles));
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

/// The findings stored in a side, and its other faults. The rest are advice, which `report` gives.
fn doubts(profile: &Profile) -> Vec<Finding> {
    let mut findings = diagnose::findings(profile);
    let derived = findings.split_off(diagnose::stored(profile).len());
    findings.into_iter().chain(derived.into_iter().filter(Finding::is_fault)).collect()
}

/// The doubts about each side, saying which.
fn of_sides(profiles: [&Profile; 2]) -> Vec<Finding> {
    let [base, new] = profiles.map(doubts);
    let [in_base, in_new] = [&base, &new].map(|notes| FxHashSet::from_iter(notes.iter().map(Finding::line)));
    let of = |side: &str, note: &Finding| note.clone().introduced_by(&format!("In {side}:"));
    let ours = base
        .iter()
        .map(|note| of(if in_new.contains(&note.line()) { "each profile" } else { "the base" }, note));
    let theirs =
        new.iter().filter(|note| !in_base.contains(&note.line())).map(|note| of("the new profile", note));
    ours.chain(theirs).collect()
}
