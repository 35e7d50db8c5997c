//! The start of the memory file: the header, and a slot for each thread.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use super::{HOLES, KEY_MULTIPLIER, MAGIC, RING_LEVELS};

/// The most threads that can be recorded at one time. Each takes three or four mappings beside its
/// own two, and Linux allows a process 65,530 by default.
pub const MAX_SLOTS: usize = 10240;
/// A multiple of every page size.
pub const ALIGNMENT: usize = 64 << 10;
pub const SLOTS_OFFSET: usize = 512;
pub const REGION_BYTES: u64 = 1 << 30;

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
    /// Not 0 if each program is to begin as if it had called `moncontrol(0)`.
    pub starts_paused: AtomicU64,
    /// The share of a thread's time that may go on copying large stacks.
    pub copying_per_mille: AtomicU64,
    /// Not 0 if this kernel can raise a tick's signal within any system call.
    pub ticks_end_waits: AtomicU64,
    /// The inode of the recorder's pid namespace, outside which ids mean nothing to it; 0 if
    /// the system cannot tell.
    pub pid_namespace: AtomicU64,
    /// The process that traces the recorder, and so may trace the program too; 0 for none.
    pub tracer: AtomicU64,
    /// The recorder's permitted capabilities, without which no one can open its descriptors.
    pub capabilities: AtomicU64,
    /// The runtime library: its inode, and its path with a NUL after it.
    pub library_inode: AtomicU64,
    pub library_path: [AtomicU64; 8],
    /// Under `--count`: the path of the file of plans, and how much of the end of each region holds the
    /// counters of patched code. Otherwise all 0.
    pub plans_path: [AtomicU64; 8],
    pub counter_bytes: AtomicU64,
    /// One more than the highest slot ever claimed.
    pub slots_used: AtomicU32,
    pub processes_started: AtomicU32,
    /// Goes up whenever any process may have unloaded code.
    pub unloadings: AtomicU32,
    /// Threads for which there was no slot or no memory.
    pub threads_missed: AtomicU32,
    /// Programs that were left alone, because they could not have loaded the runtime or borne it.
    pub programs_missed: AtomicU32,
    /// The times that a process loaded modules and could not ask for their plans.
    pub loadings_missed: AtomicU32,
    /// Programs that were left alone because they ran under a debugger, a tracer or Valgrind.
    pub programs_debugged: AtomicU32,
    /// Waits that a tick may have ended, and that could not be made to go on.
    pub waits_cut_short: AtomicU32,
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
    /// Ticks in the kernel no longer interrupt the thread, because they would end its waits.
    pub const USER_TIME_ONLY: u32 = 64;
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
    /// The samples that the rate called for, and those of them that the budget did not allow.
    pub samples_due: AtomicU32,
    pub samples_skipped: AtomicU32,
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
    /// The words of each [`super::Hole`]. The recorder writes them, and a torn one costs one stack.
    pub holes: [[AtomicU64; 4]; HOLES],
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
