//! Ranges of time, kinds of time, and pools of threads.

use serde_json::Value;

use crate::support::{Scratch, findings, function, project};
use crate::{built, line, number, row, text};

const GCC: &str = "gcc -O1 -g -pthread -fno-optimize-sibling-calls";

fn seconds(report: &Value, name: &str, key: &str) -> f64 {
    let rows = report["functions"].as_array().unwrap();
    rows.iter().filter(|row| row["name"] == name).map(|row| number(&row[key])).sum()
}

/// `phases.c` recorded, and when each phase ended. The program starts its watch a little late.
fn phases(clock: &str) -> (Scratch, [f64; 3]) {
    let scratch = Scratch::with(&["tests/programs/burn.h", "tests/programs/phases.c"]);
    scratch.sh(&format!("{GCC} -pg phases.c -o prog")).ok();
    let printed = scratch.arcprof(&["record", "--clock", clock, "--", "./prog"]).ok().stdout;
    let ends: Vec<f64> = printed.lines().map(|line| line.parse().unwrap()).collect();
    (scratch, ends.try_into().unwrap())
}

fn between(scratch: &Scratch, from: f64, to: f64) -> Value {
    scratch.report(&["--from", &from.to_string(), "--to", &to.to_string()])
}

#[test]
fn a_range_holds_its_phase_alone_and_no_calls() {
    let (scratch, ends) = phases("cpu");
    let whole = scratch.report(&[]);
    assert_eq!(function(&whole, "step")["calls"], 4);
    for (name, end) in ["load", "assist", "step"].into_iter().zip(ends) {
        let part = between(&scratch, end - 0.2, end - 0.05);
        assert!(number(&function(&part, name)["self_percent"]) > 90.0, "{part:#}");
        let rows = [&part["functions"], &part["arcs"]].map(|rows| rows.as_array().unwrap().clone()).concat();
        assert!(rows.iter().all(|row| row["calls"].is_null()));
        assert_eq!(part["unfiltered_seconds"], whole["unfiltered_seconds"]);
    }

    let halves = [scratch.report(&["--to", "0.25"]), scratch.report(&["--from", "250ms"])];
    for name in ["load", "assist", "step"] {
        let sum: f64 = halves.iter().map(|half| seconds(half, name, "self_seconds")).sum();
        assert!((sum - seconds(&whole, name, "self_seconds")).abs() < 1e-9, "{name}");
    }
    let from = (ends[2] - 0.2).to_string();
    for flags in [&["--top-down"][..], &["--lines"], &["--by", "thread"], &["--hide", "main"], &["--inline"]]
    {
        let shown = text(&scratch, &[&["--from", &from], flags].concat());
        assert!(shown.contains("step") && !shown.contains("load") && !shown.contains("assist"), "{shown}");
        assert!(line(&shown, "Range").contains("calls are unknown") && !shown.contains("-pg"), "{shown}");
    }
    for format in ["csv", "svg", "dot", "folded", "callgrind", "speedscope", "firefox"] {
        let written = text(&scratch, &["--from", &from, "--format", format]);
        assert!(written.contains("step") && !written.contains("assist"), "{written}");
    }
    let source = scratch.arcprof(&["annotate", "load", "--to", "0.25"]).ok().stdout;
    line(&source, "--to 0.25");
}

#[test]
fn a_range_divides_a_long_wait_and_applies_to_each_run_of_a_sum() {
    let (scratch, ends) = phases("wall");
    let (from, to) = (ends[0] + 0.2, ends[0] + 0.35);
    let part = between(&scratch, from, to);
    assert!((seconds(&part, "rest", "total_waiting_seconds") - 0.15).abs() < 0.04, "{part:#}");

    scratch.arcprof(&["merge", "-o", "profile.arcprof", "profile.arcprof", "profile.arcprof"]).ok();
    let twice = number(&between(&scratch, from, to)["total_seconds"]);
    assert!((twice - 2.0 * number(&part["total_seconds"])).abs() < 1e-9);
    scratch.arcprof(&["report", "--from", "600"]).exits(1).says("the recording ends at");
    scratch.arcprof(&["report", "--from", "0.5", "--to", "0.2"]).exits(1).says("is empty");
    for bad in ["-1", "soon", "nan", "inf"] {
        scratch.arcprof(&["report", &format!("--from={bad}")]).exits(2).says("seconds");
    }
}

#[test]
fn a_profile_from_before_the_timeline_says_what_it_lacks() {
    let (scratch, old) = (Scratch::new(), project("tests/fixtures/format-1.arcprof"));
    let old = old.to_str().unwrap();
    scratch.arcprof(&["report", old, "--to", "1"]).exits(1).says("has no timeline").says("arcprof record");
    let report = scratch.report(&[old]);
    let top = &report["functions"][0];
    let unknown = [&report["kernel_seconds"], &report["ready_seconds"], &top["self_kernel_seconds"]];
    assert!(
        unknown.iter().all(|value| value.is_null()) && top.get("total_ready_seconds") == Some(&Value::Null)
    );
}

