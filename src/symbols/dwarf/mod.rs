//! Source lines and inlined calls from DWARF.
//!
//! A profile touches few of a library's units, so each is read only when an address falls in it.
//! What has been read is owned by the `Index`, so one thread can prepare it for another. Damaged
//! DWARF costs the lines that it described and nothing else.

mod lines;
mod optimisation;
mod scopes;
mod sections;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use gimli::DebugInfoOffset;

use self::lines::LineTable;
pub use self::scopes::Declaration;
use self::scopes::Scopes;
use self::sections::{Dwarf, Sections, Unit};
use super::budget::Budget;
use super::debug_file;
use super::image::Image;

/// `preload` reads every unit only if there are few: otherwise most of that work would be wasted.
const MAX_UNITS_TO_PRELOAD: usize = 64;

pub type LineProgram<'a> = gimli::IncompleteLineProgram<sections::Reader<'a>>;

/// A line of source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position<'a> {
    pub file: &'a Path,
    /// From 1.
    pub line: u32,
}

impl Position<'_> {
    /// Units can reach one header by different paths, so only the file's own name counts.
    pub fn is_same_place(self, other: Position<'_>) -> bool {
        self.line == other.line && self.file.file_name() == other.file.file_name()
    }
}

/// A function that is active at an address, and the line that it has reached.
pub struct Frame<'a> {
    pub function: Option<&'a Declaration>,
    pub position: Option<Position<'a>>,
}

impl Frame<'_> {
    /// It is stored, and its name and path are hashed.
    fn cost(&self) -> usize {
        let name = self.function.map_or(0, |function| function.name.len());
        let path = self.position.map_or(0, |position| position.file.as_os_str().len());
        size_of::<Self>() + (name + path) / 16
    }
}

/// The machine code of a function, or one inlined copy of it.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub function: &'a Declaration,
    pub entry: u64,
    pub is_inlined: bool,
}

/// Stretches of addresses, sorted by their start. Where two overlap the later one holds, which
/// hides the remains of functions that the linker dropped and left at address 0.
struct Stretches<T>(Vec<(Range<u64>, T)>);

impl<T> Stretches<T> {
    fn new(mut stretches: Vec<(Range<u64>, T)>) -> Self {
        stretches.sort_by_key(|(range, _)| range.start);
        Self(stretches)
    }

    fn at(&self, address: u64) -> Option<&T> {
        let after = self.0.partition_point(|(range, _)| range.start <= address);
        self.0[..after].last().filter(|(range, _)| address < range.end).map(|(_, value)| value)
    }
}

struct LazyUnit {
    offset: DebugInfoOffset,
    /// By their numbers in the unit.
    files: OnceLock<Vec<Option<Arc<Path>>>>,
    lines: OnceLock<LineTable>,
    scopes: OnceLock<Scopes>,
}

/// The units of one file, and what has been read of them.
pub(super) struct Index {
    /// Whether that is a separate debug file.
    pub is_separate: bool,
    sections: Sections,
    supplement: Option<Supplement>,
    units: Vec<LazyUnit>,
    by_address: Stretches<usize>,
    budget: Budget,
}

/// The file into which `dwz` has moved shared entries.
struct Supplement {
    file: Box<Image>,
    sections: Sections,
    units: Vec<DebugInfoOffset>,
}

impl Supplement {
    fn new(file: Image, budget: &Budget) -> Option<Self> {
        let sections = Sections::of(&file, budget)?;
        let units = unit_offsets(&sections.borrow(&file), budget);
        Some(Self { file: Box::new(file), sections, units })
    }
}

fn unit_offsets(dwarf: &Dwarf<'_>, budget: &Budget) -> Vec<DebugInfoOffset> {
    let mut headers = dwarf.units();
    let offsets = std::iter::from_fn(|| headers.next().ok()??.debug_info_offset());
    offsets.take_while(|_| budget.spend(size_of::<LazyUnit>()).is_some()).collect()
}

impl Index {
    pub fn new(file: &Image, is_separate: bool) -> Option<Self> {
        let supplement = debug_file::find_supplement(file);
        let budget =
            Budget::new(file.bytes().len() + supplement.as_ref().map_or(0, |file| file.bytes().len()));
        let mut index = Self {
            is_separate,
            sections: Sections::of(file, &budget)?,
            supplement: supplement.and_then(|file| Supplement::new(file, &budget)),
            budget,
            units: Vec::new(),
            by_address: Stretches(Vec::new()),
        };
        let dwarf = index.dwarf(file);
        let offsets = unit_offsets(&dwarf, &index.budget);
        index.by_address = unit_ranges(&dwarf, &offsets, file, &index.budget);
        index.units = offsets
            .into_iter()
            .map(|offset| LazyUnit {
                offset,
                files: OnceLock::new(),
                lines: OnceLock::new(),
                scopes: OnceLock::new(),
            })
            .collect();
        Some(index)
    }

    fn dwarf<'a>(&'a self, file: &'a Image) -> Dwarf<'a> {
        let mut dwarf = self.sections.borrow(file);
        if let Some(Supplement { file, sections, .. }) = &self.supplement {
            dwarf.set_sup(sections.borrow(file));
        }
        dwarf
    }
}

