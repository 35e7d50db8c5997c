//! `arcprof annotate`.

use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::filters::Filters;
use super::{output, progress};
use crate::analysis::diagnose;
use crate::analysis::summary::Summary;
use crate::error::{Error, Result};
use crate::profile::{FunctionId, Profile, SourceFile};
use crate::report::findings;
use crate::report::text::{self, Options, Source};
use crate::report::view::Subject;
use crate::symbols::{checksum, read_source};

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
    let read = |file| find_source(&profile[file], &arguments.source_dir);
    let mut page = text::annotate(&subject, &functions, read, options);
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

/// The copy that was recorded if there is one, else the first that can be read.
fn find_source(file: &SourceFile, folders: &[PathBuf]) -> Source {
    let mut copies = copies(file, folders);
    if copies.is_empty() {
        let warning =
            format!("cannot read {}; if it has moved, give its folder with --source-dir", file.path);
        return Source { text: String::new(), warning: Some(warning) };
    }
    let recorded = copies.iter().position(|copy| Some(checksum(copy)) == file.checksum);
    let doubt = match (recorded, file.checksum) {
        (Some(_), _) if file.newer_than_module => {
            Some("is newer than the program, and may have changed since the build")
        }
        (Some(_), _) => None,
        (None, Some(_)) => Some("has changed since the recording"),
        (None, None) => Some("could not be read during the recording, and may have changed"),
    };
    Source {
        text: String::from_utf8_lossy(&copies.swap_remove(recorded.unwrap_or(0))).into_owned(),
        warning: doubt.map(|doubt| {
            format!("{} {doubt}, so figures may be on the wrong lines; rebuild and run it again", file.path)
        }),
    }
}

/// The contents of every file that could be this one.
pub fn copies(file: &SourceFile, folders: &[PathBuf]) -> Vec<Vec<u8>> {
    places(Path::new(&file.path), folders).filter_map(|path| read_source(&path)).collect()
}

/// Each folder with ever less of the recorded path, and then that path itself.
fn places<'a>(path: &'a Path, folders: &'a [PathBuf]) -> impl Iterator<Item = PathBuf> + 'a {
    let names: Vec<Component> =
        path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let tails: Vec<PathBuf> = (0..names.len()).map(|from| names[from..].iter().collect()).collect();
    let moved: Vec<PathBuf> =
        folders.iter().flat_map(|folder| tails.iter().map(|tail| folder.join(tail))).collect();
    moved.into_iter().chain([path.to_owned()])
}
