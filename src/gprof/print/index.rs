//! The index of the call graph, by function name.

use super::names::{self, Names};
use super::page::{Digits, Page};
use crate::gprof::report::Report;

const COLUMNS: usize = 3;
const TRADITIONAL_NAME_WIDTH: usize = 19;

pub fn print(report: &Report<'_>, names: &Names, page: &mut Page<'_>) {
    page.text("\x0c\nIndex by function name\n\n");
    let items = items(report);
    let rows = items.len().div_ceil(COLUMNS);
    let column_width = (report.options.width - 1) / COLUMNS;
    let (mut label, mut name) = (Vec::new(), Vec::new());
    for row in 0..rows {
        // The blanks around the labels do not count.
        let mut filled = 0;
        for (column, &entry) in items[row..].iter().step_by(rows).enumerate() {
            describe(report, names, entry, &mut label, &mut name);
            if report.options.traditional {
                name.truncate(TRADITIONAL_NAME_WIDTH);
                page.right(&label[..label.len().min(6)], 6).blanks(1).left(&name, TRADITIONAL_NAME_WIDTH);
                continue;
            }
            let padding = (5 + column * column_width).saturating_sub(filled + label.len());
            page.blanks(padding + 1).text(&label).blanks(1).text(&name);
            filled += padding + label.len() + name.len();
        }
        page.end_line();
    }
}

/// The symbols by name, then the cycles.
fn items(report: &Report<'_>) -> Vec<usize> {
    let (symbols, graph) = (&report.table.symbols, &report.figures.graph);
    let is_item = |&symbol: &usize| {
        // A recording has entries for functions that were neither counted nor sampled themselves.
        let is_used =
            report.has_samples_or_calls(symbol) || report.is_measured && report.figures.is_active(symbol);
        report.lists(symbol, is_used) && report.figures.numbers[symbol] > 0
    };
    let mut named: Vec<_> =
        (0..symbols.len()).filter(is_item).map(|symbol| (symbols[symbol].name_key(), symbol)).collect();
    named.sort_unstable();
    named.into_iter().map(|(_, symbol)| symbol).chain(graph.node_count()..graph.size()).collect()
}

fn describe(report: &Report<'_>, names: &Names, entry: usize, label: &mut Vec<u8>, name: &mut Vec<u8>) {
    let (options, (open, close)) = (report.options, names::brackets(report, entry));
    label.clear();
    label.extend(
        [open, Digits::of(report.figures.numbers[entry].into(), 0).as_ref(), close].into_iter().flatten(),
    );
    name.clear();
    match report.table.symbols.get(entry) {
        None => name.extend(format!("<cycle {}>", entry - report.table.symbols.len() + 1).bytes()),
        Some(symbol) if options.traditional => name.extend_from_slice(&options.policy.text(&symbol.name)),
        Some(symbol) => {
            name.extend_from_slice(names.name(entry));
            if let Some(source) = symbol.source.filter(|_| symbol.is_static && !options.by_line) {
                name.extend([b" (", &*names::file_name(report, source), b")"].into_iter().flatten());
            }
        }
    }
}
