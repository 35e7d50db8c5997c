//! The table of functions, or of source lines, for a spreadsheet.

use std::io::{self, Write};

use serde::Serialize;

use crate::analysis::lines;
use crate::analysis::summary::Summary;
use crate::profile::{FunctionId, Profile, SourceLine};
use crate::report::names;

#[derive(Default, Serialize)]
struct FunctionRow {
    name: String,
    module: String,
    file: Option<String>,
    line: Option<u32>,
    self_seconds: f64,
    self_percent: f64,
    self_percent_low: Option<f64>,
    self_percent_high: Option<f64>,
    total_seconds: f64,
    total_percent: f64,
    total_percent_low: Option<f64>,
    total_percent_high: Option<f64>,
    total_is_estimated: bool,
    self_waiting_seconds: f64,
    total_waiting_seconds: f64,
    calls: Option<u64>,
    calls_are_lower_bound: bool,
    self_kernel_seconds: Option<f64>,
    total_kernel_seconds: Option<f64>,
    self_ready_seconds: Option<f64>,
    total_ready_seconds: Option<f64>,
}

#[derive(Default, Serialize)]
struct LineRow {
    name: String,
    module: String,
    file: Option<String>,
    line: Option<u32>,
    self_seconds: f64,
    self_percent: f64,
    total_seconds: Option<f64>,
    total_percent: Option<f64>,
    calls_made: Option<u64>,
}

pub fn functions(out: &mut dyn Write, profile: &Profile, summary: &Summary) -> io::Result<()> {
    let row = |id| {
        let (row, start) = (&summary[id], profile[id].start);
        FunctionRow {
            name: cell(&profile[id].name),
            module: module(profile, id),
            file: file(profile, start),
            line: start.map(|start| start.line),
            self_seconds: row.own.seconds,
            self_percent: row.own.percent,
            self_percent_low: row.own.interval.map(|[low, _]| low),
            self_percent_high: row.own.interval.map(|[_, high]| high),
            total_seconds: row.total.seconds,
            total_percent: row.total.percent,
            total_percent_low: row.total.interval.map(|[low, _]| low),
            total_percent_high: row.total.interval.map(|[_, high]| high),
            total_is_estimated: summary.estimated,
            self_waiting_seconds: row.own.waiting_seconds,
            total_waiting_seconds: row.total.waiting_seconds,
            self_kernel_seconds: row.own.kernel_seconds,
            total_kernel_seconds: row.total.kernel_seconds,
            self_ready_seconds: row.own.ready_seconds,
            total_ready_seconds: row.total.ready_seconds,
            calls: row.calls,
            calls_are_lower_bound: profile[id].calls_are_lower_bound && row.calls.is_some(),
        }
    };
    table(out, summary.ranked(profile).into_iter().map(row))
}

pub fn lines(out: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    let row = |row: lines::Line| LineRow {
        name: cell(&profile[row.function].name),
        module: module(profile, row.function),
        file: file(profile, row.line),
        line: row.line.map(|line| line.line),
        self_seconds: row.own.seconds,
        self_percent: row.own.percent,
        total_seconds: row.total.map(|total| total.seconds),
        total_percent: row.total.map(|total| total.percent),
        calls_made: row.calls,
    };
    table(out, lines::of(profile).into_iter().map(row))
}

fn module(profile: &Profile, id: FunctionId) -> String {
    cell(profile[profile[id].module].name())
}

fn file(profile: &Profile, line: Option<SourceLine>) -> Option<String> {
    line.map(|line| cell(&profile[line.file].path))
}

/// Text that a spreadsheet will not run as a formula.
fn cell(text: &str) -> String {
    let text = names::safe(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into_owned() }
}

fn table<Row: Default + Serialize>(out: &mut dyn Write, rows: impl Iterator<Item = Row>) -> io::Result<()> {
    let mut rows = rows.peekable();
    if rows.peek().is_some() {
        return write_rows(out, rows);
    }
    // The header is derived from the first row, and an empty table needs one too.
    let mut sample = Vec::new();
    write_rows(&mut sample, std::iter::once(Row::default()))?;
    out.write_all(sample.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default())
}

fn write_rows(out: &mut dyn Write, rows: impl Iterator<Item = impl Serialize>) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        // The library's own conversion hides the kind, which tells a closed pipe from a full disk.
        writer.serialize(row).map_err(|error| match error.kind() {
            csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
            _ => error.into(),
        })?;
    }
    writer.flush()
}
