//! The text being written, and what every section needs to know.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Color, Style};

use super::cells::Mark;
use super::labels::Labels;
use super::{Options, startup};
use crate::analysis::summary::Summary;
use crate::profile::{FunctionId, Module, ModuleId, Profile};
use crate::report::view::Subject;
use crate::report::{findings, names, units};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const WARM: Style = Style::new().fg_color(Some(Color::Ansi(AnsiColor::Yellow)));
pub const HOT: Style = Style::new().bold().fg_color(Some(Color::Ansi(AnsiColor::Red)));

/// Nothing useful can be laid out in less.
const MIN_WIDTH: usize = 40;
/// Prose is hard to read in longer lines, however wide the terminal.
const PROSE_WIDTH: usize = 120;
const FIELD_INDENT: usize = 10;

pub struct Page<'a> {
    pub subject: &'a Subject<'a>,
    pub profile: &'a Profile,
    pub summary: &'a Summary,
    pub options: Options,
    /// The functions worth a row, by self time.
    pub ranked: Vec<FunctionId>,
    start_up: Vec<bool>,
    program: Option<&'a str>,
    pub labels: Labels<'a>,
    pub unknown_calls: Mark,
    /// The marks used so far, which the legend explains.
    marks: RefCell<BTreeSet<Mark>>,
    text: String,
}

impl<'a> Page<'a> {
    pub fn new(subject: &'a Subject<'a>, options: Options) -> Self {
        let (profile, summary) = (subject.profile, subject.summary);
        let start_up = match options.rows {
            Some(_) => startup::find(profile, summary),
            None => vec![false; profile.functions.len()],
        };
        let mut ranked = summary.ranked(profile);
        ranked.retain(|id| !start_up[id.index()]);
        let labels = Labels::new(profile, &ranked);
        let modules = ranked.iter().map(|&id| &profile[profile[id].module]);
        let programs: BTreeSet<&str> =
            modules.filter(|module| module.is_executable).map(Module::name).collect();
        let program = programs.first().copied().filter(|_| programs.len() == 1);
        let options = Options { width: options.width.max(MIN_WIDTH), ..options };
        let (marks, text) = Default::default();
        let unknown_calls = Mark::for_unknown_calls(profile);
        Self {
            subject,
            profile,
            summary,
            options,
            ranked,
            start_up,
            program,
            labels,
            unknown_calls,
            marks,
            text,
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn is_start_up(&self, id: FunctionId) -> bool {
        self.start_up[id.index()]
    }

    /// Whether the module is the executable, in a profile that shows no other.
    pub fn is_the_program(&self, module: ModuleId) -> bool {
        self.program == Some(self.profile[module].name())
    }

    /// How many rows to show of a list that has `rows` by default, and follows `--top` in proportion.
    pub fn limit(&self, rows: usize) -> usize {
        self.options.rows.map_or(usize::MAX, |top| top.saturating_mul(rows).div_ceil(super::DEFAULT_ROWS))
    }

    pub fn time(&self, seconds: f64) -> String {
        units::amount(seconds, &self.profile.unit)
    }

    /// The mark's sign, which the legend will now explain.
    pub fn mark(&self, mark: Mark) -> &'static str {
        self.marks.borrow_mut().insert(mark);
        mark.sign()
    }

    /// A line that is already safe and styled.
    pub fn line(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("a string grows");
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    pub fn heading(&mut self, title: &str, detail: &str) {
        self.blank();
        let title = names::safe(title);
        let text = if detail.is_empty() { title.to_string() } else { format!("{title}, {detail}") };
        let mut title_left = title.len();
        for line in self.wrap(&text, 0) {
            let (strong, rest) = line.split_at(line.floor_char_boundary(title_left));
            self.line(format_args!("{BOLD}{strong}{BOLD:#}{rest}"));
            title_left = title_left.saturating_sub(line.len() + 1);
        }
    }

    pub fn paragraph(&mut self, text: &str) {
        self.styled(text, PLAIN, 0);
    }

    pub fn styled(&mut self, text: &str, style: Style, indent: usize) {
        for line in self.wrap(text, indent) {
            self.line(format_args!("{:indent$}{style}{line}{style:#}", ""));
        }
    }

    /// A labelled fact, with further lines under the first.
    pub fn field(&mut self, mut label: &str, text: &str) {
        for line in self.wrap(text, FIELD_INDENT) {
            self.line(format_args!("{DIM}{label:FIELD_INDENT$}{DIM:#}{line}"));
            label = "";
        }
    }

    /// The columns left for a field's text.
    pub fn field_width(&self) -> usize {
        self.options.width.min(PROSE_WIDTH) - FIELD_INDENT
    }

    /// Says what a table left out, and how to see it.
    pub fn more(&mut self, rows: usize, noun: &str) {
        self.more_with(rows, noun, "--top N or --all");
    }

    pub fn more_with(&mut self, rows: usize, noun: &str, flags: &str) {
        if rows > 0 {
            let rows = units::counted(rows as u64, &format!("more {noun}"));
            self.styled(&format!("… {rows}; see them with {flags}"), DIM, 0);
        }
    }

    pub fn legend(&mut self) {
        let marks = self.marks.take();
        if !marks.is_empty() {
            self.blank();
        }
        for mark in marks {
            self.styled(&format!("{} {}", mark.sign(), mark.meaning()), DIM, 0);
        }
    }

    pub fn findings(&mut self) {
        if !self.subject.findings.is_empty() {
            self.blank();
        }
        for (text, style, indent) in findings::paragraphs(self.subject.findings) {
            self.styled(&text, style, indent);
        }
    }

    /// Any text as safe lines that fit beside `indent`.
    fn wrap(&self, text: &str, indent: usize) -> Vec<String> {
        let room = self.options.width.min(PROSE_WIDTH) - indent;
        let options = textwrap::Options::new(room)
            .break_words(!self.options.full_names)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&names::safe(text), options).into_iter().map(Into::into).collect()
    }
}
