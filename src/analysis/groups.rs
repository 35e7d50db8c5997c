//! Time by thread, process, rank, module or source file.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::summary::{Share, Shares};
use crate::profile::{Arguments, FunctionId, Profile, Sample, StackId, State, ThreadId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Thread,
    /// All threads that have one name, in whichever process.
    ThreadName,
    Process,
    ProcessName,
    Rank,
    Module,
    File,
}

impl Grouping {
    pub fn name(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::ThreadName => "thread name",
            Self::Process => "process",
            Self::ProcessName => "process name",
            Self::Rank => "rank",
            Self::Module => "module",
            Self::File => "file",
        }
    }

    /// Whether groups are places in the code, which call each other, and not parts of the run.
    pub fn is_of_code(self) -> bool {
        matches!(self, Self::Module | Self::File)
    }
}

/// What tells one group from the others. What is unknown, or does not apply, is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity<'a> {
    pub rank: Option<u32>,
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    /// A thread's or a process's name, or a path.
    pub name: Option<&'a str>,
    /// A process's.
    pub arguments: Option<&'a Arguments>,
    /// For code with no known source file, its module.
    pub module: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub struct Group<'a> {
    pub identity: Identity<'a>,
    /// How many of the profile's threads it has or, for a place in the code, functions.
    pub members: usize,
    pub own: Share,
    /// With what its code calls; only for modules and files, and only where there are stacks.
    pub total: Option<Share>,
    /// Calls made by a thread, process or rank, or received by a module or file.
    pub calls: Option<u64>,
    /// Whether it is code of which only the calls from other modules were counted.
    pub calls_are_lower_bound: bool,
    /// The functions that have self time in the group, heaviest first.
    pub functions: Vec<(FunctionId, Share)>,
}

/// The groups that have time or calls, heaviest first.
pub fn of(profile: &Profile, grouping: Grouping) -> Vec<Group<'_>> {
    let identities: Vec<Identity> = if grouping.is_of_code() {
        (0..profile.functions.len()).map(|at| of_function(profile, FunctionId::new(at), grouping)).collect()
    } else {
        (0..profile.threads.len()).map(|at| of_thread(profile, ThreadId::new(at), grouping)).collect()
    };
    let mut distinct: BTreeMap<Identity, usize> = identities.iter().map(|&identity| (identity, 0)).collect();
    distinct.values_mut().enumerate().for_each(|(row, slot)| *slot = row);
    let rows: Vec<usize> = identities.iter().map(|identity| distinct[identity]).collect();
    let row_of = |thread: ThreadId, function: FunctionId| {
        rows[if grouping.is_of_code() { function.index() } else { thread.index() }]
    };
    let sample_row = |sample: &Sample| row_of(sample.thread, profile.function_of(sample.stack));

    let shares = Shares::new(profile);
    let own = shares.own(distinct.len(), |sample| Some(sample_row(sample)));
    let mut groups: Vec<Group> = (distinct.into_keys().zip(own))
        .map(|(identity, own)| Group {
            identity,
            members: 0,
            own,
            total: None,
            calls: None,
            calls_are_lower_bound: false,
            functions: Vec::new(),
        })
        .collect();
    rows.iter().for_each(|&row| groups[row].members += 1);
    if grouping.is_of_code() && profile.has_stacks() {
        let totals =
            shares.total(groups.len(), |stack: StackId| Some(rows[profile.function_of(stack).index()]));
        groups.iter_mut().zip(totals).for_each(|(group, total)| group.total = Some(total));
    }
    for call in &profile.calls {
        let (group, callee) = (&mut groups[row_of(call.thread, call.callee)], &profile[call.callee]);
        group.calls = Some(group.calls.unwrap_or(0).saturating_add(call.count));
        group.calls_are_lower_bound |=
            grouping.is_of_code() && callee.calls_are_lower_bound && !profile[callee.module].counts_calls();
    }
    add_functions(profile, &shares, &mut groups, sample_row);

    let reach = |group: &Group| group.total.unwrap_or(group.own).seconds;
    groups.retain(|group| reach(group) > 0.0 || group.calls.is_some());
    groups.sort_by(|a, b| b.own.seconds.total_cmp(&a.own.seconds).then(reach(b).total_cmp(&reach(a))));
    groups
}

fn add_functions(
    profile: &Profile,
    shares: &Shares,
    groups: &mut [Group],
    row_of: impl Fn(&Sample) -> usize,
) {
    let cell_of = |sample: &Sample| (row_of(sample), profile.function_of(sample.stack));
    let mut cells: Vec<_> =
        profile.samples.iter().filter(|sample| sample.state != State::Overhead).map(cell_of).collect();
    cells.sort_unstable();
    cells.dedup();
    let index: FxHashMap<_, usize> = cells.iter().copied().zip(0..).collect();
    let measured = shares.own(cells.len(), |sample| index.get(&cell_of(sample)).copied());
    for ((row, function), share) in cells.into_iter().zip(measured) {
        groups[row].functions.push((function, share));
    }
    for group in groups {
        group.functions.sort_by(|a, b| b.1.seconds.total_cmp(&a.1.seconds));
    }
}

fn of_function(profile: &Profile, id: FunctionId, grouping: Grouping) -> Identity<'_> {
    let module = &profile[profile[id].module];
    match (grouping, profile[id].start) {
        (Grouping::File, Some(start)) => {
            Identity { name: Some(&profile[start.file].path), ..Identity::default() }
        }
        (Grouping::File, None) => Identity { module: Some(module.name()), ..Identity::default() },
        _ => Identity { name: Some(&module.path), ..Identity::default() },
    }
}

fn of_thread(profile: &Profile, id: ThreadId, grouping: Grouping) -> Identity<'_> {
    let known = |id: u32| (id != 0).then_some(id);
    let (thread, process) = (&profile[id], &profile[profile[id].process]);
    let rank = Identity { rank: profile[process.run].rank, ..Identity::default() };
    match grouping {
        Grouping::Thread => {
            Identity { pid: known(process.pid), tid: known(thread.tid), name: Some(&thread.name), ..rank }
        }
        Grouping::Process => Identity {
            pid: known(process.pid),
            name: Some(&process.name),
            arguments: profile[process.run].grain.map(|_| &process.arguments),
            ..rank
        },
        Grouping::ThreadName => Identity { name: Some(&thread.name), ..Identity::default() },
        Grouping::ProcessName => Identity { name: Some(&process.name), ..Identity::default() },
        _ => rank,
    }
}
