//! What the runtime and the recorder agree on. Both compile this file.
//!
//! They share one sparse memory file. It begins with a [`Header`] and the [`Slot`]s, and goes on
//! with one region per slot. A thread claims a slot, and keeps its arc tables and its rings of
//! records in that slot's region. Only the thread maps the region; the recorder reads the file.

use core::mem::size_of;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// The environment variable that holds the path of the memory file.
pub const SESSION_VARIABLE: &str = "ARCPROF_SESSION";

/// Changes with any change to this file, since a static program can hold an older runtime.
pub const MAGIC: u64 = u64::from_le_bytes(*b"arcprf02");

/// The sampling signal, SIGSTKFLT. Linux never sends it and programs have no use for it. Unlike a
/// real-time signal it does not queue, so a thread that blocks it cannot run out of queue space.
pub const SIGNAL: i32 = 16;

/// The most threads that can be recorded at one time. Each takes three or four mappings beside its
/// own two, and Linux allows a process 65,530 by default.
pub const MAX_SLOTS: usize = 10240;
/// A multiple of every page size.
pub const ALIGNMENT: usize = 64 << 10;
pub const SLOTS_OFFSET: usize = 512;
pub const REGION_BYTES: u64 = 1 << 30;

/// The deepest stack that is copied whole.
pub const MAX_STACK_BYTES: usize = 8 << 20;
/// How much is copied of a deeper stack, or of one whose top is unknown, such as a coroutine's.
pub const PARTIAL_STACK_BYTES: usize = 256 << 10;

/// Set in [`Header::recorder`] by the kernel when the recorder dies.
pub const RECORDER_DIED: u32 = 0x4000_0000;

#[repr(C)]
pub struct Header {
    pub magic: AtomicU64,
    /// A robust futex that holds the recorder's id while it wants data.
    pub recorder: AtomicU32,
    pub slot_count: AtomicU32,
    pub region_bytes: AtomicU64,
    /// The kernel's tick.
    pub tick_ns: AtomicU64,
    /// The time between samples. Below the tick it takes a perf event.
    pub period_ns: AtomicU64,
    /// The inode of the recorder's pid namespace, outside which ids mean nothing to it.
    pub pid_namespace: AtomicU64,
    /// The runtime library: its inode, and its path with a NUL after it.
    pub library_inode: AtomicU64,
    pub library_path: [AtomicU64; 8],
    /// One more than the highest slot ever claimed.
    pub slots_used: AtomicU32,
    pub processes_started: AtomicU32,
    /// Goes up whenever any process may have unloaded code.
    pub unloadings: AtomicU32,
    /// Threads for which there was no slot or no memory.
    pub threads_missed: AtomicU32,
    /// Programs that were started without the runtime because they could not have loaded it.
    pub programs_missed: AtomicU32,
}

/// The bytes of header and slots, after which the regions begin.
pub const fn control_bytes(slot_count: usize) -> usize {
    (SLOTS_OFFSET + slot_count * size_of::<Slot>()).next_multiple_of(ALIGNMENT)
}

/// Values of [`Slot::state`].
pub mod state {
    pub const FREE: u32 = 0;
    /// A thread is filling the slot in.
    pub const CLAIMED: u32 = 1;
    /// In use until the thread says otherwise or its process ends.
    pub const LIVE: u32 = 2;
    /// In use until the thread is gone, which it will not announce.
    pub const LEAVING: u32 = 3;
}

/// Bits of [`Slot::flags`].
pub mod flag {
    /// `cpu_ns` was read when the thread ended, not at its last sample.
    pub const FINAL_CLOCK: u32 = 1;
    /// The program has called `moncontrol(0)`.
    pub const PAUSED: u32 = 2;
    /// A perf event samples the thread's user time.
    pub const PERF: u32 = 4;
    /// The system refused the thread a timer.
    pub const NO_TIMER: u32 = 8;
    /// Some calls found no room in the tables.
    pub const LOST_CALLS: u32 = 16;
    /// The thread has called `exec`, so its id may now be another program's.
    pub const REPLACED: u32 = 32;
}

/// One thread.
#[repr(C, align(64))]
pub struct Slot {
    pub state: AtomicU32,
    pub flags: AtomicU32,
    pid: AtomicU32,
    tid: AtomicU32,
    process: AtomicU32,
    pub lost_samples: AtomicU32,
    /// [`Owner::seal`] of the three ids.
    seal: AtomicU64,
    /// An address in the executable's code.
    pub program_entry: AtomicU64,
    /// The thread's function; 0 for a main thread.
    pub thread_entry: AtomicU64,
    pub stack_top: AtomicU64,
    /// CPU time since the slot was claimed.
    pub cpu_ns: AtomicU64,
    /// On the monotonic clock; `ended_ns` is 0 until then.
    pub started_ns: AtomicU64,
    pub ended_ns: AtomicU64,
    pub name: [AtomicU64; 2],
    /// How many levels of table have been begun.
    pub tables: AtomicU32,
    /// Bytes ever written to and read from each level of ring, wrapping.
    pub written: [AtomicU32; RING_LEVELS],
    pub read: [AtomicU32; RING_LEVELS],
}

/// Whose a slot is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    pub pid: u32,
    pub tid: u32,
    /// Numbers the program image: `fork` and `exec` each give a new one.
    pub process: u32,
}

impl Owner {
    /// A wild write is unlikely to produce it, so the recorder never looks into a stranger's process.
    fn seal(self) -> u64 {
        let mix = |hash: u64, id: u32| (hash ^ u64::from(id)).wrapping_mul(KEY_MULTIPLIER).rotate_left(29);
        [self.pid, self.tid, self.process].into_iter().fold(MAGIC, mix)
    }
}

