//! Error bars and verdicts against known truth, on real runs. The ignored tests take minutes:
//!
//!     cargo test --test trust experiments -- --ignored --nocapture

use serde_json::Value;

use crate::after;
use crate::support::{Scratch, function};

fn interval(report: &Value) -> [f64; 2] {
    [0, 1].map(|end| function(report, "quarter")["self_percent_interval"][end].as_f64().unwrap())
}

/// The width of the normal 95% interval for a share of 25%.
fn binomial_width(report: &Value) -> f64 {
    200.0 * 1.96 * (0.25 * 0.75 / report["samples"].as_f64().unwrap()).sqrt()
}

/// A folder with the program `work`, and the argument that makes it use about 0.4 s of CPU time.
fn with_work() -> (Scratch, f64) {
    let scratch = after("cc -O2 -pg work.c -o work; $ARCPROF record -- ./work 1e9");
    let seconds = scratch.report(&[])["total_seconds"].as_f64().unwrap();
    (scratch, (0.4e9 / seconds).round())
}

#[test]
fn an_interval_has_about_the_binomial_width() {
    let scratch = after("cc -O2 -pg split.c -o prog; $ARCPROF record -- ./prog 1000");
    let report = scratch.report(&[]);
    let [low, high] = interval(&report);
    assert!((0.6..1.5).contains(&((high - low) / binomial_width(&report))), "{report:#}");
}

#[test]
#[ignore = "records 100 runs"]
fn intervals_hold_the_truth() {
    let (scratch, units) = with_work();
    let (mut held, mut widest, mut sum) = (0, 0.0f64, 0.0);
    for _ in 0..100 {
        scratch.sh(&format!("$ARCPROF record -- ./work {units}")).ok();
        let report = scratch.report(&[]);
        let [low, high] = interval(&report);
        let ratio = (high - low) / binomial_width(&report);
        (held, widest, sum) =
            (held + i32::from((low..=high).contains(&25.0)), widest.max(ratio), sum + ratio);
    }
    println!(
        "{held} of 100 held 25%; widths were {:.2} times the binomial, at most {widest:.2}",
        sum / 100.0
    );
    assert!(held >= 90 && widest <= 1.5);
}

#[test]
#[ignore = "records 240 runs"]
fn verdicts_tell_a_slowdown_from_noise() {
    let (scratch, units) = with_work();
    let (mut false_alarms, mut found) = (0, 0);
    for _ in 0..10 {
        for (file, added) in [("base", 0), ("same", 0), ("slower", 60)] {
            scratch.sh(&format!("$ARCPROF record -o {file} --repeat 8 -- ./work {units} {added}")).ok();
        }
        let [same, slower] =
            ["same", "slower"].map(|new| scratch.arcprof(&["compare", "-f", "json", "base", new]).json());
        let mut rows = same["functions"].as_array().unwrap().iter().chain([&same["total"]]);
        false_alarms += i32::from(rows.any(|row| row["verdict"] != "unclear"));
        found += i32::from(function(&slower, "quarter")["verdict"] == "slower");
    }
    println!("of 10 trials, {false_alarms} flagged an unchanged program and {found} found the slowdown");
    assert!(false_alarms <= 1 && found >= 9);
}
