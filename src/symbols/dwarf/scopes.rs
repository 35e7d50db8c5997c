//! The functions of one unit, and the calls that were inlined into them.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, UnitOffset};
use rustc_hash::FxHashMap;

use super::sections::{self, Dwarf, Entry, Reader, Unit};
use super::{DebugInfo, Instance, Position, Stretches};
use crate::symbols::budget::Budget;
use crate::symbols::names;

/// Real chains are three long: a copy, its abstract origin, and the declaration in the class.
const MAX_REFERENCES: usize = 8;

/// A function as the source declares it.
#[derive(Debug, Default)]
pub struct Declaration {
    /// The linker's name where DWARF gives it, otherwise the source's.
    pub name: Box<str>,
    /// Whether `name` is known to be the linker's.
    pub is_linker_name: bool,
    file: Option<Arc<Path>>,
    line: u32,
}

impl Declaration {
    pub fn position(&self) -> Option<Position<'_>> {
        Some(Position { file: self.file.as_deref()?, line: self.line }).filter(|_| self.line > 0)
    }
}

/// A function's machine code, or an inlined copy within it.
pub struct Scope {
    /// What it was inlined into, which always comes earlier.
    host: Option<usize>,
    /// The function at the end of the chain of hosts.
    outermost: usize,
    declaration: usize,
    /// The start of the first range that DWARF lists for it.
    entry: u64,
    pub call_file: u32,
    pub call_line: u32,
}

#[derive(Default)]
pub struct Scopes {
    scopes: Vec<Scope>,
    declarations: Vec<Declaration>,
    innermost: Stretches<usize>,
}

impl Scopes {
    pub fn read<'a>(debug_info: DebugInfo<'a>, dwarf: &Dwarf<'a>, unit: &Unit<'a>) -> Self {
        let mut reader = ScopeReader {
            debug_info,
            dwarf,
            unit,
            names_are_plain: has_plain_names(unit),
            other_units: FxHashMap::default(),
            declared: FxHashMap::default(),
            ranges: Vec::new(),
            found: Self::default(),
        };
        // What precedes any damage is still right.
        let _ = reader.read_entries();
        Self { innermost: flatten(reader.ranges), ..reader.found }
    }

    /// The scopes that hold `address`, innermost first.
    pub fn at(&self, address: u64) -> impl Iterator<Item = &Scope> {
        let innermost = self.innermost.at(address).map(|&scope| &self.scopes[scope]);
        std::iter::successors(innermost, |scope| Some(&self.scopes[scope.host?]))
    }

    pub fn outermost_at(&self, address: u64) -> Option<&Scope> {
        self.at(address).next().map(|scope| &self.scopes[scope.outermost])
    }

    /// In the order of DWARF's entries.
    pub fn instances(&self) -> impl DoubleEndedIterator<Item = Instance<'_>> {
        self.scopes.iter().filter_map(|scope| self.instance(scope))
    }

    pub fn instance(&self, scope: &Scope) -> Option<Instance<'_>> {
        Some(Instance {
            function: self.declaration(scope)?,
            entry: scope.entry,
            is_inlined: scope.host.is_some(),
        })
    }

    pub fn declaration(&self, scope: &Scope) -> Option<&Declaration> {
        Some(&self.declarations[scope.declaration]).filter(|declaration| !declaration.name.is_empty())
    }

    pub fn boundaries(&self) -> impl Iterator<Item = u64> {
        self.innermost.0.iter().flat_map(|(range, _)| [range.start, range.end])
    }
}

fn has_plain_names(unit: &Unit<'_>) -> bool {
    use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C17, DW_LANG_C89, DW_LANG_C99, DW_LANG_Mips_Assembler};
    let language =
        unit.entry(unit.header.root_offset()).ok().and_then(|root| root.attr_value(gimli::DW_AT_language));
    [DW_LANG_C, DW_LANG_C89, DW_LANG_C99, DW_LANG_C11, DW_LANG_C17, DW_LANG_Mips_Assembler]
        .into_iter()
        .any(|plain| language == Some(AttributeValue::Language(plain)))
}

