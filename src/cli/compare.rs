//! `arcprof compare`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum, ValueHint};

use super::destination::{self, Destination};
use super::progress;
use crate::analysis::compare::Comparison;
use crate::error::{Error, Result};
use crate::load::Kind;
use crate::profile::Profile;
use crate::report::compare::{json, text};
use crate::report::html;

#[derive(Args)]
pub struct Arguments {
    /// The profile from before the change, best made with `record --repeat 8`
    #[arg(value_hint = ValueHint::FilePath)]
    base: PathBuf,

    /// The profile from after it
    #[arg(value_hint = ValueHint::FilePath)]
    new: PathBuf,

    /// The format [default: by the extension of the output file, else text]
    #[arg(long, short, value_enum)]
    format: Option<Format>,

    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Exit with 1 if the total or a function is significantly slower, and by more than this, or if
    /// the program has begun to fail
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,

    /// List every function in the text, not only those that changed most
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Format {
    /// A table for the terminal
    Text,
    /// Every figure, for programs
    Json,
    /// One interactive page, with a differential flame graph
    Html,
}

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        Self::from_str(extension, true).ok().or(extension.eq_ignore_ascii_case("htm").then_some(Self::Html))
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or("give a percentage of 0 or more, such as 10")
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let file = arguments.output.as_deref();
    let format = arguments.format.or(file.and_then(Format::of_file));
    if let Some(complaint) = file.filter(|_| format.is_none()).and_then(destination::unfit_for_text) {
        return Ok(super::bad_usage(&complaint));
    }
    let destination = Destination::open(file, &[&arguments.base, &arguments.new])?;
    let (base, new) = (load(&arguments.base)?, load(&arguments.new)?);
    let labels = [&arguments.base, &arguments.new].map(|path| path.to_string_lossy());
    let labels = [&*labels[0], &*labels[1]];
    let comparison = Comparison::of(&base, &new).map_err(|cause| {
        Error::new(format_args!("cannot compare {} with {}: {cause}", labels[0], labels[1]))
    })?;

    match format.unwrap_or(Format::Text) {
        Format::Text => {
            let options = text::Options { width: destination.width(), all: arguments.all };
            destination.text(&text::render(&comparison, labels, [&base, &new], &options))?
        }
        Format::Json => destination.stream(|out| json::write(out, &comparison, &new))?,
        Format::Html => destination.bytes(html::comparison(&comparison, [&base, &new], labels)?)?,
    }
    let gate = |percent| text::new_failure(&base, &new).or_else(|| text::gate_failure(&comparison, percent));
    match arguments.fail_above.and_then(gate) {
        Some(failure) => Err(Error::in_file(&arguments.new, failure)),
        None => Ok(ExitCode::SUCCESS),
    }
}

fn load(path: &Path) -> Result<Profile> {
    if matches!(Kind::of_file(path), Some(Kind::Executable | Kind::Gmon)) {
        let message = "compare takes two .arcprof files; make each with `arcprof record`, or from gmon \
                       files with `arcprof merge -o FILE EXECUTABLE gmon.out...`";
        return Err(Error::in_file(path, message));
    }
    progress::load(&[path.to_owned()])
}
