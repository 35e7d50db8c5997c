//! `arcprof compare` on real recordings. The rates of error are tested on simulated ones.

use crate::support::{findings, function};
use crate::{after, with_fixture};

#[test]
fn a_slowdown_is_found_across_a_rebuild_and_a_new_name() {
    let scratch = after(
        "cc -O2 -pg -DEXTRA=dropped split.c -o old; cc -O1 -pg -DEXTRA=added split.c -o new
         $ARCPROF record -o base.arcprof --repeat 4 -- ./old 400
         $ARCPROF record -o new.arcprof --repeat 5 -- ./new 400 300",
    );
    let compare =
        |flags: &[&str]| scratch.arcprof(&[&["compare", "base.arcprof", "new.arcprof"], flags].concat());
    let json = compare(&["--format", "json"]).json();
    assert_eq!((&json["schema"], &json["base_runs"], &json["new_runs"]), (&1.into(), &4.into(), &5.into()));
    assert_eq!(findings(&json), ["commands-differ"]);
    let quarter = function(&json, "quarter");
    assert_eq!((&quarter["verdict"], &quarter["module"]), (&"slower".into(), &"new".into()), "{json:#}");
    assert_eq!((&quarter["base_calls"], &quarter["new_calls"]), (&40.into(), &40.into()));
    let [change, low, high] =
        [&quarter["change_percent"], &quarter["change_interval"][0], &quarter["change_interval"][1]]
            .map(|number| number.as_f64().unwrap());
    assert!(0.0 < low && low < change && change < high, "{quarter}");
    assert!((0.25..0.55).contains(&quarter["new_seconds"].as_f64().unwrap()), "{quarter}");
    for (name, presence, base_calls, new_calls) in [("added", "new", 0, 1), ("dropped", "vanished", 1, 0)] {
        let row = function(&json, name);
        assert!(
            row["presence"] == presence && row["base_calls"] == base_calls && row["new_calls"] == new_calls
        );
    }

    let text = compare(&["--fail-above", "20"]).exits(1).says("quarter (+").stdout;
    let line =
        |name: &str| text.lines().find(|line| line.ends_with(name)).unwrap_or_else(|| panic!("{text}"));
    assert!(line("quarter").contains("slower") && line("added (new)").contains("0 → 1"), "{text}");
    assert!(line("dropped (vanished)").contains("1 → 0") && !text.contains('\x1b'), "{text}");
    compare(&["--fail-above", "5000%"]).ok();
    let mirrored = scratch.arcprof(&["compare", "-f", "json", "new.arcprof", "base.arcprof"]).json();
    assert_eq!(function(&mirrored, "quarter")["verdict"], "faster");
    let narrow = scratch.sh("COLUMNS=60 $ARCPROF compare base.arcprof new.arcprof").ok().stdout;
    assert!(narrow.lines().all(|line| line.chars().count() <= 60), "{narrow}");
}

#[test]
fn a_profile_does_not_differ_from_itself() {
    let scratch = with_fixture();
    scratch.arcprof(&["compare", "--fail-above", "0", "-o", "same.json", "a.arcprof", "a.arcprof"]).ok();
    let json: serde_json::Value = serde_json::from_slice(&scratch.read("same.json")).unwrap();
    let rows = json["functions"].as_array().unwrap();
    assert!(
        rows.len() > 1 && rows.iter().all(|row| row["verdict"] == "unclear" && row["presence"] == "both")
    );
    scratch.arcprof(&["compare", "-o", "a.arcprof", "a.arcprof", "a.arcprof"]).exits(1).says("would replace");
    for bad in ["--fail-above=-1", "--fail-above=nan", "--fail-above=ten"] {
        scratch.arcprof(&["compare", bad, "a.arcprof", "a.arcprof"]).exits(2);
    }
}

#[test]
fn single_runs_and_unlike_profiles() {
    let scratch = after(
        "cc -O2 -pg split.c -o prog; ./prog 10; $ARCPROF merge -o old prog gmon.out
         $ARCPROF record -o cpu -- ./prog 10; $ARCPROF record -o wall --clock wall -- ./prog 10",
    );
    for file in ["cpu", "old"] {
        let text = scratch.arcprof(&["compare", file, file]).ok().stdout;
        assert!(text.contains("single-run") && text.contains("cannot be known"), "{text}");
    }
    scratch.arcprof(&["compare", "cpu", "wall"]).exits(1).says("same --clock");
    scratch.arcprof(&["compare", "cpu", "old"]).exits(1).says("gmon data");
    scratch.arcprof(&["compare", "gmon.out", "old"]).exits(1).says("arcprof merge");
}
