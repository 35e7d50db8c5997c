//! One thread while it lives: its samples, its waits, and at the end its calls and clocks.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use rustix::time::{ClockId, clock_gettime};

use super::process::{LiveProcess, Sink};
use super::session::{Session, take};
use crate::capture::blocked::{Unseen, Watcher};
use crate::convert::event::*;
use crate::convert::unwind::{Abi, Copied, Registers};
use crate::convert::{Converter, Renumbering, SeenStack};
use crate::protocol::{self, Gap, Owner, Segment, Slot, flag, kind, source};

pub struct LiveThread {
    pub owner: Owner,
    /// Records whose mappings have been taken in, but not yet their samples.
    pub unread: Vec<u8>,
    pub is_gone: bool,
    key: ThreadKey,
    watcher: Option<Watcher>,
    started_ns: u64,
    last_seen_ns: u64,
    /// Where it was last seen, which is where it waited for a CPU afterwards.
    last_stack: Option<SeenStack>,
    unplaced_queued_ns: u64,
    /// The name that `/proc` showed when it last blocked, if no sample has brought one since.
    name_when_blocked: Option<String>,
}

pub struct HiddenThread;

pub fn name(slot: &Slot) -> String {
    let bytes = slot.name.iter().flat_map(|word| word.load(Relaxed).to_ne_bytes());
    String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into_owned()
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

pub fn now_ns() -> u64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// The parts of the stack that follow a sample.
fn segments(mut bytes: &[u8]) -> Copied<'_> {
    /// Well above what the runtime writes, and a bound on the cost of each word.
    const MOST_SEGMENTS: usize = 2048;
    let segments = std::iter::from_fn(|| {
        let segment: Segment = take(&mut bytes)?;
        Some((segment.address, bytes.split_off(..usize::try_from(segment.bytes).ok()?)?))
    });
    Copied(segments.take(MOST_SEGMENTS).collect())
}

impl LiveThread {
    /// Announces the thread that has claimed the slot at `index`.
    pub fn start(
        index: usize,
        slot: &Slot,
        owner: Owner,
        process: ProcessKey,
        session_start_ns: u64,
        converter: &mut Converter,
    ) -> Self {
        /// The part of an address that is the same wherever its file is loaded.
        const WITHIN_PAGE: u64 = 0xfff;
        let role = slot.thread_entry.load(Relaxed) & WITHIN_PAGE;
        let started_ns = slot.started_ns.load(Relaxed).clamp(session_start_ns, now_ns());
        let (key, ticks_cover_clock) = (ThreadKey(index as u64), slot.flags.load(Relaxed) & flag::PERF == 0);
        converter.start_thread(key, ThreadStart { process, tid: owner.tid, role, ticks_cover_clock });
        Self {
            owner,
            unread: Vec::new(),
            is_gone: false,
            key,
            watcher: None,
            started_ns,
            last_seen_ns: started_ns,
            last_stack: None,
            unplaced_queued_ns: 0,
            name_when_blocked: None,
        }
    }

    pub fn take_samples(
        &mut self,
        session: &Session,
        records: &[u8],
        process: &mut LiveProcess,
        sink: &mut Sink,
    ) {
        for (kind, body) in session.records(records) {
            if self.take_record(kind, body, process, sink).is_none() {
                session.note_damage();
            }
        }
    }

    /// `None` if the record is not one that the runtime could have written.
    fn take_record(
        &mut self,
        kind: u64,
        mut body: &[u8],
        process: &mut LiveProcess,
        sink: &mut Sink,
    ) -> Option<()> {
        /// A weight can be ahead of the clock by one period, which is a second at most.
        const SLACK_NS: u64 = 2_000_000_000;
        let most_ns = now_ns() - self.started_ns + SLACK_NS;
        let weigh = |source: u64, weight_ns: u64| match source {
            _ if weight_ns > most_ns => None,
            source::TICK => Some((Source::Tick, seconds(weight_ns))),
            source::PERF => Some((Source::Perf, seconds(weight_ns))),
            _ => None,
        };
        match kind {
            kind::SAMPLE => {
                let protocol::Sample { source, weight_ns, cost_ns, cpu_ns, epoch } = take(&mut body)?;
                let (source, weight) = weigh(source, weight_ns)?;
                let protocol::Registers { pc, sp, general } = take(&mut body)?;
                let snapshot = Snapshot {
                    memory: &mut segments(body),
                    registers: Registers::all(Abi::Native, pc, sp, general),
                    moment: Moment::Epoch(epoch),
                };
                let stack = process.unwind(self.owner.tid, snapshot, sink)?;
                // The thread always gets on a little between samples.
                let spent =
                    Spent::In { stack, copying: (cost_ns as f64 / weight_ns.max(1) as f64).min(0.95) };
                sink.converter.sample(
                    self.key,
                    Sample { source, spent, seconds: weight, cpu_clock: Some(seconds(cpu_ns)) },
                );
                (self.last_stack, self.name_when_blocked) = (Some(stack), None);
            }
            kind::GAP => {
                let Gap { source, weight_ns, cpu_ns, paused } = take(&mut body)?;
                let (source, weight) = weigh(source, weight_ns)?;
                let spent = if paused != 0 { Spent::Paused } else { Spent::Unknown };
                sink.converter.sample(
                    self.key,
                    Sample { source, spent, seconds: weight, cpu_clock: Some(seconds(cpu_ns)) },
                );
            }
            kind::MAPPING => {}
            _ => return None,
        }
        Some(())
    }

