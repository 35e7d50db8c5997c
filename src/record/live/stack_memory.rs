//! The words of a stack: copied by the runtime, or read from a thread that is blocked.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rustc_hash::FxHashMap;

use super::session::take;
use crate::record::protocol::Segment;

pub trait StackMemory {
    fn word(&mut self, address: u64) -> Option<u64>;
}

fn word_at(bytes: &[u8], offset: u64) -> Option<u64> {
    Some(u64::from_ne_bytes(*bytes.get(usize::try_from(offset).ok()?..)?.first_chunk()?))
}

/// The segments of a sample.
pub struct Copied<'a>(Vec<(u64, &'a [u8])>);

impl<'a> Copied<'a> {
    pub fn parse(mut bytes: &'a [u8]) -> Self {
        let segments = std::iter::from_fn(|| {
            let segment: Segment = take(&mut bytes)?;
            Some((segment.address, bytes.split_off(..usize::try_from(segment.bytes).ok()?)?))
        });
        /// Well above what the runtime writes, and a bound on the cost of each word.
        const MOST_SEGMENTS: usize = 2048;
        Self(segments.take(MOST_SEGMENTS).collect())
    }
}

impl StackMemory for Copied<'_> {
    fn word(&mut self, address: u64) -> Option<u64> {
        self.0.iter().find_map(|&(start, bytes)| word_at(bytes, address.checked_sub(start)?))
    }
}

/// Reads blocks of another process as they are needed, so no depth or size of frame is too great.
pub struct Remote<'a> {
    memory: &'a File,
    blocks: FxHashMap<u64, Vec<u8>>,
}

impl<'a> Remote<'a> {
    const BLOCK_BYTES: u64 = 4096;

    pub fn new(memory: &'a File) -> Self {
        Self { memory, blocks: FxHashMap::default() }
    }

    pub fn blocks_read(&self) -> usize {
        self.blocks.len()
    }

    /// Reads the innermost part of the stack at `sp`, which for most stacks is all of it.
    pub fn read_ahead(&mut self, sp: u64, top: u64) {
        const MOST_BYTES: u64 = 16 << 10;
        let start = sp - sp % Self::BLOCK_BYTES;
        let bytes =
            top.checked_sub(start).unwrap_or(MOST_BYTES).min(MOST_BYTES).next_multiple_of(Self::BLOCK_BYTES);
        let all = read(self.memory, start, bytes);
        let blocks = all.chunks(Self::BLOCK_BYTES as usize).map(<[u8]>::to_vec);
        self.blocks.extend((start / Self::BLOCK_BYTES..).zip(blocks));
    }
}

fn read(memory: &File, address: u64, bytes: u64) -> Vec<u8> {
    let mut buffer = vec![0; bytes as usize];
    let read = memory.read_at(&mut buffer, address).unwrap_or(0);
    buffer.truncate(read);
    buffer
}

impl StackMemory for Remote<'_> {
    fn word(&mut self, address: u64) -> Option<u64> {
        let (number, offset) = (address / Self::BLOCK_BYTES, address % Self::BLOCK_BYTES);
        word_at(
            self.blocks
                .entry(number)
                .or_insert_with(|| read(self.memory, address - offset, Self::BLOCK_BYTES)),
            offset,
        )
    }
}
