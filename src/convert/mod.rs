//! From a capture's [`event`]s to a profile. It makes no system call but to read files.
//!
//! `address_space` says which of the `objects` an address is in, and `unwind` turns registers and
//! stack memory into such places. The `ledger` sums what was seen, and `crowding` keeps it
//! within the recorder's memory. A `track` keeps when it was seen. At the end `weights` scales the
//! samples to the threads' clocks, and `assemble` names them.

mod address_space;
mod assemble;
mod crowding;
pub mod event;
mod generated;
mod ledger;
pub mod objects;
pub mod patched;
mod stretches;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;
mod track;
pub mod unwind;
mod weights;

use rustc_hash::FxHashMap;

use self::address_space::{AddressSpace, Place};
use self::crowding::Crowding;
pub use self::crowding::Renumbering;
use self::event::*;
pub use self::ledger::{Extent, SeenStack};
use self::ledger::{Ledger, ProcessLedger, RawArc, ThreadLedger, Work};
use self::objects::Objects;
use self::stretches::Stretches;
use self::unwind::{CodeView, End, StackMemory, Unwinder};
use self::weights::Window;
use crate::profile::Arguments;
use crate::profile::coarsen::Budget;
use crate::profile::{Clock, Coverage, MovedCalls, Profile};

struct LiveProcess {
    /// Index in `Ledger::processes`.
    index: usize,
    entry: RunAddr,
    space: AddressSpace,
}

struct LiveThread {
    process: ProcessKey,
    ledger: ThreadLedger,
    /// `None` if ticks stand for a part of its clock only.
    window: Option<Window>,
}

/// One run.
pub struct Converted {
    pub profile: Profile,
    /// What tail calls did to the counts, for `diagnose::tail_calls` to weigh.
    pub moved_calls: Vec<MovedCalls>,
}

/// Takes the events of one run. Those of a thread or process that is not live are ignored.
pub struct Converter<'a> {
    objects: &'a mut Objects,
    clock: Clock,
    unwinder: Unwinder,
    processes: FxHashMap<ProcessKey, LiveProcess>,
    threads: FxHashMap<ThreadKey, LiveThread>,
    ledger: Ledger,
    exports: patched::calls::Exports,
    stretches: Stretches,
    samples_taken: u64,
    timeline_bound: track::Bound,
    crowding: Crowding,
}

impl<'a> Converter<'a> {
    pub fn new(objects: &'a mut Objects, clock: Clock) -> Self {
        Self {
            objects,
            clock,
            unwinder: Unwinder::default(),
            processes: FxHashMap::default(),
            threads: FxHashMap::default(),
            ledger: Ledger::default(),
            exports: patched::calls::Exports::default(),
            stretches: Stretches::default(),
            samples_taken: 0,
            timeline_bound: track::Bound::default(),
            crowding: Crowding::new(Budget::USUAL),
        }
    }

    /// The same with another budget of memory. It must have had no sample yet.
    pub fn within(self, budget: Budget) -> Self {
        Self { crowding: Crowding::new(budget), ..self }
    }

    /// Where a capture puts the files that its mappings name.
    pub fn objects(&mut self) -> &mut Objects {
        self.objects
    }

    pub fn has_seen_threads(&self) -> bool {
        !self.ledger.threads.is_empty() || !self.threads.is_empty()
    }

    pub fn start_process(&mut self, key: ProcessKey, ProcessStart { pid, name, entry }: ProcessStart) {
        let index = self.ledger.processes.len();
        self.ledger.processes.push(ProcessLedger {
            pid,
            name,
            executable: None,
            arguments: Arguments::default(),
        });
        self.processes.insert(key, LiveProcess { index, entry, space: AddressSpace::default() });
    }

    /// `words` are those after the program's name, each ending with a NUL as in `/proc/PID/cmdline`.
    pub fn arguments(&mut self, process: ProcessKey, words: &[u8]) {
        if let Some(process) = self.processes.get(&process) {
            self.ledger.processes[process.index].arguments = Arguments::from_bytes(words);
        }
    }

    pub fn map(&mut self, process: ProcessKey, mapping: &Mapping) {
        if let Some(process) = self.processes.get_mut(&process) {
            process.space.add(mapping, self.objects);
        }
    }