    /// Charges the time since the last poll to the stack that the thread is blocked in, if it is.
    pub fn poll(
        &mut self,
        slot: &Slot,
        process: &mut LiveProcess,
        sink: &mut Sink,
    ) -> Result<(), HiddenThread> {
        /// A wait this long is worth reading the name for: it may be all that the thread ever does.
        const NAMING_INTERVAL_NS: u64 = 1 << 26;
        if slot.flags.load(Acquire) & flag::REPLACED != 0 {
            return Ok(());
        }
        let (tid, top) = (self.owner.tid, slot.stack_top.load(Relaxed));
        let watcher = self.watcher.get_or_insert_with(|| Watcher::new(process.pid, tid));
        let mut process_memory = process.memory.take();
        let sighting = watcher.look(&mut process_memory, top, |memory, registers| {
            process.unwind(tid, Snapshot { memory, registers, moment: Moment::Now }, sink)
        });
        process.memory = process_memory;
        if matches!(sighting, Err(Unseen::Gone)) {
            return Ok(());
        }
        let now = now_ns();
        let before = std::mem::replace(&mut self.last_seen_ns, now);
        let sighting = sighting.map_err(|_| HiddenThread)?;
        // Read at times that double, so that it costs next to nothing.
        let age = |time: u64| ((time - self.started_ns) / NAMING_INTERVAL_NS).leading_zeros();
        if sighting.blocked_at.is_some() && (self.name_when_blocked.is_none() || age(now) != age(before)) {
            self.name_when_blocked = watcher.task.name();
        }
        let is_paused = slot.flags.load(Relaxed) & flag::PAUSED != 0;
        let mut wait = |source, stack: Option<SeenStack>, nanoseconds| {
            let spent =
                stack.filter(|_| !is_paused).map_or(Spent::Paused, |stack| Spent::In { stack, copying: 0.0 });
            sink.converter
                .sample(self.key, Sample { source, spent, seconds: seconds(nanoseconds), cpu_clock: None });
        };
        self.unplaced_queued_ns += sighting.queued_ns;
        if self.unplaced_queued_ns > 0 && (is_paused || self.last_stack.is_some()) {
            wait(Source::Queued, self.last_stack, std::mem::take(&mut self.unplaced_queued_ns));
        }
        if sighting.blocked_at.is_some() {
            wait(Source::Blocked, sighting.blocked_at, now - before);
            if !is_paused {
                self.last_stack = sighting.blocked_at;
            }
        }
        Ok(())
    }

    pub fn renumber(&mut self, renumbering: &Renumbering) {
        self.last_stack = self.last_stack.map(|stack| renumbering.of(stack));
        self.watcher.iter_mut().for_each(|watcher| watcher.renumber(renumbering));
    }

    /// Hands on the thread's calls and clocks.
    pub fn close(self, session: &Session, index: usize, converter: &mut Converter) {
        let slot = session.slot(index);
        if slot.owner() != Some(self.owner) {
            session.note_damage();
        }
        let mapped = |address, id| MappedAddr { address: RunAddr(address), mapping: (id != 0).then_some(id) };
        for (arc, count) in session.arcs(index).into_iter().filter(|(arc, _)| arc.paused == 0) {
            let (site, hook) = (mapped(arc.site, arc.site_mapping), mapped(arc.hook, arc.hook_mapping));
            let function = (arc.function != 0).then(|| mapped(arc.function, arc.function_mapping));
            converter.arc(self.key, Arc { site, hook, function, count });
        }
        let ended_ns = slot.ended_ns.load(Relaxed).clamp(self.last_seen_ns, now_ns());
        let cpu = seconds(slot.cpu_ns.load(Relaxed).min(now_ns() - self.started_ns));
        let is_final = slot.flags.load(Relaxed) & flag::FINAL_CLOCK != 0;
        let end = ThreadEnd {
            name: self.name_when_blocked.filter(|_| !is_final).unwrap_or_else(|| name(slot)),
            cpu: if is_final { CpuTime::Final(cpu) } else { CpuTime::AtLastSample(cpu) },
            lifetime: seconds(ended_ns - self.started_ns),
        };
        converter.end_thread(self.key, end);
    }
}
