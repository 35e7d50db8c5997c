//! The records that a thread sends through its ring.

use super::words::word_structs;

/// The deepest stack that is copied whole.
pub const MAX_STACK_BYTES: usize = 8 << 20;
/// How much is copied of a deeper stack, or of one whose top is unknown, such as a coroutine's.
pub const PARTIAL_STACK_BYTES: usize = 256 << 10;

word_structs! {
    /// Leads each record in a ring.
    RecordHead {
        kind,
        /// Of the whole record, a multiple of 8.
        bytes,
    }

    /// A range of code. Its path follows, padded with NULs.
    Mapping {
        /// The same for the same file at the same place.
        id,
        /// Counts the process's unloadings: within one epoch an address keeps its meaning.
        epoch,
        start,
        end,
        offset,
        /// Of the file at that path then; 0 if there was none.
        inode,
        modified_ns,
    }

    /// An interrupted thread. [`Segment`]s of its stack follow.
    Sample {
        source,
        /// The time that it stands for, before scaling to the thread's clock.
        weight_ns,
        /// The part of that which went on the runtime's own work, such as taking the sample before.
        cost_ns,
        /// The thread's `Slot::cpu_ns` at its latest tick.
        cpu_ns,
        epoch,
        /// Not 0 if the stack is not the thread's own, so that its root is unknown.
        foreign_stack,
        pc,
        sp,
        fp,
        lr,
    }

    /// A part of a stack. Its bytes follow.
    Segment {
        address,
        bytes,
    }

    /// Time that has no stack.
    Gap {
        source,
        weight_ns,
        cpu_ns,
        /// Not 0 if the program paused profiling; else it had blocked the signal.
        paused,
    }
}

/// Values of [`RecordHead::kind`].
pub mod kind {
    pub const MAPPING: u64 = 1;
    pub const SAMPLE: u64 = 2;
    pub const GAP: u64 = 3;
}

/// Values of [`Sample::source`].
pub mod source {
    /// The kernel's tick. Beside a perf event, it samples kernel time alone.
    pub const TICK: u64 = 0;
    pub const PERF: u64 = 1;
}
