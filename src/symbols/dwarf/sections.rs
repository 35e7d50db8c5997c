//! The bytes of the DWARF sections, unpacked where they are compressed, and the tables in them that
//! many entries can share.

use std::convert::Infallible;
use std::ops::Range;

use gimli::{
    Abbreviations, DebugAbbrev, DebugAbbrevOffset, DwAt, EndianSlice, Reader as _, RunTimeEndian, Section,
    SectionId,
};
use object::{CompressionFormat, Object, ObjectSection};
use ruzstd::decoding::FrameDecoder;

use crate::symbols::budget::Budget;
use crate::symbols::image::Image;

pub type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
pub type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;
pub type Unit<'a> = gimli::Unit<Reader<'a>>;
pub type UnitRef<'u, 'a> = gimli::UnitRef<'u, Reader<'a>>;
type UnitHeader<'a> = gimli::UnitHeader<Reader<'a>>;
pub type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// Location lists and macros, which are large, are not among these.
const NEEDED: [SectionId; 10] = [
    SectionId::DebugInfo,
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

/// A package's index, and the further sections of which it gives each unit a part.
const IN_PACKAGE: [SectionId; 5] = [
    SectionId::DebugCuIndex,
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
    SectionId::DebugMacinfo,
    SectionId::DebugMacro,
];

/// What an abbreviation or a file's entry takes in memory, for each of its bytes.
const TABLE_GROWTH: usize = 4;
const EMPTY_ZSTD_HEADER: [u8; 6] = [0x28, 0xb5, 0x2f, 0xfd, 0x20, 0];

enum Bytes {
    InFile(Range<usize>),
    Unpacked(Vec<u8>),
}

impl Bytes {
    fn of<'a>(&'a self, file: &'a Image) -> &'a [u8] {
        match self {
            Self::InFile(range) => file.bytes().get(range.clone()).unwrap_or_default(),
            Self::Unpacked(bytes) => bytes,
        }
    }
}

pub struct Sections(Vec<(SectionId, Bytes)>);

impl Sections {
    pub fn of(file: &Image, budget: &Budget) -> Option<Self> {
        Self::read(file, budget, &NEEDED, |object, id| object.section_by_name(id.name()))
    }

    /// Those of a `.dwo` or `.dwp` file. Units of types can have sections of the same name before them.
    pub fn of_split(file: &Image, budget: &Budget) -> Option<Self> {
        Self::read(file, budget, &[&NEEDED[..], &IN_PACKAGE].concat(), |object, id| {
            object.sections().filter(|section| section.name().ok() == id.dwo_name()).last()
        })
    }

    fn read(
        file: &Image,
        budget: &Budget,
        wanted: &[SectionId],
        find: for<'d, 'f> fn(&'f object::File<'d>, SectionId) -> Option<object::Section<'d, 'f>>,
    ) -> Option<Self> {
        let object = file.object()?;
        let read = |id: SectionId| {
            let bytes = bytes_of(&find(&object, id)?, budget)?;
            // Every reference to a string without an end would be followed to the end of the section.
            let holds_strings = matches!(id, SectionId::DebugStr | SectionId::DebugLineStr);
            (!holds_strings || bytes.of(file).ends_with(&[0])).then_some((id, bytes))
        };
        Some(Self(wanted.iter().copied().filter_map(read).collect()))
    }

    /// Empty if there is no such section.
    pub fn get<'a>(&'a self, wanted: SectionId, file: &'a Image) -> Reader<'a> {
        let endian = if file.layout().big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let bytes = self.0.iter().find(|(id, _)| *id == wanted).map_or(&[][..], |(_, bytes)| bytes.of(file));
        EndianSlice::new(bytes, endian)
    }

    pub fn borrow<'a>(&'a self, file: &'a Image) -> Dwarf<'a> {
        let Ok(dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(self.get(id, file)));
        dwarf
    }
}

/// A copy of any section, unless unpacking it is out of proportion to the file.
pub fn unpacked_section(file: &Image, name: &str) -> Option<Vec<u8>> {
    match bytes_of(&file.object()?.section_by_name(name)?, &Budget::new(file.bytes().len()))? {
        Bytes::Unpacked(bytes) => Some(bytes),
        in_file => Some(in_file.of(file).to_vec()),
    }
}

fn bytes_of(section: &object::Section<'_, '_>, budget: &Budget) -> Option<Bytes> {
    let stored = section.compressed_file_range().ok()?;
    if stored.format == CompressionFormat::None {
        let end = stored.offset.checked_add(stored.compressed_size)?;
        return Some(Bytes::InFile(usize::try_from(stored.offset).ok()?..usize::try_from(end).ok()?));
    }
    let size = usize::try_from(stored.uncompressed_size).ok()?;
    budget.spend(size)?;
    if stored.format != CompressionFormat::Zstandard {
        return Some(Bytes::Unpacked(section.uncompressed_data().ok()?.into_owned()));
    }
    // `object` would unpack all that there is, and only then compare it with the stated size.
    let (mut bytes, mut decoder) = (Vec::with_capacity(size), FrameDecoder::new());
    // The decoder limits the window, which it holds in memory, only from its second frame on.
    decoder.init(&EMPTY_ZSTD_HEADER[..]).ok()?;
    decoder.decode_all_to_vec(section.compressed_data().ok()?.data, &mut bytes).ok()?;
    Some(Bytes::Unpacked(bytes))
}

/// Reads a unit's abbreviations, its first entry and the header of its line table.
pub fn unit<'a>(dwarf: &Dwarf<'a>, header: UnitHeader<'a>, budget: &Budget) -> Option<Unit<'a>> {
    let table = abbreviations_from(dwarf, &header).filter(|_| !budget.is_spent())?;
    let mut rest = Reader::new(table, RunTimeEndian::Little);
    let whole = walk_abbreviations(&mut rest, |_, _| {});
    budget.spend(TABLE_GROWTH * (table.len() - rest.len()))?;
    // gimli accepts a table that ends with its section.
    whole.ok().or(rest.is_empty().then_some(()))?;
    let Ok(unit) = dwarf.unit(header) else {
        // How far it read is not known.
        return budget.spend(dwarf.debug_line.reader().len()).and(None);
    };
    let names: usize = [unit.name, unit.comp_dir].iter().flatten().map(|name| name.len()).sum();
    let files = unit.line_program.as_ref().map_or(0, |program| program.header().header_length());
    budget.spend(names + TABLE_GROWTH * files)?;
    Some(unit)
}

/// A unit's table of abbreviations and all that follows it, since nothing states its size.
fn abbreviations_from<'a>(dwarf: &Dwarf<'a>, header: &UnitHeader<'a>) -> Option<&'a [u8]> {
    dwarf.debug_abbrev.reader().slice().get(header.debug_abbrev_offset().0..)
}

/// `on_attribute` is told of each attribute, and of where in the table its code is.
fn walk_abbreviations(
    table: &mut Reader<'_>,
    mut on_attribute: impl FnMut(u64, Range<usize>),
) -> gimli::Result<()> {
    let size = table.len();
    while table.read_uleb128()? != 0 {
        // The tag, and whether there are children.
        table.skip_leb128()?;
        table.skip(1)?;
        loop {
            let (start, name) = (size - table.len(), table.read_uleb128()?);
            on_attribute(name, start..size - table.len());
            match (name, table.read_uleb128()?) {
                (0, 0) => break,
                (_, form) if form == u64::from(gimli::DW_FORM_implicit_const.0) => table.skip_leb128()?,
                _ => {}
            }
        }
    }
    Ok(())
}

/// A unit's abbreviations, in which whatever leads to a name is passed off as a comment.
pub fn abbreviations_without_names<'a>(dwarf: &Dwarf<'a>, header: &UnitHeader<'a>) -> Option<Abbreviations> {
    const NAMING: [DwAt; 5] = [
        gimli::DW_AT_name,
        gimli::DW_AT_linkage_name,
        gimli::DW_AT_MIPS_linkage_name,
        gimli::DW_AT_abstract_origin,
        gimli::DW_AT_specification,
    ];
    /// The bit that says that a LEB128 number goes on.
    const CONTINUES: u8 = 0x80;
    let original = abbreviations_from(dwarf, header)?;
    let (mut rest, mut codes) = (Reader::new(original, RunTimeEndian::Little), Vec::new());
    let _ = walk_abbreviations(&mut rest, |name, code| {
        codes.extend(NAMING.iter().any(|naming| u64::from(naming.0) == name).then_some(code));
    });
    let mut table = original[..original.len() - rest.len()].to_vec();
    for code in codes {
        table[code.clone()].iter_mut().for_each(|byte| *byte &= CONTINUES);
        table[code.start] |= gimli::DW_AT_description.0 as u8;
    }
    DebugAbbrev::new(&table, RunTimeEndian::Little).abbreviations(DebugAbbrevOffset(0)).ok()
}

