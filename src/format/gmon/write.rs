//! Writing a sum of profiles as one gmon file.

use super::histogram::{Histogram, Unit};
use super::parse::{
    ARC_TAG, Arc, BLOCKS_TAG, BSD_RATE, BSD44_VERSION, Dialect, Format, HISTOGRAM_TAG, MAGIC,
};
use super::sum::Sum;

/// The records that may be added to hold large counts: enough for four million billion calls.
const MAX_EXTRA_RECORDS: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unwritable {
    #[error("a BSD file holds one histogram, in seconds, of at most 65535 samples a bin; leave out -O")]
    NotForBsd,
    #[error("the counts are too large to be real; check that the profiles belong to this executable")]
    TooLarge,
}

/// The bytes of a file from which readers get `sum` back. Whatever is too large for its field is
/// split over several records, which readers add up.
pub fn write(sum: &Sum, dialect: Dialect, format: Format) -> Result<Vec<u8>, Unwritable> {
    let mut writer = Writer { bytes: Vec::new(), dialect, spare_records: MAX_EXTRA_RECORDS };
    match format {
        Format::Auto | Format::Tagged => writer.tagged(sum)?,
        Format::Bsd | Format::Bsd44 => writer.untagged(sum, format)?,
    }
    Ok(writer.bytes)
}

struct Writer {
    bytes: Vec<u8>,
    dialect: Dialect,
    spare_records: u64,
}

impl Writer {
    fn tagged(&mut self, sum: &Sum) -> Result<(), Unwritable> {
        self.bytes.extend(MAGIC);
        [1, 0, 0, 0].into_iter().for_each(|value| self.integer(value, 4));
        for histogram in &sum.histograms {
            self.histogram(histogram);
        }
        for &arc in &sum.arcs {
            for count in self.pieces(arc.count, 4)? {
                self.bytes.push(ARC_TAG);
                self.arc(Arc { count, ..arc }, 4);
            }
        }
        if sum.has_blocks {
            let mut pairs = Vec::new();
            for block in &sum.blocks {
                pairs.extend(self.pieces(block.count, self.word_size())?.map(|count| [block.address, count]));
            }
            self.bytes.push(BLOCKS_TAG);
            self.integer(pairs.len() as u64, 4);
            pairs.into_iter().flatten().for_each(|value| self.word(value));
        }
        Ok(())
    }

    fn histogram(&mut self, histogram: &Histogram<Vec<u64>>) {
        let limit = u64::from(u16::MAX);
        let fullest = histogram.bins.iter().copied().max().unwrap_or(0);
        for layer in 0..fullest.div_ceil(limit).max(1) {
            self.bytes.push(HISTOGRAM_TAG);
            self.word(histogram.addresses.start);
            self.word(histogram.addresses.end);
            self.integer(histogram.bin_count as u64, 4);
            self.integer(histogram.rate.into(), 4);
            self.bytes.extend(histogram.unit.name);
            self.bytes.push(histogram.unit.letter);
            for bin in &histogram.bins {
                self.integer(bin.saturating_sub(layer * limit).min(limit), 2);
            }
        }
    }

    fn untagged(&mut self, sum: &Sum, format: Format) -> Result<(), Unwritable> {
        let [histogram] = &sum.histograms[..] else { return Err(Unwritable::NotForBsd) };
        if histogram.unit.name() != Unit::SECONDS.name() || histogram.bins.iter().any(|&bin| bin > 0xffff) {
            return Err(Unwritable::NotForBsd);
        }
        let extension = [BSD44_VERSION, histogram.rate, 0, 0, 0];
        let extension =
            if format == Format::Bsd44 || histogram.rate != BSD_RATE { &extension[..] } else { &[] };
        self.word(histogram.addresses.start);
        self.word(histogram.addresses.end);
        self.integer((self.bytes.len() + 4 + 4 * extension.len() + 2 * histogram.bin_count) as u64, 4);
        extension.iter().for_each(|&value| self.integer(value.into(), 4));
        histogram.bins.iter().for_each(|&bin| self.integer(bin, 2));
        let count_size = if self.dialect.has_narrow_counts { 4 } else { self.word_size() };
        for &arc in &sum.arcs {
            for count in self.pieces(arc.count, count_size)? {
                self.arc(Arc { count, ..arc }, self.word_size());
            }
        }
        Ok(())
    }

    /// One or more numbers of `size` bytes that add up to `count`.
    fn pieces(&mut self, count: u64, size: usize) -> Result<impl Iterator<Item = u64> + use<>, Unwritable> {
        let limit = u64::MAX >> (64 - 8 * size);
        let extra = count.saturating_sub(1) / limit;
        self.spare_records = self.spare_records.checked_sub(extra).ok_or(Unwritable::TooLarge)?;
        Ok((0..=extra).map(move |piece| (count - piece * limit).min(limit)))
    }

    fn arc(&mut self, arc: Arc, count_size: usize) {
        self.word(arc.from);
        self.word(arc.to);
        self.integer(arc.count, count_size);
    }

    fn word_size(&self) -> usize {
        self.dialect.layout.word_size
    }

    fn word(&mut self, value: u64) {
        self.integer(value, self.word_size());
    }

    fn integer(&mut self, value: u64, size: usize) {
        if self.dialect.layout.big_endian {
            self.bytes.extend_from_slice(&value.to_be_bytes()[8 - size..]);
        } else {
            self.bytes.extend_from_slice(&value.to_le_bytes()[..size]);
        }
    }
}
