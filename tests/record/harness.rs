//! Helpers for building and recording programs.

use std::process::Command;

use serde_json::Value;

use crate::support::{ARCPROF, Scratch, project};

/// A command for arcprof that runs as `nobody`, if we are root, with perf events and ptrace denied.
pub fn confined_arcprof(scratch: &Scratch) -> Command {
    // The build folder may be closed to that user.
    std::fs::copy(project("tests/programs/confine.c"), scratch.path("confine.c")).unwrap();
    scratch.sh("test -e confine || gcc confine.c -o confine").ok();
    scratch.sh(r#"cp "$ARCPROF" arcprof && chmod -R a+rwX ."#).ok();
    let mut command = scratch.command("./confine");
    command.arg("./arcprof");
    command
}

pub fn arcprof(scratch: &Scratch) -> Command {
    scratch.command(ARCPROF)
}

/// A scratch folder with `./work`, built from tests/programs/work.c with `-pg`.
pub fn with_work() -> Scratch {
    let scratch = Scratch::with(&["tests/programs/work.c", "tests/programs/burn.h"]);
    scratch.sh("gcc -O2 -g -pg work.c -o work").ok();
    scratch
}

/// Waits for something that another process is about to bring about.
#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("it did not happen within a minute");
}

/// The names in the scratch folder, sorted.
pub fn listing(scratch: &Scratch) -> Vec<String> {
    let entries = scratch.dir().read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub fn is_root() -> bool {
    rustix::process::getuid().is_root()
}

/// The sum of a column over the functions of that name in a JSON report; 0 if there are none.
pub fn figure(report: &Value, name: &str, key: &str) -> f64 {
    let rows = report["functions"].as_array().unwrap().iter().filter(|row| row["name"] == name);
    rows.filter_map(|row| row[key].as_f64()).sum()
}

#[track_caller]
pub fn assert_near(report: &Value, name: &str, key: &str, expected: f64, margin: f64) {
    let found = figure(report, name, key);
    assert!(
        (found - expected).abs() <= margin,
        "{key} of {name} is {found}, not {expected} ± {margin}: {report}"
    );
}

/// A function's waiting, without that for a CPU, which depends on how busy the machine is.
pub fn blocked_seconds(report: &Value, name: &str) -> f64 {
    figure(report, name, "total_waiting_seconds") - figure(report, name, "total_ready_seconds")
}