/// Cuts nested ranges into pieces that each belong to the innermost scope there.
fn flatten(mut ranges: Vec<(Range<u64>, usize)>) -> Stretches<usize> {
    ranges.sort_unstable_by_key(|(range, scope)| (range.start, *scope));
    let (mut pieces, mut open) = (Vec::new(), Vec::<(u64, usize)>::new());
    let mut reached = 0;
    for (range, scope) in ranges.into_iter().chain([(u64::MAX..u64::MAX, 0)]) {
        while let Some(&(end, outer)) = open.last() {
            let until = end.min(range.start);
            if reached < until {
                pieces.push((reached..until, outer));
                reached = until;
            }
            if end > range.start {
                break;
            }
            open.pop();
        }
        reached = range.start;
        open.push((range.end, scope));
    }
    Stretches(pieces)
}

/// Where an entry is. `dwz` moves shared entries into a supplementary file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    in_supplement: bool,
    offset: DebugInfoOffset,
}

struct ScopeReader<'r, 'a> {
    debug_info: DebugInfo<'a>,
    dwarf: &'r Dwarf<'a>,
    unit: &'r Unit<'a>,
    /// Whether the unit's language gives the linker its names unchanged.
    names_are_plain: bool,
    other_units: FxHashMap<Place, Option<Unit<'a>>>,
    /// Indices of the declarations already read.
    declared: FxHashMap<Place, usize>,
    ranges: Vec<(Range<u64>, usize)>,
    found: Scopes,
}

impl<'a> ScopeReader<'_, 'a> {
    fn read_entries(&mut self) -> gimli::Result<()> {
        let mut entries = self.unit.entries_raw(None)?;
        let mut entry = Entry::null();
        let mut open: Vec<(isize, Option<usize>)> = Vec::new();
        while !entries.is_empty() {
            let depth = entries.next_depth();
            entry.offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            // An attribute can take no bytes at all.
            if self.debug_info.budget().spend(abbreviation.attributes().len()).is_none() {
                break;
            }
            let is_inlined = abbreviation.tag() == gimli::DW_TAG_inlined_subroutine;
            if !is_inlined && abbreviation.tag() != gimli::DW_TAG_subprogram {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            entries.read_attributes(abbreviation.attributes(), &mut entry.attrs)?;
            while open.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            let scope = match open.last().and_then(|&(_, host)| host) {
                _ if !is_inlined => self.add_scope(&entry, None),
                Some(host) => self.add_scope(&entry, Some(host)),
                None => None,
            };
            open.push((depth, scope));
        }
        Ok(())
    }

    /// `None` if the entry has no code.
    fn add_scope(&mut self, entry: &Entry<'a>, host: Option<usize>) -> Option<usize> {
        let (scope, known_ranges) = (self.found.scopes.len(), self.ranges.len());
        for range in sections::ranges(self.dwarf, self.unit, entry, self.debug_info.budget())? {
            if !range.is_empty() && self.debug_info.file.code_section_at(range.start).is_some() {
                self.ranges.push((range, scope));
            }
        }
        if host.is_none() && self.ranges.len() == known_ranges {
            return None;
        }
        let origin = entry.attr_value(gimli::DW_AT_abstract_origin).filter(|_| host.is_some());
        let place = origin.unwrap_or(AttributeValue::UnitRef(entry.offset));
        let declaration = self.declaration(referent(place, self.unit, false));
        // The scope's ranges are already listed, so it is kept even if it is the last to be paid for.
        let _ = self.debug_info.budget().spend(size_of::<Scope>());
        let (call_file, call_line) =
            (number(entry, gimli::DW_AT_call_file), number(entry, gimli::DW_AT_call_line));
        self.found.scopes.push(Scope {
            host,
            outermost: host.map_or(scope, |host| self.found.scopes[host].outermost),
            declaration,
            entry: self.ranges.get(known_ranges).map_or(0, |(range, _)| range.start),
            call_file: call_file.unwrap_or(0),
            call_line: call_line.unwrap_or(0),
        });
        Some(scope)
    }

    fn declaration(&mut self, start: Option<Place>) -> usize {
        if let Some(&known) = start.and_then(|place| self.declared.get(&place)) {
            return known;
        }
        let mut declaration = Declaration::default();
        let mut next = start;
        for _ in 0..MAX_REFERENCES {
            next = next.and_then(|place| self.complete(&mut declaration, place));
        }
        declaration.is_linker_name |= self.names_are_plain;
        let index = self.found.declarations.len();
        self.found.declarations.push(declaration);
        self.declared.extend(start.map(|place| (place, index)));
        index
    }

    /// Fills the gaps in `declaration` from one entry, and returns the entry that this refers to.
    fn complete(&mut self, declaration: &mut Declaration, place: Place) -> Option<Place> {
        let dwarf = if place.in_supplement { self.dwarf.sup()? } else { self.dwarf };
        let (debug_info, budget) = (self.debug_info, self.debug_info.budget());
        let (start, lazy_unit) = debug_info.unit_holding(place)?;
        let unit = if !place.in_supplement && Some(start) == self.unit.header.debug_info_offset() {
            self.unit
        } else {
            let key = Place { offset: start, ..place };
            self.other_units.entry(key).or_insert_with(|| sections::unit(dwarf, start, budget)).as_ref()?
        };
        let entry = entry_at(unit, UnitOffset(place.offset.0 - start.0), budget)?;
        let text = |name| {
            let bytes = dwarf.attr_string(unit, entry.attr_value(name)?).ok()?.slice();
            budget.spend(bytes.len()).map(|()| names::text(bytes))
        };
        if !declaration.is_linker_name {
            if let Some(name) =
                text(gimli::DW_AT_linkage_name).or_else(|| text(gimli::DW_AT_MIPS_linkage_name))
            {
                (declaration.name, declaration.is_linker_name) = (name.into(), true);
            } else if declaration.name.is_empty() {
                declaration.name = text(gimli::DW_AT_name).unwrap_or_default().into();
            }
        }
        if declaration.line == 0 {
            declaration.line = number(&entry, gimli::DW_AT_decl_line).unwrap_or(0);
        }
        if let (None, Some(file), Some(unit)) =
            (&declaration.file, number(&entry, gimli::DW_AT_decl_file), lazy_unit)
        {
            declaration.file = debug_info.files(unit).get(file as usize).cloned().flatten();
        }
        let next = entry.attr_value(gimli::DW_AT_abstract_origin);
        referent(next.or_else(|| entry.attr_value(gimli::DW_AT_specification))?, unit, place.in_supplement)
    }
}

