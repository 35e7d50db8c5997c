//! A comparison as text, Markdown and JSON.

pub mod json;
pub mod markdown;
mod rows;
pub mod text;
pub mod wording;

use crate::analysis::compare::{Breach, Comparison};
use crate::profile::Profile;

/// What every format shows. Each pair is the base's and then the new one's.
pub struct Subject<'a> {
    pub comparison: &'a Comparison,
    pub profiles: [&'a Profile; 2],
    /// The files, or the commands that were run.
    pub labels: [&'a str; 2],
    /// The filters in force, as they would be typed.
    pub filters: &'a [String],
    /// `None` if no gate was asked for.
    pub breaches: Option<&'a [Breach<'a>]>,
}
