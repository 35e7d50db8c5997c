//! `--own`, `--merge-instances` and `--short-names`.

use serde_json::Value;

use crate::support::Scratch;
use crate::{assert_percent, built, line, number, text};

fn recorded(source: &str, compile: &str) -> Scratch {
    let scratch = built(source, compile);
    scratch.arcprof(&["record", "--", "./prog"]).ok();
    scratch
}

fn rows_with<'a>(report: &'a Value, words: &str) -> Vec<&'a Value> {
    report["functions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["name"].as_str().unwrap().contains(words))
        .collect()
}

/// Asserts that `--own` moves the time to the lines of `source`, and loses none.
#[track_caller]
fn moves_time_to(scratch: &Scratch, source: &str) {
    let share = |report: &Value| -> f64 {
        let is_own = |row: &&Value| {
            row["file"].as_str().is_some_and(|file| file.ends_with(source) || file.ends_with("burn.h"))
        };
        report["lines"]
            .as_array()
            .unwrap()
            .iter()
            .filter(is_own)
            .map(|row| number(&row["self_percent"]))
            .sum()
    };
    let (plain, own) = (scratch.report(&["--lines"]), scratch.report(&["--lines", "--own"]));
    println!("{source}: {:.1}% on its own lines, and {:.1}% with --own", share(&plain), share(&own));
    assert!(share(&plain) < 60.0 && share(&own) > 95.0, "{}", text(scratch, &["--lines", "--own"]));
    assert!((number(&plain["total_seconds"]) - number(&own["total_seconds"])).abs() < 1e-6);
}

#[test]
fn the_cpp_library_is_charged_to_the_lines_that_use_it() {
    let scratch = recorded("words.cc", "g++ -O2 -g");
    moves_time_to(&scratch, "words.cc");
    let own = scratch.report(&["--own"]);
    assert_percent(&rows_with(&own, "match(")[0]["self_percent"], 50.0);
    // The comparison is inlined into the library's sort.
    assert_percent(
        &rows_with(&own, "lambda").iter().map(|row| number(&row["self_percent"])).sum::<f64>().into(),
        25.0,
    );
    assert!(rows_with(&own, "_Executor").is_empty() && rows_with(&own, "__libc_start").is_empty());
    let source = scratch.arcprof(&["annotate", "--own", "match"]).ok().stdout;
    assert_percent(
        &line(&source, "the search").split_whitespace().next().unwrap().parse::<f64>().unwrap().into(),
        50.0,
    );

    assert_eq!(rows_with(&own, "tally<").len(), 2);
    let merged = scratch.report(&["--own", "--merge-instances"]);
    let [tally] = rows_with(&merged, "tally")[..] else { panic!("{merged:#}") };
    assert_eq!(tally["name"], "tally");
    assert_percent(&tally["self_percent"], 25.0);

    let (full, short) =
        (text(&scratch, &["-f", "folded"]), text(&scratch, &["-f", "folded", "--short-names"]));
    let microseconds = |folded: &str| {
        folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<i64>().unwrap()).sum::<i64>()
    };
    assert!(short.len() * 4 < full.len() && short.contains(";main;match;std::"), "{short}");
    assert!((microseconds(&full) - microseconds(&short)).abs() < 1000);
    scratch.arcprof(&["report", "--short-names"]).exits(2).says("--format folded");
}

#[test]
fn rusts_iterators_are_charged_to_the_lines_that_use_them() {
    let scratch = recorded("chains.rs", "rustc --edition 2021 -O -g");
    moves_time_to(&scratch, "chains.rs");
    assert_eq!(rows_with(&scratch.report(&["--own"]), "distinct").len(), 2);
    assert_eq!(rows_with(&scratch.report(&["--own", "--merge-instances"]), "distinct").len(), 1);
}
