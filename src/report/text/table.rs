//! Tables that fit a width: figures on the left, and a name that takes what room is left.

use anstyle::Style;

use super::page::{DIM, PLAIN, Page};
use crate::profile::FunctionId;
pub use crate::report::columns::{Cell, Column, Need};
use crate::report::columns::{Figures, GAP, painted};
use crate::report::names::{self, width};

/// Columns are dropped until names have this much room.
const MIN_NAME_WIDTH: usize = 20;
/// Modules get a column of their own if that leaves names this much.
const AMPLE_NAME_WIDTH: usize = 44;

pub enum Name {
    Function(FunctionId),
    /// A function whose module goes without saying.
    Member(FunctionId),
    /// Loses its start if it is too long.
    Path(String),
    /// Loses its middle.
    Text(String),
    /// Loses its end.
    Code(String),
}

pub struct Row {
    pub cells: Vec<Cell>,
    /// Indentation and signs before the name.
    pub prefix: String,
    pub name: Name,
    pub style: Style,
}

impl Row {
    pub fn new(cells: Vec<Cell>, name: Name) -> Self {
        Self { cells, prefix: String::new(), name, style: PLAIN }
    }

    pub fn after(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    pub fn blank() -> Self {
        Self::remark("")
    }

    /// A row with no figures.
    pub fn remark(text: impl Into<String>) -> Self {
        Self::new(Vec::new(), Name::Text(text.into())).styled(DIM)
    }
}

/// Writes a table. A column whose cells are all blank is left out.
pub fn write(page: &mut Page, columns: &[Column], name_heading: &str, rows: &[Row]) {
    let layout = Layout::new(page, columns, rows);
    if let Some(titles) = layout.figures.titles() {
        page.line(format_args!("{DIM}{titles}{DIM:#}"));
    }
    let headings = layout.figures.headings();
    let name_heading = match layout.module_at {
        Some(at) => format!("{name_heading:at$}module"),
        None if rows.iter().any(|row| layout.library(page, row).is_some()) => {
            format!("{name_heading} [module]")
        }
        None => name_heading.to_owned(),
    };
    page.line(format_args!("{DIM}{headings}{}{DIM:#}", names::clip(&name_heading, layout.room)));
    for row in rows {
        let figures = layout.figures.row(&row.cells);
        page.line((figures + &layout.name(page, row)).trim_end());
    }
}

struct Layout {
    figures: Figures,
    /// The columns left for names and modules.
    room: usize,
    /// Where in that room modules start, if they have a column.
    module_at: Option<usize>,
}

impl Layout {
    fn new(page: &Page, columns: &[Column], rows: &[Row]) -> Self {
        let mut figures = Figures::new(columns, rows.iter().map(|row| &row.cells[..]));
        let wanted = if page.options.full_names { 0 } else { width_for_most(page, rows) };
        figures.make_room(page.options.width, wanted, Need::Spare);
        let room = figures.make_room(page.options.width, MIN_NAME_WIDTH, Need::High);
        let mut layout = Self { figures, room, module_at: None };
        if page.options.full_names {
            layout.room = usize::MAX;
        } else {
            layout.module_at = layout.place_for_modules(page, rows);
        }
        layout
    }

    fn place_for_modules(&self, page: &Page, rows: &[Row]) -> Option<usize> {
        let (mut widest_name, mut widest_module) = (0, None);
        for row in rows {
            widest_name = widest_name.max(width(&row.prefix) + whole_width(page, &row.name));
            widest_module =
                widest_module.max(module(page, row).map(|module| width(&module).max("module".len())));
        }
        let left = self.room.checked_sub(widest_module? + GAP)?;
        let indent = rows.iter().map(|row| width(&row.prefix)).max()?;
        let wanted = widest_name.max("function".len());
        (left >= wanted.min(indent + AMPLE_NAME_WIDTH)).then_some(wanted.min(left) + GAP)
    }

    fn name(&self, page: &Page, row: &Row) -> String {
        let room = self.module_at.map_or(self.room, |at| at - GAP);
        let prefix = names::shorten_path(&row.prefix, room.div_ceil(3) * 2);
        let room = room.saturating_sub(width(&prefix)).max(1);
        let suffix = self.library(page, row).map(|library| library_suffix(page, row, &library, room));
        let name = label(page, &row.name, room - suffix.as_deref().map_or(0, width));
        let after = match self.module_at.and(module(page, row)) {
            Some(module) => format!("{}{module}", " ".repeat(room.saturating_sub(width(&name)) + GAP)),
            None => suffix.unwrap_or_default(),
        };
        painted(&prefix, DIM) + &painted(&name, row.style) + &painted(&after, DIM)
    }

    /// Without a column for modules, a function is taken to be the program's own unless it says otherwise.
    fn library(&self, page: &Page, row: &Row) -> Option<String> {
        let (Name::Function(id), None) = (&row.name, self.module_at) else { return None };
        let (function, module) = (&page.profile[*id], &page.profile[page.profile[*id].module]);
        let is_evident =
            function.name.strip_prefix(module.name()).is_some_and(|rest| rest.starts_with("+0x"))
                || page.is_the_program(function.module);
        (!is_evident).then(|| names::safe(module.name().trim_matches(['[', ']'])).into_owned())
    }
}

fn module(page: &Page, row: &Row) -> Option<String> {
    let Name::Function(id) = row.name else { return None };
    Some(names::safe(page.profile[page.profile[id].module].name()).into_owned())
}

/// " [libc.so.6]" where there is room, else " [libc]", which may take a third of it.
fn library_suffix(page: &Page, row: &Row, library: &str, room: usize) -> String {
    let whole = format!(" [{library}]");
    if whole_width(page, &row.name) + width(&whole) <= room {
        return whole;
    }
    let stem = library.split_once(".so").map_or(library, |(stem, _)| stem);
    match (room / 2).saturating_sub(3) {
        ..4 => String::new(),
        columns => format!(" [{}]", names::clip(stem, columns)),
    }
}

/// The room that does justice to three names in four: one long name should not cost a column.
fn width_for_most(page: &Page, rows: &[Row]) -> usize {
    let mut widths: Vec<usize> =
        rows.iter().map(|row| width(&row.prefix) + fair_width(page, &row.name)).collect();
    widths.sort_unstable();
    widths.get(widths.len() * 3 / 4).copied().unwrap_or(0)
}

fn whole_width(page: &Page, name: &Name) -> usize {
    match name {
        Name::Function(id) | Name::Member(id) => page.labels.widths(*id).whole,
        _ => width(&label(page, name, usize::MAX)),
    }
}

fn fair_width(page: &Page, name: &Name) -> usize {
    match name {
        Name::Function(id) | Name::Member(id) => page.labels.widths(*id).fair,
        Name::Code(code) => width(code),
        Name::Path(_) | Name::Text(_) => 0,
    }
}

fn label(page: &Page, name: &Name, room: usize) -> String {
    match name {
        Name::Function(id) | Name::Member(id) => page.labels.fitted(*id, room),
        Name::Path(path) => names::shorten_path(path, room),
        Name::Text(text) => names::clip(&names::safe(text), room),
        Name::Code(code) => names::truncate(&names::safe(code), room),
    }
}
