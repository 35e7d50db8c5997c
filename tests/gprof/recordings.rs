//! The classic reports on arcprof's own files.

use crate::program::Program;
use crate::support::{Scratch, function, project};
use crate::tables::{entry, row};

/// Two callers make one call each, of very different cost.
const UNEVEN: &str = r#"
    #include "burn.h"
    KEEP void work(int ms) { BURN(ms); }
    KEEP void cheap(void) { work(0); }
    KEEP void dear(void) { work(400); }
    KEEP void pong(int n);
    KEEP void ping(int n) { if (n) pong(n - 1); else dear(); }
    KEEP void pong(int n) { ping(n); }
    int main(void) { cheap(); ping(2); return 0; }"#;

#[test]
fn a_recording_gives_measured_times() {
    let scratch = Scratch::with(&["tests/programs/burn.h"]);
    scratch.write("main.c", UNEVEN);
    let program = Program::build(scratch, "", "gcc -g -pg main.c -o prog && \"$ARCPROF\" record -- ./prog");
    let report = program.gprof("-b profile.arcprof").ok().stdout;
    assert_eq!(program.gprof("-b prog profile.arcprof").ok().stdout, report);

    let work = row(&report, "work");
    let seconds = function(&program.report(&[]), "work")["self_seconds"].as_f64().unwrap();
    assert!((work.seconds - seconds).abs() < 0.0051 && work.calls == Some(2), "{report}");
    let percent = |name| -> f64 {
        let lines = entry(&report, name);
        lines.iter().find(|line| line.ends_with(name)).unwrap().split(' ').next().unwrap().parse().unwrap()
    };
    assert!(
        percent("dear") > 85.0 && percent("cheap") < 10.0 && percent("<cycle 1 as a whole>") > 85.0,
        "{report}"
    );

    let reader = project("target/tools/venv/bin/gprof2dot");
    let dot = program.gprof(&format!("profile.arcprof | '{}'", reader.display())).ok();
    assert!(dot.stderr.is_empty() && dot.stdout.contains("\"work\\n"), "{dot:?}");
    program.gprof("-l profile.arcprof").exits(1).says("-l needs an executable and gmon files");
}

#[test]
fn merged_gmon_files_give_the_same_estimates_as_the_files() {
    let program = Program::corpus("plain", "");
    let calls = [("main", "stage", 1), ("main", "leaf", 1), ("stage", "leaf", 3)];
    program.save(&program.profile(&[("leaf", 40), ("stage", 10)], &calls));
    program.arcprof(&["merge", "-o", "sum.arcprof", "prog", "gmon.out"]).ok();
    let (merged, direct) =
        (program.gprof("-b sum.arcprof").ok().stdout, program.gprof("-b prog").ok().stdout);
    assert_eq!(
        entry(&merged, "stage"),
        ["0.10 0.30 1/1 main", "80.0 0.10 0.30 1 stage", "0.30 0.00 3/4 leaf"]
    );
    assert_eq!(entry(&merged, "main"), entry(&direct, "main"));
}
