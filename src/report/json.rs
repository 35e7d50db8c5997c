//! The report for programs. docs/json.md describes every key, and keys are never removed.

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use super::view::{Subject, Views};
use crate::analysis::groups::{self, Grouping};
use crate::analysis::lines;
use crate::analysis::ranks::{Balance, Spread};
use crate::analysis::sampling::Sampling;
use crate::analysis::summary::{self, Share};
use crate::analysis::tree::{Direction, Tree};
use crate::profile::{Ending, FunctionId, Run, SourceLine};

const SCHEMA: u32 = 1;

pub fn render(subject: &Subject, views: &Views) -> Vec<u8> {
    let rows = Rows::new(subject);
    let mut bytes = serde_json::to_vec_pretty(&rows.report(views)).expect("every key is a string");
    bytes.push(b'\n');
    bytes
}

#[derive(Serialize)]
struct Report<'a> {
    schema: u32,
    clock: &'a str,
    unit: &'a str,
    estimated: bool,
    total_seconds: f64,
    running_seconds: f64,
    waiting_seconds: f64,
    overhead_seconds: f64,
    unsampled_seconds: f64,
    unfiltered_seconds: f64,
    filters: &'a [String],
    samples: u64,
    lost_samples: u64,
    rate_hz: Option<f64>,
    runs: usize,
    ranks: Option<usize>,
    total_over_ranks: Option<OverRanks>,
    executions: Vec<Execution<'a>>,
    functions: Vec<Function<'a>>,
    arcs: Vec<Arc<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    focus: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    groups: Option<Vec<Group<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_down: Option<Vec<Node<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bottom_up: Option<Vec<Node<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<Line<'a>>>,
    diagnostics: Vec<Diagnostic<'a>>,
}

#[derive(Serialize)]
struct Execution<'a> {
    command: &'a [String],
    host: Option<&'a str>,
    rank: Option<u32>,
    started: Option<u64>,
    wall_seconds: Option<f64>,
    cpu_seconds: Option<f64>,
    requested_rate_hz: f64,
    exit_status: Option<i32>,
    signal: Option<i32>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    symbol: &'a str,
    module: &'a str,
    module_path: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    #[serde(flatten)]
    own: Figures,
    #[serde(flatten)]
    total: Figures,
    calls: Option<u64>,
    calls_are_lower_bound: bool,
    overhead_seconds: f64,
    cycle: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    self_over_ranks: Option<OverRanks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_over_ranks: Option<OverRanks>,
}

#[derive(Serialize)]
struct Arc<'a> {
    caller: &'a str,
    callee: &'a str,
    caller_index: usize,
    callee_index: usize,
    calls: Option<u64>,
    #[serde(flatten)]
    total: Figures,
}

#[derive(Serialize)]
struct Group<'a> {
    kind: &'a str,
    name: Option<&'a str>,
    module: Option<&'a str>,
    rank: Option<u32>,
    pid: Option<u32>,
    tid: Option<u32>,
    #[serde(flatten)]
    own: Figures,
    #[serde(flatten)]
    total: Figures,
    calls: Option<u64>,
    functions: Vec<Member<'a>>,
}

#[derive(Serialize)]
struct Member<'a> {
    #[serde(flatten)]
    function: Reference<'a>,
    #[serde(flatten)]
    own: Figures,
}

#[derive(Serialize)]
struct Node<'a> {
    #[serde(flatten)]
    function: Reference<'a>,
    parent: Option<usize>,
    hot: bool,
    #[serde(flatten)]
    own: Option<Figures>,
    #[serde(flatten)]
    total: Figures,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    #[serde(flatten)]
    function: Reference<'a>,
    #[serde(flatten)]
    own: Figures,
    #[serde(flatten)]
    total: Figures,
    calls: Option<u64>,
}

#[derive(Serialize)]
struct Diagnostic<'a> {
    code: &'a str,
    message: &'a str,
}

#[derive(Serialize)]
struct Reference<'a> {
    function: &'a str,
    function_index: usize,
}

#[derive(Serialize)]
struct Place<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
}

