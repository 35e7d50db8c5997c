//! Findings by themselves, as `doctor` and `compare` print them.

use anstyle::{AnsiColor, Color, Style};
use serde::Serialize;

use super::names;
use crate::profile::Note;

const CODE: Style = Style::new().bold().fg_color(Some(Color::Ansi(AnsiColor::Yellow)));

/// A finding in JSON.
#[derive(Serialize)]
pub struct Finding<'a> {
    code: &'a str,
    message: &'a str,
}

pub fn for_json(notes: &[Note]) -> Vec<Finding<'_>> {
    notes.iter().map(|Note { code, message }| Finding { code, message }).collect()
}

/// Styled text under a heading; empty if there are no findings.
pub fn render(notes: &[Note], width: usize) -> String {
    let mut text = String::new();
    if !notes.is_empty() {
        text += &wrapped("Findings", Style::new().bold(), 0, width);
    }
    for note in notes {
        text += &wrapped(&note.code, CODE, 2, width);
        text += &wrapped(&note.message, Style::new(), 4, width);
    }
    text
}

/// Any text as safe, styled lines of a length that is easy to read.
pub fn wrapped(text: &str, style: Style, indent: usize, width: usize) -> String {
    let options = textwrap::Options::new(width.clamp(40, 120) - indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let line = |line| format!("{:indent$}{style}{line}{style:#}\n", "");
    textwrap::wrap(&names::safe(text), options).into_iter().map(|it| line(it.into_owned())).collect()
}
