//! How the runtime gets plans under `--count`, and where patched code keeps its counts.
//!
//! Plans have a memory file of their own. It begins with the [`Office`], where a process asks about
//! each module that it has loaded, and the recorder appends the plans to it.

use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use super::ALIGNMENT;
use super::words::word_structs;

/// The most modules that one recording can count.
pub const MAX_PLANS: usize = 1 << 16;
/// The end of each slot's region holds the thread's counters, in this many bytes at most. Every module
/// of the recording has its own part of them, which is the same in every thread of every process.
pub const MAX_COUNTER_BYTES: u64 = 256 << 20;
pub const OFFICE_BYTES: usize = size_of::<Office>().next_multiple_of(ALIGNMENT);

/// In `Arc::hook_mapping`, where no mapping's id is even. `Arc::hook` is then a place among the
/// counters, which names a patched entry, or a gate whose slot the loader had yet to bind.
pub const PATCHED: u64 = 2;

#[repr(C)]
pub struct Office {
    /// A futex that goes up with every question.
    pub bell: AtomicU32,
    /// The processes in which libraries that are opened later go unnoticed.
    pub unwatched_loaders: AtomicU32,
    pub desks: [Desk; 32],
    /// For each plan, the [`outcome`]s of all attempts to apply it.
    pub outcomes: [AtomicU32; MAX_PLANS],
}

/// A question about one file, and its answer.
#[repr(C)]
pub struct Desk {
    /// The process that is using the desk; 0 for none.
    pub holder: AtomicU32,
    /// A futex that holds one of [`verdict`].
    pub verdict: AtomicU32,
    pub inode: AtomicU64,
    pub modified_ns: AtomicU64,
    /// As `maps` gives it, with a NUL after it.
    pub path: [AtomicU8; 4096],
    /// Of a plan: its number, its place in the file, and where its counters begin.
    pub number: AtomicU64,
    pub offset: AtomicU64,
    pub bytes: AtomicU64,
    pub first_counter: AtomicU64,
}

/// Values of [`Desk::verdict`].
pub mod verdict {
    pub const LEAVE_ALONE: u32 = 0;
    pub const AWAITED: u32 = 1;
    pub const PATCH: u32 = 2;
    /// The module sets the `gs` register, or on AArch64 the thread pointer, so nothing in its process can be counted.
    pub const TAKES_GS: u32 = 3;
}

/// Bits of [`Office::outcomes`].
pub mod outcome {
    pub const APPLIED: u32 = 1;
    /// The code in memory is not that of the file.
    pub const CHANGED: u32 = 2;
    pub const DEBUGGED: u32 = 4;
    pub const NOT_WRITABLE: u32 = 8;
    pub const NO_MEMORY: u32 = 16;
    /// The process uses `gs` itself, or may not set it. On AArch64 it sets the thread pointer.
    pub const NO_GS: u32 = 32;
    pub const THREADS_RUNNING: u32 = 64;
    pub const SHADOW_STACK: u32 = 128;
    /// No addresses are free within a jump's reach of the module.
    pub const CROWDED: u32 = 256;
}

word_structs! {
    /// What a thread last found in a gate's slot.
    Binding {
        /// What the gate computes from the slot, the multiplier and the thread pointer.
        key,
        /// The function, and the id of its mapping. It is 0 until the loader has bound the slot.
        target,
        target_mapping,
    }
}