    /// For a process whose executable was not known at its start: `entry` is in its code.
    pub fn locate_executable(&mut self, process: ProcessKey, entry: RunAddr) {
        self.processes.entry(process).and_modify(|process| process.entry = entry);
    }

    /// Gives a forked process its parent's code.
    pub fn copy_code(&mut self, parent: ProcessKey, child: ProcessKey) {
        if let [Some(parent), Some(child)] = self.processes.get_disjoint_mut([&parent, &child]) {
            (child.entry, child.space) = (parent.entry, parent.space.present_only());
        }
    }

    /// The processes that have been seen in generated code since this was last asked: for each, the
    /// number to give `name_generated_code`, which outlasts it, and its pid.
    pub fn take_generators(&mut self) -> Vec<(usize, u32)> {
        let newcomers = self.ledger.generated.take_newcomers().into_iter();
        newcomers.map(|index| (index, self.ledger.processes[index].pid)).collect()
    }

    /// Takes in whole lines of a process's perf map.
    pub fn name_generated_code(&mut self, process: usize, lines: &[u8]) {
        self.ledger.generated.read(process, lines);
    }

    /// Samples from this time on are left out.
    pub fn pause(&mut self, at: f64) {
        self.stretches.pause(at);
    }

    pub fn resume(&mut self, at: f64) {
        self.stretches.resume(at);
    }

    pub fn is_recorded(&self, at: f64) -> bool {
        self.stretches.contains(at)
    }

    /// Of a run whose recording ends at that time.
    pub fn coverage(&self, end: f64) -> Coverage {
        self.stretches.coverage(end)
    }

    pub fn samples_taken(&self) -> u64 {
        self.samples_taken
    }

    /// What stands for the stack of a thread that was in the kernel, where that is all that is known.
    pub fn kernel_stack(&mut self) -> Option<SeenStack> {
        self.unwinder.places = vec![Place { object: objects::KERNEL, ..Place::UNKNOWN }];
        self.keep_walk(End::Root)
    }

    /// The mappings of [`Moment::Now`] may no longer hold.
    pub fn forget_present(&mut self, process: ProcessKey) {
        if let Some(process) = self.processes.get_mut(&process) {
            process.space.forget_present();
        }
    }

    pub fn start_thread(&mut self, key: ThreadKey, start: ThreadStart) {
        let ThreadStart { process, tid, role, ticks_cover_clock } = start;
        let Some(&LiveProcess { index, .. }) = self.processes.get(&process) else { return };
        let ledger = ThreadLedger { process: index, tid, role, ..ThreadLedger::default() };
        self.threads
            .insert(key, LiveThread { process, ledger, window: ticks_cover_clock.then(Window::default) });
    }

    /// The stack of a snapshot, for samples to refer to. If it leads into code that no mapping holds,
    /// `look_again` is asked for the mappings that the process has now.
    pub fn unwind(
        &mut self,
        process: ProcessKey,
        snapshot: Snapshot<impl StackMemory>,
        look_again: impl FnOnce(&mut Objects) -> Vec<Mapping>,
    ) -> Option<SeenStack> {
        let Snapshot { registers, memory, moment } = snapshot;
        let LiveProcess { space, index, .. } = self.processes.get_mut(&process)?;
        let mut end =
            self.unwinder.walk(CodeView { objects: self.objects, space, moment }, memory, registers);
        let found = if end == End::UnknownCode { look_again(self.objects) } else { Vec::new() };
        if !found.is_empty() {
            found.iter().for_each(|mapping| space.add(mapping, self.objects));
            end = self.unwinder.walk(CodeView { objects: self.objects, space, moment }, memory, registers);
        }
        for place in self.unwinder.places.iter_mut().filter(|place| self.objects[place.object].is_generated())
        {
            place.address = self.ledger.generated.spot(*index, RunAddr(place.address.0));
        }
        let is_counting =
            space.find(RunAddr(registers.pc), moment).is_some_and(|place| self.objects.is_counting_at(place));
        self.keep_walk(end)
            .map(|seen| if is_counting { SeenStack { work: Work::Overhead, ..seen } } else { seen })
    }

    /// The stack that the unwinder holds.
    fn keep_walk(&mut self, end: End) -> Option<SeenStack> {
        let node = self.crowding.insert(&mut self.ledger.tree, &mut self.unwinder.places)?;
        Some(SeenStack { node, extent: Extent::of(end), work: Work::Own })
    }

