//! `arcprof report`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::filters::Filters;
use super::{output, progress};
use crate::analysis::diagnose;
use crate::analysis::summary::Summary;
use crate::error::Result;
use crate::format::atomic::Pending;
use crate::report::json;
use crate::report::view::{Subject, Views};

#[derive(Args)]
pub struct Arguments {
    /// Profiles to sum, and the executable if they are gmon files [default: profile.arcprof]
    #[arg(value_name = "[EXECUTABLE] PROFILE", value_hint = clap::ValueHint::FilePath)]
    operands: Vec<PathBuf>,

    /// The format [default: by the extension of the output file, else text]
    #[arg(long, short, value_enum)]
    format: Option<Format>,

    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Format {
    /// Every figure, for programs
    Json,
}

/// The endings of file names that choose a format. The first that fits wins.
const ENDINGS: &[(&str, Format)] = &[(".json", Format::Json)];

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        ENDINGS.iter().find(|(ending, _)| name.ends_with(ending)).map(|&(_, format)| format)
    }

    fn is_binary(self) -> bool {
        match self {
            Self::Json => false,
        }
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let file = arguments.output.as_deref().filter(|&path| path != "-");
    let format = arguments.format.or(file.and_then(Format::of_file)).unwrap_or(Format::Json);
    let pending = file.map(Pending::create).transpose()?;
    if format.is_binary()
        && pending.as_ref().map_or_else(|| std::io::stdout().is_terminal(), Pending::is_terminal)
    {
        return Ok(super::bad_usage("this format is binary and would garble the terminal; add -o FILE"));
    }

    let profile = progress::load(&arguments.operands)?;
    let findings = diagnose::findings(&profile);
    let unfiltered_seconds = profile.total_seconds();
    let profile = arguments.filters.apply(profile)?;
    let summary = Summary::of(&profile);
    let filters = arguments.filters.flags();
    let subject = Subject {
        profile: &profile,
        summary: &summary,
        filters: &filters,
        unfiltered_seconds,
        findings: &findings,
    };

    let bytes = render(format, &subject)?;
    match pending {
        Some(pending) => pending.commit(&bytes)?,
        None => output::bytes(&bytes)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn render(format: Format, subject: &Subject) -> Result<Vec<u8>> {
    Ok(match format {
        Format::Json => json::render(subject, &Views::default()),
    })
}
