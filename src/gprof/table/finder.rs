//! Finding the symbol at an address.

use std::ops::Range;

/// A large profile makes millions of look-ups all over the table, and a binary search of all of it
/// misses the cache at most steps. So the addresses are cut into about as many equal slices as
/// there are symbols, and only one slice is searched.
#[derive(Default)]
pub struct Finder {
    /// By start.
    extents: Vec<Range<u64>>,
    /// A slice has 2 to the power of this many addresses.
    shift: u32,
    /// For each slice, and one more: how many symbols start before it.
    before: Vec<u32>,
}

impl Finder {
    pub fn new(extents: Vec<Range<u64>>) -> Self {
        let (Some(first), Some(last)) = (extents.first(), extents.last()) else { return Self::default() };
        let span = last.start - first.start;
        let shift = (span / extents.len() as u64).max(1).ilog2();
        let mut before = vec![0; (span >> shift) as usize + 2];
        for extent in &extents {
            before[((extent.start - first.start) >> shift) as usize + 1] += 1;
        }
        for slice in 1..before.len() {
            before[slice] += before[slice - 1];
        }
        Self { extents, shift, before }
    }

    pub fn len(&self) -> usize {
        self.extents.len()
    }

    pub fn at(&self, address: u64) -> Option<usize> {
        let slice = address.checked_sub(self.extents.first()?.start)? >> self.shift;
        let slice = slice.min(self.before.len() as u64 - 2) as usize;
        let (from, to) = (self.before[slice] as usize, self.before[slice + 1] as usize);
        let index = from + self.extents[from..to].partition_point(|extent| extent.start <= address) - 1;
        (address < self.extents[index].end).then_some(index)
    }
}

#[cfg(test)]
mod tests {
    use super::Finder;

    #[test]
    fn it_agrees_with_a_plain_search() {
        let extents = [3..5, 5..6, 6..6, 9..40, 41..42, 200..260];
        for count in 0..=extents.len() {
            let finder = Finder::new(extents[..count].to_vec());
            for address in (0..300).chain([u64::MAX]) {
                assert_eq!(
                    finder.at(address),
                    extents[..count].iter().position(|extent| extent.contains(&address))
                );
            }
        }
    }
}
