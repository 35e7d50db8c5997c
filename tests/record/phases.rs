//! Choosing when to record, through the runtime and through perf events.

use serde_json::Value;

use crate::harness::{blocked_seconds, figure};
use crate::support::{Scratch, findings};

const BUILDS: [&str; 2] = ["-pg", "-static"];

fn built(flags: &str) -> Scratch {
    let scratch = Scratch::with(&["tests/programs/scripted.c", "tests/programs/burn.h"]);
    scratch
        .sh(&format!("gcc -O2 -g -fno-optimize-sibling-calls -pthread {flags} scripted.c -o scripted"))
        .ok();
    scratch
}

/// See tests/programs/scripted.c for the script.
fn record(scratch: &Scratch, flags: &str, script: &str) -> Value {
    scratch
        .sh(&format!(r#"rm -f profile.arcprof; "$ARCPROF" record {flags} ./scripted {script} 2>said"#))
        .exits(7);
    scratch.report(&[])
}

/// Asserts how many times each of the phases a, b and c was recorded.
#[track_caller]
fn assert_phases(report: &Value, build: &str, times: [f64; 3]) {
    for (phase, times) in ["a", "b", "c"].into_iter().zip(times) {
        let step = format!("step_{phase}");
        let running = figure(report, &step, "total_seconds") - figure(report, &step, "total_waiting_seconds");
        assert!((running - 0.2 * times).abs() <= 0.05 * times, "{step} ran for {running} s in {report:#}");
        assert_eq!(
            figure(report, &step, "calls"),
            if build == "-pg" { 1000.0 * times } else { 0.0 },
            "{step}"
        );
        if report["clock"] == "wall" {
            let slept = blocked_seconds(report, &format!("sleep_{phase}"));
            assert!((slept - 0.1 * times).abs() <= 0.05 * times, "{phase} slept for {slept} s in {report}");
        }
    }
    assert!(!findings(report).contains(&"unsampled-time"), "{report:#}");
}

fn stretches(report: &Value) -> Vec<(f64, f64)> {
    let all = report["executions"][0]["recorded"].as_array().unwrap().iter();
    all.map(|stretch| (stretch[0].as_f64().unwrap(), stretch[1].as_f64().unwrap())).collect()
}

#[test]
fn a_signal_pauses_and_resumes_samples_and_counts() {
    for build in BUILDS {
        let scratch = built(build);
        let report = record(&scratch, "--clock wall --paused --toggle-signal USR2", "atbtbctb");
        assert_phases(&report, build, [0.0, 2.0, 0.0]);
        assert_eq!(stretches(&report).len(), 2);
        assert_phases(&record(&scratch, "--toggle-signal SIGUSR2", "atb"), build, [1.0, 0.0, 0.0]);
    }
}

#[test]
fn after_the_duration_the_profile_is_written_and_the_program_runs_on() {
    for build in BUILDS {
        let scratch = built(build);
        // The program waits for the delay to end, and later for the file.
        let report = record(&scratch, "--delay 1.5 --duration 2", "awbpc");
        assert_phases(&report, build, [0.0, 1.0, 0.0]);
        let [(start, end)] = stretches(&report)[..] else { panic!("{report:#}") };
        assert!((1.5..2.0).contains(&start) && (2.0..2.5).contains(&(end - start)), "{start} to {end}");
        let text = scratch.arcprof(&["report"]).ok().stdout;
        assert!(text.lines().any(|line| line.starts_with("Recorded") && line.contains("from 1.")), "{text}");
    }
}

#[test]
fn repeated_runs_with_a_duration_do_not_overlap() {
    let scratch = Scratch::new();
    let script = "echo start >>log; sleep 0.3; echo end >>log; exit 3";
    scratch.arcprof(&["record", "-i", "--repeat", "2", "--duration", "0.1", "sh", "-c", script]).exits(3);
    assert_eq!(scratch.read("log"), b"start\nend\nstart\nend\n");
    assert_eq!(scratch.report(&[])["runs"], 2);
}

#[test]
fn with_no_signal_the_program_itself_ends_the_pause() {
    let report = record(&built("-pg"), "--paused", "amb");
    assert_phases(&report, "-pg", [0.0, 1.0, 0.0]);
}

#[test]
fn a_recording_that_never_began_says_so() {
    let scratch = built("-pg");
    for flags in ["--delay 60", "--paused", "--paused --toggle-signal 12"] {
        let report = record(&scratch, flags, "a");
        assert_eq!(
            (findings(&report), report["samples"].as_u64()),
            (vec!["nothing-recorded"], Some(0)),
            "{flags}"
        );
    }
}

#[test]
fn senseless_times_and_signals_are_refused() {
    let scratch = Scratch::new();
    for flag in [
        "--duration=0",
        "--duration=nan",
        "--delay=-1",
        "--delay=1e30",
        "--toggle-signal=KILL",
        "--toggle-signal=INT",
        "--toggle-signal=x",
    ] {
        scratch.arcprof(&["record", flag, "true"]).exits(125).says(flag.split('=').next().unwrap());
    }
}
