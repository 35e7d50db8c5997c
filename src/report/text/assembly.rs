//! A function's instructions, with time and calls in the margin and source lines between them.

use std::collections::BTreeMap;

use super::annotate::{heaviest_first, load};
use super::page::{DIM, Page, WARM};
use super::table::{self, Name, Row};
use super::{Options, graph, header, margin};
use crate::analysis::lines::{self, Figures};
use crate::error::Result;
use crate::profile::{FunctionId, SourceFile};
use crate::report::source::{Reader, Source};
use crate::report::units;
use crate::report::view::Subject;
use crate::symbols::disassembly::Instruction;

/// A stretch of code no longer than this is shown whole. Of a longer one, only what matters is.
const WHOLE: usize = 200;
const CONTEXT: usize = 4;

/// `disassemble` gives each stretch of a function's code, by address.
pub fn annotate_instructions(
    subject: &Subject,
    functions: &[FunctionId],
    disassemble: impl Fn(FunctionId) -> Result<Vec<Vec<Instruction>>>,
    read: Reader,
    options: Options,
) -> Result<String> {
    let mut listing = Listing { page: Page::new(subject, options), read, sources: BTreeMap::new() };
    header::filters(&mut listing.page);
    let shown = heaviest_first(&listing.page, functions);
    for &id in &shown {
        graph::describe(&mut listing.page, id);
        listing.write(id, &disassemble(id)?);
    }
    let mut page = listing.page;
    page.more_with(functions.len() - shown.len(), "matching function", "--all");
    page.blank();
    let caveat = match subject.profile.has_stacks() {
        true => {
            "A sample lands on the next instruction to run, so a slow one's time is often on the row below it."
        }
        false => "A gmon file has one figure for several bytes of code, so time may belong to a row nearby.",
    };
    page.styled(caveat, DIM, 0);
    page.legend();
    Ok(page.finish().trim_start_matches('\n').to_owned())
}

struct Listing<'a> {
    page: Page<'a>,
    read: Reader<'a>,
    /// By path.
    sources: BTreeMap<String, Source>,
}

impl Listing<'_> {
    fn write(&mut self, function: FunctionId, stretches: &[Vec<Instruction>]) {
        let profile = self.page.profile;
        let all: Vec<&Instruction> = stretches.iter().flatten().collect();
        let figures = lines::figures(profile, all.len(), |location| {
            let location = Some(&profile[location]).filter(|location| location.function == function)?;
            let at = all.partition_point(|instruction| instruction.addresses.end <= location.address);
            all.get(at)?.addresses.contains(&location.address).then_some(at)
        });
        self.page.blank();
        let (mut rows, mut rest) = (Vec::new(), &figures[..]);
        for stretch in stretches {
            if !rows.is_empty() {
                rows.push(Row::blank());
            }
            self.add_rows(function, stretch, rest.split_off(..stretch.len()).unwrap_or_default(), &mut rows);
        }
        table::write(&mut self.page, &margin::columns("address"), "instruction", &rows);
    }

    fn add_rows(
        &mut self,
        function: FunctionId,
        stretch: &[Instruction],
        figures: &[Figures],
        rows: &mut Vec<Row>,
    ) {
        let is_whole = stretch.len() <= WHOLE || self.page.options.rows.is_none();
        let has_time = |row: &Figures| row.total.unwrap_or(row.own).seconds > 0.0;
        let is_shown = |at: usize| {
            is_whole
                || at == 0
                || figures[at.saturating_sub(CONTEXT)..]
                    .iter()
                    .take(CONTEXT + 1 + at.min(CONTEXT))
                    .any(has_time)
        };
        let left_out = |count: usize| {
            let instructions = units::counted(count as u64, "instruction");
            (count > 0).then(|| Row::remark(format!("… {instructions} with no time; see them with --all")))
        };
        let (mut next, mut last_line) = (0, None);
        for (at, instruction) in stretch.iter().enumerate().filter(|&(at, _)| is_shown(at)) {
            rows.extend(left_out(at - next));
            if let Some((file, number)) = &instruction.line
                && (at > next || last_line != instruction.line.as_ref())
            {
                let text = margin::without_tabs(self.source(file).line(*number).unwrap_or_default().trim());
                let line = format!("{}:{number}  {text}", file.name());
                rows.push(Row::new(Vec::new(), Name::Code(line.trim_end().to_owned())).styled(DIM));
            }
            (next, last_line) = (at + 1, instruction.line.as_ref());
            let (page, address) = (&self.page, instruction.addresses.start);
            let entries =
                page.summary[function].calls.filter(|_| page.profile[function].address == Some(address));
            let entries = entries.map(|calls| page.calls(Some(calls), function).text);
            rows.push(
                margin::row(page, figures[at], entries, format!("{:x}", address.0), &instruction.text)
                    .after("  "),
            );
        }
        rows.extend(left_out(stretch.len() - next));
    }

    /// A file that is missing gets no warning: the instructions say enough without it.
    fn source(&mut self, file: &SourceFile) -> &Source {
        self.sources.entry(file.path.clone()).or_insert_with(|| {
            let recorded =
                self.page.profile.files.iter().find(|recorded| recorded.path == file.path).unwrap_or(file);
            let (source, warning) = load(recorded, self.read);
            if let Some(warning) = warning.filter(|_| source.line_count() > 0) {
                self.page.styled(&format!("Warning: {warning}"), WARM, 0);
            }
            source
        })
    }
}
