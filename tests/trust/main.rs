//! Whether the answers can be trusted: stored files, sums, error bars, comparisons and findings.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod compare;
mod damage;
mod experiments;
mod findings;
mod fixture;
mod gates;
mod hostile;
mod input;
mod layout;
mod merge;
mod safeguards;

use support::Scratch;

/// A folder with this suite's programs, in which `script` has been run.
#[track_caller]
fn after(script: &str) -> Scratch {
    let scratch = Scratch::with(&["tests/trust/programs", "tests/programs/burn.h"]);
    scratch.sh(&format!("set -e; {script}")).ok();
    scratch
}

/// A folder that holds the fixture as `a.arcprof`.
fn with_fixture() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.arcprof", std::fs::read(support::project(fixture::FORMAT_1)).unwrap());
    scratch
}
