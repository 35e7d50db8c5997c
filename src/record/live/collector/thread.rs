//! One thread while it lives: its samples, its waits, and at the end its calls and clocks.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::stacks::{Capture, StackTaker};
use super::{LiveProcess, now_ns};
use crate::record::live::address_space::{Moment, Place, RunAddr};
use crate::record::live::blocked::{Unseen, Watcher};
use crate::record::live::ledger::{RawArc, SeenStack, Source, ThreadLedger};
use crate::record::live::objects::Objects;
use crate::record::live::session::{Session, take};
use crate::record::live::stack_memory::Copied;
use crate::record::live::unwind::{Registers, follows_call};
use crate::record::live::weights::{Spent, Window};
use crate::record::protocol::{self, Gap, Owner, Sample, Slot, flag, kind, source};

pub struct LiveThread {
    pub owner: Owner,
    /// Records whose mappings have been taken in, but not yet their samples.
    pub unread: Vec<u8>,
    pub is_gone: bool,
    ledger: ThreadLedger,
    /// `None` if a perf event samples the thread, so that ticks stand for a part of its clock only.
    window: Option<Window>,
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

impl LiveThread {
    pub(super) fn new(slot: &Slot, owner: Owner, process: &LiveProcess, session_start_ns: u64) -> Self {
        /// The part of an address that is the same wherever its file is loaded.
        const WITHIN_PAGE: u64 = 0xfff;
        let role = slot.thread_entry.load(Relaxed) & WITHIN_PAGE;
        let started_ns = slot.started_ns.load(Relaxed).clamp(session_start_ns, now_ns());
        Self {
            owner,
            unread: Vec::new(),
            is_gone: false,
            ledger: ThreadLedger { process: process.index, tid: owner.tid, role, ..ThreadLedger::default() },
            window: (slot.flags.load(Relaxed) & flag::PERF == 0).then(Window::default),
            watcher: None,
            started_ns,
            last_seen_ns: started_ns,
            last_stack: None,
            unplaced_queued_ns: 0,
            name_when_blocked: None,
        }
    }

    pub(super) fn take_samples(
        &mut self,
        session: &Session,
        records: &[u8],
        process: &mut LiveProcess,
        taker: &mut StackTaker,
    ) {
        for (kind, body) in session.records(records) {
            if self.take_record(kind, body, process, taker).is_none() {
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
        taker: &mut StackTaker,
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
                let Sample { source, weight_ns, cost_ns, cpu_ns, epoch, foreign_stack, pc, sp, fp, lr } =
                    take(&mut body)?;
                let (source, weight) = weigh(source, weight_ns)?;
                let capture = Capture {
                    memory: &mut Copied::parse(body),
                    registers: Registers { pc, sp, fp, lr },
                    moment: Moment::Epoch(epoch),
                    is_foreign: foreign_stack != 0,
                    tid: self.owner.tid,
                };
                let stack = taker.take(capture, &mut process.space, process.is_gone)?;
                // The thread always gets on a little between samples.
                let copying = (cost_ns as f64 / weight_ns.max(1) as f64).min(0.95);
                self.book(Spent::In { stack, copying }, source, weight, cpu_ns);
                (self.last_stack, self.name_when_blocked) = (Some(stack), None);
            }
            kind::GAP => {
                let gap: Gap = take(&mut body)?;
                let (source, weight) = weigh(gap.source, gap.weight_ns)?;
                self.book(
                    if gap.paused != 0 { Spent::Paused } else { Spent::Unknown },
                    source,
                    weight,
                    gap.cpu_ns,
                );
            }
            kind::MAPPING => {}
            _ => return None,
        }
        Some(())
    }

    fn book(&mut self, spent: Spent, source: Source, weight: f64, cpu_ns: u64) {
        match &mut self.window {
            Some(window) if source == Source::Tick => {
                window.add(spent, weight, seconds(cpu_ns), &mut self.ledger)
            }
            _ => spent.book(source, weight, &mut self.ledger),
        }
    }

