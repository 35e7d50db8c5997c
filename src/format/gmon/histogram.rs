//! Histograms of the program counter, and which code each bin stands for.

use std::ops::Range;

/// What a histogram counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    /// Padded with NULs.
    pub name: [u8; 15],
    pub letter: u8,
}

impl Unit {
    pub const SECONDS: Self = Self { name: *b"seconds\0\0\0\0\0\0\0\0", letter: b's' };

    pub fn name(&self) -> &[u8] {
        self.name.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

/// Where a histogram's bins lie. A file does not say, so its writer must be recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    /// They divide its addresses evenly.
    Even,
    /// `profil` filled them. That finds a bin by multiplying with a 16-bit fraction, so its bins lie
    /// up to a few instructions from where an even division puts them.
    Profil,
}

/// Samples over a range of addresses. `Bins` is the file's own bytes, or sums of them.
#[derive(Clone, Debug)]
pub struct Histogram<Bins> {
    pub addresses: Range<u64>,
    pub bin_count: usize,
    /// Samples per unit.
    pub rate: u32,
    pub unit: Unit,
    pub geometry: Geometry,
    pub bins: Bins,
}

impl<Bins> Histogram<Bins> {
    /// The width of a bin in halfwords (2 bytes), which is the finest that a writer resolves.
    pub fn scale(&self) -> f64 {
        let halfwords = (self.addresses.end - self.addresses.start) / 2;
        if self.bin_count == 0 { 0.0 } else { halfwords as f64 / self.bin_count as f64 }
    }
}

impl Histogram<Vec<u64>> {
    /// The bins that hold samples, by address.
    pub fn filled_bins(&self) -> impl Iterator<Item = Bin> {
        const ONE: u64 = 1 << 16;
        let (scale, bytes) = (self.scale(), self.addresses.end - self.addresses.start);
        let fraction = (((2 * self.bin_count) as f32 / bytes as f32 * ONE as f32) as u64).clamp(1, ONE);
        let halfwords_before = move |index: usize| match self.geometry {
            Geometry::Even => (scale * index as f64) as u64,
            Geometry::Profil => (index as u64 * ONE).div_ceil(fraction),
        };
        let bound = move |index: usize| (self.addresses.start / 2).saturating_add(halfwords_before(index));
        let filled = self.bins.iter().enumerate().filter(|&(_, &count)| count > 0);
        filled.map(move |(index, &count)| Bin { halfwords: bound(index)..bound(index + 1), count })
    }
}

#[derive(Clone, Debug)]
pub struct Bin {
    /// Its addresses, halved.
    pub halfwords: Range<u64>,
    pub count: u64,
}

impl Bin {
    /// The first address that it covers.
    pub fn address(&self) -> u64 {
        self.halfwords.start.saturating_mul(2)
    }

    /// Shares out exactly the bin's samples among the items of `code` that it overlaps, by calling
    /// `credit(index, samples)`. Padding between functions never runs, so it gets no share. Returns
    /// whether there was any such item. `code` is sorted and has no overlaps.
    pub fn share_out<T>(
        &self,
        code: &[T],
        addresses: impl Fn(&T) -> Range<u64>,
        mut credit: impl FnMut(usize, f64),
    ) -> bool {
        let (low, high) =
            (self.halfwords.start, self.halfwords.end.max(self.halfwords.start.saturating_add(1)));
        let start_of = |item: &T| addresses(item).start / 2;
        let first = code.partition_point(|item| start_of(item) <= low).saturating_sub(1);
        let overlaps = (first..code.len()).take_while(|&index| start_of(&code[index]) < high).map(|index| {
            let next = code.get(index + 1).map_or(u64::MAX, start_of);
            let end = addresses(&code[index]).end.div_ceil(2).min(next).min(high);
            (index, end.saturating_sub(start_of(&code[index]).max(low)))
        });
        let covered: u64 = overlaps.clone().map(|(_, overlap)| overlap).sum();
        for (index, overlap) in overlaps.filter(|&(_, overlap)| overlap > 0) {
            credit(index, overlap as f64 * self.count as f64 / covered as f64);
        }
        covered > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(halfwords: Range<u64>, code: &[Range<u64>]) -> Vec<(usize, f64)> {
        let mut shares = Vec::new();
        Bin { halfwords, count: 12 }
            .share_out(code, Range::clone, |index, samples| shares.push((index, samples)));
        shares
    }

    #[test]
    fn a_bin_is_shared_by_overlap_and_padding_gets_nothing() {
        let code = [0..18, 18..22, 30..64];
        assert_eq!(shares(8..16, &code), [(0, 3.0), (1, 6.0), (2, 3.0)]);
        assert_eq!(shares(12..14, &code), []);
        assert_eq!(shares(20..20, &code), [(2, 12.0)]);
    }
}
