//! The records that a thread sends through its ring.

use super::words::word_structs;

/// The deepest stack that is copied whole.
pub const MAX_STACK_BYTES: usize = 8 << 20;
/// How much is copied of a deeper stack, or of one whose top is unknown, such as a coroutine's.
pub const PARTIAL_STACK_BYTES: usize = 256 << 10;

/// How much of a process's arguments is sent.
pub const MAX_ARGUMENT_BYTES: usize = 2048;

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

    /// An interrupted thread. Its [`Registers`] follow, and then [`Segment`]s of its stack.
    Sample {
        source,
        /// When it was taken, on the monotonic clock.
        time_ns,
        /// The time that it stands for, before scaling to the thread's clock.
        weight_ns,
        /// The part of that which was in the kernel.
        kernel_ns,
        /// The part of the weight which went on the runtime's own work, such as taking the sample before.
        cost_ns,
        /// The thread's `Slot::cpu_ns` at its latest tick.
        cpu_ns,
        epoch,
        /// Below [`super::COST_CLASSES`].
        class,
    }

    /// A part of a stack. Its bytes follow.
    Segment {
        address,
        bytes,
    }

    /// The process's arguments. That many bytes follow, with a NUL after each word.
    Arguments {
        bytes,
    }

    /// Time that has no stack.
    Gap {
        source,
        time_ns,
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
    pub const ARGUMENTS: u64 = 4;
    /// A [`super::Sample`] that was skipped, for which the last stack of its class stands.
    pub const REPEAT: u64 = 5;
}

/// Values of [`Sample::source`].
pub mod source {
    /// The kernel's tick. Beside a perf event, it samples kernel time alone.
    pub const TICK: u64 = 0;
    pub const PERF: u64 = 1;
}

/// How many general registers there are.
pub const GENERAL_REGISTERS: usize = if cfg!(target_arch = "aarch64") { 31 } else { 16 };

/// An unwind rule in assembly can name any register.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    /// In the order of their DWARF numbers.
    pub general: [u64; GENERAL_REGISTERS],
}

/// On x86-64, the place of each of them in the context that the kernel gives a signal handler.
pub const X86_CONTEXT_PLACES: [usize; 16] = [13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7];

impl super::Words for Registers {
    fn from_words(mut next: impl FnMut() -> Option<u64>) -> Option<Self> {
        let mut registers = Self { pc: next()?, sp: next()?, general: [0; GENERAL_REGISTERS] };
        for register in &mut registers.general {
            *register = next()?;
        }
        Some(registers)
    }
}
