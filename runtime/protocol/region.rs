//! Where a thread's tables and rings lie in its region of the memory file.

use super::{ALIGNMENT, TableLayout};

/// Tables and rings grow by moving on to the next level, which is four times as large. Nothing is
/// copied: an outgrown table keeps its counts, and an outgrown ring is read to its end.
pub const TABLE_LEVELS: usize = 9;
pub const RING_LEVELS: usize = 6;

pub const fn ring_bytes(level: usize) -> usize {
    (64 << 10) << (2 * level)
}

/// Within a region the levels alternate, so that a small region holds the small ones of both.
pub const fn table_offset(level: usize) -> usize {
    let (mut offset, mut below) = (0, 0);
    while below < level {
        offset += TableLayout::at(below).bytes().next_multiple_of(ALIGNMENT);
        if below < RING_LEVELS {
            offset += ring_bytes(below);
        }
        below += 1;
    }
    offset
}

pub const fn ring_offset(level: usize) -> usize {
    table_offset(level) + TableLayout::at(level).bytes().next_multiple_of(ALIGNMENT)
}
