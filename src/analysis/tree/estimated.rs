//! Trees from call counts, on gprof's assumption that all calls to a function cost the same.
//! Nothing tells how time moves within a cycle, so its members hang from the one that was entered.

use super::{MAX_BOTTOM_UP_DEPTH, MAX_NODES, Node};
use crate::analysis::summary::{Arc, Summary};
use crate::profile::FunctionId;

/// The paths through a graph can be exponentially many, so the thinnest are never followed.
const MIN_PERCENT: f64 = 0.001;

pub fn top_down(summary: &Summary, min_percent: f64) -> Vec<Node> {
    let least = summary.total_seconds * min_percent.max(MIN_PERCENT) / 100.0;
    let cycles: Vec<Cycle> = summary.cycles.iter().map(|members| Cycle::new(summary, members)).collect();
    let whole = |id: FunctionId| summary[id].cycle.map_or(summary[id].total.seconds, |at| cycles[at].seconds);

    let mut nodes = Vec::new();
    // For each node: its part of all its function's time, and whether it stands for a whole cycle.
    let mut parts: Vec<(f64, bool)> = Vec::new();
    let add = |nodes: &mut Vec<Node>, parts: &mut Vec<_>, id: FunctionId, parent, seconds: f64, entered| {
        if seconds > 0.0 && seconds >= least && nodes.len() < MAX_NODES {
            let part = seconds / if entered { whole(id) } else { summary[id].total.seconds };
            let own = summary.estimate(summary[id].own.seconds * part);
            nodes.push(Node::new(id, parent, own, summary.estimate(seconds)));
            parts.push((part, entered));
        }
    };
    for (id, seconds) in unclaimed(summary, &cycles) {
        add(&mut nodes, &mut parts, id, None, seconds, true);
    }
    let mut at = 0;
    while let Some(&(part, entered)) = parts.get(at) {
        let id = nodes[at].function;
        let arcs = summary[id].callees.iter().map(|&arc| &summary.arcs[arc]);
        for arc in arcs.take_while(|arc| arc.total.seconds * part >= least) {
            add(&mut nodes, &mut parts, arc.callee, Some(at), arc.total.seconds * part, true);
        }
        let members = summary[id].cycle.filter(|_| entered).map_or(&[][..], |cycle| &cycles[cycle].members);
        for &member in members.iter().take_while(|&&member| summary[member].total.seconds * part >= least) {
            if member != id {
                add(&mut nodes, &mut parts, member, Some(at), summary[member].total.seconds * part, false);
            }
        }
        at += 1;
    }
    nodes
}

struct Cycle {
    /// Heaviest first.
    members: Vec<FunctionId>,
    seconds: f64,
}

impl Cycle {
    fn new(summary: &Summary, members: &[FunctionId]) -> Self {
        let mut members = members.to_vec();
        members.sort_by(|&a, &b| summary[b].total.seconds.total_cmp(&summary[a].total.seconds));
        Self { seconds: members.iter().map(|&id| summary[id].total.seconds).sum(), members }
    }
}

/// The time of each function or cycle that no arc carries to a caller.
fn unclaimed(summary: &Summary, cycles: &[Cycle]) -> Vec<(FunctionId, f64)> {
    let left = |&id: &FunctionId| {
        let claimed: f64 = summary[id].callers.iter().map(|&arc| summary.arcs[arc].total.seconds).sum();
        summary[id].total.seconds - claimed
    };
    let alone = (0..summary.functions.len()).map(FunctionId::new).filter(|&id| summary[id].cycle.is_none());
    let together = cycles.iter().map(|cycle| (cycle.members[0], cycle.members.iter().map(left).sum()));
    alone.map(|id| (id, left(&id))).chain(together).collect()
}

pub fn bottom_up(summary: &Summary, min_percent: f64) -> Vec<Node> {
    let least = summary.total_seconds * min_percent.max(MIN_PERCENT) / 100.0;
    let ids = || (0..summary.functions.len()).map(FunctionId::new);
    let alone: Vec<_> = ids().map(|id| caller_parts(summary, &[id])).collect();
    let together: Vec<_> = summary.cycles.iter().map(|members| caller_parts(summary, members)).collect();

    let leaves = ids().filter(|&id| summary[id].own.seconds > 0.0);
    let mut nodes: Vec<Node> =
        leaves.map(|id| Node::new(id, None, summary[id].own, summary[id].own)).collect();
    let mut level = 0..nodes.len();
    for _ in 1..MAX_BOTTOM_UP_DEPTH {
        for at in level.clone() {
            let (id, seconds) = (nodes[at].function, nodes[at].total.seconds);
            let callers = summary[id].cycle.map_or(&alone[id.index()], |cycle| &together[cycle]);
            for &(caller, part) in callers.iter().take_while(|&&(_, part)| seconds * part >= least) {
                nodes.push(Node::new(caller, Some(at), Default::default(), summary.estimate(seconds * part)));
            }
        }
        level = level.end..nodes.len().min(MAX_NODES);
    }
    nodes
}

/// The callers of a function or a whole cycle, each with its part of the time, largest first.
fn caller_parts(summary: &Summary, members: &[FunctionId]) -> Vec<(FunctionId, f64)> {
    let whole: f64 = members.iter().map(|&id| summary[id].total.seconds).sum();
    let arcs = members.iter().flat_map(|&id| &summary[id].callers).map(|&arc| &summary.arcs[arc]);
    let mut arcs: Vec<&Arc> = arcs.filter(|arc| arc.total.seconds > 0.0).collect();
    arcs.sort_by_key(|arc| arc.caller);
    let mut parts: Vec<(FunctionId, f64)> = (arcs.chunk_by(|a, b| a.caller == b.caller))
        .map(|same| (same[0].caller, same.iter().map(|arc| arc.total.seconds).sum::<f64>() / whole))
        .collect();
    parts.sort_by(|a, b| b.1.total_cmp(&a.1));
    parts
}
