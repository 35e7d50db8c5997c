//! What the text and JSON reports are made from.

use crate::analysis::filter::Idle;
use crate::analysis::groups::Grouping;
use crate::analysis::summary::Summary;
use crate::analysis::tree::Direction;
use crate::profile::{Finding, FunctionId, Profile};

pub struct Subject<'a> {
    /// With the filters applied.
    pub profile: &'a Profile,
    pub summary: &'a Summary,
    /// The filters, as flags that would be typed.
    pub filters: &'a [String],
    /// The total before any filter.
    pub unfiltered_seconds: f64,
    /// The threads that were left out because they only idled.
    pub idle: Option<&'a Idle>,
    /// Made from the unfiltered profile, since a filter neither causes nor cures them.
    pub findings: &'a [Finding],
}

impl<'a> Subject<'a> {
    pub fn unfiltered(profile: &'a Profile, summary: &'a Summary, findings: &'a [Finding]) -> Self {
        Self {
            profile,
            summary,
            filters: &[],
            unfiltered_seconds: summary.total_seconds,
            idle: None,
            findings,
        }
    }
}

/// The ways of looking at a profile that were asked for besides, or instead of, the usual tables.
#[derive(Clone, Debug, Default)]
pub struct Views {
    pub focus: Vec<FunctionId>,
    pub grouping: Option<Grouping>,
    pub trees: Vec<Direction>,
    pub lines: bool,
}

impl Views {
    /// Whether a text report shows these in place of its tables of functions.
    pub fn replace_tables(&self) -> bool {
        self.grouping.is_some() || !self.trees.is_empty() || self.lines
    }
}
