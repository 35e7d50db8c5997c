use proptest::prelude::*;

use super::*;
use crate::analysis::summary::Summary;
use crate::profile::sketch::{Sketch, any_profile, close, id, seeded};
use crate::profile::{FunctionId, Origin};

/// A function's self time, total time and calls.
fn figures(profile: &Profile, name: &str) -> (f64, f64, Option<u64>) {
    let row = &Summary::of(profile)[id(profile, name)];
    (row.own.seconds, row.total.seconds, row.calls)
}

fn callers(profile: &Profile, name: &str) -> Vec<(String, Option<u64>)> {
    let summary = Summary::of(profile);
    let arcs = summary[id(profile, name)].callers.iter().map(|&at| &summary.arcs[at]);
    arcs.map(|arc| (profile[arc.caller].name.clone(), arc.calls)).collect()
}

fn with(filter: fn(Profile, &[FunctionId]) -> Profile, profile: Profile, names: &[&str]) -> Profile {
    let functions: Vec<FunctionId> = names.iter().map(|name| id(&profile, name)).collect();
    filter(profile, &functions)
}

/// `a` and `b` both call `shared`, which calls `leaf`; only `a` calls `private`.
fn calls(sketch: Sketch) -> Profile {
    let sketch =
        sketch.calls("main", "a", 1).calls("main", "b", 1).calls("a", "shared", 1).calls("b", "shared", 3);
    sketch.calls("shared", "leaf", 40).calls("a", "private", 2).calls("private", "inner", 6).finish()
}

fn recorded() -> Profile {
    let sketch = Sketch::recording().time("main;a;shared;leaf", 6.0).time("main;b;shared;leaf", 2.0);
    calls(sketch.time("main;b;shared", 4.0).time("main;a;private;inner", 1.0))
}

fn estimated() -> Profile {
    calls(Sketch::gmon().time("leaf", 8.0).time("shared", 4.0).time("inner", 1.0))
}

#[test]
fn focus_keeps_only_the_counts_that_are_certain() {
    let profile = with(focus, recorded(), &["a"]);
    assert_eq!(profile.total_seconds(), 7.0);
    assert_eq!(figures(&profile, "shared"), (0.0, 6.0, Some(1)));
    assert!(!profile[id(&profile, "shared")].calls_are_lower_bound);
    assert_eq!(figures(&profile, "inner"), (1.0, 1.0, Some(6)));
    assert_eq!(figures(&profile, "leaf"), (6.0, 6.0, None));
    assert!(!Summary::of(&profile)[id(&profile, "b")].is_active());
}

#[test]
fn focus_on_a_gmon_file_keeps_the_estimate() {
    let profile = with(focus, estimated(), &["a"]);
    assert_eq!(figures(&profile, "a"), (0.0, 4.0, Some(1)));
    assert_eq!((profile.total_seconds(), figures(&profile, "leaf").0), (4.0, 2.0));
}

#[test]
fn hidden_time_goes_to_the_caller_that_was_sampled() {
    let profile = with(hide, recorded(), &["shared", "private"]);
    assert_eq!(figures(&profile, "b"), (4.0, 6.0, Some(1)));
    assert_eq!(callers(&profile, "inner"), [("a".to_owned(), Some(6))]);
    assert_eq!(callers(&profile, "leaf"), [("a".to_owned(), None), ("b".to_owned(), None)]);
    assert_eq!(figures(&profile, "leaf").2, Some(40));
}

#[test]
fn hidden_time_in_a_gmon_file_follows_the_calls() {
    let profile = with(hide, estimated(), &["shared"]);
    assert_eq!(figures(&profile, "b"), (3.0, 9.0, Some(1)));
    assert_eq!(callers(&profile, "leaf"), [("b".to_owned(), Some(30)), ("a".to_owned(), Some(10))]);
}

#[test]
fn time_with_no_caller_left_is_not_lost() {
    let profile = with(hide, Sketch::recording().time("main;a", 2.0).finish(), &["main", "a"]);
    assert_eq!(figures(&profile, "[hidden]"), (2.0, 2.0, None));
}

