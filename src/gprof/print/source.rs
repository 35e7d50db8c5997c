//! Source files with execution counts in the margin.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::page::Page;
use crate::gprof::report::Report;
use crate::sys::host;

const MARGIN: usize = 16;

/// The files that annotation reads and writes.
pub trait SourceReader {
    /// The text of the first of these paths that can be read. They are all places for one file.
    fn read(&mut self, candidates: &[PathBuf]) -> Option<Vec<u8>>;

    /// Takes an annotated file that `-y` asked for.
    fn write(&mut self, name: PathBuf, text: Vec<u8>);
}

/// A line on which symbols start.
struct Line {
    /// The lowest of them.
    symbol: usize,
    /// Of all of them.
    calls: u64,
    /// How many they are.
    symbols: usize,
}

type Lines = BTreeMap<u32, Line>;

pub fn print(report: &Report<'_>, page: &mut Page<'_>, sources: &mut dyn SourceReader) {
    let options = report.options;
    let mut annotator = Annotator { report, last_count: 0 };
    let mut is_first = true;
    for (path, lines) in std::iter::zip(&report.table.files.paths, lines_by_file(report)).rev() {
        if lines.is_empty() || !options.show_unused && lines.values().all(|line| line.calls == 0) {
            continue;
        }
        let Some(text) = sources.read(&candidates(path, &options.source_folders)) else { continue };
        if options.separate_files {
            let (mut name, mut annotated) = (base_name(path).into_os_string(), Vec::new());
            name.push("-ann");
            let mut own_page = Page::new(&mut annotated);
            annotator.file(&text, &lines, &mut own_page);
            if own_page.finish().is_ok() {
                sources.write(name.into(), annotated);
            }
            continue;
        }
        if !std::mem::take(&mut is_first) {
            page.end_line();
        }
        page.start_report();
        page.text("*** File ").text(options.policy.text(path.as_os_str().as_encoded_bytes())).text(":\n");
        annotator.file(&text, &lines, page);
    }
}

fn lines_by_file(report: &Report<'_>) -> Vec<Lines> {
    let mut files: Vec<Lines> = report.table.files.paths.iter().map(|_| Lines::new()).collect();
    for (index, symbol) in report.table.symbols.iter().enumerate() {
        if let Some(source) =
            symbol.source.filter(|_| symbol.is_the_programs() && report.selections.source.selects(index))
        {
            let line = files[source.file as usize].entry(source.line).or_insert(Line {
                symbol: index,
                calls: 0,
                symbols: 0,
            });
            line.symbols += 1;
            line.calls = line.calls.saturating_add(report.figures.graph.calls(index));
        }
    }
    files
}

/// The last part of a path, which may have been written on Windows.
fn base_name(path: &Path) -> PathBuf {
    let last = path.as_os_str().as_encoded_bytes().rsplit(|byte| b"/\\".contains(byte)).next();
    host::path(last.unwrap_or_default()).into_owned()
}

fn candidates(path: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    let by_path = folders.iter().filter(|_| path.is_relative()).map(|folder| folder.join(path));
    let by_name = folders.iter().map(|folder| folder.join(base_name(path)));
    std::iter::once(path.to_owned()).chain(by_path).chain(by_name).collect()
}

struct Annotator<'r, 'a> {
    report: &'r Report<'a>,
    /// What `-x` repeats on a line that has no count of its own.
    last_count: u64,
}

impl Annotator<'_, '_> {
    fn file(&mut self, text: &[u8], lines: &Lines, page: &mut Page<'_>) {
        let options = self.report.options;
        let (mut executable, mut executed) = (0, 0);
        for (number, (text, is_ended)) in (1..).zip(options.policy.source_lines(text)) {
            let line = lines.get(&number);
            executable += u64::from(line.is_some());
            let mut margin = String::new();
            if let Some((counts, sum)) = line.and_then(|line| self.counts(line)) {
                executed += u64::from(options.policy.is_executed(sum, options.min_count));
                let counts: Vec<_> = counts.iter().map(u64::to_string).collect();
                margin = if sum < options.min_count { "#####".to_owned() } else { counts.join(",") } + " -> ";
                margin.truncate(options.policy.max_margin(MARGIN));
            }
            page.right(margin, MARGIN).text(text);
            if is_ended {
                page.end_line();
            }
        }
        if options.top_lines > 0 {
            print_top_lines(lines, options.top_lines, page);
        }
        print_summary(lines, executable, executed, page);
    }

    /// The counts for a line's margin, and their sum; `None` if it has none.
    fn counts(&mut self, line: &Line) -> Option<(Vec<u64>, u64)> {
        let (symbol, all_lines) = (&self.report.table.symbols[line.symbol], self.report.options.all_lines);
        let blocks = self.report.tally.blocks.get(&line.symbol).map_or(&[][..], Vec::as_slice);
        let starts_before_blocks = blocks.first().is_none_or(|block| block.address > symbol.address());
        let mut counts = Vec::new();
        if symbol.is_function() {
            counts.push(line.calls);
        } else if all_lines
            && (starts_before_blocks || self.report.options.policy.repeats_count(line.symbols))
        {
            counts.push(self.last_count);
        }
        counts.extend(blocks.iter().map(|block| block.count));
        self.last_count = *counts.last()?;
        let sum = counts.iter().fold(0u64, |sum, &count| sum.saturating_add(count));
        if all_lines {
            counts.dedup();
        }
        Some((counts, sum))
    }
}

fn print_top_lines(lines: &Lines, length: usize, page: &mut Page<'_>) {
    page.text(format!("\n\nTop {length} Lines:\n\n     Line      Count\n\n"));
    let mut called: Vec<_> = lines.iter().filter(|(_, line)| line.calls > 0).collect();
    called.sort_by_key(|(_, line)| Reverse(line.calls));
    for (&number, line) in called.into_iter().take(length) {
        page.integer(number.into(), 9).blanks(1).integer(line.calls, 10).end_line();
    }
}

fn print_summary(lines: &Lines, executable: u64, executed: u64, page: &mut Page<'_>) {
    let calls = lines.values().fold(0u64, |sum, line| sum.saturating_add(line.calls));
    let (percent, mean) = match executable as f64 {
        0.0 => (100.0, 0.0),
        executable => (100.0 * executed as f64 / executable, calls as f64 / executable),
    };
    page.text("\nExecution Summary:\n\n");
    page.integer(executable, 9).text("   Executable lines in this file\n");
    page.integer(executed, 9).text("   Lines executed\n");
    page.fixed(percent, 9, 2).text("   Percent of the file executed\n\n");
    page.integer(calls, 9).text("   Total number of line executions\n");
    page.fixed(mean, 9, 2).text("   Average executions per line\n");
}
