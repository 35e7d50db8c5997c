//! The public library, against the command's JSON.

use arcprof::{Clock, Profile};
use serde_json::json;

use crate::support::function;
use crate::{after, with_fixture};

#[test]
fn it_agrees_with_the_command() {
    let scratch = with_fixture();
    let (profile, report) =
        (Profile::open(scratch.path("a.arcprof")).unwrap(), scratch.report(&["a.arcprof"]));
    assert_eq!((profile.clock(), profile.unit(), profile.runs()), (Clock::Wall, "seconds", 2));
    assert!(!profile.totals_are_estimated());
    assert_eq!(profile.functions().len(), report["functions"].as_array().unwrap().len());
    assert!(profile.functions().is_sorted_by(|a, b| a.self_seconds() >= b.self_seconds()));

    let (ours, theirs) = (profile.function("verify").unwrap(), function(&report, "verify"));
    let [own, total] = [ours.self_percent_interval(), ours.total_percent_interval()].map(Option::unwrap);
    for (value, expected) in [
        (profile.total_seconds(), &report["total_seconds"]),
        (ours.self_seconds(), &theirs["self_seconds"]),
        (ours.total_seconds(), &theirs["total_seconds"]),
        (own[1], &theirs["self_percent_interval"][1]),
        (total[0], &theirs["total_percent_interval"][0]),
    ] {
        assert!((value - expected.as_f64().unwrap()).abs() < 1e-6, "{value} {expected}");
    }
    assert_eq!(json!([ours.module(), ours.calls()]), json!([theirs["module"], theirs["calls"]]));
    let edge = ours.callees().next().unwrap();
    assert_eq!((edge.caller().name(), edge.callee().name(), edge.calls()), ("verify", "checksum", Some(2)));
    assert!(edge.total_seconds() > 0.0 && edge.total_seconds() <= ours.total_seconds());
    assert!(profile.function("absent").is_none());
}

#[test]
fn it_opens_gmon_files_and_explains_failures() {
    let scratch = after("cc -O2 -pg split.c -o prog; ./prog 10");
    let profile = Profile::open_all(["gmon.out", "prog", "gmon.out"].map(|name| scratch.path(name))).unwrap();
    let quarter = profile.function("quarter").unwrap();
    assert_eq!((quarter.calls(), quarter.total_percent_interval()), (Some(80), None));
    assert!(profile.totals_are_estimated());
    assert!(profile.findings().any(|it| it.code() == "few-samples" && it.message().contains("--repeat")));

    let error: Box<dyn std::error::Error + Send + Sync> =
        Profile::open(scratch.path("split.c")).unwrap_err().into();
    assert!(error.to_string().contains("split.c: it is not an .arcprof file"), "{error}");
    assert!(Profile::open_all([""; 0]).is_err());
}

#[test]
fn a_profile_can_be_shared_between_threads() {
    let scratch = with_fixture();
    let profile = Profile::open(scratch.path("a.arcprof")).unwrap();
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| profile.runs()).join().unwrap()), 2);
}
