//! The records of a gmon file, in the tagged format or in one of the two BSD formats.

use std::io::Read;
use std::path::Path;

use super::histogram::{Geometry, Histogram, Unit};
use crate::error::Error;
use crate::symbols::{Image, Layout};

pub(super) const MAGIC: &[u8; 4] = b"gmon";
pub(super) const HEADER_SIZE: usize = 20;
pub(super) const BSD44_VERSION: u32 = 0x0005_1879;
/// The old BSD format states no rate; every current system's clock ticks this often.
pub(super) const BSD_RATE: u32 = 100;
pub(super) const HISTOGRAM_TAG: u8 = 0;
pub(super) const ARC_TAG: u8 = 1;
pub(super) const BLOCKS_TAG: u8 = 2;

/// A file is about half as large as the program's code.
const MAX_FILE_BYTES: u64 = 1 << 30;
/// A writer needs one for each range of code, and a sum one more for each 65535 samples in a bin.
const MAX_HISTOGRAMS: usize = 1 << 20;
const CACHE_LINE: usize = 64;

/// Which formats to accept, or which to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Auto,
    Tagged,
    /// Either untagged format.
    Bsd,
    Bsd44,
}

/// What a file does not say about itself, and only its executable tells.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub layout: Layout,
    /// Whether the upper half of an untagged arc's count is padding.
    pub has_narrow_counts: bool,
}