    /// Charges the time since the last poll to the stack that the thread is blocked in, if it is.
    pub(super) fn poll(
        &mut self,
        slot: &Slot,
        process: &mut LiveProcess,
        taker: &mut StackTaker,
    ) -> Result<(), HiddenThread> {
        /// A wait this long is worth reading the name for: it may be all that the thread ever does.
        const NAMING_INTERVAL_NS: u64 = 1 << 26;
        if slot.flags.load(Acquire) & flag::REPLACED != 0 {
            return Ok(());
        }
        let (tid, top) = (self.owner.tid, slot.stack_top.load(Relaxed));
        let watcher = self.watcher.get_or_insert_with(|| Watcher::new(process.pid, tid));
        let sighting = watcher.look(&mut process.memory, top, |memory, registers| {
            let is_foreign =
                top.checked_sub(registers.sp).is_none_or(|depth| depth > protocol::MAX_STACK_BYTES as u64);
            taker.take(
                Capture { memory, registers, moment: Moment::Now, is_foreign, tid },
                &mut process.space,
                false,
            )
        });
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
        self.unplaced_queued_ns += sighting.queued_ns;
        if is_paused {
            self.ledger.observe_gap(
                Source::Queued,
                seconds(std::mem::take(&mut self.unplaced_queued_ns)),
                true,
            );
        } else if let Some(stack) = self.last_stack.filter(|_| self.unplaced_queued_ns > 0) {
            self.ledger.observe(stack, Source::Queued, seconds(std::mem::take(&mut self.unplaced_queued_ns)));
        }
        match sighting.blocked_at {
            Some(_) if is_paused => self.ledger.observe_gap(Source::Blocked, seconds(now - before), true),
            Some(stack) => {
                self.ledger.observe(stack, Source::Blocked, seconds(now - before));
                self.last_stack = Some(stack);
            }
            None => {}
        }
        Ok(())
    }

    pub(super) fn close(
        mut self,
        session: &Session,
        index: usize,
        process: &LiveProcess,
        objects: &Objects,
    ) -> ThreadLedger {
        let slot = session.slot(index);
        if slot.owner() != Some(self.owner) {
            session.note_damage();
        }
        for (arc, count) in session.arcs(index).into_iter().filter(|(arc, _)| arc.paused == 0) {
            let place = |address, id| process.space.find_by_id(RunAddr(address), id);
            // A signal handler or a coroutine has a return address that no call left.
            let call = |after: Place| match &objects[after.object].code {
                Some(code) if !follows_call(&code.image, after.address) => after,
                _ => after.before(),
            };
            let raw = RawArc {
                site: place(arc.site, arc.site_mapping).map(call),
                hook: place(arc.hook, arc.hook_mapping).map_or(Place::UNKNOWN, Place::before),
                function: (arc.function != 0)
                    .then(|| place(arc.function, arc.function_mapping).unwrap_or(Place::UNKNOWN)),
            };
            self.ledger.count(raw, count);
        }
        self.read_clocks(slot);
        self.ledger
    }

    fn read_clocks(&mut self, slot: &Slot) {
        let ledger = &mut self.ledger;
        if let Some(window) = &mut self.window {
            window.flush(1.0, ledger);
        }
        let ended_ns = slot.ended_ns.load(Relaxed).clamp(self.last_seen_ns, now_ns());
        let cpu = seconds(slot.cpu_ns.load(Relaxed).min(now_ns() - self.started_ns));
        let is_final = slot.flags.load(Relaxed) & flag::FINAL_CLOCK != 0;
        // The clock of a thread that was cut off stops at its last tick. For a short thread that is
        // far too early on average, while its samples have no such bias.
        let sampled = ledger.observed[Source::Tick] + ledger.observed[Source::Perf];
        ledger.cpu = if is_final { cpu } else { cpu.max(sampled) };
        ledger.lifetime = seconds(ended_ns - self.started_ns);
        ledger.name = self.name_when_blocked.take().filter(|_| !is_final).unwrap_or_else(|| name(slot));
    }
}
