//! Cutting a few threads out of a profile, at a cost that follows their size and not the whole's.
//! The thread filter copies the whole profile, which a page with a thousand threads cannot afford.

use rustc_hash::FxHashSet;

use crate::profile::{
    Call, Function, FunctionId, Location, LocationId, ModuleId, Process, ProcessId, Profile, RunId, Sample,
    Stack, StackId, Thread, ThreadId,
};

pub struct Parts<'a> {
    profile: &'a Profile,
    /// By thread.
    samples: Vec<Vec<&'a Sample>>,
    calls: Vec<Vec<&'a Call>>,
}

/// The rows of a table that a part uses. They keep their order, so parents stay before children.
struct Kept<Id>(Vec<Id>);

impl<Id: Copy + Ord> Kept<Id> {
    fn new(ids: impl IntoIterator<Item = Id>) -> Self {
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        ids.dedup();
        Self(ids)
    }

    fn place(&self, id: Id) -> usize {
        self.0.partition_point(|&kept| kept < id)
    }

    fn map<Row>(&self, row: impl Fn(Id) -> Row) -> Vec<Row> {
        self.0.iter().map(|&id| row(id)).collect()
    }
}

/// The rows of a part, as a measure of the work in it. A long name counts as several.
pub fn size(part: &Profile) -> usize {
    let functions: usize = part.functions.iter().map(|function| 1 + function.name.len() / 1000).sum();
    let arguments: usize = part.runs.iter().map(|run| run.command.len()).sum();
    functions + arguments + part.stacks.len() + part.samples.len() + part.calls.len()
}

impl<'a> Parts<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let threads = profile.threads.len();
        let mut parts =
            Self { profile, samples: vec![Vec::new(); threads], calls: vec![Vec::new(); threads] };
        profile.samples.iter().for_each(|sample| parts.samples[sample.thread.index()].push(sample));
        profile.calls.iter().for_each(|call| parts.calls[call.thread.index()].push(call));
        parts
    }

    /// The part, and for each of its functions the id in the whole. The part is fit only for figures:
    /// it has no files, executables or inlined calls, and its lines refer to the whole's files.
    pub fn of(&self, threads: &[ThreadId]) -> (Profile, Vec<FunctionId>) {
        let whole = self.profile;
        let samples = || threads.iter().flat_map(|thread| &self.samples[thread.index()]);
        let calls = || threads.iter().flat_map(|thread| &self.calls[thread.index()]);
        let stacks = self.with_callers(samples().map(|sample| sample.stack));
        let sites = calls().filter_map(|call| call.site);
        let locations = Kept::new(stacks.map(|id| whole[id].location).into_iter().chain(sites));
        let callees = calls().map(|call| call.callee);
        let functions = Kept::new(locations.map(|id| whole[id].function).into_iter().chain(callees));
        let modules = Kept::new(functions.map(|id| whole[id].module));
        let threads = Kept::new(threads.iter().copied());
        let processes = Kept::new(threads.map(|id| whole[id].process));
        let runs = Kept::new(processes.map(|id| whole[id].run));

        let thread = |id| ThreadId::new(threads.place(id));
        let stack = |id| StackId::new(stacks.place(id));
        let location = |id| LocationId::new(locations.place(id));
        let function = |id| FunctionId::new(functions.place(id));
        let part = Profile {
            self_is_estimated: whole.self_is_estimated,
            unit: whole.unit.clone(),
            runs: runs.map(|id| whole[id].clone()),
            processes: processes.map(|id| Process {
                run: RunId::new(runs.place(whole[id].run)),
                executable: None,
                ..whole[id].clone()
            }),
            threads: threads.map(|id| Thread {
                process: ProcessId::new(processes.place(whole[id].process)),
                ..whole[id].clone()
            }),
            modules: modules.map(|id| whole[id].clone()),
            functions: functions.map(|id| Function {
                module: ModuleId::new(modules.place(whole[id].module)),
                ..whole[id].clone()
            }),
            locations: locations.map(|id| Location {
                function: function(whole[id].function),
                inlined: Vec::new(),
                ..whole[id]
            }),
            stacks: stacks.map(|id| Stack {
                parent: whole[id].parent.map(stack),
                location: location(whole[id].location),
            }),
            samples: samples()
                .map(|&&row| Sample { thread: thread(row.thread), stack: stack(row.stack), ..row })
                .collect(),
            calls: calls()
                .map(|&&row| Call {
                    thread: thread(row.thread),
                    site: row.site.map(location),
                    callee: function(row.callee),
                    ..row
                })
                .collect(),
            ..Profile::new(whole.origin, whole.clock)
        };
        (part, functions.0)
    }

    fn with_callers(&self, leaves: impl Iterator<Item = StackId>) -> Kept<StackId> {
        let mut reached = FxHashSet::default();
        for leaf in leaves {
            let mut next = Some(leaf);
            while let Some(id) = next.filter(|&id| reached.insert(id)) {
                next = self.profile[id].parent;
            }
        }
        Kept::new(reached)
    }
}
