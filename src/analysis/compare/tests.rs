use super::*;
use crate::profile::simulation::{Program, Random, TICK};

const EXPERIMENTS: usize = 200;
const SPLIT: [f64; 4] = [0.1, 0.2, 0.06, 0.04];

/// Runs whose speed varies by `noise`, as a whole and for each function apart.
fn record(seconds: &[f64], runs: usize, noise: f64, random: &mut Random) -> Profile {
    let names: Vec<_> = (0..seconds.len()).map(|number| format!("f{number}")).collect();
    let mut program = Program::new(&names.iter().map(String::as_str).collect::<Vec<_>>());
    for _ in 0..runs {
        let (thread, machine) = (program.run(None), noise * random.normal());
        let seconds: Vec<_> =
            seconds.iter().map(|it| it * (machine + noise * random.normal()).exp()).collect();
        program.spend(thread, &seconds, TICK, random);
    }
    program.finish()
}

/// The share of experiments for which `holds` does.
fn rate(base: &[f64], new: &[f64], runs: usize, noise: f64, holds: impl Fn(&Comparison) -> bool) -> f64 {
    let random = &mut Random(2);
    let mut experiment =
        || Comparison::of(&record(base, runs, noise, random), &record(new, runs, noise, random));
    (0..EXPERIMENTS).filter(|_| holds(&experiment().unwrap())).count() as f64 / EXPERIMENTS as f64
}

fn flags_anything(comparison: &Comparison) -> bool {
    let changes = comparison.functions.iter().map(|function| &function.time);
    changes.chain([&comparison.total]).any(|change| change.verdict != Verdict::Unclear)
}

fn row<'a>(comparison: &'a Comparison, name: &str) -> &'a FunctionChange {
    comparison.functions.iter().find(|function| function.name == name).unwrap()
}

#[test]
fn equal_programs_seldom_get_a_verdict() {
    let many = [0.02; 50];
    let long = SPLIT.map(|seconds| 10.0 * seconds);
    for (split, runs, noise) in
        [(&SPLIT[..], 8, 0.0), (&SPLIT, 8, 0.2), (&many, 8, 0.1), (&long, 3, 0.1), (&long, 1, 0.05)]
    {
        let false_alarms = rate(split, split, runs, noise, flags_anything);
        assert!(
            false_alarms <= 0.07,
            "{} functions, {runs} runs, noise {noise}: {false_alarms}",
            split.len()
        );
    }
}

#[test]
fn a_slowdown_is_found_and_measured() {
    let slower = [0.16, 0.2, 0.06, 0.04];
    let found = rate(&SPLIT, &slower, 8, 0.05, |it| row(it, "f0").time.verdict == Verdict::Slower);
    let mirrored = rate(&slower, &SPLIT, 8, 0.05, |it| row(it, "f0").time.verdict == Verdict::Faster);
    let held = rate(&SPLIT, &slower, 8, 0.05, |it| {
        row(it, "f0").time.percent_interval.is_some_and(|[low, high]| (low..high).contains(&60.0))
    });
    assert!(found >= 0.95 && mirrored >= 0.95 && held >= 0.93, "{found} {mirrored} {held}");
}

#[test]
fn the_gate_needs_both_size_and_significance() {
    let random = &mut Random(3);
    let base = record(&[1.0, 3.0], 8, 0.0, random);
    let comparison = Comparison::of(&base, &record(&[1.6, 3.0], 8, 0.0, random)).unwrap();
    assert_eq!([30.0, 100.0].map(|percent| comparison.regressions(percent).count()), [1, 0]);
    let (base, new) = (record(&[0.004], 1, 0.0, random), record(&[0.02], 1, 0.0, random));
    let brief = Comparison::of(&base, &new).unwrap();
    assert!(brief.total.percent > Some(300.0) && brief.total.verdict == Verdict::Unclear);
}

/// One run, in which each function takes `samples` and is called `calls` times.
fn one_run(functions: &[(&str, f64, u64)]) -> Profile {
    let mut program = Program::new(&functions.iter().map(|function| function.0).collect::<Vec<_>>());
    let thread = program.run(None);
    for (number, &(_, samples, calls)) in (0..).zip(functions) {
        program.sample(thread, &[number], samples, samples * TICK);
        program.calls(thread, number, calls);
    }
    program.finish()
}

#[test]
fn functions_are_matched_across_names_and_versions_of_modules() {
    for (before, after, is_executable) in
        [("/a/old", "/b/new", true), ("/a/libz.so.1.2", "/b/libz.so.1.3", false)]
    {
        let profiles = [(before, "gone", 7), (after, "added", 9)].map(|(path, other, calls)| {
            let mut profile = one_run(&[(other, 500.0, 1), ("kept", 100.0, calls)]);
            (profile.modules[0].path, profile.modules[0].is_executable) = (path.into(), is_executable);
            profile.processes[0].executable.take_if(|_| !is_executable);
            profile
        });
        let comparison = Comparison::of(&profiles[0], &profiles[1]).unwrap();
        let facts = ["kept", "gone", "added"].map(|name| row(&comparison, name));
        assert_eq!(facts[0].module, &after[3..]);
        assert_eq!(facts.map(|it| it.presence), [Presence::Both, Presence::Vanished, Presence::New]);
        assert_eq!(facts.map(FunctionChange::added_calls), [Some(2.0), Some(-1.0), Some(1.0)]);
        assert!(facts[2].only_moved() && facts[2].time.verdict == Verdict::Unclear);
        assert_eq!(comparison.regressions(0.0).count(), 0, "a renamed function is no regression");
    }
}

#[test]
fn a_rare_uncounted_function_is_not_called_new() {
    let uncounted = |functions: &[_]| Profile { calls: Vec::new(), ..one_run(functions) };
    let new = uncounted(&[("f", 100.0, 0), ("rare", 5.0, 0), ("hot", 50.0, 0)]);
    let comparison = Comparison::of(&uncounted(&[("f", 100.0, 0)]), &new).unwrap();
    assert_eq!(["rare", "hot"].map(|name| row(&comparison, name).presence), [Presence::Both, Presence::New]);
}

#[test]
fn offsets_are_matched_only_within_one_build() {
    let stripped = |build: u8| {
        let mut profile = one_run(&[("prog+0x0", 10.0, 1), ("prog+0x1", 20.0, 1)]);
        profile.modules[0].build_id = vec![build];
        profile
    };
    let names = |new| Comparison::of(&stripped(1), &new).unwrap().functions.into_iter().map(|it| it.name);
    assert_eq!(names(stripped(1)).collect::<Vec<_>>(), ["prog+0x0", "prog+0x1"]);
    assert_eq!(names(stripped(2)).collect::<Vec<_>>(), ["[code without symbols]"]);
}

#[test]
fn what_cannot_be_known_is_said() {
    let counted = one_run(&[("f", 10.0, 1)]);
    let uncounted = Profile { calls: Vec::new(), ..counted.clone() };
    let comparison = Comparison::of(&counted, &uncounted).unwrap();
    let codes: Vec<_> = comparison.caveats.iter().map(|note| note.code.as_str()).collect();
    assert_eq!(codes, ["single-run", "few-samples", "instrumentation-differs"]);
    assert_eq!(row(&comparison, "f").new_calls, None);
}