/// The code of each unit: from `.debug_aranges` if the unit is there, which spares reading it.
fn unit_ranges(
    dwarf: &Dwarf<'_>,
    offsets: &[DebugInfoOffset],
    file: &Image,
    budget: &Budget,
) -> Stretches<usize> {
    let mut ranges = Vec::new();
    let mut is_listed = vec![false; offsets.len()];
    let mut headers = dwarf.debug_aranges.headers();
    while let Ok(Some(header)) = headers.next() {
        let Ok(unit) = offsets.binary_search(&header.debug_info_offset()) else { continue };
        is_listed[unit] = true;
        let mut entries = header.entries();
        while let Ok(Some(entry)) = entries.next() {
            ranges.push((entry.range().begin..entry.range().end, unit));
        }
    }
    for (number, &offset) in offsets.iter().enumerate().filter(|&(number, _)| !is_listed[number]) {
        let Some(unit) = sections::unit(dwarf, offset, budget) else { continue };
        let Ok(root) = unit.entry(unit.header.root_offset()) else { continue };
        let code = sections::ranges(dwarf, &unit, &root, budget).into_iter().flatten();
        ranges.extend(code.map(|range| (range, number)));
    }
    ranges.retain(|(range, _)| !range.is_empty() && file.code_section_at(range.start).is_some());
    Stretches::new(ranges)
}

/// The debug information of an image.
#[derive(Clone, Copy)]
pub struct DebugInfo<'a> {
    file: &'a Image,
    index: &'a Index,
}

impl<'a> DebugInfo<'a> {
    pub(super) fn new(file: &'a Image, index: &'a Index) -> Self {
        Self { file, index }
    }

    /// Whether reading it was given up, as out of proportion to the file.
    pub fn is_abandoned(self) -> bool {
        self.budget().is_spent()
    }

    fn budget(self) -> &'a Budget {
        &self.index.budget
    }

    /// The line that the instruction at `address` was made from.
    pub fn position(self, address: u64) -> Option<Position<'a>> {
        let unit = self.unit_at(address)?;
        let (file, line) = self.lines(unit).at(address)?;
        self.position_in(unit, file, line)
    }

    /// The file that was compiled into the unit that holds `address`: number 0, from DWARF 5 on.
    pub fn unit_file(self, address: u64) -> Option<&'a Path> {
        self.files(self.unit_at(address)?).first()?.as_deref()
    }

    /// The program that makes the line table of the unit that holds `address`.
    pub fn line_program(self, address: u64) -> Option<LineProgram<'a>> {
        let program = self.read(self.unit_at(address)?, |_, unit| unit.line_program.clone())?;
        self.budget().spend(program.header().unit_length()).map(|()| program)
    }

    /// The function whose machine code holds `address`.
    pub fn function_at(self, address: u64) -> Option<&'a Declaration> {
        let scopes = self.scopes(self.unit_at(address)?);
        scopes.declaration(scopes.outermost_at(address)?)
    }

    /// The innermost function at `address`, inlined or not.
    pub fn innermost_at(self, address: u64) -> Option<Instance<'a>> {
        let scopes = self.scopes(self.unit_at(address)?);
        scopes.instance(scopes.at(address).next()?)
    }

    /// Every function's code and every inlined copy, in the order of DWARF's entries.
    pub fn instances(self) -> impl DoubleEndedIterator<Item = Instance<'a>> {
        self.index.units.iter().flat_map(move |unit| self.scopes(unit).instances())
    }

    /// The function that holds `address`, then those inlined there, outermost first.
    pub fn frames(self, address: u64) -> Vec<Frame<'a>> {
        let Some(unit) = self.unit_at(address) else { return Vec::new() };
        let scopes = self.scopes(unit);
        let mut position = self.position(address);
        let mut frames = Vec::new();
        for scope in scopes.at(address) {
            let frame = Frame { function: scopes.declaration(scope), position };
            if self.budget().spend(frame.cost()).is_none() {
                return Vec::new();
            }
            frames.push(frame);
            position = self.position_in(unit, scope.call_file, scope.call_line);
        }
        if frames.is_empty() {
            frames.push(Frame { function: None, position });
        }
        frames.reverse();
        frames
    }

    /// Every address at which the line or the innermost function may change, in no order.
    pub fn boundaries(self) -> Vec<u64> {
        let mut addresses = Vec::new();
        for unit in &self.index.units {
            addresses.extend(self.lines(unit).boundaries());
            addresses.extend(self.scopes(unit).boundaries());
        }
        addresses
    }

    pub(super) fn preload(self) {
        if self.index.units.len() <= MAX_UNITS_TO_PRELOAD {
            for unit in &self.index.units {
                self.lines(unit);
                self.scopes(unit);
            }
        }
    }

    fn unit_at(self, address: u64) -> Option<&'a LazyUnit> {
        self.index.by_address.at(address).map(|&unit| &self.index.units[unit])
    }

    fn position_in(self, unit: &'a LazyUnit, file: u32, line: u32) -> Option<Position<'a>> {
        let file = self.files(unit).get(file as usize)?.as_deref()?;
        (line > 0).then_some(Position { file, line })
    }

    fn read<T: Default>(self, unit: &LazyUnit, reader: impl FnOnce(&Dwarf<'a>, &Unit<'a>) -> T) -> T {
        let dwarf = self.index.dwarf(self.file);
        sections::unit(&dwarf, unit.offset, self.budget())
            .map(|unit| reader(&dwarf, &unit))
            .unwrap_or_default()
    }

    fn files(self, unit: &'a LazyUnit) -> &'a [Option<Arc<Path>>] {
        unit.files.get_or_init(|| self.read(unit, |dwarf, unit| lines::files(dwarf, unit, self.budget())))
    }

    fn lines(self, unit: &'a LazyUnit) -> &'a LineTable {
        unit.lines.get_or_init(|| self.read(unit, |_, unit| LineTable::read(unit, self.file, self.budget())))
    }

    fn scopes(self, unit: &'a LazyUnit) -> &'a Scopes {
        unit.scopes.get_or_init(|| self.read(unit, |dwarf, unit| Scopes::read(self, dwarf, unit)))
    }
}

impl<T> Default for Stretches<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}
