//! The two versions of its figures that a page can hold: of all the code, and of the user's own.

use super::part;
use crate::analysis::filter;
use crate::analysis::lines::{self, Line};
use crate::analysis::summary::Summary;
use crate::profile::Profile;
use crate::report::view::Subject;

/// A second version doubles the work and the page, so a profile with more rows than this gets none.
const MOST_ROWS: usize = 1_000_000;

/// Both versions give a function, module, file or thread the same id.
pub struct Version<'a> {
    /// Starts the ids of its blocks.
    pub prefix: &'static str,
    pub profile: &'a Profile,
    pub summary: &'a Summary,
    pub lines: Vec<Line>,
}

impl<'a> Version<'a> {
    pub fn new(prefix: &'static str, profile: &'a Profile, summary: &'a Summary) -> Self {
        Self { prefix, profile, summary, lines: lines::of(profile) }
    }
}

/// What `--own` makes of the profile; `None` if that would change nothing, or leave nothing.
pub fn own_code(subject: &Subject) -> Option<(Profile, Summary)> {
    let Subject { profile, summary, filters, .. } = *subject;
    if filters.iter().any(|flag| flag == "--own") || part::size(profile) > MOST_ROWS {
        return None;
    }
    let mut own = profile.clone();
    let others = filter::keep_own_scopes(&mut own);
    if !others.iter().any(|&id| summary[id].is_active()) {
        return None;
    }
    let own = filter::hide(own, &others);
    let summary = Summary::of(&own);
    // The function that hiding adds, for time that has no visible caller, comes after all the others.
    let keeps_some = summary.functions[..profile.functions.len()].iter().any(|row| row.is_active());
    keeps_some.then_some((own, summary))
}
