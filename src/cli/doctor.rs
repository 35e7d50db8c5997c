//! `arcprof doctor`: the findings alone, before a run or after one.

use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::Style;
use clap::{Args, ValueEnum, ValueHint};

use super::{output, progress};
use crate::analysis::diagnose;
use crate::error::Result;
use crate::load;
use crate::profile::{Finding, Origin, Platform};
use crate::report::{findings, json, names};
use crate::symbols::Image;

#[derive(Args)]
pub struct Arguments {
    /// The program to check
    #[arg(value_hint = ValueHint::FilePath)]
    executable: PathBuf,

    /// A recording of it, or a gmon file that it wrote or should have written
    #[arg(value_hint = ValueHint::FilePath)]
    profile: Option<PathBuf>,

    /// The format
    #[arg(long, short, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// For programs
    Json,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let image = Image::open(&arguments.executable)?;
    let absent = arguments.profile.as_ref().filter(|path| load::is_absent_gmon(path));
    let (notes, omits_libraries) = match (&arguments.profile, absent) {
        (None, _) => (load::executable::before_run(&image), false),
        (_, Some(path)) => (vec![load::executable::no_gmon(path, &image)], false),
        (Some(path), None) => {
            let profile = progress::load(&[arguments.executable.clone(), path.clone()])?;
            (diagnose::findings(&profile), profile.origin == Origin::Gmon && !image.facts().is_static)
        }
    };
    match arguments.format {
        Format::Text => output::text(&text(&arguments, &image, &notes, omits_libraries))?,
        Format::Json => output::stream(|out| json::write_findings(out, &notes))?,
    }
    Ok(if absent.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn text(arguments: &Arguments, image: &Image, notes: &[Finding], omits_libraries: bool) -> String {
    if !notes.is_empty() {
        return findings::render(notes, output::width());
    }
    let quoted = |path: &PathBuf| names::quoted(&path.to_string_lossy());
    let verdict = match &arguments.profile {
        Some(profile) if omits_libraries => format!(
            "No findings in {}, but time in shared libraries, the C library included, is not in a gmon \
             file.{}",
            quoted(profile),
            if image.platform() == Platform::Recordable { " `arcprof record` sees it." } else { "" }
        ),
        Some(profile) => format!("No findings: {} is a sound profile.", quoted(profile)),
        None => format!("No findings: {} is ready to be profiled.", quoted(&arguments.executable)),
    };
    findings::wrapped(&verdict, Style::new(), 0, output::width())
}
