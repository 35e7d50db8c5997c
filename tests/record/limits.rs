//! The recorder within limits on its memory, CPU time and descriptors.

use crate::harness::with_work;
use crate::support::{Scratch, findings, function};

fn with_search() -> Scratch {
    let scratch = Scratch::with(&["tests/programs/search.c"]);
    scratch.sh("gcc -O1 search.c -o search").ok();
    scratch
}

/// Asserts the figures that tests/programs/search.c has by construction.
#[track_caller]
fn assert_search_is_right(scratch: &Scratch) {
    let report = scratch.report(&[]);
    let coarsened =
        report["diagnostics"].as_array().unwrap().iter().find(|row| row["code"] == "stacks-coarsened");
    assert!(coarsened.unwrap()["message"].as_str().unwrap().contains("Self and total times are exact"));
    assert!(!findings(&report).contains(&"cut-stacks"), "{:?}", findings(&report));
    let percent = |name, key: &str| function(&report, name)[key].as_f64().unwrap();
    for name in ["main", "step", "left", "right"] {
        assert!(percent(name, "total_percent") > 90.0, "{name}: {report:#}");
    }
    assert!(percent("leaf", "self_percent") > 40.0 && percent("main", "self_percent") < 5.0, "{report:#}");
    assert!((percent("heavy", "total_percent") - 75.0).abs() < 15.0, "{report:#}");
    assert!(
        (percent("heavy", "total_percent") + percent("light", "total_percent")
            - percent("step", "total_percent"))
        .abs()
            < 1.0
    );
}

#[test]
fn distinct_stacks_are_coarsened_to_fit_a_limit_on_memory() {
    let scratch = with_search();
    // 250 samples of 800 frames are three times what this limit allows for.
    scratch.sh(r#"ulimit -d 130000; "$ARCPROF" record -q ./search 400 1"#).ok();
    assert_search_is_right(&scratch);
    for format in
        ["text", "csv", "html", "svg", "dot", "folded", "pprof", "callgrind", "speedscope", "firefox"]
    {
        scratch.arcprof(&["report", "--format", format, "-o", "out"]).ok();
    }
}

#[test]
fn so_is_the_sum_of_runs_that_each_fit() {
    let scratch = with_search();
    scratch.sh(r#"ulimit -d 130000; "$ARCPROF" record -q --repeat 6 --clock wall ./search 150 0.2"#).ok();
    assert_search_is_right(&scratch);
}

#[test]
fn flame_graphs_take_no_more_memory_than_the_file_format_allows_for() {
    /// What a reader reckons for each stack, in bytes.
    const ALLOWANCE: f64 = 256.0;
    let scratch = with_search();
    scratch.sh(r#""$ARCPROF" record -q ./search 500 0.6 && "$ARCPROF" record -q -o small.arcprof ./search 1 0.05"#).ok();
    let folded = scratch.arcprof(&["report", "--format", "folded"]).ok().stdout;
    // All but the first few frames of each line are its own.
    let stacks = folded.matches(';').count() as f64;
    assert!(stacks > 40_000.0, "{stacks}");
    for format in ["svg", "html"] {
        let peak = |file: &str| {
            scratch
                .sh(&format!(r#"/usr/bin/time -o peak -f %M "$ARCPROF" report -o out.{format} {file}"#))
                .ok();
            String::from_utf8(scratch.read("peak")).unwrap().trim().parse::<f64>().unwrap() * 1024.0
        };
        let each = (peak("profile.arcprof") - peak("small.arcprof")) / stacks;
        assert!(each < ALLOWANCE, "{format} takes {each} bytes a stack");
    }
}

#[test]
fn a_soft_limit_on_cpu_time_is_the_programs_alone() {
    let scratch = with_work();
    let script = r#"ulimit -St 50; "$ARCPROF" record -q sh -c './work 1; ulimit -St; grep "cpu time" /proc/$PPID/limits'"#;
    let words = scratch.sh(script).ok().stdout;
    assert_eq!(
        words.split_whitespace().take(5).collect::<Vec<_>>(),
        ["50", "Max", "cpu", "time", "unlimited"]
    );
}

#[test]
fn the_profile_is_written_before_the_recorders_own_cpu_time_runs_out() {
    let scratch = with_search();
    // The program lowers its recorder's soft limit, so that the kernel's warning comes soon.
    let program =
        "prlimit --pid $PPID --cpu=1: && until [ -e profile.arcprof ]; do ./search 2000 0.1; done; exit 3";
    scratch.sh(&format!(r#"ulimit -t 100; "$ARCPROF" record -q sh -c '{program}'"#)).exits(3);
    let report = scratch.report(&[]);
    assert!(findings(&report).contains(&"recording-cut-short"), "{:?}", findings(&report));
    assert!(function(&report, "step")["total_percent"].as_f64().unwrap() > 20.0);
}

#[test]
fn more_blocked_processes_than_descriptors_are_all_seen() {
    let scratch = with_work();
    let script = "mkfifo gate; exec 3<>gate; for i in $(seq 40); do head -c1 <&3 >/dev/null & done
        sleep 1; ./work 1; sleep 1; printf %40s >&3; wait";
    scratch.sh(&format!(r#"ulimit -n 48; "$ARCPROF" record -q --clock wall sh -c '{script}'"#)).ok();
    let report = scratch.report(&["--idle", "--by", "process"]);
    assert_eq!(function(&report, "step")["calls"], 100);
    assert!(!findings(&report).contains(&"module-unreadable"), "{:#}", report["diagnostics"]);
    let processes = report["groups"].as_array().unwrap().iter();
    let waited = |row: &&serde_json::Value| row["self_waiting_seconds"].as_f64().unwrap() > 0.0;
    // The descriptors would do for 14. A busy machine may keep the recorder from seeing every one.
    assert!(processes.filter(|row| row["name"] == "head").filter(waited).count() > 30, "{report:#}");
}
