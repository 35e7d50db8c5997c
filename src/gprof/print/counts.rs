//! The list of execution counts.

use super::names;
use super::page::Page;
use crate::gprof::report::Report;

pub fn print(report: &Report<'_>, page: &mut Page<'_>) {
    let table = &report.table;
    page.start_report();
    let place = |symbol: usize| {
        table.symbols[symbol]
            .source
            .map(|source| (table.path(source).as_os_str().as_encoded_bytes(), source.line))
    };
    let selected: Vec<_> = (0..table.symbols.len())
        .filter(|&symbol| report.selections.counts.selects(symbol))
        .filter(|&symbol| table.symbols[symbol].is_the_programs())
        .collect();
    let in_order =
        |a: usize, b: usize| place(a).zip(place(b)).map_or(a <= b, |(ours, theirs)| (ours, a) <= (theirs, b));
    for symbol in merge_sorted(&selected, &in_order) {
        let own = (table.symbols[symbol].address(), report.figures.graph.calls(symbol));
        let blocks =
            report.tally.blocks.get(&symbol).into_iter().flatten().map(|block| (block.address, block.count));
        for (address, count) in
            std::iter::once(own).chain(blocks).filter(|&(_, count)| report.lists(symbol, count > 0))
        {
            let (path, line) = place(symbol).unwrap_or((b"<unknown>", 0));
            page.text(report.options.policy.text(path)).text(":").integer(line.into(), 0).text(": (");
            names::print_raw(report, symbol, page);
            page.text(format!(":{:#x}) {count} executions", table.shown_address(address))).end_line();
        }
    }
}

/// Symbols go by their place in the source if both have one, and otherwise by address. That is no
/// total order, so the result depends on the algorithm, and the standard library's may panic.
fn merge_sorted(items: &[usize], in_order: &impl Fn(usize, usize) -> bool) -> Vec<usize> {
    if items.len() < 2 {
        return items.to_vec();
    }
    let (left, right) = items.split_at(items.len() / 2);
    let mut right = merge_sorted(right, in_order).into_iter().peekable();
    let mut merged = Vec::with_capacity(items.len());
    for item in merge_sorted(left, in_order) {
        merged.extend(std::iter::from_fn(|| right.next_if(|&other| !in_order(item, other))));
        merged.push(item);
    }
    merged.extend(right);
    merged
}
