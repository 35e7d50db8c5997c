//! `compare --format json`. Its keys are a contract: docs/comparing.md lists them.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Number;

use super::Subject;
use super::wording::Wording;
use crate::analysis::compare::{ArcChange, Cause, Change, Design, FunctionChange, Presence};
use crate::report::findings::{self, Diagnostic};
use crate::report::json;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    clock: &'static str,
    unit: &'a str,
    base_runs: usize,
    new_runs: usize,
    paired: bool,
    filters: &'a [String],
    total: Time,
    causes: Vec<CauseRow<'a>>,
    functions: Vec<Function<'a>>,
    arcs: Vec<Arc<'a>>,
    gate: Option<Gate>,
    diagnostics: Vec<Diagnostic<'a>>,
}

#[derive(Serialize)]
struct Time {
    base_seconds: f64,
    new_seconds: f64,
    change_seconds_interval: [f64; 2],
    change_percent: Option<f64>,
    change_interval: Option<[f64; 2]>,
    verdict: &'static str,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    module: &'a str,
    #[serde(flatten)]
    time: Time,
    moved: bool,
    base_total_seconds: f64,
    new_total_seconds: f64,
    total_change_percent: Option<f64>,
    total_change_interval: Option<[f64; 2]>,
    total_verdict: &'static str,
    base_calls: Option<Number>,
    new_calls: Option<Number>,
    presence: &'static str,
}

#[derive(Serialize)]
struct CauseRow<'a> {
    name: &'a str,
    module: &'a str,
    verdict: &'static str,
    change_seconds: f64,
    callers: Vec<&'a str>,
    spent_in: Option<&'a str>,
}

#[derive(Serialize)]
struct Arc<'a> {
    caller: Option<&'a str>,
    callee: &'a str,
    base_calls: Option<Number>,
    new_calls: Option<Number>,
}

#[derive(Serialize)]
struct Gate {
    passed: bool,
    failures: Vec<String>,
}

pub fn write(out: &mut dyn Write, subject: &Subject) -> io::Result<()> {
    let Subject { comparison, profiles: [_, new], filters, breaches, .. } = *subject;
    let name = |row: usize| &*comparison.function(row).name;
    let cause = |cause: &Cause| CauseRow {
        name: name(cause.function),
        module: &comparison.function(cause.function).module,
        verdict: cause.verdict.name(),
        change_seconds: cause.seconds,
        callers: cause.callers.iter().copied().map(name).collect(),
        spent_in: cause.spent_in.map(name),
    };
    let arc = |arc: &ArcChange| Arc {
        caller: arc.caller.map(name),
        callee: name(arc.callee),
        base_calls: calls(arc.base_calls),
        new_calls: calls(arc.new_calls),
    };
    let wording = Wording::plain(comparison, &new.unit);
    let document = Document {
        schema: json::SCHEMA,
        clock: new.clock.name(),
        unit: &new.unit,
        base_runs: comparison.base.trials,
        new_runs: comparison.new.trials,
        paired: comparison.design == Design::Paired,
        filters,
        total: time(&comparison.total),
        causes: comparison.causes.iter().map(cause).collect(),
        arcs: comparison.arcs.iter().map(arc).collect(),
        gate: breaches.map(|breaches| Gate {
            passed: breaches.is_empty(),
            failures: breaches.iter().map(|breach| wording.breach(breach)).collect(),
        }),
        functions: comparison.functions.iter().map(function).collect(),
        diagnostics: findings::for_json(&comparison.caveats),
    };
    json::write_document(out, &document)
}

fn time(change: &Change) -> Time {
    Time {
        base_seconds: change.base_seconds,
        new_seconds: change.new_seconds,
        change_seconds_interval: change.seconds_interval,
        change_percent: change.percent,
        change_interval: change.percent_interval,
        verdict: change.verdict.name(),
    }
}

/// Runs that agree, as most do, have a whole number of calls, and readers expect an integer.
fn calls(mean: f64) -> Option<Number> {
    if mean.fract() == 0.0 { Some((mean as u64).into()) } else { Number::from_f64(mean) }
}

fn function(row: &FunctionChange) -> Function<'_> {
    Function {
        name: &row.name,
        module: &row.module,
        time: time(&row.time),
        moved: row.only_moved(),
        base_total_seconds: row.total.base_seconds,
        new_total_seconds: row.total.new_seconds,
        total_change_percent: row.total.percent,
        total_change_interval: row.total.percent_interval,
        total_verdict: row.total.verdict.name(),
        base_calls: row.base_calls.and_then(calls),
        new_calls: row.new_calls.and_then(calls),
        presence: match row.presence {
            Presence::Both => "both",
            Presence::New => "new",
            Presence::Vanished => "vanished",
        },
    }
}
