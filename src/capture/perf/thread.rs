//! One thread while it lives: its samples, the firings that left none, and its waits.

use linux_perf_event_reader::{CpuMode, SampleRecord};

use super::events::{self, KernelTime};
use super::process::LiveProcess;
use super::registers;
use super::shortfalls::Shortfalls;
use super::timers::Timers;
use crate::capture::blocked::Unseen;
use crate::capture::files::Sink;
use crate::capture::waits::{Round, Waits};
use crate::convert::event::*;
use crate::convert::unwind::{Copied, Registers, StackMemory};
use crate::convert::{Extent, SeenStack};
use crate::sys::recording::PerfEvent;

/// How all the threads are sampled.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub period_ns: u64,
    /// What the times of samples count from, on the monotonic clock.
    pub origin_ns: u64,
    pub kernel_time: KernelTime,
}

/// What a firing that left no sample is put down to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Silence {
    Kernel,
    /// Records were lost, the kernel throttled the timer or the CPU stood still, or there is no explanation.
    Unknown,
}

enum Anchor {
    /// A thread that ends before its first sample is not worth the system call.
    NotYet,
    Cast {
        _event: Option<PerfEvent>,
    },
}

pub struct LiveThread {
    pub pid: u32,
    pub name: String,
    pub timers: Timers,
    pub waits: Waits,
    tid: u32,
    key: ThreadKey,
    sampling: Sampling,
    started_ns: u64,
    /// How many periods of its time have been handed on.
    firings: u64,
    silence: Silence,
    anchor: Anchor,
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

fn unwind(
    process: ProcessKey,
    registers: Registers,
    memory: &mut impl StackMemory,
    sink: &mut Sink,
) -> Option<SeenStack> {
    // Every mapping has been in a record, so there is nothing to look for.
    sink.converter.unwind(process, Snapshot { registers, memory, moment: Moment::Now }, |_| Vec::new())
}

impl Sampling {
    fn usual_silence(self) -> Silence {
        if self.kernel_time == KernelTime::Dropped { Silence::Kernel } else { Silence::Unknown }
    }
}

impl LiveThread {
    pub fn start(
        process: &mut LiveProcess,
        tid: u32,
        name: String,
        started_ns: u64,
        sampling: Sampling,
        sink: &mut Sink,
    ) -> Self {
        let (key, pid) = (ThreadKey(super::tracker::OWN_KEYS | u64::from(tid)), process.pid);
        let start =
            ThreadStart { process: process.key, tid, role: (tid != pid).into(), ticks_cover_clock: false };
        sink.converter.start_thread(key, start);
        process.threads += 1;
        Self {
            pid,
            name,
            timers: Timers::new(sampling.period_ns),
            waits: Waits::new(pid, tid, started_ns),
            tid,
            key,
            sampling,
            started_ns,
            firings: 0,
            silence: sampling.usual_silence(),
            anchor: Anchor::NotYet,
        }
    }

    pub fn cast_anchor(&mut self) {
        if matches!(self.anchor, Anchor::NotYet) {
            self.anchor = Anchor::Cast { _event: events::anchor(self.tid) };
        }
    }

    /// Until its next sample, silence says nothing about where the thread was.
    pub fn doubt_silence(&mut self) {
        self.silence = Silence::Unknown;
    }

    fn at(&self, time_ns: u64) -> f64 {
        seconds(time_ns.saturating_sub(self.sampling.origin_ns))
    }

    fn emit(&self, spent: Spent, time_ns: u64, length_ns: u64, sink: &mut Sink) {
        let (at, seconds) = (self.at(time_ns), seconds(length_ns));
        sink.converter
            .sample(self.key, Sample { source: Source::Perf, spent, at, seconds, count: 1, cpu_clock: None });
    }

    /// Hands on one period. `spent` is asked only if that time is being recorded.
    fn fire(
        &mut self,
        time_ns: u64,
        shortfalls: &mut Shortfalls,
        sink: &mut Sink,
        spent: impl FnOnce(&mut Shortfalls, &mut Sink) -> Spent,
    ) -> Spent {
        let is_recorded = sink.converter.is_recorded(self.at(time_ns));
        let spent = if is_recorded { spent(shortfalls, sink) } else { Spent::Paused };
        shortfalls.firings += u64::from(is_recorded);
        self.firings += 1;
        self.emit(spent, time_ns, self.sampling.period_ns, sink);
        spent
    }

