//! `arcprof report`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::debug_files::DebugFlags;
use super::destination::{self, Destination};
use super::filters::Filters;
use super::sources::Finder;
use super::views::{LayoutFlags, ViewFlags};
use super::{output, progress};
use crate::analysis::diagnose;
use crate::analysis::filter;
use crate::analysis::summary::Summary;
use crate::error::Result;
use crate::load::DEFAULT_GMON;
use crate::report::export::folded::Names;
use crate::report::view::{Subject, Views};
use crate::report::{export, html, json, names, source, text};

#[derive(Args)]
pub struct Arguments {
    /// Profiles to sum, and the executable if they are gmon files [default: profile.arcprof]
    #[arg(value_name = "FILE")]
    operands: Vec<PathBuf>,

    /// The format [default: by the extension of the output file, else text]
    #[arg(long, short, value_enum)]
    format: Option<Format>,

    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// In folded stacks, leave out return types, template arguments and parameters
    #[arg(long)]
    short_names: bool,

    /// Leave source text out of an HTML page
    #[arg(long)]
    no_source: bool,

    /// Look here for source files of an HTML page that have moved. Can be repeated
    #[arg(long, value_name = "DIR", conflicts_with = "no_source")]
    source_dir: Vec<PathBuf>,

    /// Show one function with its callers and callees; in other views and formats, keep only the time
    /// that passes through it. * and ? are wildcards. Can be repeated
    #[arg(long, value_name = "FUNCTION", help_heading = "Filters")]
    focus: Vec<String>,

    /// Also show the threads that only idled, which text and HTML on the wall clock leave out
    #[arg(long, help_heading = "Filters")]
    idle: bool,

    #[command(flatten)]
    filters: Filters,

    #[command(flatten)]
    views: ViewFlags,

    #[command(flatten)]
    layout: LayoutFlags,

    #[command(flatten)]
    debug_files: DebugFlags,
}

impl Arguments {
    fn folded_names(&self) -> Names {
        if self.short_names { Names::Short } else { Names::Full }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Format {
    /// Tables for a terminal
    Text,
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

    fn shows_findings(self) -> bool {
        matches!(self, Self::Text | Self::Json | Self::Html)
    }

    fn can_show(self, views: &Views) -> bool {
        match self {
            Self::Text | Self::Json => true,
            Self::Csv => views.grouping.is_none() && views.trees.is_empty(),
            _ => !views.replace_tables(),
        }
    }
}

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    let file = arguments.output.as_deref();
    let format = arguments.format.or(file.and_then(Format::of_file));
    if let Some(complaint) = file.filter(|_| format.is_none()).and_then(destination::unfit_for_text) {
        return Ok(super::bad_usage(&complaint));
    }
    let format = format.unwrap_or(Format::Text);
    if !format.can_show(&arguments.views.views(Vec::new())) {
        return Ok(super::bad_usage(
            "--top-down, --bottom-up, --by and --lines need --format text or json (--lines also takes csv)",
        ));
    }
    if arguments.short_names && format != Format::Folded {
        return Ok(super::bad_usage(
            "--short-names needs --format folded; for other formats, try --merge-instances",
        ));
    }
    let inputs = [&arguments.operands[..], &[DEFAULT_GMON.into()]].concat();
    let destination = Destination::open(file, &inputs)?;
    if format.is_binary() && destination.is_terminal() {
        return Ok(super::bad_usage("this format is binary and would garble the terminal; add -o FILE"));
    }
    make(&mut arguments, format, destination)?;
    Ok(ExitCode::SUCCESS)
}

fn make(arguments: &mut Arguments, format: Format, destination: Destination) -> Result<()> {
    let profile = progress::load_with(&arguments.operands, &arguments.debug_files)?;
    let findings = diagnose::findings(&profile);
    let unfiltered_seconds = profile.total_seconds();
    let (mut profile, focus) = arguments.filters.apply(profile, &arguments.focus)?;
    let mut filters = arguments.filters.flags();
    let views = arguments.views.views(focus);
    // The text about a function needs no cutting, and says more with shares of the whole.
    if !views.focus.is_empty() && (format != Format::Text || views.replace_tables()) {
        profile = filter::focus(profile, &views.focus);
        filters.extend(arguments.focus.iter().map(|name| format!("--focus {}", names::quoted(name))));
    }
    if !format.shows_findings() {
        output::faults(&findings);
    }
    // The others say so themselves; JSON does by its null intervals.
    if profile.self_is_estimated && !format.shows_findings() {
        output::warning(&"a gmon file has no stacks, so --hide and --focus make self times estimates");
    }
    let is_for_people = matches!(format, Format::Text | Format::Html);
    let wants_all = !is_for_people || arguments.idle || arguments.filters.names_threads();
    let idle = if wants_all { None } else { filter::Idle::of(&profile, &views.focus) };
    if let Some(idle) = &idle {
        profile = idle.leave_out(profile);
    }
    let summary = Summary::of(&profile);
    let subject = Subject {
        profile: &profile,
        summary: &summary,
        filters: &filters,
        unfiltered_seconds,
        idle: idle.as_ref(),
        findings: &findings,
    };
    write(format, &subject, &views, arguments, destination)
}

fn write(
    format: Format,
    subject: &Subject,
    views: &Views,
    arguments: &Arguments,
    to: Destination,
) -> Result<()> {
    let Subject { profile, summary, findings, .. } = *subject;
    match format {
        Format::Text => {
            let options = arguments.layout.options(to.width());
            to.text(&text::render(subject, views, options))
        }
        Format::Json => to.stream(|out| json::write(out, subject, views)),
        Format::Csv if views.lines => to.stream(|out| export::csv::lines(out, profile)),
        Format::Csv => to.stream(|out| export::csv::functions(out, profile, summary)),
        Format::Html => {
            let finder = Finder::new(&arguments.source_dir);
            let read: source::Reader = &|file| finder.find(file);
            to.bytes(html::report(subject, &views.focus, (!arguments.no_source).then_some(read))?)
        }
        Format::Svg => to.bytes(export::svg::render(profile, summary)),
        Format::Dot => to.bytes(export::dot::render(profile, summary, arguments.layout.drawn_functions())),
        Format::Folded => to.bytes(export::folded::render(profile, summary, arguments.folded_names())?),
        Format::Pprof => to.bytes(export::pprof::render(profile, findings)?),
        Format::Callgrind => to.bytes(export::callgrind::render(profile, summary)),
        Format::Speedscope => to.bytes(export::speedscope::render(profile, summary)?),
        Format::Firefox => to.bytes(export::firefox::render(profile, summary)?),
    }
}
