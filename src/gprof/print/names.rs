//! The names of symbols as the tables print them.

use std::borrow::Cow;

use super::page::{Digits, Page};
use crate::gprof::options::Demangling;
use crate::gprof::report::Report;
use crate::gprof::table::{Source, Symbol};
use crate::symbols::demangle;

/// The full name of each symbol, end to end. A table prints each many times, in no order.
pub struct Names {
    text: Vec<u8>,
    /// By symbol: where its name starts, where its cycle and label start, and where they end.
    bounds: Vec<[usize; 3]>,
}

impl Names {
    pub fn new(report: &Report<'_>) -> Self {
        let mut names = Self { text: Vec::new(), bounds: Vec::new() };
        if !report.reports.flat && !report.reports.graph {
            return names;
        }
        let graph = &report.figures.graph;
        for (index, symbol) in report.table.symbols.iter().enumerate() {
            let start = names.text.len();
            let has_arcs = graph.arcs_into(index).chain(graph.arcs_from(index)).next().is_some();
            if has_arcs
                || report.lists(index, report.has_samples_or_calls(index) || report.figures.is_active(index))
            {
                names.add_name(report, symbol);
            }
            let suffix = names.text.len();
            if let Some(cycle) = graph.cycle_of(index) {
                names.add([b" <cycle ", Digits::of(cycle as u64 + 1, 0).as_ref(), b">"]);
            }
            if report.has_arcs && report.figures.numbers[index] > 0 {
                let (open, close) = brackets(report, index);
                names.add([b" ", open, Digits::of(report.figures.numbers[index].into(), 0).as_ref(), close]);
            }
            names.bounds.push([start, suffix, names.text.len()]);
        }
        names
    }

    fn add<const N: usize>(&mut self, pieces: [&[u8]; N]) {
        pieces.iter().for_each(|piece| self.text.extend_from_slice(piece));
    }

    fn add_name(&mut self, report: &Report<'_>, symbol: &Symbol<'_>) {
        let options = report.options;
        let name = match options.demangling {
            style if style == Demangling::None || options.traditional => Cow::Borrowed(&*symbol.name),
            style => demangled(report.table.plain_name(symbol), style),
        };
        self.add([&options.policy.text(&name)]);
        if let Some(source) = symbol.source.filter(|_| options.by_line || options.inline_file_names) {
            self.add([b" (", &file_name(report, source), b":", Digits::of(source.line.into(), 0).as_ref()]);
            if options.by_line {
                self.add([format!(" @ {:x}", report.table.shown_address(symbol.address())).as_bytes()]);
            }
            self.add([b")"]);
        }
    }

    pub fn name(&self, symbol: usize) -> &[u8] {
        &self.text[self.bounds[symbol][0]..self.bounds[symbol][1]]
    }

    /// With its cycle and its label.
    pub fn full_name(&self, symbol: usize) -> &[u8] {
        &self.text[self.bounds[symbol][0]..self.bounds[symbol][2]]
    }
}

/// What an entry's number stands between: parentheses say that the entry is not shown.
pub fn brackets(report: &Report<'_>, entry: usize) -> (&'static [u8], &'static [u8]) {
    if report.figures.shown[entry] { (b"[", b"]") } else { (b"(", b")") }
}

pub fn file_name<'a>(report: &Report<'a>, source: Source) -> Cow<'a, [u8]> {
    let path = report.table.path(source).as_os_str().as_encoded_bytes();
    let base = path.rsplit(|&byte| byte == b'/').next().filter(|_| !report.options.full_paths);
    report.options.policy.text(base.unwrap_or(path))
}

/// Prints a symbol's name as the linker knows it.
pub fn print_raw(report: &Report<'_>, symbol: usize, page: &mut Page<'_>) {
    page.text(report.options.policy.text(&report.table.symbols[symbol].name));
}

/// Leading dots, and a version or `@plt`, are not part of the mangled name, and stay.
fn demangled(name: &[u8], style: Demangling) -> Cow<'_, [u8]> {
    let Ok(whole) = str::from_utf8(name) else { return name.into() };
    let (prefix, rest) = whole.split_at(whole.len() - whole.trim_start_matches(['.', '$']).len());
    let (symbol, suffix) = rest.split_at(rest.find('@').unwrap_or(rest.len()));
    let readable = match style {
        Demangling::None => None,
        Demangling::Auto => demangle::rust(symbol).or_else(|| demangle::cpp(symbol)),
        Demangling::Cpp => demangle::cpp(symbol),
        Demangling::Rust => demangle::rust(symbol),
        Demangling::Java => demangle::cpp(symbol).map(|name| name.replace("::", ".").replace('*', "")),
        Demangling::Ada => Some(demangle::ada(symbol).unwrap_or_else(|| format!("<{symbol}>"))),
        Demangling::D => demangle::d(symbol),
    };
    readable.map_or(name.into(), |readable| [prefix, &readable, suffix].concat().into_bytes().into())
}
