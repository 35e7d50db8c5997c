//! How the two sides keep the cost of sampling down.

use super::words::word_structs;

/// Samples are grouped by cost. One of kind N copies up to `CHEAP_STACK_BYTES << N` bytes, and the last
/// three kinds are special.
pub const COST_KINDS: usize = 15;
/// Copying this much costs less than the signal does, so kind 0 is never skipped.
pub const CHEAP_STACK_BYTES: usize = 16 << 10;
/// Samples on a stack that is not the thread's own, such as a coroutine's.
pub const FOREIGN_KIND: usize = COST_KINDS - 3;
/// Samples in code whose mapping must be asked for, because the process has too many to list.
pub const QUERY_KIND: usize = COST_KINDS - 2;
/// Samples for which the mappings must be read afresh, because code keeps being unloaded.
pub const UNLOADING_KIND: usize = COST_KINDS - 1;
/// Each kind is split by whether the time is the kernel's, and whether it is the profiler's own. The header
/// gives those sums with no margin, so a sample of one sort must not stand for the time of another.
pub const COST_CLASSES: usize = 4 * COST_KINDS;

/// The share of a thread's time, per mille, that may go on reading the list of mappings.
pub const SCANNING_PER_MILLE: u64 = 15;

/// The most that a thread knows of at once.
pub const HOLES: usize = 4;

word_structs! {
    /// The inside of a large frame, which the recorder has found that it does not need. The thread
    /// leaves it out while the word at `guard_address` holds `guard`, that frame's return address.
    Hole {
        start,
        end,
        guard_address,
        guard,
    }
}
