//! `arcprof report` and `arcprof annotate`, on real programs.

mod annotate;
mod instructions;
mod languages;
mod late_symbols;
mod output;
mod own;
mod parts;
#[path = "../support/mod.rs"]
mod support;
mod time;
mod views;

use serde_json::Value;
use support::Scratch;

/// A folder in which one of the programs has been built as `prog`.
fn built(source: &str, compile: &str) -> Scratch {
    let scratch = Scratch::with(&["tests/programs/burn.h", &format!("tests/report/programs/{source}")]);
    scratch.sh(&format!("{compile} -o prog {source}")).ok();
    scratch
}

/// `stages.c`, built and recorded.
fn stages() -> Scratch {
    let scratch = built("stages.c", "gcc -O2 -g -pg -fno-optimize-sibling-calls");
    scratch.arcprof(&["record", "--", "./prog"]).exits(3);
    scratch
}

#[track_caller]
fn text(scratch: &Scratch, arguments: &[&str]) -> String {
    scratch.arcprof(&[&["report"], arguments].concat()).ok().stdout
}

/// The first line that holds `words`.
#[track_caller]
fn line<'a>(text: &'a str, words: &str) -> &'a str {
    text.lines().find(|line| line.contains(words)).unwrap_or_else(|| panic!("no {words:?} in:\n{text}"))
}

/// The first row of a JSON list whose `key` is `value`.
#[track_caller]
fn row<'a>(rows: &'a Value, key: &str, value: impl Into<Value>) -> &'a Value {
    let value = value.into();
    let found = rows.as_array().unwrap().iter().find(|row| row[key] == value);
    found.unwrap_or_else(|| panic!("no {key} of {value} in {rows:#}"))
}

/// Wide enough for a busy machine, and narrow enough to tell the programs' shares apart.
#[track_caller]
fn assert_percent(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= 12.0, "{found}% is not about {expected}%");
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}