    /// Takes in that the thread is on `cpu` at this time.
    pub fn run_until(&mut self, cpu: usize, time_ns: u64, shortfalls: &mut Shortfalls, sink: &mut Sink) {
        self.timers.run_until(cpu, time_ns);
        if self.timers.total_ns >= self.sampling.period_ns {
            self.cast_anchor();
        }
        while let Some(ago_ns) = self.timers.take_missed(cpu) {
            let silence = self.silence;
            self.fire(time_ns.saturating_sub(ago_ns), shortfalls, sink, |shortfalls, sink| match silence {
                Silence::Unknown => Spent::Unknown,
                Silence::Kernel => {
                    shortfalls.in_kernel += 1;
                    let stack = sink.converter.kernel_stack();
                    stack.map_or(Spent::Unknown, |stack| Spent::In { stack, copying: 0.0, kernel: 1.0 })
                }
            });
        }
    }

    pub fn take_sample(
        &mut self,
        cpu: usize,
        sample: &SampleRecord,
        process: &LiveProcess,
        shortfalls: &mut Shortfalls,
        sink: &mut Sink,
    ) -> Option<()> {
        let time_ns = sample.timestamp?;
        self.timers.listens_to(cpu, sample.id?).then_some(())?;
        self.timers.run_until(cpu, time_ns);
        if self.timers.is_off_beat(cpu) {
            self.doubt_silence();
        }
        self.run_until(cpu, time_ns, shortfalls, sink);
        self.timers.fire(cpu);
        self.silence = self.sampling.usual_silence();
        let find_stack = |shortfalls: &mut Shortfalls, sink: &mut Sink| {
            let registers = registers::of(sample.user_regs.as_ref()?, process.abi())?;
            let (room, copied) = sample.user_stack?;
            let bytes = room.get(0..copied as usize)?.as_slice();
            let stack = unwind(process.key, registers, &mut Copied(vec![(registers.sp, &bytes)]), sink)?;
            shortfalls.too_deep += u64::from(stack.extent == Extent::TooDeep);
            Some(stack)
        };
        let kernel = f64::from(sample.cpu_mode == CpuMode::Kernel);
        let spent = self.fire(time_ns, shortfalls, sink, |shortfalls, sink| {
            find_stack(shortfalls, sink).map_or(Spent::Unknown, |stack| Spent::In {
                stack,
                copying: 0.0,
                kernel,
            })
        });
        let stack = match spent {
            Spent::In { stack, .. } => Some(stack),
            // A wait for a CPU is accounted for only once it has a place, even in a pause.
            Spent::Paused => find_stack(&mut Shortfalls::default(), sink),
            Spent::Unknown => None,
        };
        if let Some(stack) = stack {
            self.waits.ran_in(stack);
        }
        Some(())
    }

    /// Hands on the waiting since the last look, if one is due.
    pub fn poll(&mut self, round: Round, process: &mut LiveProcess, sink: &mut Sink) -> Result<(), Unseen> {
        const UNKNOWN_TOP: u64 = 0;
        if !self.waits.is_due(round) {
            return Ok(());
        }
        let (key, abi) = (process.key, process.abi());
        let samples = self.waits.look(round, &mut process.memory, UNKNOWN_TOP, |memory, registers| {
            unwind(key, Registers::all(abi, registers.pc, registers.sp, []), memory, sink)
        })?;
        samples.into_iter().for_each(|sample| sink.converter.sample(self.key, sample));
        Ok(())
    }

    pub fn end(self, time_ns: u64, sink: &mut Sink) {
        /// With fewer samples, those that it has cannot speak for the time after the last of them.
        const ENOUGH_FIRINGS: u64 = 10;
        let cpu_ns = self.timers.total_ns;
        let rest_ns = cpu_ns.saturating_sub(self.firings * self.sampling.period_ns);
        if self.firings < ENOUGH_FIRINGS && rest_ns > 0 {
            self.emit(Spent::Unknown, time_ns, rest_ns, sink);
        }
        let lifetime = seconds(time_ns.max(self.waits.last_look_ns()).saturating_sub(self.started_ns));
        sink.converter.end_thread(
            self.key,
            ThreadEnd { name: self.name, cpu: CpuTime::Final(seconds(cpu_ns)), lifetime },
        );
    }
}
