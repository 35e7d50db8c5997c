//! Findings, as text and as JSON.

use anstyle::{AnsiColor, Color, Style};
use serde::Serialize;

use super::names;
use crate::profile::Finding;

const CODE: Style = Style::new().bold().fg_color(Some(Color::Ansi(AnsiColor::Yellow)));

/// A finding in JSON.
#[derive(Serialize)]
pub struct Diagnostic<'a> {
    code: &'a str,
    message: String,
}

pub fn for_json(findings: &[Finding]) -> Vec<Diagnostic<'_>> {
    findings.iter().map(|finding| Diagnostic { code: &finding.code, message: finding.message() }).collect()
}

/// The heading and the findings, each paragraph with its style and indent; nothing if there are none.
pub fn paragraphs(findings: &[Finding]) -> impl Iterator<Item = (String, Style, usize)> {
    let heading = (!findings.is_empty()).then(|| ("Findings".to_owned(), Style::new().bold(), 0));
    let parts = |finding: &Finding| [(finding.code.clone(), CODE, 2), (finding.message(), Style::new(), 4)];
    heading.into_iter().chain(findings.iter().flat_map(parts))
}

pub fn render(findings: &[Finding], width: usize) -> String {
    paragraphs(findings).map(|(text, style, indent)| wrapped(&text, style, indent, width)).collect()
}

/// Any text as safe, styled lines of a length that is easy to read.
pub fn wrapped(text: &str, style: Style, indent: usize, width: usize) -> String {
    let options = textwrap::Options::new(width.clamp(40, 120) - indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let line = |line| format!("{:indent$}{style}{line}{style:#}\n", "");
    textwrap::wrap(&names::safe(text), options).into_iter().map(|it| line(it.into_owned())).collect()
}
