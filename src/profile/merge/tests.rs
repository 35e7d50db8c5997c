use proptest::prelude::*;

use super::*;
use crate::profile::arbitrary;
use crate::profile::simulation::Program;

fn merge<const N: usize>(profiles: [&Profile; N]) -> Result<Profile, MergeError> {
    let mut merger = Merger::new(profiles[0].origin, profiles[0].clock);
    profiles.into_iter().try_for_each(|profile| merger.add(profile.clone()))?;
    Ok(merger.finish())
}

fn sum<const N: usize>(profiles: [&Profile; N]) -> Profile {
    merge(profiles).unwrap()
}

/// Every row with its indices spelled out, sorted: all that a profile says, apart from its order.
fn meaning(p: &Profile) -> Vec<String> {
    let line = |at: Option<SourceLine>| format!("{:?}", at.map(|at| (&p[at.file], at.line)));
    let function = |id: FunctionId| {
        let row = &p[id];
        format!("{:?}", (&row.name, &row.symbol, &p[row.module], row.address, line(row.start)))
    };
    let location = |id: LocationId| {
        let inlined: Vec<_> = p[id].inlined.iter().map(|it| (function(it.function), line(it.line))).collect();
        format!("{:?}", (p[id].address, function(p[id].function), line(p[id].line), inlined))
    };
    let thread = |id: ThreadId| {
        let process = &p[p[id].process];
        let executable = process.executable.map(|id| &p[id]);
        format!("{:?}", (p[id].tid, &p[id].name, process.pid, &process.name, executable, &p[process.run]))
    };
    let samples = p.samples.iter().map(|row| {
        let frames: Vec<_> = p.frames(row.stack).map(location).collect();
        let spans: Vec<_> = p.spans_of(row).iter().map(|span| span.with(())).collect();
        format!(
            "sample {} {frames:?} {spans:?} {:?}",
            thread(row.thread),
            (row.state, row.cut, row.count, row.seconds)
        )
    });
    let calls = p.calls.iter().map(|row| {
        format!(
            "call {} {:?} {} {}",
            thread(row.thread),
            row.site.map(location),
            function(row.callee),
            row.count
        )
    });
    let functions = (0..p.functions.len()).map(FunctionId::new);
    let functions = functions.map(|id| format!("function {} {}", function(id), p[id].calls_are_lower_bound));
    let runs = p.runs.iter().map(|run| format!("run {run:?}"));
    let mut rows: Vec<_> = samples.chain(calls).chain(functions).chain(runs).collect();
    rows.sort();
    rows
}

proptest! {
    #![proptest_config(arbitrary::seeded(64))]

    #[test]
    fn merging_is_associative(a in arbitrary::profile(), b in arbitrary::profile(), c in arbitrary::profile()) {
        let all = sum([&a, &b, &c]);
        prop_assert_eq!(&sum([&sum([&a, &b]), &c]), &all);
        prop_assert_eq!(&sum([&a, &sum([&b, &c])]), &all);
        prop_assert_eq!(all.validate(), Ok(()));
    }

    #[test]
    fn merging_is_commutative(a in arbitrary::profile(), b in arbitrary::profile()) {
        prop_assert_eq!(meaning(&sum([&a, &b])), meaning(&sum([&b, &a])));
    }

    #[test]
    fn merging_keeps_every_sample_call_and_run(a in arbitrary::profile(), b in arbitrary::profile()) {
        let facts = |profile| meaning(profile).into_iter().filter(|row| !row.starts_with("function"));
        let (both, mut apart) = (sum([&a, &b]), facts(&a).chain(facts(&b)).collect::<Vec<_>>());
        apart.sort();
        prop_assert_eq!(facts(&both).collect::<Vec<_>>(), apart);
    }

    #[test]
    fn one_build_has_one_set_of_functions(a in arbitrary::profile()) {
        let mut later = a.clone();
        later.files.iter_mut().for_each(|file| file.checksum = Some(7));
        later.functions.iter_mut().for_each(|function| function.calls_are_lower_bound = true);
        let identified = later.modules.iter_mut().filter(|module| !module.build_id.is_empty());
        identified.for_each(|module| module.path.insert_str(0, "/copy"));
        let both = sum([&a, &later]);
        prop_assert_eq!((both.functions.len(), &both.stacks), (a.functions.len(), &a.stacks));
        prop_assert!(both.functions.iter().all(|function| function.calls_are_lower_bound));
    }

    #[test]
    fn unlike_profiles_are_refused(a in arbitrary::profile()) {
        prop_assume!(!a.samples.is_empty());
        let with = |other: Profile| merge([&a, &other]).unwrap_err();
        prop_assert_eq!(with(Profile { origin: Origin::Gmon, ..a.clone() }), MergeError::Origin);
        let clocks = MergeError::Clock { before: Clock::Wall, this: Clock::Cpu };
        prop_assert_eq!(with(Profile { clock: Clock::Cpu, ..a.clone() }), clocks);
        let units = MergeError::Unit { before: "seconds".into(), this: "cycles".into() };
        prop_assert_eq!(with(Profile { unit: "cycles".into(), ..a.clone() }), units);
    }
}

#[test]
fn a_vast_job_keeps_exact_sums_of_calls_in_little_room() {
    let mut program = Program::new(&["f", "g"]);
    let thread = program.run(None);
    let mut rank = program.finish();
    let call = |row: u32| Call {
        thread,
        site: None,
        callee: FunctionId(row % 2),
        count: 3,
        certainty: Default::default(),
    };
    rank.calls = (0..MAX_SEPARATE_CALLS as u32 / 2).map(call).collect();

    let separate = sum([&rank, &rank]);
    assert!(separate.calls.len() == MAX_SEPARATE_CALLS && separate.runs[0].notes.is_empty());
    let pooled = sum([&separate, &rank, &rank]);
    assert_eq!(pooled.calls.iter().map(|call| call.count).collect::<Vec<_>>(), [12_000_000; 2]);
    assert!(pooled.runs.iter().all(|run| run.notes[0].code == "calls-pooled"));
}

#[test]
fn a_module_that_only_some_runs_patched_has_lower_bounds() {
    let run = |patched: bool| {
        let mut builder = Builder::new(Origin::Recording, Clock::Cpu);
        let module = builder.module(Module { path: "/opt/prog".into(), patched, ..Module::default() });
        builder.function(Function {
            name: "f".into(),
            symbol: "f".into(),
            module,
            address: None,
            start: None,
            calls_are_lower_bound: false,
            aliases: Vec::new(),
        });
        builder.finish()
    };
    let is_lower_bound = |runs: [bool; 2]| {
        let mut merger = Merger::new(Origin::Recording, Clock::Cpu);
        runs.into_iter().for_each(|patched| merger.add(run(patched)).unwrap());
        let sum = merger.finish();
        assert_eq!((sum.modules.len(), sum.modules[0].patched), (1, runs.contains(&true)));
        sum.functions[0].calls_are_lower_bound
    };
    assert_eq!(
        [[true, true], [true, false], [false, true], [false, false]].map(is_lower_bound),
        [false, true, true, false]
    );
}
