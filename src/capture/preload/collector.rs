//! Following the threads in the session's slots, from when they appear until they are gone.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::process::{LiveProcess, Sink};
use super::session::Session;
use super::shortfalls::Shortfalls;
use super::thread::{self, LiveThread};
use crate::capture::files::Files;
use crate::capture::rate::Timing;
use crate::capture::waits::{Round, now_ns};
use crate::convert::Converter;
use crate::convert::event::{ProcessKey, ProcessStart, RunAddr};
use crate::profile::{Clock, Finding};
use crate::protocol::{Owner, state};

pub struct Collector<'a, 'b> {
    session: &'a Session,
    clock: Clock,
    timing: &'a Timing,
    sink: Sink<'a, 'b>,
    /// By slot.
    threads: BTreeMap<usize, LiveThread>,
    /// By the runtime's number.
    processes: FxHashMap<u32, LiveProcess>,
    shortfalls: Shortfalls,
    unloadings: u32,
    started_ns: u64,
    round: Round,
    /// How long the last round took to poll.
    last_polling: Duration,
}

impl<'a, 'b> Collector<'a, 'b> {
    /// Must be made before the program starts.
    pub fn new(
        session: &'a Session,
        converter: &'a mut Converter<'b>,
        files: &'a mut Files,
        clock: Clock,
        timing: &'a Timing,
    ) -> Self {
        let started_ns = now_ns();
        Self {
            session,
            clock,
            timing,
            sink: Sink { converter, files },
            threads: BTreeMap::new(),
            processes: FxHashMap::default(),
            shortfalls: Shortfalls::default(),
            unloadings: 0,
            started_ns,
            round: Round::first(started_ns),
            last_polling: Duration::ZERO,
        }
    }

    /// Does one round of work, and returns how long after its start the next is due.
    pub fn collect(&mut self) -> Duration {
        const CPU_INTERVAL: Duration = Duration::from_millis(10);
        /// With thousands of threads, polling slows down to stay within this share of one CPU.
        const POLLING_SHARE: u32 = 4;
        self.find_threads();
        let polling = Instant::now();
        if self.clock == Clock::Wall {
            self.poll_blocked();
        }
        // One slow round is no reason to pause, which would charge a long time to the next stack seen.
        let latest = polling.elapsed();
        let polling = latest.min(std::mem::replace(&mut self.last_polling, latest));
        self.find_the_dead();
        self.read_rings();
        self.clear_away_the_dead();
        if let Some(renumbering) = self.sink.converter.make_room() {
            self.threads.values_mut().for_each(|thread| thread.renumber(&renumbering));
        }
        if self.clock == Clock::Cpu {
            return CPU_INTERVAL;
        }
        // Uneven intervals cannot fall into step with the program's.
        let unevenness = 0.75 + (now_ns() % 1009) as f64 / 2018.0;
        let period =
            Duration::from_nanos(self.timing.period_ns).clamp(Duration::from_micros(500), CPU_INTERVAL);
        period.mul_f64(unevenness).max(polling * POLLING_SHARE)
    }

    /// Takes in all that is left, also from threads that are still running. Returns what was missed:
    /// the notes, and the number of lost samples.
    pub fn finish(mut self) -> (Vec<Finding>, u64) {
        self.find_threads();
        self.processes.values_mut().for_each(|process| process.is_gone = true);
        self.threads.values_mut().for_each(|thread| thread.is_gone = true);
        self.read_rings();
        self.read_rings();
        for (slot, thread) in std::mem::take(&mut self.threads) {
            self.close(slot, thread);
        }
        (self.shortfalls.notes(self.session), self.shortfalls.lost_samples)
    }

