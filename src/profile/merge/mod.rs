//! Summing profiles, one at a time. Runs stay apart; the code that they ran is stored once.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::profile::Finding;
use crate::profile::builder::Builder;
use crate::profile::id::*;
use crate::profile::model::*;
use crate::profile::timeline::{self, SPARE_SPANS, SampleKey, Span};
use crate::profile::validate::{Invalid, limits};

/// Call rows grow with threads times call sites, and dwarf all else in a job of thousands of ranks.
/// Past this many (96 MB), they are summed over threads.
const MAX_SEPARATE_CALLS: usize = 4_000_000;

/// Why a profile cannot join those before it. The caller adds the file's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MergeError {
    #[error(
        "is on the {} clock, but the profiles before it are on the {} clock; \
         report them apart, or record all of them with the same --clock", .this.name(), .before.name()
    )]
    Clock { before: Clock, this: Clock },
    #[error("counts {this:?}, but the profiles before it count {before:?}; report them apart")]
    Unit { before: String, this: String },
    #[error(
        "gmon data and recordings cannot be summed, since only recordings hold whole stacks; \
         report them apart, or make all of them with `arcprof record`"
    )]
    Origin,
    #[error("the sum {0}")]
    TooLarge(#[from] Invalid),
}

/// The sum of the profiles added so far.
pub struct Merger {
    /// Holds all tables but samples and calls. Those name a thread, and no two profiles share one,
    /// so an index of them would only cost memory.
    shared: Builder,
    builds: FxHashMap<(String, Vec<u8>), ModuleId>,
    files: FxHashMap<String, FileId>,
    /// The modules whose calls some profile did not count.
    uncounted: FxHashSet<ModuleId>,
    unit: Option<String>,
    samples: Vec<Sample>,
    calls: Vec<Call>,
    pool: Option<CallPool>,
    timeline: Vec<Span>,
    /// What the sum's timeline has been coarsened to.
    grain: u64,
}

/// The row of `Merger::calls` for each arc, once they are summed over threads.
type CallPool = FxHashMap<(Option<LocationId>, FunctionId), usize>;

/// For each row of an added profile, its row in the sum.
struct Renumbering {
    modules: Vec<ModuleId>,
    functions: Vec<FunctionId>,
    locations: Vec<LocationId>,
    stacks: Vec<StackId>,
}

impl Merger {
    pub fn new(origin: Origin, clock: Clock) -> Self {
        Self {
            shared: Builder::new(origin, clock),
            builds: FxHashMap::default(),
            files: FxHashMap::default(),
            uncounted: FxHashSet::default(),
            unit: None,
            samples: Vec::new(),
            calls: Vec::new(),
            pool: None,
            timeline: Vec::new(),
            grain: 0,
        }
    }

    /// Takes time in proportion to `profile` alone.
    pub fn add(&mut self, mut profile: Profile) -> Result<(), MergeError> {
        self.check_fit(&profile)?;
        let new = self.add_code(&mut profile);
        let threads = self.add_threads(&mut profile, &new.modules);
        self.samples.extend(profile.samples.iter().map(|row| Sample {
            thread: threads[row.thread.index()],
            stack: new.stacks[row.stack.index()],
            ..*row
        }));
        self.timeline.extend(profile.timeline.iter().map(|span| {
            let (thread, stack) = (threads[span.of.thread.index()], new.stacks[span.of.stack.index()]);
            span.with(SampleKey { thread, stack, ..span.of })
        }));
        // With room to spare, so that the whole timeline is not gone through for each profile.
        if self.timeline.len() > self.samples.len() + 2 * SPARE_SPANS {
            self.coarsen();
        }
        self.add_calls(profile.calls.iter().map(|row| Call {
            thread: threads[row.thread.index()],
            site: row.site.map(|id| new.locations[id.index()]),
            callee: new.functions[row.callee.index()],
            ..*row
        }));
        limits::SAMPLES.check(self.samples.len() as u64)?;
        Ok(limits::STACKS.check(self.shared.profile().stacks.len() as u64)?)
    }

    fn coarsen(&mut self) {
        self.grain = timeline::coarsen(&mut [&mut self.timeline], self.grain, SPARE_SPANS);
    }

    pub fn finish(mut self) -> Profile {
        self.coarsen();
        let mut sum = Profile {
            samples: self.samples,
            calls: self.calls,
            timeline: self.timeline,
            ..self.shared.finish()
        };
        sum.runs.iter_mut().for_each(|run| run.grain = run.grain.map(|own| own.max(self.grain)));
        sum.unit = self.unit.unwrap_or(sum.unit);
        doubt_partly_patched(&mut sum, &self.uncounted);
        if self.pool.is_some() {
            let evidence = "There were too many runs to keep each thread's call counts, so their sums are \
                            listed under the first thread. Times are not affected.";
            let note = Finding::advice("calls-pooled", evidence)
                .cure("For the counts of one thread, process or rank, report its own file.");
            sum.runs.iter_mut().for_each(|run| run.notes.push(note.clone()));
        }
        sum
    }

