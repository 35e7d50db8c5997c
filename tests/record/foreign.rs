//! Programs that can have nothing preloaded, and so are recorded with perf events.

use crate::harness::{assert_near, blocked_seconds, confined_arcprof, figure};
use crate::support::{Outcome, Scratch, findings, function};

const SPLIT: &str = r#"#include <unistd.h>
#include "burn.h"
KEEP void leaf(int ms) { BURN(ms); }
KEEP void heavy(void) { leaf(200); leaf(250); }
KEEP void light(void) { leaf(150); }
KEEP void nap(void) { usleep(200000); }
int main(void) { heavy(); light(); nap(); return 4; }"#;

fn built(compiler: &str) -> Scratch {
    let scratch = Scratch::with(&["tests/programs/burn.h"]);
    scratch.write("split.c", SPLIT);
    scratch.sh(&format!("{compiler} -O2 -g -fno-optimize-sibling-calls split.c -o prog")).ok();
    scratch
}

/// Records `./prog` directly on the wall clock, and as a child on the CPU clock.
fn check(compiler: &str) {
    let scratch = built(compiler);
    assert_eq!(scratch.arcprof(&["record", "-q", "--clock", "wall", "./prog"]).exits(4).stderr, "");
    let report = scratch.report(&[]);
    let running =
        |name| figure(&report, name, "total_seconds") - figure(&report, name, "total_waiting_seconds");
    assert!((running("heavy") / running("main") - 0.75).abs() < 0.06, "{report:#}");
    assert!((blocked_seconds(&report, "nap") - 0.2).abs() < 0.06, "{report}");

    assert_eq!(scratch.arcprof(&["record", "-q", "sh", "-c", "./prog; exit $?"]).exits(4).stderr, "");
    let report = scratch.report(&[]);
    // The start of a child is missed, until the recorder has found it.
    assert_near(&report, "heavy", "total_seconds", 0.4, 0.12);
    assert_near(&report, "light", "total_seconds", 0.15, 0.04);
    assert!(
        !findings(&report).iter().any(|code| ["programs-missed", "cut-stacks"].contains(code)),
        "{report:#}"
    );
}

#[test]
fn a_static_program() {
    check("gcc -static");
}

#[test]
fn a_musl_program() {
    check("musl-gcc");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_32_bit_program() {
    const FOLDER: &str = "/usr/i686-linux-gnu/lib";
    check(&format!("i686-linux-gnu-gcc -Wl,--dynamic-linker={FOLDER}/ld-linux.so.2,-rpath={FOLDER}"));
}

#[test]
fn a_go_program_static_or_dynamic() {
    let scratch = Scratch::with(&["tests/programs/split.go"]);
    for (flags, start) in [("", "./prog"), ("-buildmode=pie", "./prog"), ("", "env ./prog")] {
        scratch.sh(&format!(r#"GOCACHE=$(dirname "$ARCPROF")/go-cache go build {flags} -o prog split.go && "$ARCPROF" record {start}"#)).ok();
        let report = scratch.report(&[]);
        assert_near(&report, "main.heavy", "total_seconds", 0.6, 0.1);
        assert!(
            !findings(&report).iter().any(|code| ["programs-missed", "cut-stacks"].contains(code)),
            "{report:#}"
        );
        if start == "./prog" {
            assert_near(&report, "main.light", "total_percent", 25.0, 6.0);
        }
    }
}

#[test]
fn a_static_pg_program_keeps_its_counts_beside_measured_stacks() {
    let scratch = built("gcc -static -pg");
    scratch.arcprof(&["record", "./prog"]).exits(4);
    let report = scratch.report(&[]);
    assert_eq!((&function(&report, "leaf")["calls"], &report["estimated"]), (&3.into(), &false.into()));
    // Estimated from the calls, it would be 67%.
    assert_near(&report, "heavy", "total_percent", 75.0, 5.0);
    assert!(!scratch.path("gmon.out").exists());

    // The counts in a gmon file are those of the whole run.
    scratch.arcprof(&["record", "--delay", "0.1", "./prog"]).exits(4).says("static-calls-unknown");
    assert!(function(&scratch.report(&[]), "leaf")["calls"].is_null());
}

#[test]
fn a_dynamic_child_of_a_static_child_is_recorded_once_and_counted() {
    let scratch = built("gcc -pg");
    scratch.write("start.c", "#include <stdlib.h>\n#include <unistd.h>\nint main(void) { usleep(300000); return !system(\"./prog\"); }");
    scratch.sh(r#"gcc -static start.c -o start && "$ARCPROF" record env ./start"#).ok();
    let report = scratch.report(&[]);
    assert_near(&report, "leaf", "total_seconds", 0.6, 0.08);
    assert_eq!(function(&report, "leaf")["calls"], 3);
}

#[test]
fn without_perf_events_the_error_or_the_finding_says_why() {
    let scratch = built("gcc -static");
    let confined = |words: &[&str]| Outcome::of(confined_arcprof(&scratch).arg("record").args(words));
    confined(&["./prog"]).exits(125).says("statically linked").says("seccomp").says("arcprof link-flags");
    confined(&["env", "./prog"]).exits(4).says("programs-missed").says("seccomp");
}