pub fn number(entry: &Entry<'_>, name: DwAt) -> Option<u32> {
    entry.attr(name)?.udata_value()?.try_into().ok()
}

/// The code that an entry describes.
pub fn ranges<'a>(
    unit: UnitRef<'_, 'a>,
    entry: &Entry<'a>,
    budget: &Budget,
) -> Option<impl Iterator<Item = Range<u64>> + use<'a>> {
    if let Some(list) = entry.attr_value(gimli::DW_AT_ranges)
        && let Some(offset) = unit.attr_ranges_offset(list).ok()?
    {
        // These include the items that stand for no range.
        let mut items = unit.raw_ranges(offset).ok()?;
        while let Ok(Some(_)) = items.next() {
            budget.spend(size_of::<(Range<u64>, usize)>())?;
        }
    }
    // The start of a dropped function can be so high that its end overflows, which gimli does not check.
    let start = entry.attr_value(gimli::DW_AT_low_pc).and_then(|start| unit.attr_address(start).ok()?);
    let size = entry.attr_value(gimli::DW_AT_high_pc).and_then(|size| size.udata_value());
    let overflows = start.zip(size).is_some_and(|(start, size)| start.checked_add(size).is_none());
    let mut ranges = if overflows { None } else { unit.die_ranges(entry).ok() };
    Some(std::iter::from_fn(move || ranges.as_mut()?.next().ok()?.map(|range| range.begin..range.end)))
}
