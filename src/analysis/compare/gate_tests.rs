//! Causes, moved time, matching and gates, on profiles that are written out in full.

use super::*;
use crate::profile::sketch::Sketch;
use crate::profile::{Ending, Run};

/// Eight runs, each within 1% of these seconds for each stack, and with these calls.
fn runs(mut sketch: Sketch, stacks: &[(&str, f64)], calls: &[(&str, &str, u64)]) -> Profile {
    for run in 0..8 {
        sketch = sketch.run(Run { ending: Some(Ending::Exit(0)), ..Run::default() });
        for &(stack, seconds) in stacks {
            sketch = sketch.time(stack, seconds * (0.99 + 0.01 * f64::from(run % 3)));
        }
        for &(caller, callee, count) in calls {
            sketch = sketch.calls(caller, callee, count);
        }
    }
    let mut profile = sketch.finish();
    profile.modules[0].instrumented = !calls.is_empty();
    profile
}

fn timed(stacks: &[(&str, f64)]) -> Profile {
    runs(Sketch::recording(), stacks, &[])
}

fn compare(base: &[(&str, f64)], new: &[(&str, f64)]) -> Comparison {
    Comparison::of(&timed(base), &timed(new)).unwrap()
}

fn slower(comparison: &Comparison) -> Vec<&str> {
    let functions = comparison.functions.iter().filter(|it| it.time.verdict == Verdict::Slower);
    functions.map(|it| &*it.name).collect()
}

fn culprits(comparison: &Comparison, percent: f64) -> Vec<&str> {
    comparison.regressions(percent).map(|it| &*it.name).collect()
}

/// Each as `caller>function(spent in)`.
fn causes(comparison: &Comparison) -> Vec<String> {
    let name = |row: &usize| comparison.function(*row).name.clone();
    let cause = |cause: &Cause| {
        let path: Vec<_> = cause.callers.iter().chain([&cause.function]).map(name).collect();
        format!("{}({})", path.join(">"), cause.spent_in.as_ref().map(name).unwrap_or_default())
    };
    comparison.causes.iter().map(cause).collect()
}

#[test]
fn the_cause_is_the_own_function_above_a_slower_library() {
    let with = |seconds| {
        [("main;parse;/lib/libc.so.6!strcmp", 20.0), ("main;lookup;/lib/libc.so.6!strcmp", seconds)]
    };
    let comparison = compare(&with(5.0), &with(15.0));
    assert_eq!(
        (slower(&comparison), causes(&comparison)),
        (vec!["strcmp"], vec!["main>lookup(strcmp)".into()])
    );
    assert_eq!(culprits(&comparison, 100.0), ["lookup"]);
    assert_eq!(compare(&with(15.0), &with(5.0)).causes[0].verdict, Verdict::Faster);
}

#[test]
fn a_helper_is_the_cause_only_if_it_is_itself_slower() {
    let with = |parse, lookup| [("main;parse;hash", parse), ("main;lookup;hash", lookup)];
    assert_eq!(causes(&compare(&with(5.0, 5.0), &with(5.0, 15.0))), ["main>lookup(hash)"]);
    assert_eq!(causes(&compare(&with(5.0, 5.0), &with(15.0, 15.0))), ["hash()"]);

    let counted = |seconds, calls| {
        runs(
            Sketch::recording(),
            &[("main;lookup;hash", seconds)],
            &[("main", "lookup", 1), ("lookup", "hash", calls)],
        )
    };
    let with_calls = |calls| causes(&Comparison::of(&counted(5.0, 100), &counted(15.0, calls)).unwrap());
    assert_eq!([with_calls(300), with_calls(100)], [["main>lookup(hash)"], ["main>lookup>hash()"]]);
}

#[test]
fn time_that_only_moves_gets_no_verdict() {
    let apart = [("main;work", 5.0), ("main;work;helper", 10.0), ("main;work;helper;leaf", 5.0)];
    let inlined = [("main;work", 15.0), ("main;work;leaf", 5.0)];
    let renamed = [("main;work", 5.0), ("main;work;aide", 10.0), ("main;work;aide;leaf", 5.0)];
    let wrapped = [("main;work", 15.0), ("main;work;wrapper;leaf", 5.0)];
    for (base, new) in
        [(&apart[..], &inlined[..]), (&inlined, &apart), (&apart, &renamed), (&inlined, &wrapped)]
    {
        let comparison = compare(base, new);
        assert!(comparison.functions.iter().all(|it| it.time.verdict == Verdict::Unclear), "{new:?}");
        assert!(culprits(&comparison, 0.0).is_empty() && comparison.causes.is_empty(), "{new:?}");
    }
    // The helper lives on for another caller.
    let shared = compare(
        &[("main;a;helper", 10.0), ("main;b;helper", 10.0)],
        &[("main;a", 10.0), ("main;b;helper", 10.0)],
    );
    assert!(slower(&shared).is_empty() && shared.functions.iter().any(FunctionChange::only_moved));
}

#[test]
fn inlining_hides_no_slowdown_and_does_not_enlarge_one() {
    let comparison = compare(&[("main;work", 5.0), ("main;work;helper", 15.0)], &[("main;work", 26.0)]);
    assert_eq!((culprits(&comparison, 20.0), culprits(&comparison, 50.0)), (vec!["work"], vec![]));
}

#[test]
fn a_gmon_file_tells_moved_time_by_its_arcs() {
    let base = runs(
        Sketch::gmon(),
        &[("work", 5.0), ("helper", 10.0)],
        &[("main", "work", 1), ("work", "helper", 9)],
    );
    let new = |seconds| runs(Sketch::gmon(), &[("work", seconds)], &[("main", "work", 1)]);
    assert!(slower(&Comparison::of(&base, &new(15.0)).unwrap()).is_empty());
    assert_eq!(slower(&Comparison::of(&base, &new(30.0)).unwrap()), ["work"]);
}

