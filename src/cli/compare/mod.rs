//! `arcprof compare`.

mod pairs;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum, ValueHint};

use super::destination::{self, Destination};
use super::filters::Filters;
use super::progress;
use crate::analysis::compare::{Comparison, Doubts, Limits};
use crate::analysis::filter;
use crate::error::{Error, Result};
use crate::load::Kind;
use crate::profile::Profile;
use crate::report::compare::wording::Wording;
use crate::report::compare::{Subject, json, markdown, text};
use crate::report::{html, names};

#[derive(Args)]
#[command(mut_args(pairs::only_with_run))]
pub struct Arguments {
    /// The profile from before the change; with --run, the command
    #[arg(value_hint = ValueHint::FilePath)]
    base: OsString,

    /// The profile from after it; with --run, the command
    #[arg(value_hint = ValueHint::FilePath)]
    new: OsString,

    /// The format [default: by the extension of the output file, else text]
    #[arg(long, short, value_enum)]
    format: Option<Format>,

    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// List every function and arc, not only those that changed most
    #[arg(long)]
    all: bool,

    /// Exit with 1 if the total or a function is significantly slower, and by more than this. Every
    /// gate also fails if the program has begun to fail, or if nothing was measured
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Gates")]
    fail_above: Option<f64>,

    /// Exit with 1 if the whole program is significantly slower, and by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Gates")]
    fail_total_above: Option<f64>,

    /// Exit with 1 if the calls from one function to another have grown by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Gates")]
    fail_calls_above: Option<f64>,

    #[command(flatten)]
    pairs: pairs::Arguments,

    /// Keep only the stacks that pass through matching functions. Can be repeated
    #[arg(long, value_name = "FUNCTION", help_heading = "Filters")]
    focus: Vec<String>,

    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Format {
    /// A table for the terminal
    Text,
    /// A short comment for a pull request
    #[value(alias = "md")]
    Markdown,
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

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    let file = arguments.output.as_deref();
    let format = arguments.format.or(file.and_then(Format::of_file));
    if let Some(complaint) = file.filter(|_| format.is_none()).and_then(destination::unfit_for_text) {
        return Ok(super::bad_usage(&complaint));
    }
    let operands = [&*arguments.base, &*arguments.new];
    let labels = operands.map(|operand| operand.to_string_lossy().into_owned());
    let labels = labels.each_ref().map(String::as_str);
    let destination = Destination::open(file, &operands)?;
    let profiles = match arguments.pairs.run {
        true => pairs::record(&arguments.pairs, operands)?,
        false => [load(operands[0].as_ref())?, load(operands[1].as_ref())?],
    };
    let doubts = profiles.each_ref().map(Doubts::of);
    let (profiles, filters) = arguments.filter(profiles, labels)?;
    let profiles = profiles.each_ref();
    let comparison = Comparison::with_doubts(profiles, doubts).map_err(|cause| {
        Error::new(format_args!("cannot compare {} with {}: {cause}", labels[0], labels[1]))
    })?;
    let limits = Limits {
        any_time: arguments.fail_above,
        total_time: arguments.fail_total_above,
        calls: arguments.fail_calls_above,
    };
    let breaches = limits.breaches(&comparison, profiles);
    let gated = limits.is_set().then_some(&breaches[..]);
    let subject = Subject { comparison: &comparison, profiles, labels, filters: &filters, breaches: gated };
    match format.unwrap_or(Format::Text) {
        Format::Text => {
            let options = text::Options { width: destination.width(), all: arguments.all };
            destination.text(&text::render(&subject, &options))?
        }
        Format::Markdown => destination.bytes(markdown::render(&subject, arguments.all))?,
        Format::Json => destination.stream(|out| json::write(out, &subject))?,
        Format::Html => destination.bytes(html::comparison(&subject)?)?,
    }
    if breaches.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let wording = Wording::plain(&comparison, &profiles[1].unit);
    let reasons: Vec<_> = breaches.iter().map(|breach| wording.breach(breach)).collect();
    Err(Error::in_file(labels[1].as_ref(), reasons.join("\n")))
}

impl Arguments {
    /// The filtered profiles, and the filters as they would be typed.
    fn filter(&mut self, profiles: [Profile; 2], labels: [&str; 2]) -> Result<([Profile; 2], Vec<String>)> {
        profiles.iter().for_each(|profile| self.filters.foresee(profile, &self.focus));
        let mut labels = labels.into_iter();
        let [base, new] = profiles.map(|profile| {
            let label = Path::new(labels.next().unwrap_or_default());
            let (profile, focus) =
                self.filters.apply(profile, &self.focus).map_err(|cause| Error::in_file(label, cause))?;
            Ok::<_, Error>(if focus.is_empty() { profile } else { filter::focus(profile, &focus) })
        });
        let focus = self.focus.iter().map(|name| format!("--focus {}", names::quoted(name)));
        Ok(([base?, new?], self.filters.flags().into_iter().chain(focus).collect()))
    }
}

fn load(path: &Path) -> Result<Profile> {
    if matches!(Kind::of_file(path), Some(Kind::Executable | Kind::Gmon)) {
        let message = "compare takes two .arcprof files, or with --run two commands; make each file with \
                       `arcprof record`, or from gmon files with `arcprof merge -o FILE EXECUTABLE gmon.out...`";
        return Err(Error::in_file(path, message));
    }
    progress::load(&[path.to_owned()])
}
