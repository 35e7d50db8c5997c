//! One thread while it lives: its samples, its waits, and at the end its calls and clocks.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::holes::{self, Holes, Watched};
use super::process::LiveProcess;
use super::session::{Session, take};
use super::tally::{Counting, Tally};
use crate::capture::blocked::Unseen;
use crate::capture::files::Sink;
use crate::capture::waits::{Round, Waits, now_ns};
use crate::convert::event::*;
use crate::convert::unwind::{Abi, Copied, Registers};
use crate::convert::{Converter, Renumbering, SeenStack};
use crate::protocol::{self, COST_CLASSES, Gap, Owner, Segment, Slot, flag, kind, source};

pub struct LiveThread {
    pub owner: Owner,
    /// Records whose mappings have been taken in, but not yet their samples.
    pub unread: Vec<u8>,
    pub is_gone: bool,
    /// Of its slot.
    index: usize,
    key: ThreadKey,
    tally: Tally,
    holes: Holes,
    /// The latest stack of each class of cost, which also stands for the samples that are skipped.
    latest: [Option<SeenStack>; COST_CLASSES],
    waits: Waits,
    session_start_ns: u64,
    started_ns: u64,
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
            index,
            key,
            tally: Tally::default(),
            holes: Holes::default(),
            latest: [None; _],
            waits: Waits::new(owner.pid, owner.tid, started_ns),
            session_start_ns,
            started_ns,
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
            if self.take_record(session, kind, body, process, sink).is_none() {
                session.note_damage();
            }
        }
    }

    /// `None` if the record is not one that the runtime could have written.
    fn take_record(
        &mut self,
        session: &Session,
        kind: u64,
        mut body: &[u8],
        process: &mut LiveProcess,
        sink: &mut Sink,
    ) -> Option<()> {
        /// A weight can be ahead of the clock by one period, which is a second at most.
        const SLACK_NS: u64 = 2_000_000_000;
        let now = now_ns();
        let most_ns = now - self.started_ns + SLACK_NS;
        let (started_ns, origin_ns) = (self.started_ns, self.session_start_ns);
        let at = |time_ns: u64| seconds(time_ns.clamp(started_ns, now) - origin_ns);
        let weigh = |source: u64, weight_ns: u64| match source {
            _ if weight_ns > most_ns => None,
            source::TICK => Some((Source::Tick, seconds(weight_ns))),
            source::PERF => Some((Source::Perf, seconds(weight_ns) * session.throttle.stretch())),
            _ => None,
        };
        match kind {
            kind::SAMPLE | kind::REPEAT => {
                let protocol::Sample { source, time_ns, weight_ns, kernel_ns, cost_ns, cpu_ns, epoch, class } =
                    take(&mut body)?;
                let (source, weight) = weigh(source, weight_ns)?;
                let class = usize::try_from(class).ok().filter(|&class| class < COST_CLASSES)?;
                if kind == kind::SAMPLE {
                    self.latest[class] = self.unwind(session, body, Moment::Epoch(epoch), process, sink);
                }
                let stack = self.latest[class]?;
                // The thread always gets on a little between samples.
                let share = |part_ns: u64| (part_ns as f64 / weight_ns.max(1) as f64).min(1.0);
                let spent = Spent::In { stack, copying: share(cost_ns).min(0.95), kernel: share(kernel_ns) };
                sink.converter.sample(
                    self.key,
                    Sample {
                        source,
                        spent,
                        at: at(time_ns),
                        seconds: weight,
                        count: u32::from(kind == kind::SAMPLE),
                        cpu_clock: Some(seconds(cpu_ns)),
                    },
                );
                self.waits.ran_in(stack);
                self.name_when_blocked = None;
            }
            kind::GAP => {
                let Gap { source, time_ns, weight_ns, cpu_ns, paused } = take(&mut body)?;
                let (source, weight) = weigh(source, weight_ns)?;
                let spent = if paused != 0 { Spent::Paused } else { Spent::Unknown };
                sink.converter.sample(
                    self.key,
                    Sample {
                        source,
                        spent,
                        at: at(time_ns),
                        seconds: weight,
                        count: 1,
                        cpu_clock: Some(seconds(cpu_ns)),
                    },
                );
            }
            kind::ARGUMENTS => {
                let protocol::Arguments { bytes } = take(&mut body)?;
                sink.converter.arguments(process.key, body.get(..usize::try_from(bytes).ok()?)?);
            }
            kind::MAPPING => {}
            _ => return None,
        }
        Some(())
    }

    /// `body` is what follows a sample's fields: the registers, and the parts of the stack.
    fn unwind(
        &mut self,
        session: &Session,
        mut body: &[u8],
        moment: Moment,
        process: &mut LiveProcess,
        sink: &mut Sink,
    ) -> Option<SeenStack> {
        let protocol::Registers { pc, sp, general } = take(&mut body)?;
        let (registers, slot) = (Registers::all(Abi::Native, pc, sp, general), session.slot(self.index));
        let depth = slot.stack_top.load(Relaxed).saturating_sub(sp);
        if depth < holes::LEAST_BYTES {
            return process.unwind(
                self.owner.tid,
                Snapshot { memory: &mut segments(body), registers, moment },
                sink,
            );
        }
        let mut memory = Watched::new(segments(body), sp);
        let stack = process.unwind(self.owner.tid, Snapshot { memory: &mut memory, registers, moment }, sink);
        self.holes.learn(slot, memory, |word| sink.converter.is_code(process.key, word, moment));
        stack
    }

    /// Charges the time since the last poll to the stack that the thread is blocked in, if it is.
    pub fn poll(
        &mut self,
        round: Round,
        slot: &Slot,
        process: &mut LiveProcess,
        sink: &mut Sink,
    ) -> Result<(), HiddenThread> {
        /// A wait this long is worth reading the name for: it may be all that the thread ever does.
        const NAMING_INTERVAL_NS: u64 = 1 << 26;
        if slot.flags.load(Acquire) & flag::REPLACED != 0 || !self.waits.is_due(round) {
            return Ok(());
        }
        let (tid, top) = (self.owner.tid, slot.stack_top.load(Relaxed));
        let before = self.waits.last_look_ns();
        let mut process_memory = process.memory.take();
        let samples = self.waits.look(round, &mut process_memory, top, |memory, registers| {
            process.unwind(tid, Snapshot { memory, registers, moment: Moment::Now }, sink)
        });
        process.memory = process_memory;
        let samples = match samples {
            Err(Unseen::Gone) => return Ok(()),
            other => other.map_err(|_| HiddenThread)?,
        };
        // Read at times that double, so that it costs next to nothing.
        let age = |time: u64| ((time - self.started_ns) / NAMING_INTERVAL_NS).leading_zeros();
        let has_aged = age(self.waits.last_look_ns()) != age(before);
        if self.waits.is_blocked() && (self.name_when_blocked.is_none() || has_aged) {
            self.name_when_blocked = self.waits.task().name();
        }
        let is_paused = slot.flags.load(Relaxed) & flag::PAUSED != 0;
        for sample in samples {
            let spent = if is_paused { Spent::Paused } else { sample.spent };
            sink.converter.sample(self.key, Sample { spent, ..sample });
        }
        Ok(())
    }

    pub fn renumber(&mut self, renumbering: &Renumbering) {
        self.waits.renumber(renumbering);
        self.latest.iter_mut().flatten().for_each(|stack| *stack = renumbering.of(*stack));
    }

    /// Begins or ends a stretch in which its calls count. They count from its start unless one is begun.
    pub fn count_calls(&mut self, counting: Counting, session: &Session, index: usize) {
        self.tally.switch(counting, session.arcs(index));
    }

    /// Hands on the thread's calls and clocks.
    pub fn close(mut self, counting: Counting, session: &Session, index: usize, converter: &mut Converter) {
        let slot = session.slot(index);
        if slot.owner() != Some(self.owner) {
            session.note_damage();
        }
        let mapped = |address, id| MappedAddr { address: RunAddr(address), mapping: (id != 0).then_some(id) };
        if counting == Counting::On {
            self.count_calls(Counting::Off, session, index);
        }
        let (patched, hooked): (Vec<_>, Vec<_>) = self
            .tally
            .counts()
            .filter(|(arc, _)| arc.paused == 0)
            .partition(|(arc, _)| arc.hook_mapping == protocol::office::PATCHED);
        if !patched.is_empty() {
            let counts = super::patching::counts(session, index, patched, &converter.objects().patches);
            converter.patched_counts(self.key, counts);
        }
        for (arc, count) in hooked {
            let (site, hook) = (mapped(arc.site, arc.site_mapping), mapped(arc.hook, arc.hook_mapping));
            let function = (arc.function != 0).then(|| mapped(arc.function, arc.function_mapping));
            converter.arc(self.key, Arc { site, hook, function, count });
        }
        let ended_ns = slot.ended_ns.load(Relaxed).clamp(self.waits.last_look_ns(), now_ns());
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