    /// Whether a word of a stack can be a return address.
    pub fn is_code(&self, process: ProcessKey, word: u64, moment: Moment) -> bool {
        /// AArch64 can keep a signature in the bits above these.
        const ADDRESS_BITS: u64 = (1 << 48) - 1;
        self.processes
            .get(&process)
            .is_some_and(|process| process.space.find(RunAddr(word & ADDRESS_BITS), moment).is_some())
    }

    pub fn sample(&mut self, thread: ThreadKey, sample: Sample) {
        let Some(LiveThread { ledger, window, .. }) = self.threads.get_mut(&thread) else { return };
        self.stretches.divide(sample, |sample| {
            if matches!(sample.spent, Spent::In { .. }) {
                self.samples_taken += u64::from(sample.count);
            }
            match (window.as_mut(), sample.source, sample.cpu_clock) {
                (Some(window), Source::Tick, Some(cpu)) => window.add(sample, cpu, ledger),
                _ => ledger.book(sample),
            }
        });
        if self.timeline_bound.is_due() {
            self.bound_timeline();
        }
    }

    /// Returns the timeline's grain.
    fn bound_timeline(&mut self) -> u64 {
        let live = self.threads.values_mut().map(|thread| &mut thread.ledger);
        self.timeline_bound.enforce(live.chain(&mut self.ledger.threads).map(|thread| &mut thread.track))
    }

    pub fn arc(&mut self, thread: ThreadKey, arc: Arc) {
        let Some(thread) = self.threads.get_mut(&thread) else { return };
        let Some(LiveProcess { space, .. }) = self.processes.get(&thread.process) else { return };
        // A signal handler or a coroutine has a return address that no call left.
        let call = |after: Place| match &self.objects[after.object].code {
            Some(code) if code.image.follows_call(after.address.0) == Some(false) => after,
            _ => after.before(),
        };
        let raw = RawArc {
            patched: None,
            site: space.find_mapped(arc.site).map(call),
            hook: space.find_mapped(arc.hook).map_or(Place::UNKNOWN, Place::before),
            function: arc.function.map(|function| space.find_mapped(function).unwrap_or(Place::UNKNOWN)),
        };
        thread.ledger.count(raw, arc.count);
    }

    /// All that the stubs of `--count` have counted in a thread.
    pub fn patched_counts(&mut self, thread: ThreadKey, counts: PatchedCounts) {
        let Some(thread) = self.threads.get_mut(&thread) else { return };
        let Some(LiveProcess { space, .. }) = self.processes.get(&thread.process) else { return };
        for (arc, count) in patched::calls::arcs(self.objects, space, &self.exports, counts) {
            thread.ledger.count(arc, count);
        }
    }

    pub fn end_thread(&mut self, thread: ThreadKey, end: ThreadEnd) {
        let Some(LiveThread { process, mut ledger, window }) = self.threads.remove(&thread) else { return };
        if let Some(mut window) = window {
            window.flush(1.0, &mut ledger);
        }
        ledger.cpu = match end.cpu {
            CpuTime::Final(cpu) => cpu,
            // For a short thread that is far too early on average, while its samples have no such bias.
            CpuTime::AtLastSample(cpu) => {
                cpu.max(ledger.observed[Source::Tick] + ledger.observed[Source::Perf])
            }
        };
        (ledger.lifetime, ledger.name) = (end.lifetime, end.name);
        if let Some(process) = self.processes.get(&process) {
            let entry = process.space.find_mapped(MappedAddr { address: process.entry, mapping: None });
            let known = &mut self.ledger.processes[process.index].executable;
            *known = known.or(entry.map(|place| place.object));
        }
        self.ledger.keep(ledger);
    }

    /// Comes after the end of all its threads.
    pub fn end_process(&mut self, process: ProcessKey) {
        self.processes.remove(&process);
    }

    /// The profile of the threads that have ended. Its run lacks what only the launcher knows.
    pub fn finish(mut self, mut end: RunEnd) -> Converted {
        // The last stacks are to be treated like the earlier ones.
        if self.make_room().is_none() && self.crowding.has_coarsened() {
            self.coarsen();
        }
        end.notes.extend(self.crowding.finding());
        self.ledger.tree.seal();
        let grain = self.bound_timeline();
        assemble::profile(self.ledger, self.objects, self.clock, grain, end)
    }
}