fn found(pattern: &str) -> Result<Vec<String>, String> {
    let stack = "area;geo::Disc::area() const;geo::Box::area() const;geo::scale(int, char*);geo::scale(double);\
                 int geo::sum<int>(int);libm.so.6!sqrt;sqrt;parse_header";
    let profile = Sketch::recording().time(stack, 1.0).finish();
    let name = |id: FunctionId| {
        format!("{}!{}", profile[profile[id].module].name(), profile[id].name).replace("prog!", "")
    };
    Ok(find_functions(&profile, pattern).map_err(|miss| miss.to_string())?.into_iter().map(name).collect())
}

#[test]
fn the_strictest_reading_of_a_name_wins() {
    let cases: [(&str, &[&str]); 9] = [
        ("area", &["area"]),
        ("Disc::area", &["geo::Disc::area() const"]),
        ("geo::scale", &["geo::scale(int, char*)", "geo::scale(double)"]),
        ("scale(int,char *)", &["geo::scale(int, char*)"]),
        ("sum", &["int geo::sum<int>(int)"]),
        ("Box::*", &["geo::Box::area() const"]),
        (" pars?_* ", &["parse_header"]),
        ("libm*:sqrt", &["libm.so.6!sqrt"]),
        ("prog:sqrt", &["sqrt"]),
    ];
    for (pattern, names) in cases {
        assert_eq!(found(pattern).unwrap(), names, "{pattern}");
    }
}

#[test]
fn a_miss_suggests_what_is_near() {
    for (pattern, near) in
        [("prase_header", "parse_header"), ("Scale", "geo::scale"), ("^pars.*", "parse_header")]
    {
        assert!(found(pattern).unwrap_err().ends_with(&format!("?\n  {near}")), "{pattern}");
    }
    assert!(found("zzzzzz").unwrap_err().contains("--all"));
}

#[test]
fn selections_combine() {
    let rank =
        |sketch: Sketch, rank| sketch.rank(rank).time("main", 1.0).thread("worker-1").time("work", 2.0);
    let profile = (0..4).fold(Sketch::recording(), rank).finish();
    let (threads, ranks) = (["worker*".to_owned()], ["0".parse().unwrap(), "2-9".parse().unwrap()]);
    let kept = Selection { threads: &threads, ranks: &ranks, processes: &[] }.apply(profile.clone()).unwrap();
    assert_eq!((kept.total_seconds(), kept.runs.len(), kept.validate()), (6.0, 3, Ok(())));

    let select = |processes: &str| {
        Selection { processes: &[processes.to_owned()], ..Default::default() }.apply(profile.clone())
    };
    assert_eq!(select("102").unwrap().runs[0].rank, Some(1));
    assert!(select("nobody").unwrap_err().to_string().contains("prog (100), prog (102)"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn hiding_keeps_the_total_and_every_other_count(profile in any_profile(), chosen in any::<u8>()) {
        let (hidden, visible): (Vec<_>, Vec<_>) =
            (0..profile.functions.len()).map(FunctionId::new).partition(|id| chosen >> id.0 & 1 == 1);
        let (before, filtered) = (Summary::of(&profile), hide(profile.clone(), &hidden));
        let after = Summary::of(&filtered);
        assert_eq!(filtered.validate(), Ok(()));
        assert!(close(before.total_seconds, after.total_seconds));
        assert!(hidden.iter().all(|&id| !after[id].is_active()));
        for id in visible {
            assert_eq!(before[id].calls.unwrap_or(0), after[id].calls.unwrap_or(0));
            assert!(profile.origin == Origin::Gmon || close(before[id].total.seconds, after[id].total.seconds));
        }
    }

    #[test]
    fn focus_keeps_exactly_its_function(profile in any_profile()) {
        let id = FunctionId::new(0);
        let (before, filtered) = (Summary::of(&profile), focus(profile, &[id]));
        let after = Summary::of(&filtered);
        assert_eq!(filtered.validate(), Ok(()));
        assert!(close(after.total_seconds, before[id].total.seconds));
        assert!(close(after[id].total.seconds, before[id].total.seconds));
        assert_eq!(after[id].calls, before[id].calls);
    }
}