impl<'a> DebugInfo<'a> {
    /// The start of the unit that holds an entry and, outside a supplement, the unit itself.
    fn unit_holding(self, place: Place) -> Option<(DebugInfoOffset, Option<&'a super::LazyUnit>)> {
        if place.in_supplement {
            let starts = &self.index.supplement.as_ref()?.units;
            return Some((*starts[..starts.partition_point(|&start| start <= place.offset)].last()?, None));
        }
        let units = &self.index.units;
        let unit = units[..units.partition_point(|unit| unit.offset <= place.offset)].last()?;
        Some((unit.offset, Some(unit)))
    }
}

fn entry_at<'a>(unit: &Unit<'a>, offset: UnitOffset, budget: &Budget) -> Option<Entry<'a>> {
    let (mut entries, mut entry) = (unit.entries_raw(Some(offset)).ok()?, Entry::null());
    let outcome = entries.read_entry(&mut entry);
    budget.spend(entries.next_offset().0 - offset.0 + entry.attrs.len())?;
    outcome.ok()?.then_some(entry)
}

fn referent(value: AttributeValue<Reader<'_>>, unit: &Unit<'_>, in_supplement: bool) -> Option<Place> {
    match value {
        AttributeValue::UnitRef(offset) => {
            let offset = DebugInfoOffset(unit.header.debug_info_offset()?.0.checked_add(offset.0)?);
            Some(Place { in_supplement, offset })
        }
        AttributeValue::DebugInfoRef(offset) => Some(Place { in_supplement, offset }),
        AttributeValue::DebugInfoRefSup(offset) => Some(Place { in_supplement: true, offset }),
        _ => None,
    }
}

fn number(entry: &Entry<'_>, name: gimli::DwAt) -> Option<u32> {
    entry.attr(name)?.udata_value()?.try_into().ok()
}
