//! A set of addresses in a module's code.

use std::ops::Range;

/// One bit for each byte. An address outside the code is never in the set.
pub struct Marks {
    span: Range<u64>,
    words: Vec<u64>,
}

impl Marks {
    pub fn new(span: &Range<u64>) -> Self {
        Self { span: span.clone(), words: vec![0; (span.end - span.start).div_ceil(64) as usize] }
    }

    fn place(&self, address: u64) -> Option<(usize, u64)> {
        let offset = address.wrapping_sub(self.span.start);
        (offset < self.span.end - self.span.start).then_some(((offset / 64) as usize, 1 << (offset % 64)))
    }

    pub fn insert(&mut self, address: u64) {
        if let Some((word, bit)) = self.place(address) {
            self.words[word] |= bit;
        }
    }

    pub fn remove(&mut self, address: u64) {
        if let Some((word, bit)) = self.place(address) {
            self.words[word] &= !bit;
        }
    }

    pub fn contains(&self, address: u64) -> bool {
        self.place(address).is_some_and(|(word, bit)| self.words[word] & bit != 0)
    }

    pub fn any_in(&self, mut range: Range<u64>) -> bool {
        range.any(|address| self.contains(address))
    }

    pub fn all_in(&self, mut range: Range<u64>) -> bool {
        range.all(|address| self.contains(address))
    }
}
