//! The report for programs.

mod schema;

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use self::schema::{
    Arc, Execution, Function, Group, Line, List, Member, Node, Place, Reference, Report, own, total,
};
use super::findings;
use super::view::{Subject, Views};
use crate::analysis::groups::{self, Grouping};
use crate::analysis::lines;
use crate::analysis::ranks::Balance;
use crate::analysis::sampling::Sampling;
use crate::analysis::summary;
use crate::analysis::tree::{Direction, Tree};
use crate::profile::{Certainty, Ending, Finding, FunctionId, Run, SourceLine};

/// The version that every JSON document states.
pub const SCHEMA: u32 = 1;

pub fn write(out: &mut dyn Write, subject: &Subject, views: &Views) -> io::Result<()> {
    write_document(out, &Rows::new(subject).report(views))
}

/// A document of findings alone.
pub fn write_findings(out: &mut dyn Write, notes: &[Finding]) -> io::Result<()> {
    write_document(out, &serde_json::json!({ "schema": SCHEMA, "diagnostics": findings::for_json(notes) }))
}

pub fn write_document(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    // JSON is written a few bytes at a time, which is slow through a `dyn`.
    let mut out = BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut out, document)?;
    out.write_all(b"\n")?;
    out.flush()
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

    fn report(&self, views: &Views) -> Report<'_> {
        let Subject { profile, summary, filters, unfiltered_seconds, findings, .. } = *self.subject;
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
            kernel_seconds: summary.kernel_seconds,
            ready_seconds: summary.ready_seconds,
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
            counted_modules: profile.patched_modules().into_iter().map(|module| &*module.path).collect(),
            executions: profile.runs.iter().map(execution).collect(),
            functions: List::of(self.ranked.iter().map(|&id| self.function(id))),
            arcs: List::of(arcs.filter_map(|&at| self.arc(&summary.arcs[at]))),
            focus: (!views.focus.is_empty())
                .then(|| views.focus.iter().filter_map(|id| self.index[id.index()]).collect()),
            groups: views.grouping.map(|grouping| self.groups(grouping)),
            top_down: tree(Direction::TopDown),
            bottom_up: tree(Direction::BottomUp),
            lines: views.lines.then(|| self.lines()),
            diagnostics: findings::for_json(findings),
        }
    }

    fn function(&self, id: FunctionId) -> Function<'a> {
        let profile = self.subject.profile;
        let (function, row) = (&profile[id], &self.subject.summary[id]);
        let balance = self.balance.as_ref();
        Function {
            name: &function.name,
            symbol: &function.symbol,
            aliases: &function.aliases,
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
            calls_are_lower_bound: arc.certainty == Certainty::LowerBound,
            caller_is_inferred: arc.certainty == Certainty::InferredCaller,
            total: total(arc.total),
        })
    }

    fn groups(&self, grouping: Grouping) -> List<'_, Group<'_>> {
        let member = |(id, share)| Some(Member { function: self.reference(id)?, own: own(share) });
        let row = move |group: groups::Group<'a>| Group {
            kind: grouping.name(),
            name: group.identity.name,
            module: group.identity.module,
            rank: group.identity.rank,
            pid: group.identity.pid,
            tid: group.identity.tid,
            arguments: group.identity.arguments.map(|arguments| arguments.words().collect()),
            threads: (!grouping.is_of_code()).then_some(group.members),
            own: own(group.own),
            total: total(if grouping.is_of_code() { group.total } else { Some(group.own) }),
            calls: group.calls,
            calls_are_lower_bound: group.calls_are_lower_bound,
            functions: group.functions.into_iter().filter_map(member).collect(),
        };
        List::of(groups::of(self.subject.profile, grouping).into_iter().map(row))
    }

    /// A flat list, since a nested one would overflow the stack of most readers.
    fn tree(&self, direction: Direction) -> List<'_, Node<'_>> {
        let tree = Tree::of(self.subject.profile, self.subject.summary, direction, 0.0);
        let listed = |&at: &usize| self.reference(tree.nodes[at].function).is_some();
        let order: Vec<usize> = tree.walk().map(|(at, _)| at).filter(listed).collect();
        let mut places = vec![None; tree.nodes.len()];
        order.iter().enumerate().for_each(|(place, &at)| places[at] = Some(place));
        List::of(order.into_iter().filter_map(move |at| {
            let node = &tree.nodes[at];
            Some(Node {
                function: self.reference(node.function)?,
                parent: node.parent.and_then(|parent| places[parent]),
                hot: node.hot,
                own: (direction == Direction::TopDown).then(|| own(node.own)),
                total: total(node.total),
            })
        }))
    }

    fn lines(&self) -> List<'_, Line<'_>> {
        let row = |line: lines::Line| {
            Some(Line {
                place: self.place(line.line),
                function: self.reference(line.function)?,
                own: own(line.own),
                total: total(line.total),
                calls: line.calls,
            })
        };
        List::of(lines::of(self.subject.profile).into_iter().filter_map(row))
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
        timer_rate_hz: Some(run.rate).filter(|&rate| rate > 0.0),
        exit_status,
        signal,
        attached_pid: run.attached_pid,
        recorded_whole: run.coverage.is_whole() && run.attached_pid.is_none(),
        recorded: run.coverage.stretches().map(|all| all.iter().map(|at| [at.start, at.end]).collect()),
    }
}
