//! What a capture tells the converter, in terms that suit every source of samples.

use std::ops::Range;

use super::ledger::SeenStack;
use super::objects::ObjectId;
use super::unwind::Registers;

/// An address in the running process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunAddr(pub u64);

/// The capture's own number for a program image, which `fork` and `exec` each begin. It may be used
/// again once that process has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessKey(pub u64);

/// The capture's own number for a thread. It may be used again once that thread has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadKey(pub u64);

pub struct ProcessStart {
    pub pid: u32,
    /// Its first thread's name.
    pub name: String,
    /// Any address in its executable's code.
    pub entry: RunAddr,
}

/// Which of a process's layouts of code a mapping or a stack belongs to.
#[derive(Clone, Copy)]
pub enum Moment {
    /// The one after this many unloadings. Within an epoch, an address keeps its meaning.
    Epoch(u64),
    /// The one that the process has as the event is converted.
    Now,
}

/// A range of code in a process.
pub struct Mapping {
    pub addresses: Range<RunAddr>,
    /// Where in the object's file the range starts.
    pub offset: u64,
    pub object: ObjectId,
    pub moment: Moment,
    /// The number by which arcs refer to it: the same for the same file at the same place.
    pub id: Option<u64>,
}

pub struct ThreadStart {
    pub process: ProcessKey,
    pub tid: u32,
    /// Equal for threads of one program that started in the same function.
    pub role: u64,
    /// Whether ticks stand for all of its CPU time. Beside a perf event, they stand for the kernel's part.
    pub ticks_cover_clock: bool,
}

/// A thread's registers and stack at one instant.
pub struct Snapshot<'a, M> {
    pub registers: Registers,
    pub memory: &'a mut M,
    pub moment: Moment,
}

/// How time was observed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Tick,
    Perf,
    /// Polling found the thread blocked.
    Blocked,
    /// The kernel measured it waiting for a CPU.
    Queued,
}

impl Source {
    pub const COUNT: usize = 4;
}

/// What a sample's time was spent on.
#[derive(Clone, Copy)]
pub enum Spent {
    In {
        /// What the converter made of a [`Snapshot`].
        stack: SeenStack,
        /// The share that the sampler itself took.
        copying: f64,
        /// For a running thread, the share that was in the kernel.
        kernel: f64,
    },
    Paused,
    Unknown,
}

/// One observation of a thread.
#[derive(Clone, Copy)]
pub struct Sample {
    pub source: Source,
    pub spent: Spent,
    /// When the time that it stands for ended, in seconds since the program started, or since attaching.
    pub at: f64,
    /// The time that it stands for, before scaling to the thread's clocks.
    pub seconds: f64,
    /// How many observations it stands for: 0 if the kernel measured the time, and several for a thread
    /// that is known not to have moved between them.
    pub count: u32,
    /// The thread's CPU clock then, in seconds, if the source reads it.
    pub cpu_clock: Option<f64>,
}

/// An address, with the [`Mapping::id`] that held it at the time, if that is known.
#[derive(Clone, Copy)]
pub struct MappedAddr {
    pub address: RunAddr,
    pub mapping: Option<u64>,
}

/// Calls by one thread from one place to one function.
pub struct Arc {
    /// The callee's return address.
    pub site: MappedAddr,
    /// The hook's return address, in the callee or in the function that inlined it.
    pub hook: MappedAddr,
    /// The callee, if `-finstrument-functions` named it.
    pub function: Option<MappedAddr>,
    pub count: u64,
}

/// What the stubs of `--count` have counted in one thread.
pub struct PatchedCounts {
    pub calls: Vec<PatchedCall>,
    /// A counter that belongs to a gate, and the function that the thread's calls through it went to.
    pub bindings: Vec<(u64, MappedAddr)>,
}

pub struct PatchedCall {
    /// The place among the thread's counters that names the site, the entry or the gate.
    pub counter: u64,
    /// For an entry, or a gate whose slot was not bound yet: the callee's return address.
    pub returns_to: Option<MappedAddr>,
    pub count: u64,
}

/// A thread's CPU time, in seconds.
#[derive(Clone, Copy)]
pub enum CpuTime {
    /// Read as the thread ended.
    Final(f64),
    /// Read at its last sample, since it was cut off.
    AtLastSample(f64),
}

pub struct ThreadEnd {
    pub name: String,
    pub cpu: CpuTime,
    /// In seconds.
    pub lifetime: f64,
}

/// What the capture knows of the run as a whole.
pub struct RunEnd {
    /// The executable that the user named.
    pub program: Option<ObjectId>,
    /// The kernel's total for all processes.
    pub cpu_seconds: f64,
    /// The time between samples that was asked for.
    pub period_ns: u64,
    pub tick_ns: u64,
    /// Whether the system tells waiting for a CPU from being blocked.
    pub sees_queueing: bool,
    pub lost_samples: u64,
    /// What the capture missed.
    pub notes: Vec<crate::profile::Finding>,
}