impl Slot {
    pub fn set_owner(&self, owner: Owner) {
        self.pid.store(owner.pid, Relaxed);
        self.tid.store(owner.tid, Relaxed);
        self.process.store(owner.process, Relaxed);
        self.seal.store(owner.seal(), Relaxed);
    }

    /// `None` if it is not as a thread set it.
    pub fn owner(&self) -> Option<Owner> {
        let [pid, tid, process] = [&self.pid, &self.tid, &self.process].map(|id| id.load(Relaxed));
        Some(Owner { pid, tid, process }).filter(|owner| owner.seal() == self.seal.load(Relaxed))
    }
}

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

/// A table is its [`Counter`]s, then for each counter the `u32` number of its [`Arc`], then the arcs.
#[derive(Clone, Copy)]
pub struct TableLayout {
    pub counters: usize,
}

impl TableLayout {
    pub const fn at(level: usize) -> Self {
        Self { counters: 256 << (2 * level) }
    }

    /// A table is kept sparse because a collision costs the hook a mispredicted branch.
    pub const fn max_arcs(self) -> usize {
        self.counters / 8
    }

    pub const fn numbers_offset(self) -> usize {
        self.counters * size_of::<Counter>()
    }

    pub const fn arcs_offset(self) -> usize {
        self.numbers_offset() + self.counters * size_of::<u32>()
    }

    pub const fn bytes(self) -> usize {
        self.arcs_offset() + self.max_arcs() * size_of::<Arc>()
    }
}

/// Declares structs made of 64-bit words, which the recorder can rebuild from any bytes.
macro_rules! word_structs {
    ($($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident,)* })*) => {$(
        $(#[$about])*
        #[repr(C)]
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        pub struct $name { $($(#[$doc])* pub $field: u64,)* }

        impl Words for $name {
            fn from_words(mut next: impl FnMut() -> Option<u64>) -> Option<Self> {
                Some(Self { $($field: next()?,)* })
            }
        }
    )*};
}

pub trait Words: Copy {
    fn from_words(next: impl FnMut() -> Option<u64>) -> Option<Self>;
}

word_structs! {
    /// All that the hooks touch. A key of 0 marks an unused counter.
    Counter {
        key,
        count,
    }

    /// What a counter counts. Each address comes with the [`Mapping::id`] that held it then, or 0.
    Arc {
        /// The callee's return address.
        site,
        site_mapping,
        /// The hook's return address, in the callee or in the function that inlined it.
        hook,
        hook_mapping,
        /// The callee, if `-finstrument-functions` named it; else 0.
        function,
        function_mapping,
        /// Not 0 for calls made while the program had paused profiling.
        paused,
    }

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

/// A process's first multiplier of keys. Later ones differ in the high half only.
pub const KEY_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
/// Mixes in the function that `-finstrument-functions` names: one call of its hook can serve several.
pub const FUNCTION_FACTOR: u64 = 0x2545_f491;

impl Arc {
    /// What the hooks compute.
    pub fn key(&self, multiplier: u64) -> u64 {
        let site = self.site.wrapping_add(self.function.wrapping_mul(FUNCTION_FACTOR));
        site.wrapping_mul(multiplier).wrapping_add(self.hook)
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

/// A line of `/proc/PID/maps`.
pub struct MapsLine<'a> {
    pub start: u64,
    pub end: u64,
    pub executable: bool,
    pub offset: u64,
    pub path: &'a [u8],
}

impl<'a> MapsLine<'a> {
    /// Puts back the newlines in a path, which the kernel writes as `\012`. Returns the new length.
    pub fn unescape(line: &mut [u8]) -> usize {
        const ESCAPE: &[u8] = br"\012";
        let (mut read, mut written) = (0, 0);
        while let Some(rest @ &[first, ..]) = line.get(read..) {
            let (byte, length) = if rest.starts_with(ESCAPE) { (b'\n', ESCAPE.len()) } else { (first, 1) };
            if let Some(place) = line.get_mut(written) {
                *place = byte;
            }
            (read, written) = (read + length, written + 1);
        }
        written
    }

    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let hex = |digits: &[u8]| {
            digits
                .iter()
                .try_fold(0, |value: u64, &digit| Some(value << 4 | u64::from((digit as char).to_digit(16)?)))
        };
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut range = fields.next()?.split(|&byte| byte == b'-');
        Some(Self {
            start: hex(range.next()?)?,
            end: hex(range.next()?)?,
            executable: *fields.next()?.get(2)? == b'x',
            offset: hex(fields.next()?)?,
            path: fields.nth(2).unwrap_or_default().trim_ascii_start(),
        })
    }
}

/// A `perf_event_attr` for a timer on the calling thread's user time.
pub const fn perf_timer(period_ns: u64) -> [u64; 16] {
    const SOFTWARE: u64 = 1;
    const TASK_CLOCK: u64 = 1;
    // A signal raised in the kernel would interrupt system calls, and one raised after `exec`
    // would kill a program that has no handler yet.
    const EXCLUDE_KERNEL: u64 = 1 << 5;
    const EXCLUDE_HYPERVISOR: u64 = 1 << 6;
    const REMOVE_ON_EXEC: u64 = 1 << 36;
    let mut words = [0; 16];
    words[0] = SOFTWARE | (size_of::<[u64; 16]>() as u64) << 32;
    words[1] = TASK_CLOCK;
    words[2] = period_ns;
    words[5] = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR | REMOVE_ON_EXEC;
    words
}

const _: () = assert!(size_of::<Header>() <= SLOTS_OFFSET);
const _: () = assert!(table_offset(TABLE_LEVELS) as u64 <= REGION_BYTES);
const _: () = assert!(ring_bytes(RING_LEVELS - 1) >= 4 * MAX_STACK_BYTES);
