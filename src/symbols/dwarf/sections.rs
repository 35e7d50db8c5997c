//! The bytes of the DWARF sections, unpacked where they are compressed, and the tables in them that
//! many entries can share.

use std::convert::Infallible;
use std::ops::Range;

use gimli::{DebugInfoOffset, EndianSlice, Reader as _, RunTimeEndian, Section, SectionId};
use object::{CompressionFormat, Object, ObjectSection};
use ruzstd::decoding::FrameDecoder;

use crate::symbols::budget::Budget;
use crate::symbols::image::Image;

pub type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
pub type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;
pub type Unit<'a> = gimli::Unit<Reader<'a>>;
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
        let object = file.object()?;
        let read = |id: SectionId| {
            let bytes = bytes_of(&object.section_by_name(id.name())?, budget)?;
            // Every reference to a string without an end would be followed to the end of the section.
            let holds_strings = matches!(id, SectionId::DebugStr | SectionId::DebugLineStr);
            (!holds_strings || bytes.of(file).ends_with(&[0])).then_some((id, bytes))
        };
        Some(Self(NEEDED.into_iter().filter_map(read).collect()))
    }

    pub fn borrow<'a>(&'a self, file: &'a Image) -> Dwarf<'a> {
        let endian = if file.layout().big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let Ok(dwarf) = Dwarf::load(|wanted| {
            let bytes =
                self.0.iter().find(|(id, _)| *id == wanted).map_or(&[][..], |(_, bytes)| bytes.of(file));
            Ok::<_, Infallible>(EndianSlice::new(bytes, endian))
        });
        dwarf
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
pub fn unit<'a>(dwarf: &Dwarf<'a>, offset: DebugInfoOffset, budget: &Budget) -> Option<Unit<'a>> {
    let header = dwarf.unit_header(offset).ok().filter(|_| !budget.is_spent())?;
    let table = dwarf.debug_abbrev.reader().slice().get(header.debug_abbrev_offset().0..)?;
    let mut rest = Reader::new(table, RunTimeEndian::Little);
    let whole = skip_abbreviations(&mut rest);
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

/// Nothing states the size of a table of abbreviations.
fn skip_abbreviations(table: &mut Reader<'_>) -> gimli::Result<()> {
    while table.read_uleb128()? != 0 {
        // The tag, and whether there are children.
        table.skip_leb128()?;
        table.skip(1)?;
        loop {
            match (table.read_uleb128()?, table.read_uleb128()?) {
                (0, 0) => break,
                (_, form) if form == u64::from(gimli::DW_FORM_implicit_const.0) => table.skip_leb128()?,
                _ => {}
            }
        }
    }
    Ok(())
}

/// The code that an entry describes.
pub fn ranges<'a>(
    dwarf: &Dwarf<'a>,
    unit: &Unit<'a>,
    entry: &Entry<'a>,
    budget: &Budget,
) -> Option<impl Iterator<Item = Range<u64>> + use<'a>> {
    if let Some(list) = entry.attr_value(gimli::DW_AT_ranges)
        && let Some(offset) = dwarf.attr_ranges_offset(unit, list).ok()?
    {
        // These include the items that stand for no range.
        let mut items = dwarf.raw_ranges(unit, offset).ok()?;
        while let Ok(Some(_)) = items.next() {
            budget.spend(size_of::<(Range<u64>, usize)>())?;
        }
    }
    let mut ranges = dwarf.die_ranges(unit, entry).ok()?;
    Some(std::iter::from_fn(move || ranges.next().ok()?.map(|range| range.begin..range.end)))
}
