//! Writing to standard output and standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use terminal_size::{Height, Width, terminal_size_of};

use crate::analysis::diagnose;
use crate::error::{Error, Result};
use crate::profile::Finding;
use crate::report::names;

/// The width of text that goes to a file or a pipe.
const DEFAULT_WIDTH: usize = 100;

/// Writes bytes to standard output as they are.
pub fn bytes(bytes: &[u8]) -> Result<()> {
    stream(|out| out.write_all(bytes))
}

/// Writes styled text to standard output. The styles reach only a terminal that wants them.
pub fn text(text: &str) -> Result<()> {
    if AutoStream::choice(&io::stdout()) == ColorChoice::Never {
        // Left to strip the styles itself, the stream would make a system call for each line.
        return stream(|out| write_plain(out, text));
    }
    let mut out = anstream::stdout().lock();
    written(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    written(write(&mut out).and_then(|()| out.flush()))
}

/// Writes styled text without its styles.
pub fn write_plain(out: &mut dyn Write, text: &str) -> io::Result<()> {
    anstream::adapter::strip_str(text).try_for_each(|piece| out.write_all(piece.as_bytes()))
}

/// Judges a write to standard output. A reader that has left is not an error.
pub fn written(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::io("standard output".as_ref(), "write", &cause))
        }
        _ => Ok(()),
    }
}

/// Writes styled text to standard error, where a failure has nowhere to be reported.
pub fn note(text: &str) {
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}

pub fn error(message: &dyn Display) {
    labelled("error", AnsiColor::Red, message);
}

pub fn warning(message: &dyn Display) {
    labelled("warning", AnsiColor::Yellow, message);
}

/// For output that has no place for findings: warns of those that make its figures wrong.
pub fn faults(findings: &[Finding]) {
    diagnose::faults(findings).for_each(|fault| warning(&fault));
}

fn labelled(label: &str, colour: AnsiColor, message: &dyn Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let lines: Vec<_> = message.to_string().split('\n').map(|line| names::safe(line).into_owned()).collect();
    note(&format!("arcprof: {style}{label}:{style:#} {}\n", lines.join("\n")));
}

/// The columns that text on standard output may fill.
pub fn width() -> usize {
    width_of(terminal_size_of(io::stdout())).unwrap_or(DEFAULT_WIDTH)
}

/// Whether a terminal or `COLUMNS` gives standard output a width.
pub fn has_width() -> bool {
    width_of(terminal_size_of(io::stdout())).is_some()
}

/// The columns that text on standard error may fill.
pub fn stderr_width() -> usize {
    width_of(terminal_size_of(io::stderr())).unwrap_or(DEFAULT_WIDTH)
}

/// The columns that text in a file may fill.
pub fn file_width() -> usize {
    asked_width().unwrap_or(DEFAULT_WIDTH)
}

fn width_of(terminal: Option<(Width, Height)>) -> Option<usize> {
    asked_width().or(terminal.map(|(width, _)| width.0.into()))
}

fn asked_width() -> Option<usize> {
    let columns: u16 = std::env::var("COLUMNS").ok()?.parse().ok()?;
    (columns > 0).then_some(columns.into())
}
