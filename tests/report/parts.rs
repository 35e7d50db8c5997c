//! Threads, processes, ranks, modules, and the wall clock.

use serde_json::Value;

use crate::support::{Scratch, function};
use crate::{assert_percent, built, line, number, row, text};

fn crew() -> Scratch {
    built("crew.c", "gcc -O2 -g -pg -pthread")
}

fn has(report: &Value, name: &str) -> bool {
    report["functions"].as_array().unwrap().iter().any(|row| row["name"] == name)
}

#[test]
fn time_is_split_and_filtered_by_thread_and_process() {
    let scratch = crew();
    scratch.arcprof(&["record", "--", "./prog", "2"]).ok();
    let threads = scratch.report(&["--by", "thread"]);
    let smith = row(&threads["groups"], "name", "smith");
    assert_percent(&smith["self_percent"], 33.3);
    assert_eq!(smith["functions"][0]["function"], "hammer");

    for chosen in ["smith", "sm?t*", &smith["tid"].to_string()] {
        let report = scratch.report(&["--thread", chosen]);
        assert_percent(&function(&report, "hammer")["self_percent"], 100.0);
        assert!(!has(&report, "saw") && report["unfiltered_seconds"] == threads["total_seconds"]);
    }
    let child = &scratch.report(&["--by", "process"])["groups"][1];
    let report = scratch.report(&["--process", &child["pid"].to_string()]);
    assert!(has(&report, "errand") && !has(&report, "hammer"));

    let shown = text(&scratch, &["--by", "thread"]);
    assert!(line(&shown, "Total").contains("4 threads, 2 processes") && !shown.contains('\x1b'));
    assert!(line(&shown, "joiner").contains(r"\u{1b}[2Jjoiner\n (tid "));
    let miss = scratch.arcprof(&["report", "--thread", "cooper"]).exits(1).says("smith (");
    assert_eq!((miss.stderr.lines().count(), miss.stderr.contains('\x1b')), (1, false));
    scratch.arcprof(&["report", "--rank", "0"]).exits(1).says("no ranks");

    for (grouping, ending) in [("module", "/prog"), ("file", "/crew.c")] {
        let top = &scratch.report(&["--by", grouping])["groups"][0];
        assert!(top["name"].as_str().unwrap().ends_with(ending));
        assert_percent(&top["self_percent"], 100.0);
    }
}

#[test]
fn ranks_show_their_imbalance() {
    let scratch = crew();
    scratch.sh("OMPI_COMM_WORLD_RANK=0 $ARCPROF record -o %r.arcprof -- ./prog 0").ok();
    scratch.sh("OMPI_COMM_WORLD_RANK=7 $ARCPROF record -o %r.arcprof -- ./prog 2").ok();
    let report = scratch.report(&["0.arcprof", "7.arcprof"]);
    let saw = function(&report, "saw");
    let spread = &saw["self_over_ranks"];
    assert!(number(&spread["min_seconds"]) < 0.05 && number(&spread["max_seconds"]) > 0.1, "{spread}");
    assert!((number(&spread["mean_seconds"]) - number(&saw["self_seconds"]) / 2.0).abs() < 1e-12, "{saw}");
    assert!(spread["max_rank"] == 7 && report["ranks"] == 2 && report["runs"] == 1);
    line(&text(&scratch, &["0.arcprof", "7.arcprof"]), "Over 2 ranks");

    let one = scratch.report(&["0.arcprof", "7.arcprof", "--rank", "5-9", "--by", "rank"]);
    assert_eq!(
        (function(&one, "saw")["calls"].as_u64(), one["groups"][0]["rank"].as_u64()),
        (Some(1), Some(7))
    );
    scratch.arcprof(&["report", "0.arcprof", "7.arcprof", "--rank", "3"]).exits(1).says("no rank 3");
    scratch.arcprof(&["report", "--rank", "3-1"]).exits(2);
}

#[test]
fn the_wall_clock_tells_waiting_from_running() {
    let scratch = crew();
    scratch.arcprof(&["record", "--clock", "wall", "--", "./prog", "1", "nap"]).ok();
    let report = scratch.report(&[]);
    let (nap, saw) = (function(&report, "nap"), function(&report, "saw"));
    assert!(
        number(&nap["total_waiting_seconds"]) > 0.15 && number(&nap["total_running_seconds"]) < 0.05,
        "{nap}"
    );
    assert!(number(&saw["self_running_seconds"]) > 0.05, "{saw}");
    let shown = text(&scratch, &[]);
    assert!(line(&shown, "Total").contains("running") && line(&shown, "Clock").contains("wall time"));
    line(shown.split("Running and waiting").nth(1).unwrap(), " nap");
}

#[test]
fn unknown_calls_get_advice_that_fits_and_a_library_has_a_lower_bound() {
    let (scratch, file) = (Scratch::new(), crate::support::project("tests/fixtures/format-1-full.arcprof"));
    let text =
        |flags: &[&str]| scratch.arcprof(&[&["report", file.to_str().unwrap()], flags].concat()).ok().stdout;
    let legends = |text: String| {
        text.lines().filter(|line| line.starts_with("? ")).map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(
        legends(text(&[])),
        ["? calls unknown: inlined, jumped to, or in a module that --count-in can add"]
    );
    assert!(matches!(&legends(text(&["--to", "1"]))[..], [only] if only.contains("range of time")));
    let modules = text(&["--by", "module"]);
    let library = modules.lines().find(|line| line.ends_with("/libc.so.6")).unwrap();
    assert!(library.contains('≥'), "{modules}");
}