#[test]
fn a_large_new_function_fails_the_gate_and_a_small_one_does_not() {
    let with = |seconds| compare(&[("main;old", 50.0)], &[("main;old", 50.0), ("main;added", seconds)]);
    assert_eq!(
        (culprits(&with(15.0), 50.0), causes(&with(15.0))),
        (vec!["added"], vec!["main>added()".into()])
    );
    assert_eq!((slower(&with(1.0)), culprits(&with(1.0), 10.0)), (vec!["added"], vec![]));
}

#[test]
fn functions_match_across_a_compilers_numbering() {
    for pattern in [
        "relax.N",
        "main._omp_fn.N",
        "f.omp_outlined.N",
        "f()::{lambda(int)#N}::operator()(int) const",
        "f()::$_N::operator()()",
        "p::f::{closure#N}",
    ] {
        let names = ["1", "2", "3"].map(|number| format!("main;{}", pattern.replace('N', number)));
        let base = [(&*names[0], 5.0), (&*names[1], 40.0)];
        let one_added = |last| compare(&base, &[(&names[0], 0.01), (&names[1], 5.0), (&names[2], last)]);
        assert_eq!(slower(&one_added(40.0)), [&names[0][5..]], "only the added one has more time");
        let comparison = one_added(120.0);
        assert_eq!(culprits(&comparison, 100.0), [&names[2][5..]]);
        assert_eq!(comparison.functions[0].time.percent.map(f64::round), Some(200.0), "{pattern}");
    }
}

/// The callers and callees of the arcs that fail a gate of 10%.
fn grown(base: &Profile, new: &Profile) -> Vec<String> {
    let comparison = Comparison::of(base, new).unwrap();
    let name = |row| comparison.function(row).name.clone();
    match &(Limits { calls: Some(10.0), ..Limits::default() }).breaches(&comparison, [base, new])[..] {
        [] => Vec::new(),
        [Breach::MoreCalls { arcs, .. }] => {
            arcs.iter().map(|arc| format!("{}>{}", name(arc.caller.unwrap()), name(arc.callee))).collect()
        }
        _ => panic!("the gate failed for another reason"),
    }
}

fn counted(calls: &[(&str, &str, u64)]) -> Profile {
    runs(Sketch::recording(), &[("main", 1.0)], calls)
}

#[test]
fn the_gate_on_calls_names_arcs_that_grew_and_not_those_that_moved() {
    let base = counted(&[("a", "query", 100), ("b", "query", 100_000)]);
    assert_eq!(grown(&base, &counted(&[("a", "query", 5000), ("b", "query", 100_000)])), ["a>query"]);
    assert_eq!(
        grown(&base, &counted(&[("a", "query", 100), ("b", "query", 100_000), ("b", "log", 50_000)])),
        ["b>log"]
    );
    for same in [
        &[("a", "query", 110), ("b", "query", 100_000), ("b", "set_up", 1)][..],
        &[("a", "query", 100_100)],
        &[("a", "ask", 100), ("b", "ask", 100_000)],
    ] {
        assert_eq!(grown(&base, &counted(same)), [""; 0], "{same:?}");
    }
}

#[test]
fn the_gate_on_calls_allows_for_counts_that_vary() {
    let of = |counts: &[u64]| {
        let run = |sketch: Sketch, &count| {
            sketch.run(Run::default()).time("main", 1.0).calls("main", "retry", count)
        };
        counts.iter().fold(Sketch::recording(), run).finish()
    };
    let base = of(&[100, 160, 70, 120]);
    assert!(grown(&base, &of(&[150, 190, 90, 130])).is_empty() && grown(&base, &of(&[170])).is_empty());
    assert_eq!(grown(&base, &of(&[900, 1500, 700, 1300])), ["main>retry"]);
}

#[test]
fn a_function_that_was_not_counted_is_not_taken_to_have_no_calls() {
    let mut base = counted(&[("main", "f", 10), ("main", "unpatched", 0)]);
    let unpatched = crate::profile::sketch::id(&base, "unpatched");
    base.calls.retain(|call| call.callee != unpatched);
    base[unpatched].calls_are_lower_bound = true;
    let new = counted(&[("main", "f", 10), ("main", "unpatched", 5000)]);
    let comparison = Comparison::of(&base, &new).unwrap();
    let row = comparison.functions.iter().find(|it| it.name == "unpatched").unwrap();
    assert_eq!((row.base_calls, row.presence), (None, Presence::Both));
    assert!(grown(&base, &new).is_empty());
}

#[test]
fn unlike_machines_and_commands_get_a_caveat() {
    let with = |change: fn(&mut Run)| {
        let mut profile = timed(&[("main", 1.0)]);
        for run in &mut profile.runs {
            (run.host, run.processor, run.command) =
                ("a".into(), "Zen".into(), vec!["./old".into(), "1".into()]);
            change(run);
        }
        profile
    };
    let codes = |change| {
        Comparison::of(&with(|_| {}), &with(change))
            .unwrap()
            .caveats
            .into_iter()
            .map(|it| it.code)
            .collect::<Vec<_>>()
    };
    assert_eq!(codes(|run| run.host = "b".into()), ["hosts-differ"]);
    assert_eq!(codes(|run| run.processor = "Xeon".into()), ["processors-differ"]);
    assert_eq!(codes(|run| run.command[1] = "2".into()), ["commands-differ"]);
    assert_eq!(codes(|run| (run.command[0], run.processor) = ("./new".into(), String::new())), [""; 0]);
}
