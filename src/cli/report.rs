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
use crate::report::view::{Subject, Views};
use crate::report::{export, html, json};
use crate::symbols::read_source;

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

    /// Leave source text out of an HTML page
    #[arg(long)]
    no_source: bool,

    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Format {
    /// Every figure, for programs
    Json,
    /// The table of functions, for a spreadsheet
    Csv,
    /// One interactive page that works offline
    Html,
    /// A flame graph
    Svg,
    /// The call graph, for Graphviz
    Dot,
    /// One line for each stack, for flame graph tools
    Folded,
    /// For pprof, Pyroscope and Parca
    Pprof,
    /// For KCachegrind and callgrind_annotate
    Callgrind,
    /// For speedscope
    Speedscope,
    /// For the Firefox Profiler
    Firefox,
}

/// The endings of file names that choose a format. The first that fits wins.
const ENDINGS: &[(&str, Format)] = &[
    (".speedscope.json", Format::Speedscope),
    (".speedscope", Format::Speedscope),
    (".firefox.json", Format::Firefox),
    (".firefox", Format::Firefox),
    (".json", Format::Json),
    (".csv", Format::Csv),
    (".html", Format::Html),
    (".htm", Format::Html),
    (".svg", Format::Svg),
    (".dot", Format::Dot),
    (".gv", Format::Dot),
    (".folded", Format::Folded),
    (".collapsed", Format::Folded),
    (".pprof", Format::Pprof),
    (".pb.gz", Format::Pprof),
    (".callgrind", Format::Callgrind),
];

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let by_ending = ENDINGS.iter().find(|(ending, _)| name.ends_with(ending)).map(|&(_, format)| format);
        // KCachegrind's file dialogue looks for this beginning.
        by_ending.or(name.starts_with("callgrind.out").then_some(Self::Callgrind))
    }

    fn is_binary(self) -> bool {
        self == Self::Pprof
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

    let bytes = render(format, &subject, !arguments.no_source)?;
    match pending {
        Some(pending) => pending.commit(&bytes)?,
        None => output::bytes(&bytes)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn render(format: Format, subject: &Subject, with_source: bool) -> Result<Vec<u8>> {
    let Subject { profile, summary, findings, .. } = *subject;
    let views = Views::default();
    let read: html::Reader = &|file| read_source(file.path.as_ref());
    Ok(match format {
        Format::Json => json::render(subject, &views),
        Format::Csv if views.lines => export::csv::lines(profile)?,
        Format::Csv => export::csv::functions(profile, summary)?,
        Format::Html => html::report(subject, &views.focus, with_source.then_some(read))?.into(),
        Format::Svg => export::svg::render(profile, summary).into(),
        Format::Dot => export::dot::render(profile, summary, export::dot::USUAL_FUNCTIONS).into(),
        Format::Folded => export::folded::render(profile, summary)?.into(),
        Format::Pprof => export::pprof::render(profile, findings)?,
        Format::Callgrind => export::callgrind::render(profile, summary).into(),
        Format::Speedscope => export::speedscope::render(profile, summary)?.into(),
        Format::Firefox => export::firefox::render(profile, summary)?.into(),
    })
}
