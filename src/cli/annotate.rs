//! `arcprof annotate`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::filters::Filters;
use super::sources::Finder;
use super::{output, progress};
use crate::analysis::summary::Summary;
use crate::analysis::{diagnose, filter};
use crate::error::{Error, Result};
use crate::profile::{FunctionId, Profile};
use crate::report::findings;
use crate::report::text::{self, Options};
use crate::report::view::Subject;

#[derive(Args)]
pub struct Arguments {
    /// A function's name, with or without scopes and parameters; * and ? are wildcards
    function: String,

    /// Profiles to sum, and the executable if they are gmon files [default: profile.arcprof]
    #[arg(value_name = "FILE")]
    operands: Vec<PathBuf>,

    /// Look here for source files that have moved. Can be repeated
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,

    /// Show every line of a long function, and every function that matches
    #[arg(long)]
    all: bool,

    /// Let names and source lines run past the terminal's width
    #[arg(long)]
    full_names: bool,

    #[command(flatten)]
    filters: Filters,
}

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    let profile = progress::load(&arguments.operands)?;
    let notes = diagnose::findings(&profile);
    let unfiltered_seconds = profile.total_seconds();
    let (profile, functions) = arguments.filters.apply(profile, std::slice::from_ref(&arguments.function))?;
    let functions = filter::as_in_source(&profile, &functions);
    if !has_source(&profile, &functions) {
        return Err(Error::new(format!(
            "the profile has no source lines for '{}'; build it with -g and run it again",
            arguments.function
        )));
    }
    let (summary, filters) = (Summary::of(&profile), arguments.filters.flags());
    let subject =
        Subject { filters: &filters, unfiltered_seconds, ..Subject::unfiltered(&profile, &summary, &[]) };
    let rows = (!arguments.all).then_some(text::DEFAULT_ROWS);
    // Source is cut only to fit a width that someone chose.
    let full_names = arguments.full_names || !output::has_width();
    let options = Options { rows, full_names, ..Options::new(output::width()) };
    let finder = Finder::new(&arguments.source_dir);
    let mut page = text::annotate(&subject, &functions, &|file| finder.find(file), options);
    if !notes.is_empty() {
        page += &format!("\n{}", findings::render(&notes, output::width()));
    }
    output::text(&page)?;
    Ok(ExitCode::SUCCESS)
}

/// `functions` is sorted.
fn has_source(profile: &Profile, functions: &[FunctionId]) -> bool {
    let mut with_lines = profile.locations.iter().filter(|location| location.line.is_some());
    functions.iter().any(|&id| profile[id].start.is_some())
        || with_lines.any(|location| functions.binary_search(&location.function).is_ok())
}
