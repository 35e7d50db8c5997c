//! Filling a profile so that equal rows are stored once.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::id::*;
use super::model::*;
use super::timeline::{SampleKey, Span};

/// A profile being filled. Equal modules, files, functions, locations and stacks share one row;
/// samples and calls that differ only in their amounts are summed.
pub struct Builder {
    profile: Profile,
    modules: FxHashMap<Module, usize>,
    files: FxHashMap<SourceFile, usize>,
    functions: FxHashMap<Function, usize>,
    locations: FxHashMap<Location, usize>,
    stacks: FxHashMap<Stack, usize>,
    samples: FxHashMap<SampleKey, usize>,
    calls: FxHashMap<(ThreadId, Option<LocationId>, FunctionId), usize>,
}

fn push<T>(table: &mut Vec<T>, row: T) -> usize {
    table.push(row);
    table.len() - 1
}

fn intern<T: Clone + Eq + Hash>(known: &mut FxHashMap<T, usize>, table: &mut Vec<T>, row: T) -> usize {
    *known.entry(row).or_insert_with_key(|row| push(table, row.clone()))
}

impl Builder {
    pub fn new(origin: Origin, clock: Clock) -> Self {
        Self {
            profile: Profile::new(origin, clock),
            modules: FxHashMap::default(),
            files: FxHashMap::default(),
            functions: FxHashMap::default(),
            locations: FxHashMap::default(),
            stacks: FxHashMap::default(),
            samples: FxHashMap::default(),
            calls: FxHashMap::default(),
        }
    }

    /// Goes on with a finished profile, to add files, functions, locations and calls. It must have no calls.
    pub fn resume(profile: Profile) -> Self {
        fn index<T: Clone + Eq + Hash>(rows: &[T]) -> FxHashMap<T, usize> {
            rows.iter().cloned().zip(0..).collect()
        }
        let empty = Self::new(profile.origin, profile.clock);
        Self {
            files: index(&profile.files),
            functions: index(&profile.functions),
            locations: index(&profile.locations),
            profile,
            ..empty
        }
    }

    /// What has been added so far.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn run(&mut self, run: Run) -> RunId {
        RunId::new(push(&mut self.profile.runs, run))
    }

    pub fn process(&mut self, process: Process) -> ProcessId {
        ProcessId::new(push(&mut self.profile.processes, process))
    }

    pub fn thread(&mut self, thread: Thread) -> ThreadId {
        ThreadId::new(push(&mut self.profile.threads, thread))
    }

    pub fn module(&mut self, module: Module) -> ModuleId {
        ModuleId::new(intern(&mut self.modules, &mut self.profile.modules, module))
    }

    pub fn file(&mut self, file: SourceFile) -> FileId {
        FileId::new(intern(&mut self.files, &mut self.profile.files, file))
    }

    pub fn function(&mut self, function: Function) -> FunctionId {
        FunctionId::new(intern(&mut self.functions, &mut self.profile.functions, function))
    }

    pub fn mark_as_patched(&mut self, module: ModuleId) {
        self.profile[module].patched = true;
    }

    pub fn mark_calls_as_lower_bound(&mut self, function: FunctionId) {
        self.profile[function].calls_are_lower_bound = true;
    }

    pub fn location(&mut self, location: Location) -> LocationId {
        LocationId::new(intern(&mut self.locations, &mut self.profile.locations, location))
    }

    pub fn stack(&mut self, parent: Option<StackId>, location: LocationId) -> StackId {
        StackId::new(intern(&mut self.stacks, &mut self.profile.stacks, Stack { parent, location }))
    }

    pub fn sample(&mut self, sample: Sample) {
        let table = &mut self.profile.samples;
        let key = sample.key();
        let at = *self
            .samples
            .entry(key)
            .or_insert_with(|| push(table, Sample { count: 0.0, seconds: 0.0, ..sample }));
        table[at].count += sample.count;
        table[at].seconds += sample.seconds;
    }

    /// Adds to the timeline, in any order.
    pub fn spans(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.profile.timeline.extend(spans);
    }

    pub fn call(&mut self, call: Call) {
        let table = &mut self.profile.calls;
        let key = (call.thread, call.site, call.callee);
        let at = *self.calls.entry(key).or_insert_with(|| push(table, Call { count: 0, ..call }));
        table[at].count = table[at].count.saturating_add(call.count);
        table[at].certainty = table[at].certainty.max(call.certainty);
    }

    pub fn finish(mut self) -> Profile {
        self.profile.timeline.sort_unstable();
        self.profile
    }
}
