//! `compare --format json`. Its keys are a contract: docs/statistics.md lists them.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Number;

use crate::analysis::compare::{Change, Comparison, FunctionChange, Presence};
use crate::profile::Profile;
use crate::report::findings::{self, Diagnostic};
use crate::report::json;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    clock: &'static str,
    unit: &'a str,
    base_runs: usize,
    new_runs: usize,
    total: Time,
    functions: Vec<Function<'a>>,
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
    base_calls: Option<Number>,
    new_calls: Option<Number>,
    presence: &'static str,
}

/// `new` is the second of the profiles compared.
pub fn write(out: &mut dyn Write, comparison: &Comparison, new: &Profile) -> io::Result<()> {
    let document = Document {
        schema: json::SCHEMA,
        clock: new.clock.name(),
        unit: &new.unit,
        base_runs: comparison.base.trials,
        new_runs: comparison.new.trials,
        total: time(&comparison.total),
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

fn function(row: &FunctionChange) -> Function<'_> {
    // Runs that agree, as most do, have a whole number of calls, and readers expect an integer.
    let calls =
        |mean: f64| if mean.fract() == 0.0 { Some((mean as u64).into()) } else { Number::from_f64(mean) };
    Function {
        name: &row.name,
        module: &row.module,
        time: time(&row.time),
        base_calls: row.base_calls.and_then(calls),
        new_calls: row.new_calls.and_then(calls),
        presence: match row.presence {
            Presence::Both => "both",
            Presence::New => "new",
            Presence::Vanished => "vanished",
        },
    }
}
