//! The figures of a whole profile, or of some of its threads.

use std::ops::Not;

use serde::Serialize;

use super::document::Document;
use super::version::Version;
use crate::analysis::lines::Line;
use crate::analysis::ranks::Balance;
use crate::analysis::summary::{self, Summary};
use crate::error::Result;
use crate::profile::{Certainty, FunctionId, Profile};
use crate::report::export::drawing;
use crate::report::export::flame;

/// How many functions each choice of call graph draws.
const DRAWING_SIZES: [usize; 3] = [16, 40, 80];

/// Counts are text, since they can be too large for a JavaScript number.
#[derive(Serialize)]
struct Scope {
    seconds: f64,
    waiting: f64,
    kernel: f64,
    ready: f64,
    overhead: f64,
    samples: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<String>,
    rows: Vec<Row>,
    tree: Tree,
}

/// What only the call graph and the function view need. It is a block of its own, so that a large
/// page opens without it.
#[derive(Serialize)]
struct Links {
    arcs: Vec<Arc>,
    drawings: Vec<Drawing>,
    lines: Vec<LineCost>,
}

/// Function, file, line, self time, total time, calls, and the part of the total spent waiting.
type LineCost = (u32, u32, u32, f64, f64, Option<String>, f64);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    r#fn: u32,
    #[serde(rename = "self")]
    own: f64,
    total: f64,
    self_percent: f64,
    total_percent: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    self_interval: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_interval: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Not::not")]
    faint: bool,
    self_waiting: f64,
    total_waiting: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    self_kernel: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_kernel: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    self_ready: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_ready: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    lower_bound: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    self_per_call: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_per_call: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cycle: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ranks: Option<[f64; 3]>,
}

#[derive(Serialize)]
struct Arc {
    caller: u32,
    callee: u32,
    seconds: f64,
    waiting: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<String>,
    /// The sign before the count, unless that is exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    doubt: Option<&'static str>,
    #[serde(skip_serializing_if = "Not::not")]
    indirect: bool,
}

#[derive(Serialize)]
struct Drawing {
    nodes: Vec<u32>,
    arcs: Vec<Arc>,
}

#[derive(Default, Serialize)]
pub struct Tree {
    parent: Vec<i64>,
    r#fn: Vec<u32>,
    pub seconds: Vec<f64>,
    pub other: Vec<f64>,
}

impl Tree {
    /// Adds a node, and returns its index.
    pub fn push(&mut self, parent: Option<usize>, function: u32, seconds: f64, other: f64) -> usize {
        self.parent.push(parent.map_or(-1, |parent| parent as i64));
        self.r#fn.push(function);
        self.seconds.push(seconds);
        self.other.push(other);
        self.parent.len() - 1
    }
}

/// Adds the two blocks with this number. `number` gives a function's place in the page.
pub fn add(
    document: &mut Document,
    block: usize,
    version: &Version,
    number: impl Fn(FunctionId) -> u32,
) -> Result<()> {
    let Version { prefix, profile, summary, ref lines } = *version;
    let ranked = summary.ranked(profile);
    let balance = Balance::of(profile);
    let mut tree = Tree::default();
    for frame in flame::frames(profile, summary) {
        tree.push(frame.parent, number(frame.function), frame.seconds, frame.waiting_seconds);
    }
    let scope = Scope {
        seconds: summary.total_seconds,
        waiting: summary.waiting_seconds,
        kernel: summary.kernel_seconds.unwrap_or(0.0),
        ready: summary.ready_seconds.unwrap_or(0.0),
        overhead: summary.overhead_seconds,
        samples: summary.samples,
        calls: text(summary.functions.iter().filter_map(|row| row.calls).reduce(u64::saturating_add)),
        rows: ranked.iter().map(|&id| row(profile, summary, balance.as_ref(), id, number(id))).collect(),
        tree,
    };
    document.add(&format!("{prefix}scope-{block}"), &scope)?;

    let line = |row: &Line| {
        let (at, total) = (row.line?, row.total.unwrap_or_default());
        let (function, calls) = (number(row.function), text(row.calls));
        Some((function, at.file.0, at.line, row.own.seconds, total.seconds, calls, total.waiting_seconds))
    };
    let links = Links {
        arcs: summary.arcs.iter().map(|row| arc(row, &number)).collect(),
        drawings: drawings(profile, summary, &ranked, &number),
        lines: lines.iter().filter_map(line).collect(),
    };
    document.add(&format!("{prefix}links-{block}"), &links)
}

fn text(count: Option<u64>) -> Option<String> {
    count.map(|count| count.to_string())
}

fn row(profile: &Profile, summary: &Summary, balance: Option<&Balance>, id: FunctionId, number: u32) -> Row {
    let row = &summary[id];
    let if_any = |seconds: Option<f64>| seconds.filter(|&seconds| seconds > 0.0);
    Row {
        r#fn: number,
        own: row.own.seconds,
        total: row.total.seconds,
        self_percent: row.own.percent,
        total_percent: row.total.percent,
        self_interval: row.own.interval,
        total_interval: row.total.interval,
        faint: row.own.could_be_zero,
        self_waiting: row.own.waiting_seconds,
        total_waiting: row.total.waiting_seconds,
        self_kernel: if_any(row.own.kernel_seconds),
        total_kernel: if_any(row.total.kernel_seconds),
        self_ready: if_any(row.own.ready_seconds),
        total_ready: if_any(row.total.ready_seconds),
        calls: text(row.calls),
        lower_bound: profile[id].calls_are_lower_bound && row.calls.is_some(),
        self_per_call: row.per_call(row.own.seconds),
        total_per_call: row.per_call(row.total.seconds),
        cycle: row.cycle.map(|cycle| cycle + 1),
        ranks: balance
            .map(|balance| balance.own[id.index()])
            .map(|spread| [spread.min, spread.mean, spread.max]),
    }
}

fn arc(arc: &summary::Arc, number: impl Fn(FunctionId) -> u32) -> Arc {
    let (caller, callee) = (number(arc.caller), number(arc.callee));
    let (seconds, waiting) = (arc.total.seconds, arc.total.waiting_seconds);
    let doubt = match arc.certainty {
        Certainty::Exact => None,
        Certainty::LowerBound => Some("≥ "),
        Certainty::InferredCaller => Some("≈ "),
    };
    Arc { caller, callee, seconds, waiting, calls: text(arc.calls), doubt, indirect: false }
}

fn drawings(
    profile: &Profile,
    summary: &Summary,
    ranked: &[FunctionId],
    number: impl Fn(FunctionId) -> u32,
) -> Vec<Drawing> {
    let detour = |&(caller, callee): &(FunctionId, FunctionId)| Arc {
        caller: number(caller),
        callee: number(callee),
        seconds: 0.0,
        waiting: 0.0,
        calls: None,
        doubt: None,
        indirect: true,
    };
    let draw = |size| {
        let chosen = drawing::Drawing::of(profile, summary, ranked, size);
        let arcs = chosen.arcs.iter().map(|&at| arc(&summary.arcs[at], &number));
        Drawing {
            nodes: chosen.functions.iter().map(|&id| number(id)).collect(),
            arcs: arcs.chain(chosen.detours.iter().map(detour)).collect(),
        }
    };
    let needed = DRAWING_SIZES.iter().take_while(|&&size| size < ranked.len()).count() + 1;
    DRAWING_SIZES.into_iter().take(needed).map(draw).collect()
}
