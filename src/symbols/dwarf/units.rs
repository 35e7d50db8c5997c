//! One unit, opened, and as `addr2line` is shown it.

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use addr2line::{Context, FrameIter, LookupContinuation, LookupResult};
use gimli::{AttributeValue, DebugInfoOffset, Section, UnitOffset};
use rustc_hash::FxHashMap;

use super::index::{EntryId, Home, UnitId};
use super::sections::{self, Dwarf, Entry, Reader, Unit, UnitRef};
use super::{DebugInfo, Position};

/// What the rows of a line table take in memory for each byte of the program that gives them.
pub const PROGRAM_GROWTH: usize = 8;
/// A look-up can pass over all the ranges of its unit, and does this many in the time of reading a byte.
const RANGES_PER_BYTE: usize = 64;

/// A unit, and the sections that it refers to.
pub struct Part<'a> {
    pub dwarf: Dwarf<'a>,
    pub unit: Unit<'a>,
}

pub struct OpenUnit<'a> {
    pub id: UnitId,
    /// What the linker saw, which has the lines.
    linked: Part<'a>,
    /// Its entries, if `-gsplit-dwarf` left them in another file.
    split: OnceCell<Option<Part<'a>>>,
    /// With the cost of a look-up in it.
    context: OnceCell<Option<(Context<Reader<'a>>, usize)>>,
    /// `addr2line` gives a file as text, not as its number. These are our own paths, by that text in
    /// plain form, and then by where the text lies in memory.
    paths: OnceCell<FxHashMap<String, &'a Path>>,
    paths_met: RefCell<FxHashMap<*const u8, Option<&'a Path>>>,
}

impl<'a> DebugInfo<'a> {
    pub(super) fn open(&self, id: UnitId) -> Option<Rc<OpenUnit<'a>>> {
        let open = || {
            let dwarf = self.index.dwarf(self.index.home(id), self.file);
            let unit = sections::unit(&dwarf, dwarf.unit_header(self.index.offset(id)).ok()?, self.budget())?;
            Some(Rc::new(OpenUnit {
                id,
                linked: Part { dwarf, unit },
                split: OnceCell::new(),
                context: OnceCell::new(),
                paths: OnceCell::new(),
                paths_met: RefCell::default(),
            }))
        };
        self.opened.borrow_mut().entry(id).or_insert_with(open).clone()
    }
}

impl<'a> OpenUnit<'a> {
    pub fn linked(&self) -> UnitRef<'_, 'a> {
        self.linked.unit.unit_ref(&self.linked.dwarf)
    }

    fn split(&self, debug_info: &DebugInfo<'a>) -> Option<&Part<'a>> {
        self.split.get_or_init(|| debug_info.split_part(self.id, self.linked())).as_ref()
    }

    /// The part that describes functions.
    pub fn entries(&self, debug_info: &DebugInfo<'a>) -> UnitRef<'_, 'a> {
        self.split(debug_info).map_or(self.linked(), |part| part.unit.unit_ref(&part.dwarf))
    }

    pub fn entry(&self, offset: UnitOffset, debug_info: &DebugInfo<'a>) -> Option<Entry<'a>> {
        let unit = self.entries(debug_info).unit;
        let (mut entries, mut entry) = (unit.entries_raw(Some(offset)).ok()?, Entry::null());
        let outcome = entries.read_entry(&mut entry);
        debug_info.budget().spend(entries.next_offset().0 - offset.0 + entry.attrs.len())?;
        outcome.ok()?.then_some(entry)
    }

    /// The entry that an attribute of one of this unit's entries refers to.
    pub fn referent(&self, value: AttributeValue<Reader<'a>>, debug_info: &DebugInfo<'a>) -> Option<EntryId> {
        let within = |offset| EntryId { unit: self.id, offset };
        match value {
            AttributeValue::UnitRef(offset) => Some(within(offset)),
            AttributeValue::DebugInfoRef(offset) => match self.split(debug_info) {
                Some(part) => offset.to_unit_offset(&part.unit.header).map(within),
                None => debug_info.index.entry(debug_info.index.home(self.id), offset),
            },
            AttributeValue::DebugInfoRefSup(offset) => debug_info.index.entry(Home::Supplement, offset),
            _ => None,
        }
    }

    /// Pays for one look-up.
    pub fn context(&self, debug_info: &DebugInfo<'a>) -> Option<&Context<Reader<'a>>> {
        let (unit, budget) = (self.linked(), debug_info.budget());
        let make = || {
            // `addr2line` reads the rows, the paths and the unit's ranges, so these are paid for first.
            let program = unit.line_program.as_ref().map_or(0, |program| program.header().unit_length());
            debug_info.files(self.id);
            let root = unit.entry(unit.header.root_offset()).ok()?;
            let ranges = sections::ranges(unit, &root, budget)?.count();
            budget.spend(PROGRAM_GROWTH * program)?;
            Some((Context::from_dwarf(self.linked.alone()?).ok()?, ranges / RANGES_PER_BYTE))
        };
        let (context, cost) = self.context.get_or_init(make).as_ref()?;
        (*cost == 0 || budget.spend(*cost).is_some()).then_some(context)
    }

    pub fn find_frames(&self, address: u64, debug_info: &DebugInfo<'a>) -> Option<FrameIter<'_, Reader<'a>>> {
        let mut lookup = self.context(debug_info)?.find_frames(address);
        loop {
            lookup = match lookup {
                LookupResult::Output(frames) => return frames.ok(),
                LookupResult::Load { continuation, .. } => {
                    let split = match self.split(debug_info) {
                        Some(part) => Some(Arc::new(part.alone()?)),
                        None => None,
                    };
                    continuation.resume(split)
                }
            };
        }
    }

    pub fn position(
        &self,
        location: &addr2line::Location<'_>,
        debug_info: &DebugInfo<'a>,
    ) -> Option<Position<'a>> {
        let text = location.file?;
        let find = || {
            let paths = self.paths.get_or_init(|| {
                let files = debug_info.files(self.id).iter().flatten();
                files.map(|path| (plain(&path.to_string_lossy()), &**path)).collect()
            });
            paths.get(&plain(text)).copied()
        };
        let file = (*self.paths_met.borrow_mut().entry(text.as_ptr()).or_insert_with(find))?;
        Some(Position { file, line: location.line? })
    }
}

/// A path with one kind of separator, and no two in a row.
fn plain(path: &str) -> String {
    path.split(['/', '\\']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

impl<'a> Part<'a> {
    /// The sections, as they would be if this were their only unit and its entries had no names.
    ///
    /// Names can lie in other units, where `addr2line` would now fail to find them; and it would
    /// measure a name again for each of the million entries that can share it.
    fn alone(&self) -> Option<Dwarf<'a>> {
        let (Self { dwarf, .. }, header) = (self, &self.unit.header);
        let DebugInfoOffset(start) = header.debug_info_offset()?;
        let bytes = dwarf.debug_info.reader().range(start..start + header.length_including_self());
        let mut abbreviations_cache = gimli::AbbreviationsCache::new();
        let nameless = sections::abbreviations_without_names(dwarf, header)?;
        abbreviations_cache.set::<Reader<'a>>(header.debug_abbrev_offset(), Arc::new(nameless));
        Some(Dwarf {
            debug_info: bytes.into(),
            debug_aranges: bytes.range(0..0).into(),
            abbreviations_cache,
            sup: dwarf.sup.clone(),
            ..*dwarf
        })
    }
}
