//! Findings, as text and as JSON.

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

/// The heading and the findings, each paragraph with its style and indent; nothing if there are none.
pub fn paragraphs(notes: &[Note]) -> impl Iterator<Item = (&str, Style, usize)> {
    let heading = (!notes.is_empty()).then_some(("Findings", Style::new().bold(), 0));
    let findings = notes.iter().flat_map(|note| [(&*note.code, CODE, 2), (&*note.message, Style::new(), 4)]);
    heading.into_iter().chain(findings)
}

pub fn render(notes: &[Note], width: usize) -> String {
    paragraphs(notes).map(|(text, style, indent)| wrapped(text, style, indent, width)).collect()
}

/// Any text as safe, styled lines of a length that is easy to read.
pub fn wrapped(text: &str, style: Style, indent: usize, width: usize) -> String {
    let options = textwrap::Options::new(width.clamp(40, 120) - indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let line = |line| format!("{:indent$}{style}{line}{style:#}\n", "");
    textwrap::wrap(&names::safe(text), options).into_iter().map(|it| line(it.into_owned())).collect()
}
