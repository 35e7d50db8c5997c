//! The columns of figures that stand to the left of the names in every text table.

use anstyle::Style;

use super::names::width;

pub const GAP: usize = 2;

/// In a narrow terminal, the columns that are needed least go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// Goes as soon as many names or lines of source would be cut.
    Spare,
    Low,
    Medium,
    High,
    Always,
}

#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// Stands above all the neighbouring columns that share it.
    pub title: &'static str,
    pub heading: &'static str,
    pub need: Need,
    pub flush_left: bool,
}

impl Column {
    pub fn new(heading: &'static str) -> Self {
        Self { title: "", heading, need: Need::Always, flush_left: false }
    }

    pub fn under(title: &'static str, heading: &'static str, need: Need) -> Self {
        Self { title, need, ..Self::new(heading) }
    }
}

/// Text that is already safe.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: String,
    style: Style,
}

impl Cell {
    pub fn new(text: impl Into<String>, style: Style) -> Self {
        Self { text: text.into(), style }
    }
}

/// A column's place in a line.
struct Slot {
    index: usize,
    column: Column,
    width: usize,
    gap_after: usize,
}

/// The layout of a table's figures.
pub struct Figures {
    slots: Vec<Slot>,
}

impl Figures {
    /// A column whose cells are all blank is left out.
    pub fn new<'a>(columns: &[Column], rows: impl Iterator<Item = &'a [Cell]> + Clone) -> Self {
        let slot = |(index, &column): (usize, &Column)| {
            let widest =
                rows.clone().filter_map(|cells| cells.get(index)).map(|cell| width(&cell.text)).max()?;
            (widest > 0).then(|| Slot {
                index,
                column,
                width: widest.max(width(column.heading)),
                gap_after: GAP,
            })
        };
        Self { slots: columns.iter().enumerate().filter_map(slot).collect() }
    }

    /// Drops columns that are needed no more than `spare`, until names have the room that they want.
    /// Gives the room that they then have.
    pub fn make_room(&mut self, width: usize, wanted: usize, spare: Need) -> usize {
        loop {
            let room = width.saturating_sub(self.space_out()).max(1);
            let least = (0..self.slots.len()).rev().min_by_key(|&at| self.slots[at].column.need);
            match least.filter(|&at| room < wanted && self.slots[at].column.need <= spare) {
                Some(at) => self.slots.remove(at),
                None => return room,
            };
        }
    }

    /// Sets columns under one title close together, wide enough for it, and gives the width of all.
    fn space_out(&mut self) -> usize {
        for group in self.slots.chunk_by_mut(share_title) {
            let last = group.len() - 1;
            for (at, slot) in group.iter_mut().enumerate() {
                slot.gap_after = if at < last { 1 } else { GAP };
            }
            group[0].width += width(group[0].column.title).saturating_sub(span(group) - GAP);
        }
        span(&self.slots)
    }

    /// The line above the headings, if any column has a title.
    pub fn titles(&self) -> Option<String> {
        let title = |group: &[Slot]| {
            let (title, span) = (group[0].column.title, span(group) - GAP);
            if group.len() > 1 && span >= width(title) + 4 {
                format!("{:─^span$}{:GAP$}", format!(" {title} "), "")
            } else {
                format!("{}{title}{:GAP$}", " ".repeat(span - width(title)), "")
            }
        };
        let line: String = self.slots.chunk_by(share_title).map(title).collect();
        Some(line.trim_end().to_owned()).filter(|line| !line.is_empty())
    }

    pub fn headings(&self) -> String {
        self.line(|slot| Cell::new(slot.column.heading, Style::new()))
    }

    pub fn row(&self, cells: &[Cell]) -> String {
        self.line(|slot| cells.get(slot.index).cloned().unwrap_or_default())
    }

    fn line(&self, cell_in: impl Fn(&Slot) -> Cell) -> String {
        let figure = |slot: &Slot| {
            let Cell { text, style } = cell_in(slot);
            let padding = slot.width - width(&text);
            let before = if slot.column.flush_left { 0 } else { padding };
            let after = padding - before + slot.gap_after;
            // A format's width cannot pass 65,535, and a whole file name can.
            " ".repeat(before) + &painted(&text, style) + &" ".repeat(after)
        };
        self.slots.iter().map(figure).collect()
    }
}

fn share_title(left: &Slot, right: &Slot) -> bool {
    left.column.title == right.column.title && !left.column.title.is_empty()
}

fn span(slots: &[Slot]) -> usize {
    slots.iter().map(|slot| slot.width + slot.gap_after).sum()
}

pub fn painted(text: &str, style: Style) -> String {
    if text.is_empty() { String::new() } else { format!("{style}{text}{style:#}") }
}