impl Dialect {
    pub fn of(image: &Image) -> Self {
        Self { layout: image.layout(), has_narrow_counts: image.has_narrow_long() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arc {
    /// A return address in the caller, perhaps rounded down.
    pub from: u64,
    /// An address in the callee.
    pub to: u64,
    pub count: u64,
}

/// How often a basic block ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub address: u64,
    pub count: u64,
}

/// The whole records of one file.
#[derive(Clone, Debug, Default)]
pub struct Gmon<'a> {
    /// `None` for an untagged file.
    pub version: Option<u32>,
    pub histograms: Vec<Histogram<&'a [u8]>>,
    pub arcs: Vec<Arc>,
    pub blocks: Vec<Block>,
    pub block_records: usize,
    /// The record in the middle of which the file ends.
    pub cut: Option<GmonError>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GmonError {
    #[error("it is empty; check for a full disk, then run the program again")]
    Empty,
    #[error("byte {offset}: {what} is cut short; check for a full disk, then run the program again")]
    Truncated { offset: usize, what: &'static str },
    #[error("byte {offset}: the rest is all zeros, as after a crash; run the program or copy the file again")]
    Zeros { offset: usize },
    #[error("byte {offset}: unknown record tag {tag}; pass the executable that wrote this profile")]
    UnknownTag { offset: usize, tag: u8 },
    #[error("it has version {0} of the gmon format, not 1; pass the executable that wrote this profile")]
    Version(u32),
    #[error("byte {offset}: {what}; pass the executable that wrote this profile")]
    Invalid { offset: usize, what: &'static str },
    #[error("it is not in {0} format; leave out -O to have the format detected")]
    WrongFormat(&'static str),
    #[error(
        "it is not a gmon file of this executable, or is cut short; pass the gmon.out that the program wrote"
    )]
    Unrecognised,
}

pub fn has_magic(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

/// Reads a profile into `buffer`, which can serve one file after another.
pub fn load<'b>(source: impl Read, path: &Path, buffer: &'b mut Vec<u8>) -> Result<&'b [u8], Error> {
    // A large allocation starts 16 bytes into a page, and on some processors the kernel copies to
    // there five times more slowly than to the start of a cache line.
    let padding = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE;
    buffer.resize(padding, 0);
    let size = source.take(MAX_FILE_BYTES + 1).read_to_end(buffer);
    if size.map_err(|cause| Error::io(path, "read", &cause))? as u64 > MAX_FILE_BYTES {
        return Err(Error::in_file(path, "it is over 1 GiB, the limit for a profile; check that it is one"));
    }
    Ok(&buffer[padding..])
}

pub fn parse(bytes: &[u8], dialect: Dialect, format: Format) -> Result<Gmon<'_>, GmonError> {
    let cursor = Cursor { rest: bytes, size: bytes.len(), layout: dialect.layout };
    match (format, has_magic(bytes)) {
        _ if bytes.is_empty() => Err(GmonError::Empty),
        (Format::Auto | Format::Tagged, true) => tagged(cursor),
        (Format::Tagged, false) => Err(GmonError::WrongFormat("the tagged")),
        (Format::Bsd | Format::Bsd44, true) => Err(GmonError::WrongFormat("a BSD")),
        (_, false) => untagged(cursor, dialect, format),
    }
}

fn tagged(mut cursor: Cursor<'_>) -> Result<Gmon<'_>, GmonError> {
    let header = cursor.split(HEADER_SIZE).and_then(|mut header| header.take(4).and(header.u32()));
    let version = header.ok_or(GmonError::Truncated { offset: 0, what: "the header" })?;
    if version > 1 {
        return Err(GmonError::Version(version));
    }
    let mut gmon = Gmon { version: Some(version), ..Gmon::default() };
    let zeros_from = cursor.size - cursor.rest.iter().rev().take_while(|&&byte| byte == 0).count();
    while let Some(&[tag]) = cursor.take(1) {
        let offset = cursor.offset() - 1;
        // Zeros read as empty histograms. A writer that takes no samples may leave one, but no more.
        if offset >= zeros_from && !gmon.histograms.is_empty() {
            gmon.cut = Some(GmonError::Zeros { offset });
            break;
        }
        if tag == ARC_TAG && gmon.arcs.is_empty() {
            // As a rule the rest is all arcs: a tag, two words and a count.
            gmon.arcs.reserve(cursor.rest.len() / (1 + 2 * cursor.layout.word_size + 4) + 1);
        }
        let (whole, what) = match tag {
            ARC_TAG => (cursor.arc().map(|arc| gmon.arcs.push(arc)), "a call record"),
            HISTOGRAM_TAG if gmon.histograms.len() == MAX_HISTOGRAMS => {
                return Err(GmonError::Invalid { offset, what: "there are over a million histograms" });
            }
            HISTOGRAM_TAG => match cursor.histogram() {
                Some(histogram) if histogram.addresses.end < histogram.addresses.start => {
                    return Err(GmonError::Invalid { offset, what: "a histogram ends before it starts" });
                }
                histogram => (histogram.map(|histogram| gmon.histograms.push(histogram)), "a histogram"),
            },
            BLOCKS_TAG if version == 0 => {
                return Err(GmonError::Invalid { offset, what: "basic blocks of version 0 cannot be read" });
            }
            BLOCKS_TAG => (cursor.blocks(&mut gmon), "a basic-block record"),
            _ => return Err(GmonError::UnknownTag { offset, tag }),
        };
        if whole.is_none() {
            gmon.cut = Some(GmonError::Truncated { offset, what });
            break;
        }
    }
    Ok(gmon)
}

fn untagged<'a>(mut cursor: Cursor<'a>, dialect: Dialect, format: Format) -> Result<Gmon<'a>, GmonError> {
    let (histogram, is_bsd44) = cursor.untagged_histogram().ok_or(GmonError::Unrecognised)?;
    if format == Format::Bsd44 && !is_bsd44 {
        return Err(GmonError::WrongFormat("the 4.4BSD"));
    }
    let mask = if dialect.has_narrow_counts { u64::from(u32::MAX) } else { u64::MAX };
    let mut gmon = Gmon { histograms: vec![histogram], ..Gmon::default() };
    while !cursor.rest.is_empty() {
        let offset = cursor.offset();
        let (Some(from), Some(to), Some(count)) = (cursor.word(), cursor.word(), cursor.word()) else {
            gmon.cut = Some(GmonError::Truncated { offset, what: "a call record" });
            break;
        };
        gmon.arcs.push(Arc { from, to, count: count & mask });
    }
    Ok(gmon)
}

/// Every length is checked against the bytes that are there before anything is allocated for it.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a [u8],
    size: usize,
    layout: Layout,
}