#[derive(Serialize)]
struct OverRanks {
    min_seconds: f64,
    mean_seconds: f64,
    max_seconds: f64,
    max_rank: u32,
}

impl From<Spread> for OverRanks {
    fn from(spread: Spread) -> Self {
        Self {
            min_seconds: spread.min,
            mean_seconds: spread.mean,
            max_seconds: spread.max,
            max_rank: spread.max_rank,
        }
    }
}

/// A share's keys, each with a prefix. All are null if the share is unknown.
struct Figures(&'static str, Option<Share>);

fn own(share: Share) -> Figures {
    Figures("self", Some(share))
}

fn total(share: impl Into<Option<Share>>) -> Figures {
    Figures("total", share.into())
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(prefix, share) = *self;
        let measured = share.filter(|share| share.interval.is_some());
        let key = |name| format!("{prefix}_{name}");
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(&key("seconds"), &share.map(|share| share.seconds))?;
        map.serialize_entry(&key("percent"), &share.map(|share| share.percent))?;
        map.serialize_entry(&key("percent_interval"), &share.and_then(|share| share.interval))?;
        map.serialize_entry(&key("could_be_zero"), &measured.map(|share| share.could_be_zero))?;
        map.serialize_entry(&key("samples"), &measured.map(|share| share.samples))?;
        map.serialize_entry(&key("running_seconds"), &share.map(|share| share.running_seconds()))?;
        map.serialize_entry(&key("waiting_seconds"), &share.map(|share| share.waiting_seconds))?;
        map.end()
    }
}

/// Makes rows that refer to functions by their place in the report.
struct Rows<'a> {
    subject: &'a Subject<'a>,
    ranked: Vec<FunctionId>,
    index: Vec<Option<usize>>,
    balance: Option<Balance>,
}

impl<'a> Rows<'a> {
    fn new(subject: &'a Subject) -> Self {
        let ranked = subject.summary.ranked(subject.profile);
        let mut index = vec![None; subject.profile.functions.len()];
        for (at, id) in ranked.iter().enumerate() {
            index[id.index()] = Some(at);
        }
        Self { subject, ranked, index, balance: Balance::of(subject.profile) }
    }