    fn find_threads(&mut self) {
        self.session.check_header();
        let unloadings = self.session.header().unloadings.load(Acquire);
        if std::mem::replace(&mut self.unloadings, unloadings) != unloadings {
            self.processes.values_mut().for_each(|process| process.forget_present(self.sink.converter));
        }
        for index in 0..self.session.slots_used() {
            let slot = self.session.slot(index);
            if !matches!(slot.state.load(Acquire), state::LIVE | state::LEAVING)
                || self.threads.contains_key(&index)
            {
                continue;
            }
            let Some(owner @ Owner { pid, process: number, .. }) = slot.owner() else {
                self.session.note_damage();
                continue;
            };
            let process = self.processes.entry(number).or_insert_with(|| {
                let (key, entry) = (ProcessKey(number.into()), RunAddr(slot.program_entry.load(Relaxed)));
                self.sink.converter.start_process(key, ProcessStart { pid, name: thread::name(slot), entry });
                LiveProcess::new(key, pid)
            });
            let thread =
                LiveThread::start(index, slot, owner, process.key, self.started_ns, self.sink.converter);
            self.threads.insert(index, thread);
        }
    }

    fn poll_blocked(&mut self) {
        self.round = self.round.next(self.threads.len());
        for (&index, thread) in &mut self.threads {
            if let Some(process) = self.processes.get_mut(&thread.owner.process) {
                self.shortfalls.hidden |=
                    thread.poll(self.round, self.session.slot(index), process, &mut self.sink).is_err();
            }
        }
    }

    fn find_the_dead(&mut self) {
        // After `exec`, the same pid turns up with a higher number.
        let mut newest = FxHashMap::<u32, u32>::default();
        for (&number, process) in &self.processes {
            newest.entry(process.pid).and_modify(|known| *known = number.max(*known)).or_insert(number);
        }
        let exists = |pid: u32| {
            Pid::from_raw(pid as i32 & i32::MAX).is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
        };
        let mut any_died = false;
        for (&number, process) in &mut self.processes {
            process.is_gone = newest[&process.pid] != number || !exists(process.pid);
            any_died |= process.is_gone;
        }
        if any_died {
            // They may have started threads since we looked.
            self.find_threads();
        }
        for (&index, thread) in &mut self.threads {
            let process = &self.processes[&thread.owner.process];
            let is_leaving = self.session.slot(index).state.load(Acquire) == state::LEAVING;
            thread.is_gone = process.is_gone || is_leaving && !exists(thread.owner.tid);
        }
    }

    /// One thread's samples can need mappings that another announced, which were written before
    /// them but may be read after. So samples wait for the next reading.
    fn read_rings(&mut self) {
        let mut earlier = Vec::new();
        for (&index, thread) in &mut self.threads {
            let Some(process) = self.processes.get_mut(&thread.owner.process) else { continue };
            let records = self.session.take_records(index);
            process.take_mappings(self.session, &records, &mut self.sink);
            earlier.push(std::mem::replace(&mut thread.unread, records));
        }
        for (thread, records) in self.threads.values_mut().zip(earlier) {
            let Some(process) = self.processes.get_mut(&thread.owner.process) else { continue };
            thread.take_samples(self.session, &records, process, &mut self.sink);
        }
    }

    fn clear_away_the_dead(&mut self) {
        let dead: Vec<_> = self.threads.extract_if(.., |_, thread| thread.is_gone).collect();
        for (slot, thread) in dead {
            self.close(slot, thread);
            self.session.free(slot);
        }
        for (_, process) in self.processes.extract_if(|_, process| process.is_gone) {
            self.sink.converter.end_process(process.key);
        }
    }

    fn close(&mut self, slot: usize, mut thread: LiveThread) {
        let Some(process) = self.processes.get_mut(&thread.owner.process) else { return };
        // Its last records were written before it was found dead, and so were their mappings.
        let records = std::mem::take(&mut thread.unread);
        thread.take_samples(self.session, &records, process, &mut self.sink);
        self.shortfalls.take_from(self.session.slot(slot), self.timing);
        thread.close(self.session, slot, self.sink.converter);
    }
}