impl<'a> Cursor<'a> {
    fn offset(&self) -> usize {
        self.size - self.rest.len()
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..length)
    }

    /// A cursor over the next `length` bytes, which this one skips.
    fn split(&mut self, length: usize) -> Option<Self> {
        Some(Self { rest: self.take(length)?, size: length, layout: self.layout })
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn u32(&mut self) -> Option<u32> {
        let bytes = self.array()?;
        Some(if self.layout.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    fn word(&mut self) -> Option<u64> {
        if self.layout.word_size == 4 {
            return self.u32().map(u64::from);
        }
        let bytes = self.array()?;
        Some(if self.layout.big_endian { u64::from_be_bytes(bytes) } else { u64::from_le_bytes(bytes) })
    }

    fn arc(&mut self) -> Option<Arc> {
        Some(Arc { from: self.word()?, to: self.word()?, count: self.u32()?.into() })
    }

    fn histogram(&mut self) -> Option<Histogram<&'a [u8]>> {
        let addresses = self.word()?..self.word()?;
        let (bin_count, rate) = (self.u32()? as usize, self.u32()?);
        let unit = Unit { name: self.array()?, letter: self.take(1)?[0] };
        let bins = self.take(bin_count.checked_mul(2)?)?;
        Some(Histogram { addresses, bin_count, rate, unit, geometry: Geometry::Even, bins })
    }

    fn blocks(&mut self, gmon: &mut Gmon<'_>) -> Option<()> {
        let count = self.u32()? as usize;
        let mut body = self.split(count.checked_mul(2 * self.layout.word_size)?)?;
        gmon.blocks.extend(std::iter::from_fn(|| Some(Block { address: body.word()?, count: body.word()? })));
        gmon.block_records += 1;
        Some(())
    }

    /// The histogram, and whether the header is that of 4.4BSD.
    fn untagged_histogram(&mut self) -> Option<(Histogram<&'a [u8]>, bool)> {
        let addresses = self.word()?..self.word()?;
        let end_of_bins = self.u32()? as usize;
        let is_bsd44 = { *self }.u32() == Some(BSD44_VERSION);
        let mut rate = BSD_RATE;
        if is_bsd44 {
            // The version, the rate and three spare words.
            let mut extension = self.split(20)?;
            rate = extension.u32().and(extension.u32())?;
        }
        let bin_count = end_of_bins.checked_sub(self.offset())? / 2;
        let bins = self.take(2 * bin_count)?;
        let is_plausible = self.size >= HEADER_SIZE && addresses.start < addresses.end;
        is_plausible.then_some((
            Histogram { addresses, bin_count, rate, unit: Unit::SECONDS, geometry: Geometry::Even, bins },
            is_bsd44,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BIG_32: Dialect =
        Dialect { layout: Layout { word_size: 4, big_endian: true }, has_narrow_counts: false };

    fn words(values: &[u32]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_be_bytes()).collect()
    }

    #[test]
    fn every_truncation_keeps_exactly_the_whole_records() {
        let header = [&MAGIC[..], &words(&[1, 0, 0, 0])].concat();
        let histogram =
            [&[0][..], &words(&[16, 24, 2, 100]), &Unit::SECONDS.name, b"s", &[0, 1, 0, 2]].concat();
        let arc = [&[1][..], &words(&[16, 20, 7])].concat();
        let blocks = [&[2][..], &words(&[1, 20, 9])].concat();
        let records = [header, histogram, arc, blocks];
        let ends: Vec<_> = (1..=records.len()).map(|count| records[..count].concat().len()).collect();
        let file = records.concat();
        for length in 0..=file.len() {
            let Ok(gmon) = parse(&file[..length], BIG_32, Format::Auto) else {
                assert!(length < HEADER_SIZE, "{length}");
                continue;
            };
            let found = [gmon.histograms.len(), gmon.arcs.len(), gmon.blocks.len()];
            assert_eq!(found, [1, 2, 3].map(|record| usize::from(length >= ends[record])), "{length}");
            assert_eq!(gmon.cut.is_none(), ends.contains(&length), "{length}");
        }
    }

    #[test]
    fn zeros_in_place_of_the_last_records_are_a_cut() {
        let histogram = [&[0][..], &words(&[16, 24, 2, 100]), &Unit::SECONDS.name, b"s", &[0; 4]].concat();
        let file = [&MAGIC[..], &words(&[1, 0, 0, 0]), &histogram, &[1], &words(&[16, 20, 256])].concat();
        assert_eq!(parse(&file, BIG_32, Format::Auto).unwrap().cut, None);
        let padded = [&file[..], &[0; 4096]].concat();
        let gmon = parse(&padded, BIG_32, Format::Auto).unwrap();
        assert_eq!((gmon.histograms.len(), gmon.arcs[0].count), (1, 256));
        assert_eq!(gmon.cut, Some(GmonError::Zeros { offset: file.len() }));
    }

    #[test]
    fn an_untagged_size_beyond_the_file_is_refused() {
        let file = words(&[16, 24, u32::MAX, 0, 0, 0]);
        assert_eq!(parse(&file, BIG_32, Format::Auto).unwrap_err(), GmonError::Unrecognised);
    }
}
