//! Functions with their callers and callees: the hot ones, or those in focus.

use super::cells::{heat, share_columns};
use super::page::{BOLD, DIM, PLAIN, Page};
use super::table::{self, Cell, Column, Name, Need, Row};
use crate::analysis::ranks::{Balance, Spread};
use crate::analysis::summary::{Arc, Share};
use crate::profile::{Clock, FunctionId};
use crate::report::{names, units};

const ENTRIES: usize = 8;
/// The callers, and the callees, of each entry.
const ARCS: usize = 4;
const FOCUSED: usize = 10;

pub fn write(page: &mut Page) {
    let summary = page.summary;
    let mut linked = page.ranked.clone();
    linked.retain(|&id| !summary[id].callers.is_empty() || !summary[id].callees.is_empty());
    let entries = hottest(page, &linked);
    if entries.is_empty() {
        return;
    }
    let mut rows = Vec::new();
    for &id in &entries {
        let function = &summary[id];
        rows.extend(callers(page, id, page.limit(ARCS)).into_iter().map(|row| row.after("  ← ")));
        let cells = [page.share(&function.total, BOLD), vec![page.calls(function.calls, id)]].concat();
        rows.push(Row::new(cells, Name::Function(id)).styled(BOLD));
        if let Some(cycle) = cycle_in_words(page, id) {
            rows.push(Row::remark(cycle).after("    "));
        }
        if function.own.seconds > 0.0 && !function.callees.is_empty() {
            rows.push(own_row(page, &function.own).after("    "));
        }
        rows.extend(callees(page, id, page.limit(ARCS)).into_iter().map(|row| row.after("  → ")));
        rows.push(Row::blank());
    }
    rows.pop();
    page.heading("Call graph", "each function between its callers (←) and its callees (→)");
    table::write(page, &columns(page), "function", &rows);
    if entries.len() < linked.len() {
        page.blank();
        page.more(linked.len() - entries.len(), "function");
    }
}

/// Half are picked by self time. The rest are the outermost function, and those where time branches.
fn hottest(page: &Page, by_self_time: &[FunctionId]) -> Vec<FunctionId> {
    let summary = page.summary;
    // Sums of the same samples in another order differ in their last bits.
    let total = |id: &FunctionId| (summary[*id].total.percent * 1e6).round() as u64;
    let by_total = |a: &FunctionId, b: &FunctionId| total(b).cmp(&total(a));
    let count = page.limit(ENTRIES).min(by_self_time.len());
    let mut functions = by_self_time.to_vec();
    let rest = &mut functions[count.div_ceil(2)..];
    rest.sort_by(|a, b| by_total(a, b).then(is_called(page, *a).cmp(&is_called(page, *b))));
    if let Some((_outermost, others)) = rest.split_first_mut() {
        others.sort_by_key(|&id| is_wrapper(page, id));
    }
    functions.truncate(count);
    // Of two with the same total, the one with less self time is the caller.
    functions
        .sort_by(|a, b| by_total(a, b).then(summary[*a].own.seconds.total_cmp(&summary[*b].own.seconds)));
    functions
}

fn is_called(page: &Page, id: FunctionId) -> bool {
    page.summary[id].callers.iter().any(|&arc| !page.is_start_up(page.summary.arcs[arc].caller))
}

/// Whether nearly all its time goes to one callee, so that its entry would tell little.
fn is_wrapper(page: &Page, id: FunctionId) -> bool {
    let function = &page.summary[id];
    let heaviest = function.callees.first().map_or(0.0, |&arc| page.summary.arcs[arc].total.seconds);
    heaviest >= 0.95 * function.total.seconds
}

fn columns(page: &Page) -> Vec<Column> {
    let mut columns = share_columns(page.total_title(), Need::Medium);
    columns.push(Column::new("calls"));
    columns
}

fn own_row(page: &Page, own: &Share) -> Row {
    Row::new(page.share(own, heat(own)), Name::Text("(self)".to_owned()))
}

fn callers(page: &Page, id: FunctionId, limit: usize) -> Vec<Row> {
    let function = &page.summary[id];
    let mut rows = arc_rows(page, &function.callers, |arc| arc.caller, limit, "caller");
    if function.unknown_caller_calls > 0 {
        let cells =
            [page.share_if_any(None, PLAIN), vec![page.calls(Some(function.unknown_caller_calls), id)]];
        rows.push(Row::new(cells.concat(), Name::Text("(unknown caller)".to_owned())));
    }
    rows
}

fn callees(page: &Page, id: FunctionId, limit: usize) -> Vec<Row> {
    arc_rows(page, &page.summary[id].callees, |arc| arc.callee, limit, "callee")
}

