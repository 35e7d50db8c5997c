//! Findings: what is wrong with a profile, the evidence, and the cure. docs/findings.md lists them.

use rustc_hash::FxHashSet;

use crate::profile::{Note, Profile};

/// The findings for a profile as it was loaded: filters would hide the evidence. One per code.
pub fn findings(profile: &Profile) -> Vec<Note> {
    let mut seen = FxHashSet::default();
    let notes = profile.runs.iter().flat_map(|run| &run.notes);
    notes.filter(|note| seen.insert(&note.code)).cloned().collect()
}
