//! gmon files with chosen contents, and seeded choices.

use std::ops::Range;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }
}

/// One histogram and some arcs, for a little-endian program.
#[derive(Clone)]
pub struct Gmon {
    pub word_size: usize,
    pub addresses: Range<u64>,
    pub bins: Vec<u16>,
    pub rate: u32,
    pub unit: &'static str,
    pub arcs: Vec<(u64, u64, u64)>,
}

impl Gmon {
    /// Bins of two bytes, so that none straddles two functions.
    pub fn new(word_size: usize, addresses: Range<u64>) -> Self {
        let addresses = addresses.start & !3..addresses.end.next_multiple_of(4);
        let bins = vec![0; (addresses.end - addresses.start) as usize / 2];
        Self { word_size, addresses, bins, rate: 100, unit: "seconds", arcs: Vec::new() }
    }

    pub fn with_bins(self, count: usize) -> Self {
        Self { bins: vec![0; count], ..self }
    }

    pub fn sample(mut self, address: u64, count: u16) -> Self {
        let size = self.addresses.end - self.addresses.start;
        let bin = (address - self.addresses.start) * self.bins.len() as u64 / size;
        self.bins[bin as usize] += count;
        self
    }

    pub fn arc(mut self, from: u64, to: u64, count: u64) -> Self {
        self.arcs.push((from, to, count));
        self
    }

    /// As a C library that does not subtract the load address would write it.
    pub fn loaded_at(mut self, bias: u64) -> Self {
        self.addresses = self.addresses.start + bias..self.addresses.end + bias;
        self.arcs.iter_mut().for_each(|arc| *arc = (arc.0 + bias, arc.1 + bias, arc.2));
        self
    }

    fn words(&self, values: &[u64]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_le_bytes()[..self.word_size].to_vec()).collect()
    }

    pub fn tagged(&self) -> Vec<u8> {
        let mut bytes = b"gmon\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0".to_vec();
        bytes.extend(self.words(&[self.addresses.start, self.addresses.end]));
        bytes.extend([self.bins.len() as u32, self.rate].map(u32::to_le_bytes).concat());
        bytes.extend(format!("{:\0<15}{}", self.unit, &self.unit[..1]).bytes());
        bytes.extend(self.bins.iter().flat_map(|bin| bin.to_le_bytes()));
        for &(from, to, count) in &self.arcs {
            bytes.extend([&[1][..], &self.words(&[from, to]), &(count as u32).to_le_bytes()].concat());
        }
        bytes
    }

    pub fn bsd44(&self) -> Vec<u8> {
        let mut bytes = self.words(&[self.addresses.start, self.addresses.end]);
        let size = (bytes.len() + 24 + 2 * self.bins.len()) as u32;
        bytes.extend([size, 0x51879, self.rate, 0, 0, 0].map(u32::to_le_bytes).concat());
        bytes.extend(self.bins.iter().flat_map(|bin| bin.to_le_bytes()));
        self.arcs.iter().for_each(|&(from, to, count)| bytes.extend(self.words(&[from, to, count])));
        bytes
    }
}
