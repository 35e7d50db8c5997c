//! The bytes of the DWARF sections, unpacked where they are compressed.

use std::convert::Infallible;
use std::ops::Range;

use gimli::{DebugInfoOffset, EndianSlice, RunTimeEndian, SectionId};
use object::{CompressionFormat, Object, ObjectSection};

use crate::symbols::image::Image;

pub type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
pub type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;
pub type Unit<'a> = gimli::Unit<Reader<'a>>;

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

/// Deflate cannot do better than 1032 to 1, and real DWARF shrinks less than 20 to 1.
const MAX_COMPRESSION_RATIO: u64 = 1032;

enum Bytes {
    InFile(Range<usize>),
    Unpacked(Vec<u8>),
}

pub struct Sections(Vec<(SectionId, Bytes)>);

impl Sections {
    pub fn of(file: &Image) -> Option<Self> {
        let object = file.object()?;
        let read = |id: SectionId| Some((id, bytes_of(&object.section_by_name(id.name())?)?));
        Some(Self(NEEDED.into_iter().filter_map(read).collect()))
    }

    pub fn borrow<'a>(&'a self, file: &'a Image) -> Dwarf<'a> {
        let endian = if file.layout().big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let Ok(dwarf) = Dwarf::load(|wanted| {
            let bytes = match self.0.iter().find(|(id, _)| *id == wanted) {
                Some((_, Bytes::InFile(range))) => file.bytes().get(range.clone()).unwrap_or_default(),
                Some((_, Bytes::Unpacked(bytes))) => bytes,
                None => &[],
            };
            Ok::<_, Infallible>(EndianSlice::new(bytes, endian))
        });
        dwarf
    }
}

fn bytes_of(section: &object::Section<'_, '_>) -> Option<Bytes> {
    let stored = section.compressed_file_range().ok()?;
    if stored.format == CompressionFormat::None {
        let end = stored.offset.checked_add(stored.compressed_size)?;
        return Some(Bytes::InFile(usize::try_from(stored.offset).ok()?..usize::try_from(end).ok()?));
    }
    let is_plausible = stored.uncompressed_size / MAX_COMPRESSION_RATIO <= stored.compressed_size;
    is_plausible.then(|| Some(Bytes::Unpacked(section.uncompressed_data().ok()?.into_owned())))?
}

pub fn unit<'a>(dwarf: &Dwarf<'a>, offset: DebugInfoOffset) -> Option<Unit<'a>> {
    dwarf.unit(dwarf.unit_header(offset).ok()?).ok()
}
