//! Callgrind's format, for KCachegrind and callgrind_annotate.
//!
//! Those tools find a function's inclusive time by adding up the calls to it. So a sample is charged
//! only to a function's outermost call, or recursion would count it twice; and time or calls that
//! come from no known caller get a stand-in for one.

use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{CREATOR, ESTIMATE_NOTE, millionths};
use crate::analysis::summary::Summary;
use crate::profile::{Clock, FunctionId, Profile, SourceLine, State};
use crate::report::{names, titles};

const UNKNOWN_CALLER: &str = "[unknown caller]";
/// The format's name for an unknown file or object.
const UNKNOWN: &str = "???";

#[derive(Clone, Copy, Default)]
struct Cost {
    seconds: f64,
    waiting_seconds: f64,
    calls: u64,
}

impl Cost {
    fn add(&mut self, other: Self) {
        self.seconds += other.seconds;
        self.waiting_seconds += other.waiting_seconds;
        self.calls = self.calls.saturating_add(other.calls);
    }
}

/// A function's own cost on a line, or that of its calls to `callee` from there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// `None` is the stand-in for unknown callers.
    function: Option<FunctionId>,
    callee: Option<FunctionId>,
    line: Option<SourceLine>,
}

type Costs = BTreeMap<Place, Cost>;

pub fn render(profile: &Profile, summary: &Summary) -> String {
    let mut costs = Costs::new();
    let by_stack = add_self_times(&mut costs, profile);
    for call in &profile.calls {
        let site = call.site.map(|site| &profile[site]);
        let place = Place {
            function: site.map(|at| at.function),
            callee: Some(call.callee),
            line: site.and_then(|at| at.line),
        };
        costs.entry(place).or_default().add(Cost { calls: call.count, ..Cost::default() });
    }
    if summary.estimated {
        add_estimated_calls(&mut costs, summary);
    } else {
        add_measured_calls(&mut costs, profile, by_stack);
    }
    let mut writer = Writer::new(profile, summary);
    let rows: Vec<(Place, Cost)> =
        costs.into_iter().filter(|(place, cost)| is_needed(place, cost, summary)).collect();
    for same in rows.chunk_by(|(a, _), (b, _)| (a.function, a.callee) == (b.function, b.callee)) {
        for (place, cost) in onto_counted_sites(same) {
            writer.write(place, cost);
        }
    }
    writer.finish()
}

/// Returns the self time of each stack.
fn add_self_times(costs: &mut Costs, profile: &Profile) -> Vec<Cost> {
    let mut by_stack = vec![Cost::default(); profile.stacks.len()];
    for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
        let waiting_seconds = if sample.state.is_waiting() { sample.seconds } else { 0.0 };
        let cost = Cost { seconds: sample.seconds, waiting_seconds, calls: 0 };
        let location = &profile[profile[sample.stack].location];
        let place = Place { function: Some(location.function), callee: None, line: location.line };
        costs.entry(place).or_default().add(cost);
        by_stack[sample.stack.index()].add(cost);
    }
    by_stack
}

fn add_measured_calls(costs: &mut Costs, profile: &Profile, mut by_stack: Vec<Cost>) {
    let outermost = outermost_frames(profile);
    for (at, stack) in profile.stacks.iter().enumerate().rev() {
        let cost = by_stack[at];
        if let Some(parent) = stack.parent {
            by_stack[parent.index()].add(cost);
        }
        if cost.seconds > 0.0 {
            let site = stack.parent.map(|parent| &profile[profile[parent].location]);
            let callee = Some(profile[stack.location].function);
            let place =
                Place { function: site.map(|at| at.function), callee, line: site.and_then(|at| at.line) };
            costs.entry(place).or_default().add(if outermost[at] { cost } else { Cost::default() });
        }
    }
}

/// For each stack, whether no frame further out is in the same function as its innermost one.
fn outermost_frames(profile: &Profile) -> Vec<bool> {
    let parent = |at: usize| profile.stacks[at].parent;
    let mut by_parent: Vec<usize> = (0..profile.stacks.len()).collect();
    by_parent.sort_by_key(|&at| parent(at));
    let children = |of: Option<usize>| {
        let first = by_parent.partition_point(|&at| parent(at).map(|id| id.index()) < of);
        by_parent[first..].iter().copied().take_while(move |&at| parent(at).map(|id| id.index()) == of)
    };
    let mut outermost = vec![false; profile.stacks.len()];
    let mut active = vec![false; profile.functions.len()];
    let mut pending: Vec<usize> = children(None).collect();
    while let Some(at) = pending.pop() {
        let function = profile[profile.stacks[at].location].function.index();
        if outermost[at] {
            // The second visit, after all its descendants.
            active[function] = false;
            continue;
        }
        if !active[function] {
            (outermost[at], active[function]) = (true, true);
            pending.push(at);
        }
        pending.extend(children(Some(at)));
    }
    outermost
}

/// Shares each arc's time among its call sites by their counts.
fn add_estimated_calls(costs: &mut Costs, summary: &Summary) {
    let arcs: FxHashMap<_, _> =
        summary.arcs.iter().map(|arc| ((Some(arc.caller), Some(arc.callee)), arc)).collect();
    for (place, cost) in costs.iter_mut() {
        if let Some(arc) = arcs.get(&(place.function, place.callee)) {
            cost.seconds = arc.total.seconds * cost.calls as f64 / arc.calls.unwrap_or(0).max(1) as f64;
        }
    }
    for (at, row) in summary.functions.iter().enumerate().filter(|(_, row)| row.cycle.is_none()) {
        let claimed: f64 = row.callers.iter().map(|&arc| summary.arcs[arc].total.seconds).sum();
        if millionths(row.total.seconds - claimed) > 0 {
            let place = Place { function: None, callee: Some(FunctionId::new(at)), line: None };
            costs.entry(place).or_default().seconds = row.total.seconds - claimed;
        }
    }
}