    fn report(&self, views: &Views) -> Report<'a> {
        let Subject { profile, summary, filters, unfiltered_seconds, findings } = *self.subject;
        let sampling = Sampling::of(profile);
        let tree = |direction| views.trees.contains(&direction).then(|| self.tree(direction));
        let arcs = self.ranked.iter().flat_map(|&id| &summary[id].callees);
        Report {
            schema: SCHEMA,
            clock: profile.clock.name(),
            unit: &profile.unit,
            estimated: summary.estimated,
            total_seconds: summary.total_seconds,
            running_seconds: (summary.total_seconds - summary.waiting_seconds).max(0.0),
            waiting_seconds: summary.waiting_seconds,
            overhead_seconds: summary.overhead_seconds,
            unsampled_seconds: sampling.unsampled_seconds,
            unfiltered_seconds,
            filters,
            samples: summary.samples.round() as u64,
            lost_samples: sampling.lost_samples,
            rate_hz: sampling.rate,
            runs: summary.runs,
            ranks: self.balance.as_ref().map(|balance| balance.ranks.len()),
            total_over_ranks: self.balance.as_ref().map(|balance| balance.whole.into()),
            executions: profile.runs.iter().map(execution).collect(),
            functions: self.ranked.iter().map(|&id| self.function(id)).collect(),
            arcs: arcs.filter_map(|&at| self.arc(&summary.arcs[at])).collect(),
            focus: (!views.focus.is_empty())
                .then(|| views.focus.iter().filter_map(|id| self.index[id.index()]).collect()),
            groups: views.grouping.map(|grouping| self.groups(grouping)),
            top_down: tree(Direction::TopDown),
            bottom_up: tree(Direction::BottomUp),
            lines: views.lines.then(|| self.lines()),
            diagnostics: findings
                .iter()
                .map(|note| Diagnostic { code: &note.code, message: &note.message })
                .collect(),
        }
    }

    fn function(&self, id: FunctionId) -> Function<'a> {
        let profile = self.subject.profile;
        let (function, row) = (&profile[id], &self.subject.summary[id]);
        let balance = self.balance.as_ref();
        Function {
            name: &function.name,
            symbol: &function.symbol,
            module: profile[function.module].name(),
            module_path: &profile[function.module].path,
            place: self.place(function.start),
            own: own(row.own),
            total: total(row.total),
            calls: row.calls,
            calls_are_lower_bound: function.calls_are_lower_bound && row.calls.is_some(),
            overhead_seconds: row.overhead_seconds,
            cycle: row.cycle.map(|cycle| cycle + 1),
            self_over_ranks: balance.map(|balance| balance.own[id.index()].into()),
            total_over_ranks: balance.and_then(|balance| Some(balance.total.as_ref()?[id.index()].into())),
        }
    }

    fn arc(&self, arc: &summary::Arc) -> Option<Arc<'a>> {
        let (caller, callee) = (self.reference(arc.caller)?, self.reference(arc.callee)?);
        Some(Arc {
            caller: caller.function,
            callee: callee.function,
            caller_index: caller.function_index,
            callee_index: callee.function_index,
            calls: arc.calls,
            total: total(arc.total),
        })
    }

    fn groups(&self, grouping: Grouping) -> Vec<Group<'a>> {
        let member = |(id, share)| Some(Member { function: self.reference(id)?, own: own(share) });
        let row = |group: groups::Group<'a>| Group {
            kind: grouping.name(),
            name: group.identity.name,
            module: group.identity.module,
            rank: group.identity.rank,
            pid: group.identity.pid,
            tid: group.identity.tid,
            own: own(group.own),
            total: total(if grouping.is_of_code() { group.total } else { Some(group.own) }),
            calls: group.calls,
            functions: group.functions.into_iter().filter_map(member).collect(),
        };
        groups::of(self.subject.profile, grouping).into_iter().map(row).collect()
    }

    /// A flat list, since a nested one would overflow the stack of most readers.
    fn tree(&self, direction: Direction) -> Vec<Node<'a>> {
        let tree = Tree::of(self.subject.profile, self.subject.summary, direction, 0.0);
        let mut places = vec![None; tree.nodes.len()];
        let mut rows = Vec::new();
        for (at, _) in tree.walk() {
            let node = &tree.nodes[at];
            let Some(function) = self.reference(node.function) else { continue };
            places[at] = Some(rows.len());
            rows.push(Node {
                function,
                parent: node.parent.and_then(|parent| places[parent]),
                hot: node.hot,
                own: (direction == Direction::TopDown).then(|| own(node.own)),
                total: total(node.total),
            });
        }
        rows
    }

    fn lines(&self) -> Vec<Line<'a>> {
        let row = |line: lines::Line| {
            Some(Line {
                place: self.place(line.line),
                function: self.reference(line.function)?,
                own: own(line.own),
                total: total(line.total),
                calls: line.calls,
            })
        };
        lines::of(self.subject.profile).into_iter().filter_map(row).collect()
    }

    fn reference(&self, id: FunctionId) -> Option<Reference<'a>> {
        Some(Reference { function: &self.subject.profile[id].name, function_index: self.index[id.index()]? })
    }

    fn place(&self, line: Option<SourceLine>) -> Place<'a> {
        Place {
            file: line.map(|line| self.subject.profile[line.file].path.as_str()),
            line: line.map(|line| line.line),
        }
    }
}

fn execution(run: &Run) -> Execution<'_> {
    let (exit_status, signal) = match run.ending {
        Some(Ending::Exit(status)) => (Some(status), None),
        Some(Ending::Signal(signal)) => (None, Some(signal)),
        None => (None, None),
    };
    Execution {
        command: &run.command,
        host: Some(run.host.as_str()).filter(|host| !host.is_empty()),
        rank: run.rank,
        started: Some(run.started).filter(|&started| started != 0),
        wall_seconds: run.wall_seconds,
        cpu_seconds: run.cpu_seconds,
        requested_rate_hz: run.rate,
        exit_status,
        signal,
    }
}
