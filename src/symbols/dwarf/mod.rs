//! Source lines and inlined calls from DWARF.
//!
//! `addr2line` says which line and which entries an address belongs to. The rest of this folder is
//! what that crate leaves out:
//!
//! - `index` and `units`: given a whole file, it reads the head of every unit at once, and gives up on
//!   all if one is damaged. A profile touches few of a library's thousands of units, so it is shown
//!   one at a time.
//! - `outline`: it has no bound on its work or its recursion, so a unit is measured first.
//! - `declarations` and `files`: it gives a function's name, but not its scopes or where it is declared.
//! - `split`: its loader is all or nothing, and takes a file from another build.

mod declarations;
mod files;
mod index;
mod optimisation;
mod outline;
mod sections;
mod split;
mod units;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::declarations::{Declaration, Scope};
pub(super) use self::index::Index;
use self::index::{EntryId, UnitId};
pub(super) use self::sections::unpacked_section;
use self::units::OpenUnit;
use super::budget::Budget;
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
    /// `None` if DWARF has only lines for the address.
    pub instance: Option<Instance<'a>>,
    pub position: Option<Position<'a>>,
}

impl Frame<'_> {
    /// It is stored, and its name and path are hashed.
    fn cost(&self) -> usize {
        let name = self.instance.map_or(0, |instance| instance.function.name.len());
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
    unit: UnitId,
}

/// The debug information of an image. It keeps the units that it has opened, and so do its clones,
/// so use one for all the look-ups of a job.
#[derive(Clone)]
pub struct DebugInfo<'a> {
    file: &'a Image,
    index: &'a Index,
    opened: Rc<RefCell<FxHashMap<UnitId, Option<Rc<OpenUnit<'a>>>>>>,
}

impl<'a> DebugInfo<'a> {
    pub(super) fn new(file: &'a Image, index: &'a Index) -> Self {
        Self { file, index, opened: Rc::default() }
    }

    /// Whether reading it was given up, as out of proportion to the file.
    pub fn is_abandoned(&self) -> bool {
        self.budget().is_spent()
    }

    fn budget(&self) -> &'a Budget {
        &self.index.budget
    }

    /// The line that the instruction at `address` was made from.
    pub fn position(&self, address: u64) -> Option<Position<'a>> {
        let unit = self.open(self.index.unit_at(address)?)?;
        unit.position(&unit.context(self)?.find_location(address).ok()??, self)
    }

    /// The file that was compiled into the unit that holds `address`: number 0, from DWARF 5 on.
    pub fn unit_file(&self, address: u64) -> Option<&'a Path> {
        self.files(self.index.unit_at(address)?).first()?.as_deref()
    }

    /// The program that makes the line table of the unit that holds `address`.
    pub fn line_program(&self, address: u64) -> Option<LineProgram<'a>> {
        let program = self.open(self.index.unit_at(address)?)?.linked().line_program.clone()?;
        self.budget().spend(program.header().unit_length()).map(|()| program)
    }

    /// The function whose machine code holds `address`.
    pub fn function_at(&self, address: u64) -> Option<&'a Declaration> {
        Some(self.frames(address).first()?.instance?.function)
    }

    /// The innermost function at `address`, inlined or not.
    pub fn innermost_at(&self, address: u64) -> Option<Instance<'a>> {
        self.innermost_frames(address, 1)?.first()?.instance
    }

    /// The function that holds `address`, then those inlined there, outermost first.
    pub fn frames(&self, address: u64) -> Vec<Frame<'a>> {
        let Some(mut frames) = self.innermost_frames(address, usize::MAX) else {
            // Damaged entries leave the line table of use.
            return vec![Frame { instance: None, position: self.position(address) }];
        };
        frames.reverse();
        self.budget().spend(frames.iter().map(Frame::cost).sum()).map_or(Vec::new(), |()| frames)
    }

    fn innermost_frames(&self, address: u64, most: usize) -> Option<Vec<Frame<'a>>> {
        let id = self.index.unit_at(address)?;
        // This also shows that the unit is safe to hand over.
        self.definitions(id)?;
        let unit = self.open(id)?;
        let mut found = unit.find_frames(address, self)?;
        let frames = std::iter::from_fn(|| found.next().ok()?).take(most).map(|frame| Frame {
            instance: frame.dw_die_offset.and_then(|offset| self.instance(EntryId { unit: id, offset })),
            position: frame.location.and_then(|location| unit.position(&location, self)),
        });
        Some(frames.collect())
    }

    /// Every function's code and every inlined copy, in the order of DWARF's entries.
    pub fn instances(&self) -> impl DoubleEndedIterator<Item = Instance<'a>> {
        self.index.own_units().flat_map(move |unit| {
            let nodes = self.outline(unit).map_or(&[][..], |outline| &outline.nodes);
            nodes.iter().filter_map(move |node| self.instance(EntryId { unit, offset: node.offset }))
        })
    }

    /// Every address at which the line or the innermost function may change, in no order.
    pub fn boundaries(&self) -> Vec<u64> {
        let mut addresses = Vec::new();
        for unit in self.index.own_units().filter_map(|id| self.open(id)) {
            let Some(program) = unit.linked().line_program.clone() else { continue };
            if self.budget().spend(units::PROGRAM_GROWTH * program.header().unit_length()).is_none() {
                break;
            }
            let (mut rows, mut last) = (program.rows(), None);
            while let Ok(Some((_, row))) = rows.next_row() {
                let line = (!row.end_sequence()).then(|| (row.file_index(), row.line()));
                if std::mem::replace(&mut last, line) != line {
                    addresses.push(row.address());
                }
            }
            let outline = self.read_outline(&unit, |code| addresses.extend([code.start, code.end]));
            // The look-ups that follow would read it again.
            self.index.unit(unit.id).outline.get_or_init(|| outline);
        }
        addresses
    }

    pub(super) fn preload(&self) {
        if self.index.own_units().len() <= MAX_UNITS_TO_PRELOAD {
            for unit in self.index.own_units() {
                self.files(unit);
                self.definitions(unit);
            }
        }
    }
}