/// A true root needs no caller: the tools add up its own costs.
fn is_needed(place: &Place, cost: &Cost, summary: &Summary) -> bool {
    place.function.is_some()
        || cost.calls > 0
        || place.callee.is_some_and(|id| !summary[id].callers.is_empty())
}

/// Moves the time of call sites that have no count to the busiest that has one, if there is any.
fn onto_counted_sites(same_pair: &[(Place, Cost)]) -> Vec<(Place, Cost)> {
    let (mut counted, uncounted): (Vec<_>, Vec<_>) =
        same_pair.iter().copied().partition(|(_, cost)| cost.calls > 0);
    match counted.iter_mut().max_by_key(|(_, cost)| cost.calls) {
        Some((_, busiest)) => uncounted.into_iter().for_each(|(_, cost)| busiest.add(cost)),
        None => return uncounted,
    }
    counted
}

/// Gives each name a number when it is first used, so that no name can be taken for syntax.
#[derive(Default)]
struct Aliases<Key>(FxHashMap<Key, usize>);

impl<Key: Hash + Eq> Aliases<Key> {
    fn of(&mut self, key: Key, name: &str) -> String {
        let next = self.0.len() + 1;
        match *self.0.entry(key).or_insert(next) {
            number if number < next => format!("({number})"),
            _ if name.trim().is_empty() => format!("({next}) {UNKNOWN}"),
            _ => format!("({next}) {}", names::safe(name)),
        }
    }
}

struct Writer<'a> {
    profile: &'a Profile,
    text: String,
    objects: Aliases<&'a str>,
    files: Aliases<&'a str>,
    /// Not by name: functions in different files can share one.
    functions: Aliases<Option<FunctionId>>,
    /// The function and the file that cost lines now apply to.
    current: Option<(Option<FunctionId>, &'a str)>,
    totals: [u64; 2],
}

impl<'a> Writer<'a> {
    fn new(profile: &'a Profile, summary: &Summary) -> Self {
        let command = titles::command(profile);
        let mut text = format!("# callgrind format\nversion: 1\ncreator: {CREATOR}\ncmd: {command}\n");
        text += "desc: Calls: a call that was sampled but not counted is shown as 1\n";
        if summary.estimated {
            text += &format!("desc: Estimated: {ESTIMATE_NOTE}\n");
        }
        let unit = format!("micro{}", names::safe(&profile.unit));
        text += &format!("positions: line\nevent: Time : {} ({unit})\n", titles::measure(profile));
        text += &match profile.clock {
            Clock::Cpu => "events: Time\n".to_owned(),
            Clock::Wall => format!("event: Waiting : waiting ({unit})\nevents: Time Waiting\n"),
        };
        let (objects, files, functions) = Default::default();
        Self { profile, text, objects, files, functions, current: None, totals: [0; 2] }
    }

    /// The object, file and name of a function.
    fn identity(&self, function: Option<FunctionId>) -> (&'a str, &'a str, &'a str) {
        let profile = self.profile;
        function.map_or((UNKNOWN, UNKNOWN, UNKNOWN_CALLER), |id| {
            let file = profile[id].start.map_or(UNKNOWN, |start| &profile[start.file].path);
            (&profile[profile[id].module].path, file, &profile[id].name)
        })
    }

    fn write(&mut self, place: Place, cost: Cost) {
        let (object, own_file, name) = self.identity(place.function);
        if self.current.is_none_or(|(function, _)| function != place.function) {
            let (object, file, name) = (
                self.objects.of(object, object),
                self.files.of(own_file, own_file),
                self.functions.of(place.function, name),
            );
            self.text += &format!("\nob={object}\nfl={file}\nfn={name}\n");
            self.current = Some((place.function, own_file));
        }
        let file = place.line.map_or(own_file, |line| &self.profile[line.file].path);
        if self.current.replace((place.function, file)).is_some_and(|(_, before)| before != file) {
            self.text += &format!("fi={}\n", self.files.of(file, file));
        }
        let amounts = [millionths(cost.seconds), millionths(cost.waiting_seconds)];
        match place.callee {
            Some(callee) => self.write_call(callee, cost.calls, file),
            None => self.totals = [0, 1].map(|at| self.totals[at].saturating_add(amounts[at])),
        }
        self.text += &format!("{} {}\n", place.line.map_or(0, |line| line.line), self.events(amounts));
    }

    fn write_call(&mut self, callee: FunctionId, calls: u64, from_file: &str) {
        let (object, file, name) = self.identity(Some(callee));
        self.text += &format!("cob={}\n", self.objects.of(object, object));
        // callgrind_annotate shortens the paths of callers but not of callees, and lists both forms.
        if file != from_file {
            self.text += &format!("cfi={}\n", self.files.of(file, file));
        }
        let line = self.profile[callee].start.map_or(0, |start| start.line);
        // It also takes the cost of a call made 0 times for the caller's own.
        self.text +=
            &format!("cfn={}\ncalls={} {line}\n", self.functions.of(Some(callee), name), calls.max(1));
    }

    fn events(&self, [time, waiting]: [u64; 2]) -> String {
        match self.profile.clock {
            Clock::Cpu => time.to_string(),
            Clock::Wall => format!("{time} {waiting}"),
        }
    }

    fn finish(self) -> String {
        format!("{}\ntotals: {}\n", self.text, self.events(self.totals))
    }
}
