//! Names, lines and inlined calls, on what real compilers and linkers make.

mod baseline;
mod closures;
mod debug_files;
mod names;
mod oracle;
mod stored;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::Scratch;

/// A folder with this suite's programs, in which `script` has been run.
#[track_caller]
fn after(script: &str) -> Scratch {
    let scratch = Scratch::with(&["tests/symbols/programs", "tests/programs/burn.h"]);
    scratch.sh(&format!("set -e; {script}")).ok();
    scratch
}

/// The same, where the script builds `prog`, which is then recorded.
#[track_caller]
fn recorded(script: &str) -> Scratch {
    after(&format!("{script}; OMP_WAIT_POLICY=passive $ARCPROF record -q --rate 2000 ./prog"))
}

/// The rows of a JSON report's `functions` whose name holds `text`.
fn rows<'a>(report: &'a Value, text: &str) -> Vec<&'a Value> {
    report["functions"].as_array().unwrap().iter().filter(|row| name(row).contains(text)).collect()
}

fn name(row: &Value) -> &str {
    row["name"].as_str().unwrap()
}

/// The names of those rows, sorted.
fn names<'a>(report: &'a Value, text: &str) -> Vec<&'a str> {
    let mut names: Vec<_> = rows(report, text).into_iter().map(name).collect();
    names.sort_unstable();
    names
}

#[track_caller]
fn total_percent(report: &Value, name: &str) -> f64 {
    support::function(report, name)["total_percent"].as_f64().unwrap()
}
