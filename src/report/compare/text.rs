//! A comparison for a terminal. It carries ANSI styles, which the caller may strip.

use anstyle::{AnsiColor, Color, Style};

use super::Subject;
use super::rows::{self, HEADINGS, Row, Tables};
use super::wording::Wording;
use crate::analysis::compare::{ArcChange, Verdict};
use crate::report::columns::{Cell, Column, Figures, Need};
use crate::report::findings::{self, wrapped};
use crate::report::{names, units};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
/// Names are cut no shorter than this: the calls, then the intervals, go first.
const MIN_NAME_WIDTH: usize = 20;

pub struct Options {
    pub width: usize,
    /// Whether to list every function, and not only those that changed most.
    pub all: bool,
}

pub fn render(subject: &Subject, &Options { width, all }: &Options) -> String {
    let Subject { comparison, profiles: [_, new], labels, filters, .. } = *subject;
    let wording = Wording::plain(comparison, &new.unit);
    let mut text = side("Base", labels[0], &wording.size(&comparison.base), width)
        + &side("New", labels[1], &wording.size(&comparison.new), width);
    if !filters.is_empty() {
        text += &wrapped(&format!("With {}", filters.join(" ")), DIM, 0, width);
    }
    text += "\n";
    text += &wrapped(&wording.headline(), BOLD, 0, width);
    for cause in wording.causes() {
        text += &wrapped(&cause, Style::new(), 2, width).replacen(' ', "-", 1);
    }

    let tables = Tables::of(comparison, new, all);
    if !tables.totals.is_empty() {
        let estimated = if new.has_stacks() { "" } else { ", estimated" };
        text += &format!("\n{BOLD}Total time per run{BOLD:#}, with callees{estimated}\n");
        text += &table(&tables.totals, width);
    }
    text += &format!("\n{BOLD}Self time and calls per run{BOLD:#}, {} clock\n", new.clock.name());
    text += &table(&tables.self_times, width);
    text += &more(tables.omitted, "function", width);
    if comparison.functions.iter().any(|function| function.only_moved()) {
        text += &wrapped(
            "moved: the time only went to or from a caller or a callee, as inlining does",
            DIM,
            0,
            width,
        );
    }
    text += &wrapped(&wording.tally(), Style::new(), 0, width);
    if !tables.arcs.is_empty() {
        text += &format!("\n{BOLD}Calls that changed{BOLD:#}, per run\n");
        text += &arcs(&tables.arcs, &wording, width);
        text += &more(comparison.arcs.len() - tables.arcs.len(), "arc", width);
    }
    if !comparison.caveats.is_empty() {
        text += "\n";
    }
    text + &findings::render(&comparison.caveats, width)
}

fn side(role: &str, label: &str, size: &str, width: usize) -> String {
    let label = names::shorten_path(label, width.saturating_sub(8 + size.len()).max(MIN_NAME_WIDTH));
    format!("{DIM}{role:6}{DIM:#}{label}: {size}\n")
}

fn more(rows: usize, noun: &str, width: usize) -> String {
    if rows == 0 {
        return String::new();
    }
    let rows = units::counted(rows as u64, &format!("more {noun}"));
    wrapped(&format!("… {rows}; see them with --all"), DIM, 0, width)
}

fn table(rows: &[Row], width: usize) -> String {
    let [base, new, change, interval, verdict, calls] = HEADINGS.map(Column::new);
    let columns = [
        base,
        new,
        change,
        Column { need: Need::Medium, ..interval },
        Column { flush_left: true, ..verdict },
        Column { need: Need::Low, ..calls },
    ];
    let cells = |row: &Row| -> Vec<Cell> {
        let style = |column: &Column| {
            if column.heading == verdict.heading { style(row.verdict) } else { Style::new() }
        };
        row.cells.iter().zip(&columns).map(|(text, column)| Cell::new(text, style(column))).collect()
    };
    let cells: Vec<_> = rows.iter().map(cells).collect();
    lay_out(&columns, "function", &cells, width, |at, room| label(&rows[at], room))
}

fn arcs(arcs: &[&ArcChange], wording: &Wording, width: usize) -> String {
    let cells = |arc: &&ArcChange| -> Vec<Cell> {
        let percent = (arc.base_calls > 0.0).then(|| rows::signed(100.0 * arc.added() / arc.base_calls));
        let [base, new] = [arc.base_calls, arc.new_calls].map(|calls| rows::calls(Some(calls), Some(calls)));
        [base, new, percent.unwrap_or_default()].map(|text| Cell::new(text, Style::new())).into()
    };
    let cells: Vec<_> = arcs.iter().map(cells).collect();
    let label = |at: usize, room| names::clip(&wording.arc(arcs[at]), room);
    lay_out(&["base", "new", "change"].map(Column::new), "caller → callee", &cells, width, label)
}

/// `name` gives that of a row, in the room that is left.
fn lay_out(
    columns: &[Column],
    heading: &str,
    rows: &[Vec<Cell>],
    width: usize,
    name: impl Fn(usize, usize) -> String,
) -> String {
    let mut figures = Figures::new(columns, rows.iter().map(Vec::as_slice));
    let room = figures.make_room(width, MIN_NAME_WIDTH, Need::High).max(MIN_NAME_WIDTH);
    let lines =
        rows.iter().enumerate().map(|(at, cells)| format!("{}{}\n", figures.row(cells), name(at, room)));
    format!("{DIM}{}{heading}{DIM:#}\n", figures.headings()) + &lines.collect::<String>()
}

/// The name and what follows it, in `room` columns. The module gets only what the name leaves.
fn label(row: &Row, room: usize) -> String {
    let room = room - row.remark.len();
    let name = names::shorten(row.name, room);
    let module = names::safe(row.module.unwrap_or_default());
    let stem = module.split_once(".so").map_or(&*module, |(stem, _)| stem);
    let fits = |form: &&str| !form.is_empty() && names::width(&name) + names::width(form) + 3 <= room;
    let module = [&module, stem].into_iter().find(fits).map(|form| format!(" [{form}]")).unwrap_or_default();
    format!("{name}{DIM}{module}{}{DIM:#}", row.remark)
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Slower => BOLD.fg_color(Some(Color::Ansi(AnsiColor::Red))),
        Verdict::Faster => BOLD.fg_color(Some(Color::Ansi(AnsiColor::Green))),
        Verdict::Unclear => DIM,
    }
}
