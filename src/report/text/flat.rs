//! The tables that have one row for each function.

use super::Order;
use super::cells::{heat, share_columns};
use super::page::{PLAIN, Page};
use super::table::{self, Cell, Column, Name, Need, Row};
use crate::analysis::ranks::{Balance, Spread};
use crate::analysis::summary::Share;
use crate::profile::FunctionId;
use crate::report::units;

/// Writes the flat profile, and tells whether it has any rows.
pub fn profile(page: &mut Page) -> bool {
    if page.ranked.is_empty() {
        page.blank();
        page.paragraph("No function was sampled or counted.");
        return false;
    }
    let summary = page.summary;
    let mut functions = page.ranked.clone();
    match page.options.order {
        Order::Own => {}
        Order::Total => {
            functions.sort_by(|&a, &b| summary[b].total.seconds.total_cmp(&summary[a].total.seconds))
        }
        Order::Calls => functions.sort_by_key(|&id| std::cmp::Reverse(summary[id].calls)),
    }
    page.heading("Flat profile", page.options.order.in_words());
    let shown = functions.len().min(page.limit(super::DEFAULT_ROWS));
    write_rows(page, &functions[..shown]);
    page.more(functions.len() - shown, "function");
    true
}

/// The few functions with the most self time, under no heading.
pub fn top(page: &mut Page) {
    let timed = page.ranked.iter().copied().take_while(|&id| page.summary[id].own.seconds > 0.0);
    let functions: Vec<FunctionId> = timed.take(page.limit(super::DEFAULT_ROWS)).collect();
    if !functions.is_empty() {
        page.blank();
        write_rows(page, &functions);
    }
}

fn write_rows(page: &mut Page, functions: &[FunctionId]) {
    let columns = [
        share_columns("self", Need::Medium),
        vec![Column::under("self", "kernel", Need::Low)],
        share_columns(page.total_title(), Need::Spare),
        vec![Column::under("", "calls", Need::High), Column::under("per", "call", Need::Low)],
    ];
    let row = |&id: &FunctionId| {
        let function = &page.summary[id];
        let calls = vec![page.calls(function.calls, id), page.per_call(id, &function.total)];
        let cells = [
            page.share(&function.own, heat(&function.own)),
            vec![page.kernel_cell(&function.own)],
            page.share(&function.total, PLAIN),
            calls,
        ];
        Row::new(cells.concat(), Name::Function(id))
    };
    let rows: Vec<Row> = functions.iter().map(row).collect();
    table::write(page, &columns.concat(), "function", &rows);
}

/// By total time: the waiting itself happens in a few library functions, and their callers matter more.
pub fn waiting(page: &mut Page) {
    let summary = page.summary;
    let mut functions = page.ranked.clone();
    functions.retain(|&id| summary[id].total.seconds > 0.0);
    functions.sort_by(|&a, &b| summary[b].total.seconds.total_cmp(&summary[a].total.seconds));
    let row = |&id: &FunctionId| {
        Row::new(
            [kinds(page, &summary[id].own), kinds(page, &summary[id].total)].concat(),
            Name::Function(id),
        )
    };
    let rows: Vec<Row> = functions.iter().take(page.limit(super::DEFAULT_ROWS)).map(row).collect();
    let first = if summary.kernel_seconds.is_some() { "user" } else { "running" };
    let third = if summary.ready_seconds.is_some() { "blocked" } else { "waiting" };
    let own = if summary.kernel_seconds.is_some() { Need::Spare } else { Need::Medium };
    let columns = [("self", own), ("total", Need::Always)].map(|(title, need)| {
        [first, "kernel", third, "ready"].map(|heading| Column::under(title, heading, need))
    });
    if !rows.is_empty() {
        page.heading("Running and waiting", "by total time");
        table::write(page, columns.as_flattened(), "function", &rows);
        page.more(functions.len() - rows.len(), "function");
    }
}

/// User, kernel, blocked and ready time. Where the profile cannot divide running or waiting, the first
/// of that pair has it all.
fn kinds(page: &Page, share: &Share) -> [Cell; 4] {
    let rest = |whole: f64, part: Option<f64>| {
        // What rounding leaves is no time.
        page.time_cell(
            Some(whole - part.unwrap_or(0.0)).filter(|&rest| rest > 1e-9 * share.seconds).unwrap_or(0.0),
        )
    };
    let part = |part: Option<f64>| part.map_or_else(Cell::default, |seconds| page.time_cell(seconds));
    [
        rest(share.running_seconds(), share.kernel_seconds),
        part(share.kernel_seconds),
        rest(share.waiting_seconds, share.ready_seconds),
        part(share.ready_seconds),
    ]
}

pub fn ranks(page: &mut Page, balance: &Balance) {
    let total = |id: FunctionId| balance.total.as_ref().map(|totals| totals[id.index()]);
    let mut functions = page.ranked.clone();
    functions.retain(|&id| total(id).unwrap_or(balance.own[id.index()]).max > 0.0);
    functions.sort_by(|a, b| balance.own[b.index()].max.total_cmp(&balance.own[a.index()].max));

    let cells = |spread: Option<Spread>| match spread.filter(|spread| spread.max > 0.0) {
        Some(spread) => {
            let [min, mean, max] =
                [spread.min, spread.mean, spread.max].map(|seconds| page.time_cell(seconds));
            [min, mean, max, Cell::new(spread.max_rank.to_string(), PLAIN)]
        }
        None => Default::default(),
    };
    let row = |own, total, name| Row::new([cells(Some(own)), cells(total)].concat(), name);
    let whole_total = balance.total.as_ref().map(|_| balance.whole);
    let mut rows = vec![row(balance.whole, whole_total, Name::Text("(all functions)".to_owned()))];
    let shown = functions.len().min(page.limit(super::DEFAULT_ROWS));
    rows.extend(
        functions[..shown].iter().map(|&id| row(balance.own[id.index()], total(id), Name::Function(id))),
    );

    let columns = [("self", Need::Always), ("total", Need::Medium)].map(|(title, need)| {
        let column = |heading| Column::under(title, heading, need);
        [column("min"), column("mean"), column("max"), Column::under(title, "rank", Need::Low)]
    });
    let title = format!("Over {}", units::counted(balance.ranks.len() as u64, "rank"));
    page.heading(&title, "with the rank that has the maximum");
    table::write(page, columns.as_flattened(), "function", &rows);
    page.more(functions.len() - shown, "function");
}

impl Order {
    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Own => "by self time",
            Self::Total => "by total time",
            Self::Calls => "by calls",
        }
    }
}
