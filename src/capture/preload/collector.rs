//! Following the threads in the session's slots, from when they appear until they are gone.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use rustc_hash::FxHashMap;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::process::LiveProcess;
use super::session::Session;
use super::shortfalls::Shortfalls;
use super::tally::Counting;
use super::thread::{self, LiveThread};
use crate::capture::files::Sink;
use crate::capture::rate::Timing;
use crate::capture::waits::{Pace, Round};
use crate::convert::Renumbering;
use crate::convert::event::{ProcessKey, ProcessStart, RunAddr};
use crate::profile::{Clock, Finding};
use crate::protocol::{Owner, state};

pub struct Collector<'a> {
    session: &'a Session,
    timing: &'a Timing,
    /// By slot.
    threads: BTreeMap<usize, LiveThread>,
    /// By the runtime's number.
    processes: FxHashMap<u32, LiveProcess>,
    shortfalls: Shortfalls,
    unloadings: u32,
    started_ns: u64,
    round: Round,
    pace: Pace,
    counting: Counting,
    /// The processes that have appeared since they were last asked for, each with the time.
    newcomers: Vec<(u32, u64)>,
}

impl<'a> Collector<'a> {
    /// The times of samples count from `started_ns`, which must be before the program starts.
    pub fn new(session: &'a Session, clock: Clock, timing: &'a Timing, started_ns: u64) -> Self {
        Self {
            session,
            timing,
            threads: BTreeMap::new(),
            processes: FxHashMap::default(),
            shortfalls: Shortfalls::default(),
            unloadings: 0,
            started_ns,
            round: Round::first(started_ns),
            pace: Pace::new(clock, timing.period_ns),
            counting: Counting::On,
            newcomers: Vec::new(),
        }
    }

    /// Does one round of work, and returns how long after its start the next is due.
    pub fn collect(&mut self, sink: &mut Sink) -> Duration {
        self.find_threads(sink);
        let mut pace = self.pace;
        let pause = pace.poll(|| self.poll_blocked(sink));
        self.pace = pace;
        self.find_the_dead(sink);
        self.read_rings(sink);
        self.clear_away_the_dead(sink);
        pause
    }

    pub fn renumber(&mut self, renumbering: &Renumbering) {
        self.threads.values_mut().for_each(|thread| thread.renumber(renumbering));
    }

    /// Begins or ends a stretch in which calls count.
    pub fn count_calls(&mut self, counts: bool, sink: &mut Sink) {
        let counting = if counts { Counting::On } else { Counting::Off };
        if std::mem::replace(&mut self.counting, counting) != counting {
            self.find_threads(sink);
            self.threads
                .iter_mut()
                .for_each(|(&slot, thread)| thread.count_calls(counting, self.session, slot));
        }
    }

    /// Whether the runtime has been in the process, which may have gone on to another program since.
    pub fn records(&self, pid: u32) -> bool {
        self.processes.values().any(|process| process.pid == pid)
    }

    pub fn take_newcomers(&mut self) -> Vec<(u32, u64)> {
        std::mem::take(&mut self.newcomers)
    }

    /// Takes in all that is left, also from threads that are still running. Returns what was missed:
    /// the notes, and the number of lost samples. Perf events have recorded `rescued` of the programs
    /// that the runtime had to leave alone.
    pub fn finish(mut self, rescued: u32, sink: &mut Sink) -> (Vec<Finding>, u64) {
        self.find_threads(sink);
        self.processes.values_mut().for_each(|process| process.is_gone = true);
        self.threads.values_mut().for_each(|thread| thread.is_gone = true);
        self.read_rings(sink);
        self.read_rings(sink);
        for (slot, thread) in std::mem::take(&mut self.threads) {
            self.close(slot, thread, sink);
        }
        (self.shortfalls.notes(self.session, rescued), self.shortfalls.lost_samples)
    }

    fn find_threads(&mut self, sink: &mut Sink) {
        self.session.check_header();
        let unloadings = self.session.header().unloadings.load(Acquire);
        if std::mem::replace(&mut self.unloadings, unloadings) != unloadings {
            self.processes.values_mut().for_each(|process| process.forget_present(sink.converter));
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
                sink.converter.start_process(key, ProcessStart { pid, name: thread::name(slot), entry });
                self.newcomers.push((pid, slot.started_ns.load(Relaxed)));
                LiveProcess::new(key, pid)
            });
            let thread = LiveThread::start(index, slot, owner, process.key, self.started_ns, sink.converter);
            self.threads.insert(index, thread);
        }
    }

    fn poll_blocked(&mut self, sink: &mut Sink) {
        self.round = self.round.next(self.threads.len());
        for (&index, thread) in &mut self.threads {
            if let Some(process) = self.processes.get_mut(&thread.owner.process) {
                self.shortfalls.hidden |=
                    thread.poll(self.round, self.session.slot(index), process, sink).is_err();
            }
        }
    }

    fn find_the_dead(&mut self, sink: &mut Sink) {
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
            self.find_threads(sink);
        }
        for (&index, thread) in &mut self.threads {
            let process = &self.processes[&thread.owner.process];
            let is_leaving = self.session.slot(index).state.load(Acquire) == state::LEAVING;
            thread.is_gone = process.is_gone || is_leaving && !exists(thread.owner.tid);
        }
    }

    /// One thread's samples can need mappings that another announced, which were written before
    /// them but may be read after. So samples wait for the next reading.
    fn read_rings(&mut self, sink: &mut Sink) {
        self.session
            .patcher
            .as_ref()
            .inspect(|patcher| patcher.catch_up(sink.files, sink.converter.objects()));
        let mut earlier = Vec::new();
        for (&index, thread) in &mut self.threads {
            let Some(process) = self.processes.get_mut(&thread.owner.process) else { continue };
            let records = self.session.take_records(index);
            process.take_mappings(self.session, &records, sink);
            earlier.push(std::mem::replace(&mut thread.unread, records));
        }
        for (thread, records) in self.threads.values_mut().zip(earlier) {
            let Some(process) = self.processes.get_mut(&thread.owner.process) else { continue };
            thread.take_samples(self.session, &records, process, sink);
        }
    }

    fn clear_away_the_dead(&mut self, sink: &mut Sink) {
        let dead: Vec<_> = self.threads.extract_if(.., |_, thread| thread.is_gone).collect();
        for (slot, thread) in dead {
            self.close(slot, thread, sink);
            self.session.free(slot);
        }
        for (_, process) in self.processes.extract_if(|_, process| process.is_gone) {
            sink.converter.end_process(process.key);
        }
    }

    fn close(&mut self, slot: usize, mut thread: LiveThread, sink: &mut Sink) {
        let Some(process) = self.processes.get_mut(&thread.owner.process) else { return };
        // Its last records were written before it was found dead, and so were their mappings.
        let records = std::mem::take(&mut thread.unread);
        thread.take_samples(self.session, &records, process, sink);
        self.shortfalls.take_from(self.session.slot(slot), self.timing);
        thread.close(self.counting, self.session, slot, sink.converter);
    }
}
