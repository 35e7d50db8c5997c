//! Several runs in one profile.

use crate::harness::with_work;
use crate::support::{Scratch, function};

fn lines(scratch: &Scratch, name: &str) -> Vec<String> {
    String::from_utf8(scratch.read(name)).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn warm_up_runs_are_discarded_and_each_run_is_prepared_for() {
    let scratch = with_work();
    let prepare = "./work 1; echo prepared >>log";
    scratch
        .arcprof(&[
            "record",
            "--repeat",
            "3",
            "--warmup",
            "2",
            "--prepare",
            prepare,
            "sh",
            "-c",
            "./work 1; echo ran >>log",
        ])
        .ok();
    assert_eq!(lines(&scratch, "log"), ["prepared", "ran"].repeat(5));
    let report = scratch.report(&[]);
    assert_eq!(report["runs"], 3);
    assert_eq!(function(&report, "step")["calls"], 300);
}

#[test]
fn every_run_reads_a_file_on_standard_input_from_the_start() {
    let scratch = Scratch::new();
    scratch.write("input", "text\n");
    assert_eq!(scratch.sh(r#""$ARCPROF" record --repeat 3 cat <input"#).ok().stdout, "text\n".repeat(3));
}

#[test]
fn a_failure_ends_the_series_and_keeps_its_runs() {
    let scratch = with_work();
    scratch.arcprof(&["record", "--repeat", "4", "./work", "1", "7"]).exits(7).says("--ignore-failure");
    assert_eq!(scratch.report(&[])["runs"], 1);
    scratch.arcprof(&["record", "--repeat", "4", "--ignore-failure", "./work", "1", "7"]).exits(7);
    assert_eq!(scratch.report(&[])["runs"], 4);

    // Neither of these gets as far as a run that counts.
    scratch.arcprof(&["record", "--warmup", "1", "./work", "1", "7"]).exits(7);
    scratch.arcprof(&["record", "--prepare", "false", "./work", "1"]).exits(125).says("--prepare");
    assert_eq!(scratch.report(&[])["runs"], 4);

    scratch.arcprof(&["record", "--repeat", "4", "--prepare", "mkdir once", "./work", "1"]).exits(125);
    assert_eq!(scratch.report(&[])["runs"], 1);
}

#[test]
fn runs_go_on_until_the_intervals_are_narrow_or_the_cap_is_reached() {
    let scratch = with_work();
    scratch.arcprof(&["record", "--until-error", "12", "./work", "20"]).ok();
    let report = scratch.report(&[]);
    let interval = &function(&report, "step")["self_percent_interval"];
    assert!(interval[1].as_f64().unwrap() - interval[0].as_f64().unwrap() <= 12.0, "{interval}");
    assert!((3..100).contains(&report["runs"].as_u64().unwrap()), "{}", report["runs"]);

    scratch
        .arcprof(&["record", "--until-error", "0.01", "--max-runs", "4", "./work", "5"])
        .ok()
        .says("after 4 runs");
    assert_eq!(scratch.report(&[])["runs"], 4);
}