fn arc_rows(page: &Page, arcs: &[usize], end: fn(&Arc) -> FunctionId, limit: usize, noun: &str) -> Vec<Row> {
    let row = |&at: &usize| {
        let arc = &page.summary.arcs[at];
        // An estimate gives no time to an arc within a cycle, which is not to say that it took none.
        let is_known = !page.summary.estimated || arc.total.seconds > 0.0;
        let share = if is_known { page.share(&arc.total, PLAIN) } else { page.share_if_any(None, PLAIN) };
        let style = if page.is_start_up(end(arc)) { DIM } else { PLAIN };
        Row::new([share, vec![page.calls_along(arc)]].concat(), Name::Function(end(arc))).styled(style)
    };
    // A last row takes no more room than saying that it was left out.
    let shown = if arcs.len() <= limit.saturating_add(1) { arcs.len() } else { limit };
    let mut rows: Vec<Row> = arcs[..shown].iter().map(row).collect();
    if shown < arcs.len() {
        rows.push(Row::remark(format!(
            "… {}",
            units::counted((arcs.len() - shown) as u64, &format!("more {noun}"))
        )));
    }
    rows
}

/// Only estimates need the warning: measured totals hold through any recursion.
fn cycle_in_words(page: &Page, id: FunctionId) -> Option<String> {
    let cycle = page.summary[id].cycle.filter(|_| page.summary.estimated)?;
    Some(format!("in cycle {}, of {} functions", cycle + 1, page.summary.cycles[cycle].len()))
}

pub fn focus(page: &mut Page, functions: &[FunctionId], balance: Option<&Balance>) {
    let summary = page.summary;
    let mut functions = functions.to_vec();
    functions.sort_by(|&a, &b| summary[b].total.seconds.total_cmp(&summary[a].total.seconds));
    let shown = functions.len().min(page.limit(FOCUSED));
    for &id in &functions[..shown] {
        describe(page, id);
        if let Some(balance) = balance {
            page.field("Ranks", &format!("self {}", spread_in_words(page, balance.own[id.index()])));
            if let Some(totals) = &balance.total {
                page.field("", &format!("total {}", spread_in_words(page, totals[id.index()])));
            }
        }
        let limit = page.limit(super::DEFAULT_ROWS);
        for (heading, rows) in [("callers", callers(page, id, limit)), ("callees", callees(page, id, limit))]
        {
            if !rows.is_empty() {
                page.blank();
                table::write(page, &columns(page), heading, &rows);
            }
        }
    }
    if shown < functions.len() {
        page.blank();
        page.more(functions.len() - shown, "matching function");
    }
}

/// A function's whole name and its figures, as fields.
pub fn describe(page: &mut Page, id: FunctionId) {
    let (profile, row) = (page.profile, &page.summary[id]);
    let function = &profile[id];
    page.heading(&function.name, "");
    let room = if page.options.full_names { usize::MAX } else { page.field_width() };
    if !function.aliases.is_empty() {
        page.field(
            "Also",
            &format!("{} (the same code, so the figures are of all)", function.aliases.join(", ")),
        );
    }
    page.field("Module", &names::shorten_path(&profile[function.module].path, room));
    if let Some(start) = function.start {
        page.field(
            "Source",
            &names::shorten_path(&format!("{}:{}", profile[start.file].path, start.line), room),
        );
    }
    let remark = |is_estimated| if is_estimated { " (estimated)" } else { "" };
    page.field("Self", &(time_in_words(page, id, &row.own) + remark(profile.self_is_estimated)));
    page.field("Total", &(time_in_words(page, id, &row.total) + remark(page.summary.estimated)));
    match row.calls {
        Some(_) => page.field("Calls", &page.calls(row.calls, id).text),
        None => page.field("Calls", "unknown: they were not counted"),
    }
    if let Some(cycle) = cycle_in_words(page, id) {
        page.field("Recursion", &format!("{cycle}; its total leaves out the others' time"));
    }
}

fn time_in_words(page: &Page, id: FunctionId, share: &Share) -> String {
    let mut text = page.share_in_words(share);
    if page.profile.clock == Clock::Wall {
        let (running, waiting) = (page.time(share.running_seconds()), page.time(share.waiting_seconds));
        text += &format!(" ({running} running, {waiting} waiting)");
    }
    let Cell { text: per_call, .. } = page.per_call(id, share);
    if per_call.is_empty() { text } else { format!("{text}, {per_call} per call") }
}

fn spread_in_words(page: &Page, spread: Spread) -> String {
    let [min, mean, max] = [spread.min, spread.mean, spread.max].map(|seconds| page.time(seconds));
    let rank = if spread.max > 0.0 { format!(" (rank {})", spread.max_rank) } else { String::new() };
    format!("min {min}, mean {mean}, max {max}{rank}")
}
