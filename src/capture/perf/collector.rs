//! The rounds in which records are read and blocked threads are looked at.

use std::time::Duration;

use super::events::{Events, Start};
use super::refusal::Refusal;
use super::thread::Sampling;
use super::tracker::Tracker;
use crate::capture::files::Sink;
use crate::capture::waits::{Pace, Round, now_ns};
use crate::convert::Renumbering;
use crate::profile::{Clock, Finding};

pub struct Collector {
    pub(super) events: Events,
    pub(super) tracker: Tracker,
    round: Round,
    pace: Pace,
}

impl Collector {
    /// The times of samples count from `origin_ns`.
    pub fn new(clock: Clock, period_ns: u64, origin_ns: u64) -> Result<Self, Refusal> {
        let events = Events::new(period_ns)?;
        let sampling = Sampling { period_ns, origin_ns, kernel_time: events.kernel_time };
        let tracker = Tracker::new(sampling, events.cpu_count());
        Ok(Self { events, tracker, round: Round::first(origin_ns), pace: Pace::new(clock, period_ns) })
    }

    /// Watches the next program that this thread starts, from its first instruction.
    pub fn await_program(&mut self) -> Result<(), Refusal> {
        self.events.watch(0, Start::AtExec).map_err(Refusal::Unavailable)
    }

    /// Whether the process has our timers, even if its samples are left to the runtime.
    pub fn watches(&self, pid: u32) -> bool {
        self.tracker.knows(pid)
    }

    /// The runtime has been recording this process since that time, so we must not.
    pub fn leave_to_runtime(&mut self, pid: u32, since_ns: u64) {
        self.tracker.leave_to_runtime(pid, since_ns);
    }

    pub fn renumber(&mut self, renumbering: &Renumbering) {
        self.tracker.renumber(renumbering);
    }

    /// Does one round of work, and returns how long after its start the next is due.
    pub fn collect(&mut self, sink: &mut Sink) -> Duration {
        /// A ring is emptied this many times as often as it could fill.
        const MARGIN: u32 = 8;
        self.read_records(now_ns(), sink);
        if self.tracker.has_outlived_its_processes() {
            self.events.unwatch_all();
        }
        let pause = self.pace.poll(|| {
            self.round = self.round.next(self.tracker.thread_count());
            self.tracker.poll_blocked(self.round, sink);
        });
        pause.min(self.events.time_to_fill() / MARGIN)
    }

    fn read_records(&mut self, horizon_ns: u64, sink: &mut Sink) {
        self.events.drain(horizon_ns, |cpu, record| {
            // The kernel writes no record that cannot be read.
            let _ = self.tracker.take(cpu, record, sink);
        });
        self.tracker.catch_up(horizon_ns, sink);
    }

    /// Takes in all that is left, also from threads that are still running. Returns what was missed:
    /// the notes, and the number of lost samples.
    pub fn finish(mut self, sink: &mut Sink) -> (Vec<Finding>, u64) {
        let end_ns = now_ns();
        self.events.unwatch_all();
        self.read_records(end_ns, sink);
        self.tracker.end_all(end_ns, sink);
        (self.tracker.shortfalls.notes(), self.tracker.shortfalls.lost_samples)
    }
}