#[test]
fn kernel_time_is_told_from_user_time_and_faults_from_system_calls() {
    let scratch = built("kinds.c", GCC);
    for rate in [&[][..], &["--rate", "1000"]] {
        scratch.arcprof(&[&["record"], rate, &["--", "./prog"]].concat()).ok();
        let report = scratch.report(&[]);
        let kernel =
            |name| seconds(&report, name, "total_kernel_seconds") / seconds(&report, name, "total_seconds");
        assert!(kernel("touch") > 0.55 && kernel("drain") > 0.85 && kernel("compute") < 0.15, "{report:#}");
        assert_eq!(report["ready_seconds"], Value::Null);
        let own: f64 = report["functions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| number(&row["self_kernel_seconds"]))
            .sum();
        assert!((own - number(&report["kernel_seconds"])).abs() < 1e-9);
        // `drain` has more of the kernel's time, but asked for it.
        let message = &row(&report["diagnostics"], "code", "page-faults")["message"];
        assert!(message.as_str().unwrap().starts_with("touch spends"), "{message}");
    }
    let shown = text(&scratch, &[]);
    assert!(line(&shown, "Running").contains("in the kernel") && line(&shown, "function").contains("kernel"));
}

#[test]
fn waiting_for_a_cpu_is_told_from_being_blocked() {
    let scratch = built("kinds.c", GCC);
    scratch.arcprof(&["record", "--clock", "wall", "--", "./prog", "crowd"]).ok();
    let report = scratch.report(&[]);
    let [ready, waiting] =
        ["total_ready_seconds", "total_waiting_seconds"].map(|key| seconds(&report, "compute", key));
    assert!(ready > 0.4 && ready > 0.95 * waiting, "{report:#}");
    let [ready, waiting] =
        ["total_ready_seconds", "total_waiting_seconds"].map(|key| seconds(&report, "nap", key));
    assert!(waiting - ready > 0.2 && ready < 0.4 * waiting, "{report:#}");
    assert!(!findings(&report).contains(&"page-faults"));
    let shown = text(&scratch, &[]);
    assert!(
        line(&shown, "Waiting").contains("ready for a CPU") && line(&shown, "blocked ").contains("ready")
    );
}

#[test]
fn idle_threads_are_left_out_of_text_but_not_of_json() {
    let scratch = built("pool.c", GCC);
    let brief = scratch.arcprof(&["record", "--clock", "wall", "--", "./prog"]).ok().stderr;
    assert!(brief.contains("render") && brief.contains("100 idle threads"), "{brief}");
    let shown = text(&scratch, &["--top-down", "--min-percent", "5"]);
    assert!(line(&shown, "Idle").contains("100 idle threads") && shown.contains("--idle"));
    assert!(shown.contains("query") && shown.contains("render"), "{shown}");
    let all = text(&scratch, &["--top-down", "--min-percent", "5", "--idle"]);
    assert!(all.contains("pause") && !all.contains("render") && !all.contains("Idle"), "{all}");
    for asked in [["--thread", "pool"], ["--focus", "idle"]] {
        assert!(!text(&scratch, &asked).contains("Idle"));
    }

    let report = scratch.report(&["--by", "thread-name"]);
    assert!(number(&function(&report, "idle")["total_percent"]) > 95.0);
    let pool = row(&report["groups"], "name", "pool");
    assert!(
        pool["threads"] == 100 && pool["tid"].is_null() && report["groups"].as_array().unwrap().len() == 2
    );
    line(&text(&scratch, &["--by", "thread-name", "--idle"]), "pool (100 threads)");
}

#[test]
fn processes_show_their_arguments() {
    let scratch = built("pool.c", GCC);
    let long = "x".repeat(5000);
    let script = format!("./prog compile 'a b'; ./prog link '\x1b[2J' ''; ./prog {long}");
    scratch.arcprof(&["record", "--", "sh", "-c", &script]).ok();
    let groups = scratch.report(&["--by", "process"])["groups"].take();
    let count = |words: &[&str]| {
        groups.as_array().unwrap().iter().filter(|row| row["arguments"] == Value::from(words)).count()
    };
    // Each forks a child, after it has changed its own copy.
    assert_eq!([count(&["compile", "a b"]), count(&["link", "\x1b[2J", ""])], [2, 2], "{groups:#}");
    assert_eq!(count(&[&format!("{}…", &long[..1024])]), 2);

    let shown = text(&scratch, &["--by", "process"]);
    assert!(shown.contains("prog compile 'a b' (pid ") && !shown.contains('\x1b'), "{shown}");
    let linking = scratch.report(&["--by", "process", "--process", "prog link*"]);
    assert_eq!(linking["groups"].as_array().unwrap().len(), 2);
}

#[test]
fn spinning_at_an_openmp_barrier_is_a_finding() {
    let scratch = built("uneven.c", "gcc -O1 -g -fopenmp");
    scratch.sh("OMP_WAIT_POLICY=active $ARCPROF record -- ./prog").ok();
    let report = scratch.report(&[]);
    let message = &row(&report["diagnostics"], "code", "openmp-imbalance")["message"];
    assert!(message.as_str().unwrap().contains("difference is in main._omp_fn.0"), "{message}");
    scratch.sh("OMP_WAIT_POLICY=passive $ARCPROF record -- ./prog").ok();
    assert!(!findings(&scratch.report(&[])).contains(&"openmp-imbalance"));
}
