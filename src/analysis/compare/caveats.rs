//! What a comparison cannot know, and what makes either side doubtful.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Side;
use super::change::ASSUMED_VARIATION;
use crate::analysis::diagnose;
use crate::profile::{Ending, Note, Origin, Profile, Run};

pub fn of(profiles: [&Profile; 2], sides: &[Side; 2]) -> Vec<Note> {
    let which = |flags: [bool; 2]| match flags {
        [true, true] => Some("Each profile"),
        [true, false] => Some("The base"),
        [false, true] => Some("The new profile"),
        [false, false] => None,
    };
    let cure = match profiles[0].origin {
        Origin::Recording => "Record both sides with `arcprof record --repeat 8`.",
        Origin::Gmon => "Give `arcprof merge` about 8 gmon files for each side.",
    };
    let mut caveats = Vec::from_iter(failed_runs(profiles));
    if let Some(which) = which(sides.each_ref().map(|side| side.trials < 2)) {
        let message = format!(
            "{which} holds one run, so the variation from run to run cannot be known. It is taken to be \
             {:.0}%; on a noisier machine or program a verdict may be chance. {cure}",
            100.0 * ASSUMED_VARIATION
        );
        caveats.push(Note::new("single-run", message));
    }
    if let Some(which) = which(sides.each_ref().map(|side| side.samples < diagnose::ENOUGH_SAMPLES)) {
        let message = format!("{which} has too few samples for any but a vast change to show. {cure}");
        caveats.push(Note::new("few-samples", message));
    }
    if let Some(which) =
        which([0, 1].map(|at| !profiles[at].calls.is_empty() && profiles[1 - at].calls.is_empty()))
    {
        let message = format!(
            "{which} counts calls and the other does not. Counting slows small functions, which shows \
             here as a change. Build both with -pg, or both without."
        );
        caveats.push(Note::new("instrumentation-differs", message));
    }
    caveats.extend(of_sides(profiles));
    caveats
}

/// A program that stops early looks faster.
fn failed_runs(profiles: [&Profile; 2]) -> Option<Note> {
    let [base, new] =
        profiles.map(|profile| profile.runs.iter().map(Run::how_it_ended).collect::<BTreeSet<_>>());
    let mut endings = profiles.iter().flat_map(|profile| &profile.runs).filter_map(|run| run.ending);
    (base != new || endings.any(|ending| ending != Ending::Exit(0))).then(|| {
        let [base, new] = [base, new].map(|endings| Vec::from_iter(endings).join(", "));
        let message = format!(
            "Not every run ended with success (base: {base}; new: {new}). A run that stops early does \
             less work and so looks faster. Unless these endings are meant, mend the program and record \
             it again."
        );
        Note::new("failed-runs", message)
    })
}

/// The findings stored in a side, and its other faults. The rest are advice, which `report` gives.
fn doubts(profile: &Profile) -> Vec<Note> {
    let mut findings = diagnose::findings(profile);
    let derived = findings.split_off(diagnose::stored(profile).len());
    findings.into_iter().chain(derived.into_iter().filter(diagnose::is_fault)).collect()
}

/// The doubts about each side, saying which.
fn of_sides(profiles: [&Profile; 2]) -> Vec<Note> {
    let [base, new] = profiles.map(doubts);
    let [in_base, in_new] = [&base, &new].map(FxHashSet::from_iter);
    let of = |side: &str, note: &Note| Note::new(&note.code, format!("In {side}: {}", note.message));
    let ours =
        base.iter().map(|note| of(if in_new.contains(note) { "each profile" } else { "the base" }, note));
    let theirs = new.iter().filter(|note| !in_base.contains(note)).map(|note| of("the new profile", note));
    ours.chain(theirs).collect()
}
