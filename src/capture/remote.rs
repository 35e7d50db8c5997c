//! The memory of another process.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rustc_hash::FxHashMap;

use crate::convert::unwind::{StackMemory, word_at};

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
