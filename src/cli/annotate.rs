//! `arcprof annotate`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::debug_files::DebugFlags;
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
use crate::symbols::disassembly;

#[derive(Args)]
pub struct Arguments {
    /// A function's name, with or without scopes and parameters, or a source file; * and ? are wildcards
    function: String,

    /// Profiles to sum, and the executable if they are gmon files [default: profile.arcprof]
    #[arg(value_name = "FILE")]
    operands: Vec<PathBuf>,

    /// Look here for source files that have moved. Can be repeated
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,

    /// Show the function's instructions. This needs its executable or library, which is looked for
    /// among the FILEs and then where it ran
    #[arg(long)]
    asm: bool,

    /// Show every line of a long function, and every function that matches
    #[arg(long)]
    all: bool,

    /// Let names and source lines run past the terminal's width
    #[arg(long)]
    full_names: bool,

    #[command(flatten)]
    filters: Filters,

    #[command(flatten)]
    debug_files: DebugFlags,
}

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    let profile = progress::load_with(&arguments.operands, &arguments.debug_files)?;
    let notes = diagnose::findings(&profile);
    let unfiltered_seconds = profile.total_seconds();
    let file = match filter::find_functions(&profile, &arguments.function) {
        Ok(_) => Vec::new(),
        Err(_) => filter::find_source_file(&profile, &arguments.function)?,
    };
    if arguments.asm && !file.is_empty() {
        return Ok(super::bad_usage("--asm shows a function, not a source file; name one"));
    }
    if !file.is_empty() {
        // A file's lines run wherever they were inlined.
        arguments.filters.expand_inlined();
    }
    let wanted = Vec::from_iter(file.is_empty().then(|| arguments.function.clone()));
    let (profile, functions) = arguments.filters.apply(profile, &wanted)?;
    let functions = filter::as_in_source(&profile, &functions);
    if file.is_empty() && !arguments.asm && !has_source(&profile, &functions) {
        return Err(Error::new(format!(
            "the profile has no source lines for '{}'; add --asm for its instructions, or build it with -g and run it again",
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
    let read = |file: &_| finder.find(file);
    let mut page = if arguments.asm {
        let disassemble = |id: FunctionId| {
            let image = disassembly::open_module(&profile[profile[id].module], &arguments.operands)?;
            disassembly::disassemble(&profile, id, &image)
        };
        text::annotate_instructions(&subject, &functions, disassemble, &read, options)?
    } else if file.is_empty() {
        text::annotate(&subject, &functions, &read, options)
    } else {
        text::annotate_file(&subject, &file, &read, options)
    };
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
