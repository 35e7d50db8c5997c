//! Which unit describes which code, and what has been read of each.
//!
//! All of it is owned, so one thread can prepare it for another.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use gimli::{DebugInfoOffset, UnitOffset};

use super::declarations::Definitions;
use super::outline::Outline;
use super::sections::{self, Dwarf, Sections};
use super::split::{self, Split, SplitFiles};
use crate::symbols::budget::Budget;
use crate::symbols::image::Image;

/// The file's own units are numbered first, and then those of its supplement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UnitId(usize);

/// Where an entry is. For a split unit the offset is within the part that the linker did not see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId {
    pub unit: UnitId,
    pub offset: UnitOffset,
}

#[derive(Default)]
pub struct LazyUnit {
    /// By their numbers in the unit.
    pub files: OnceLock<Vec<Option<Arc<Path>>>>,
    pub split: OnceLock<Box<Split>>,
    pub outline: OnceLock<Option<Outline>>,
    pub definitions: OnceLock<Definitions>,
}

/// A file with DWARF in it.
pub struct DwarfFile {
    pub image: Image,
    pub sections: Sections,
}

/// The file that holds a unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Own,
    /// The file into which `dwz` has moved the entries that several programs share.
    Supplement,
}

pub struct Index {
    /// Whether the DWARF is in a separate debug file.
    pub is_separate: bool,
    pub(super) budget: Budget,
    pub(super) split_files: SplitFiles,
    /// The functions that link-time optimisation has compiled, whichever unit each landed in.
    pub(super) compiled_late: OnceLock<Definitions>,
    sections: Sections,
    supplement: Option<Box<DwarfFile>>,
    offsets: Vec<DebugInfoOffset>,
    own_units: usize,
    units: Vec<LazyUnit>,
    /// By start. Where two overlap the later one holds, which hides the remains of functions that the
    /// linker dropped and left at address 0.
    by_address: Vec<(Range<u64>, UnitId)>,
}

impl Index {
    /// `file` holds the DWARF of `program`, and may be that itself.
    pub fn new(program: &Image, file: &Image) -> Option<Self> {
        let budget = Budget::new(file.bytes().len());
        let supplement = split::find_supplement(file).and_then(|image| {
            budget.allow_for(image.bytes().len());
            Some(Box::new(DwarfFile { sections: Sections::of(&image, &budget)?, image }))
        });
        let sections = Sections::of(file, &budget)?;
        let dwarf = sections.borrow(file);
        let mut offsets = unit_offsets(&dwarf, &budget);
        let (by_address, own_units) = (unit_ranges(&dwarf, &offsets, file, &budget), offsets.len());
        if let Some(supplement) = &supplement {
            offsets.extend(unit_offsets(&supplement.sections.borrow(&supplement.image), &budget));
        }
        Some(Self {
            is_separate: !std::ptr::eq(program, file),
            budget,
            split_files: SplitFiles::new(program.path()),
            compiled_late: OnceLock::new(),
            sections,
            supplement,
            units: offsets.iter().map(|_| LazyUnit::default()).collect(),
            offsets,
            own_units,
            by_address,
        })
    }

    pub(super) fn own_units(&self) -> impl DoubleEndedIterator<Item = UnitId> + ExactSizeIterator + use<> {
        (0..self.own_units).map(UnitId)
    }

    pub(super) fn unit(&self, id: UnitId) -> &LazyUnit {
        &self.units[id.0]
    }

    pub(super) fn offset(&self, id: UnitId) -> DebugInfoOffset {
        self.offsets[id.0]
    }

    pub(super) fn home(&self, id: UnitId) -> Home {
        if id.0 < self.own_units { Home::Own } else { Home::Supplement }
    }

    pub(super) fn unit_at(&self, address: u64) -> Option<UnitId> {
        let after = self.by_address.partition_point(|(range, _)| range.start <= address);
        self.by_address[..after].last().filter(|(range, _)| address < range.end).map(|&(_, unit)| unit)
    }

    pub(super) fn code(&self) -> &[(Range<u64>, UnitId)] {
        &self.by_address
    }

    /// The entry at an offset of a whole section.
    pub(super) fn entry(&self, home: Home, offset: DebugInfoOffset) -> Option<EntryId> {
        let units = if home == Home::Own { 0..self.own_units } else { self.own_units..self.offsets.len() };
        let before = self.offsets[units.clone()].partition_point(|&start| start <= offset);
        let unit = UnitId(units.start + before.checked_sub(1)?);
        Some(EntryId { unit, offset: UnitOffset(offset.0 - self.offset(unit).0) })
    }

    pub(super) fn dwarf<'a>(&'a self, home: Home, file: &'a Image) -> Dwarf<'a> {
        let supplement = self.supplement.as_ref().map(|file| file.sections.borrow(&file.image));
        match supplement {
            Some(supplement) if home == Home::Supplement => supplement,
            _ => Dwarf { sup: supplement.map(Arc::new), ..self.sections.borrow(file) },
        }
    }
}

fn unit_offsets(dwarf: &Dwarf<'_>, budget: &Budget) -> Vec<DebugInfoOffset> {
    let mut headers = dwarf.units();
    let offsets = std::iter::from_fn(|| headers.next().ok()??.debug_info_offset());
    offsets.take_while(|_| budget.spend(size_of::<LazyUnit>()).is_some()).collect()
}

/// The code of each unit: from `.debug_aranges` if the unit is there, which spares reading it.
fn unit_ranges(
    dwarf: &Dwarf<'_>,
    offsets: &[DebugInfoOffset],
    file: &Image,
    budget: &Budget,
) -> Vec<(Range<u64>, UnitId)> {
    let mut ranges = Vec::new();
    let mut is_listed = vec![false; offsets.len()];
    let mut headers = dwarf.debug_aranges.headers();
    while let Ok(Some(header)) = headers.next() {
        let Ok(unit) = offsets.binary_search(&header.debug_info_offset()) else { continue };
        is_listed[unit] = true;
        // A dropped function can give an entry whose end overflows; those after it are sound.
        let mut entries = header.entries();
        let sound = std::iter::from_fn(|| entries.next().transpose()).take(header.length()).flatten();
        ranges.extend(sound.map(|entry| (entry.range().begin..entry.range().end, UnitId(unit))));
    }
    for (number, &offset) in offsets.iter().enumerate().filter(|&(number, _)| !is_listed[number]) {
        let header = dwarf.unit_header(offset).ok();
        let Some(unit) = header.and_then(|header| sections::unit(dwarf, header, budget)) else { continue };
        let Ok(root) = unit.entry(unit.header.root_offset()) else { continue };
        let code = sections::ranges(unit.unit_ref(dwarf), &root, budget).into_iter().flatten();
        ranges.extend(code.map(|range| (range, UnitId(number))));
    }
    ranges.retain(|(range, _)| !range.is_empty() && file.code_section_at(range.start).is_some());
    ranges.sort_by_key(|(range, _)| range.start);
    ranges
}
