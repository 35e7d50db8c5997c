//! The figures beside a line of source or an instruction.

use super::cells::{Mark, count_if_any, heat, share_columns};
use super::page::{DIM, PLAIN, Page};
use super::table::{Cell, Column, Name, Need, Row};
use crate::analysis::lines::Figures;
use crate::report::names;

const TAB: usize = 4;

/// The margin's columns, of which the last says where a row is.
pub fn columns(place: &'static str) -> Vec<Column> {
    let total = &share_columns("total", Need::Low)[..2];
    [&share_columns("self", Need::Spare), total, &[Column::new("calls"), Column::new(place)]].concat()
}

/// `entries` is the count of the calls to a function that starts here.
pub fn row(page: &Page, figures: Figures, entries: Option<String>, place: String, code: &str) -> Row {
    let Figures { own, total, calls } = figures;
    let mut cells = page.share_if_any(Some(own), heat(&own));
    // Only a row that calls something has a total that says more than its self time.
    let total = total.filter(|total| total.seconds > own.seconds * (1.0 + 1e-9));
    cells.extend(page.share_if_any(total, PLAIN).into_iter().take(2));
    let mut calls = count_if_any(calls);
    if let Some(entries) = entries {
        calls.text = format!("{}{entries} {}", page.mark(Mark::Entries), calls.text).trim_end().to_owned();
    }
    cells.extend([calls, Cell::new(place, DIM)]);
    let style = if own.could_be_zero { PLAIN } else { heat(&own) };
    Row::new(cells, Name::Code(without_tabs(code))).styled(style)
}

pub fn without_tabs(code: &str) -> String {
    let (mut spaced, mut column) = (String::new(), 0);
    for (at, piece) in code.trim_end().split('\t').enumerate() {
        let gap = if at > 0 { TAB - column % TAB } else { 0 };
        spaced.extend([&" ".repeat(gap), piece]);
        column += gap + names::width(piece);
    }
    spaced
}