    fn check_fit(&mut self, profile: &Profile) -> Result<(), MergeError> {
        let sum = self.shared.profile();
        if profile.origin != sum.origin {
            return Err(MergeError::Origin);
        }
        if profile.clock != sum.clock {
            return Err(MergeError::Clock { before: sum.clock, this: profile.clock });
        }
        // A gmon file without a histogram names no unit, so it fits any.
        if profile.samples.is_empty() && profile.unit == sum.unit {
            return Ok(());
        }
        match self.unit.get_or_insert_with(|| profile.unit.clone()) {
            unit if *unit == profile.unit => Ok(()),
            unit => Err(MergeError::Unit { before: unit.clone(), this: profile.unit.clone() }),
        }
    }

    fn add_code(&mut self, profile: &mut Profile) -> Renumbering {
        let modules: Vec<_> = profile.modules.drain(..).map(|row| self.module(row)).collect();
        let files: Vec<_> = profile.files.drain(..).map(|row| self.file(row)).collect();
        let line = |at: Option<SourceLine>| at.map(|at| SourceLine { file: files[at.file.index()], ..at });
        let functions: Vec<_> = (profile.functions.drain(..))
            .map(|row| {
                self.function(Function { module: modules[row.module.index()], start: line(row.start), ..row })
            })
            .collect();
        let locations: Vec<_> = (profile.locations.drain(..))
            .map(|mut row| {
                for inner in &mut row.inlined {
                    *inner = Inlined { function: functions[inner.function.index()], line: line(inner.line) };
                }
                let function = functions[row.function.index()];
                self.shared.location(Location { function, line: line(row.line), ..row })
            })
            .collect();
        let mut stacks: Vec<StackId> = Vec::with_capacity(profile.stacks.len());
        for row in &profile.stacks {
            let parent = row.parent.map(|id| stacks[id.index()]);
            stacks.push(self.shared.stack(parent, locations[row.location.index()]));
        }
        Renumbering { modules, functions, locations, stacks }
    }

    /// Copies of one build are one module, in whichever folder each was run.
    fn module(&mut self, row: Module) -> ModuleId {
        let (is_patched, row) = (row.patched, Module { patched: false, ..row });
        let module = if row.build_id.is_empty() {
            self.shared.module(row)
        } else {
            let build = (row.name().to_owned(), row.build_id.clone());
            *self.builds.entry(build).or_insert_with(|| self.shared.module(row))
        };
        if is_patched {
            self.shared.mark_as_patched(module);
        } else if !self.shared.profile()[module].instrumented {
            self.uncounted.insert(module);
        }
        module
    }

    /// A source that was edited between two runs, or that one host lacks, must not split its
    /// functions in two. The first description stands.
    fn file(&mut self, row: SourceFile) -> FileId {
        *self.files.entry(row.path.clone()).or_insert_with(|| self.shared.file(row))
    }

    /// Whether calls went uncounted depends on the run, so it is no part of a function's identity.
    fn function(&mut self, row: Function) -> FunctionId {
        let is_lower_bound = row.calls_are_lower_bound;
        let function = self.shared.function(Function { calls_are_lower_bound: false, ..row });
        if is_lower_bound {
            self.shared.mark_calls_as_lower_bound(function);
        }
        function
    }

    fn add_threads(&mut self, profile: &mut Profile, modules: &[ModuleId]) -> Vec<ThreadId> {
        let sum = &mut self.shared;
        let runs: Vec<_> = profile.runs.drain(..).map(|row| sum.run(row)).collect();
        let processes: Vec<_> = (profile.processes.drain(..))
            .map(|row| {
                let executable = row.executable.map(|id| modules[id.index()]);
                sum.process(Process { run: runs[row.run.index()], executable, ..row })
            })
            .collect();
        (profile.threads.drain(..))
            .map(|row| sum.thread(Thread { process: processes[row.process.index()], ..row }))
            .collect()
    }

    fn add_calls(&mut self, calls: impl Iterator<Item = Call>) {
        if let Some(pool) = &mut self.pool {
            return pool_calls(pool, &mut self.calls, calls);
        }
        self.calls.extend(calls);
        if self.calls.len() > MAX_SEPARATE_CALLS {
            let separate = std::mem::take(&mut self.calls);
            pool_calls(self.pool.insert(CallPool::default()), &mut self.calls, separate);
        }
    }
}

/// A module that only some of the runs patched has only some of its calls.
fn doubt_partly_patched(sum: &mut Profile, uncounted: &FxHashSet<ModuleId>) {
    let is_partly_patched =
        |module: ModuleId| sum.modules[module.index()].patched && uncounted.contains(&module);
    for call in &mut sum.calls {
        let caller = call.site.map(|site| &sum.functions[sum.locations[site.index()].function.index()]);
        if caller.is_some_and(|caller| is_partly_patched(caller.module)) {
            call.certainty = call.certainty.max(super::Certainty::LowerBound);
        }
    }
    for function in &mut sum.functions {
        function.calls_are_lower_bound |= is_partly_patched(function.module);
    }
}

fn pool_calls(pool: &mut CallPool, sums: &mut Vec<Call>, calls: impl IntoIterator<Item = Call>) {
    for call in calls {
        let row = *pool.entry((call.site, call.callee)).or_insert_with(|| {
            sums.push(Call { thread: ThreadId(0), count: 0, ..call });
            sums.len() - 1
        });
        sums[row].count = sums[row].count.saturating_add(call.count);
        sums[row].certainty = sums[row].certainty.max(call.certainty);
    }
}

#[cfg(test)]
mod tests;
