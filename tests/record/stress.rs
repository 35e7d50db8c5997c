//! tests/programs/stress.cpp, on both clocks and at both kinds of rate.

use crate::harness::listing;
use crate::support::{Scratch, findings, function};

const HOOKS: &str = "-pg -fno-optimize-sibling-calls";

/// `hooks` is a flag for the compiler, and each of `counting` is one for `record`.
fn stress(rounds: usize, hooks: &str, counting: &[&str]) {
    let scratch = Scratch::with(&["tests/programs/stress.cpp", "tests/programs/burn.h"]);
    let build = format!("g++ -O2 -g {hooks} -pthread stress.cpp");
    for side in ["left", "right"] {
        scratch.sh(&format!("{build} -shared -fPIC -DPLUGIN=in_{side} -o {side}.so")).ok();
    }
    scratch.sh(&format!("{build} -o stress -ldl && mkdir tmp")).ok();
    for round in 0..rounds {
        let flags = ["", "--clock wall", "--rate 5000", "--clock wall --rate 2000"][round % 4];
        let flags = format!("{flags} {}", counting[(round + round / 4) % counting.len()]);
        let printed = scratch
            .sh(&format!(r#"TMPDIR=tmp timeout -s KILL 120 "$ARCPROF" record {flags} ./stress"#))
            .ok()
            .stdout;
        let report = scratch.report(&[]);
        assert_eq!(printed.lines().count(), 6);
        for (name, count) in printed.lines().map(|line| line.split_once(' ').unwrap()) {
            assert_eq!(function(&report, name)["calls"].to_string(), count, "{name} in round {round}");
        }
        for code in ["recording-damaged", "calls-lost", "threads-missed", "module-unreadable", "not-counted"]
        {
            assert!(!findings(&report).contains(&code), "{code} in round {round}");
        }
    }
    scratch.sh("rmdir tmp").ok();
    assert_eq!(
        listing(&scratch),
        ["burn.h", "left.so", "profile.arcprof", "right.so", "stress", "stress.cpp"]
    );
}

#[test]
fn counts_stay_exact_under_stress() {
    stress(4, HOOKS, &[""]);
}

#[test]
#[ignore = "takes many minutes; docs/testing.md says how to run it"]
fn counts_stay_exact_for_200_rounds() {
    stress(200, HOOKS, &[""]);
}

#[test]
fn patched_counts_stay_exact_under_stress() {
    stress(2, "", &["--count", "--count-in '*'"]);
}

#[test]
#[ignore = "takes many minutes; docs/testing.md says how to run it"]
fn patched_counts_stay_exact_for_200_rounds() {
    stress(200, "", &["--count", "--count-in '*'"]);
}
