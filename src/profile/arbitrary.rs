//! Random valid profiles, for seeded property tests.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// The same cases on every run, with nothing written to the source tree.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1982), failure_persistence: None, ..Config::default() }
}

/// Multiples of 1/64, whose sums do not depend on their order.
fn amount() -> impl Strategy<Value = f64> {
    (0..640u32).prop_map(|parts| f64::from(parts) / 64.0)
}

fn text() -> impl Strategy<Value = String> {
    "[a-c\0\n é名]{0,4}"
}

fn run() -> impl Strategy<Value = Run> {
    let ending =
        option::of(prop_oneof![any::<i32>().prop_map(Ending::Exit), (1..64).prop_map(Ending::Signal)]);
    let note = (text(), prop_oneof![Just(Severity::Advice), Just(Severity::Fault)], text(), text())
        .prop_map(|(code, severity, evidence, cure)| Finding::new(&code, severity, evidence).cure(cure));
    let notes = vec(note, 0..3);
    let origin = (vec(text(), 0..3), text(), option::of(0..3u32), any::<u64>());
    let times = (option::of(amount()), option::of(amount()), option::of(amount()), amount(), amount());
    (origin, times, ending, any::<u64>(), notes).prop_map(|(origin, times, ending, lost_samples, notes)| {
        let (command, host, rank, started) = origin;
        let (wall_seconds, cpu_seconds, idle_seconds, rate, unsampled_seconds) = times;
        Run {
            command,
            distribution: host.to_uppercase(),
            processor: host.repeat(2),
            pair: rank.map(|_| !started),
            host,
            rank,
            started,
            wall_seconds,
            cpu_seconds,
            idle_seconds,
            ending,
            attached_pid: rank,
            coverage: match wall_seconds {
                Some(seconds) => Coverage::Stretches(vec![0.0..seconds; lost_samples as usize % 3]),
                None if ending.is_some() => Coverage::ChosenByProgram,
                None => Coverage::Whole,
            },
            rate,
            lost_samples,
            grain: rank.map(|rank| u64::from(rank) * 1000),
            unsampled_seconds,
            too_deep_seconds: unsampled_seconds / 2.0,
            bin_parts: Vec::from_iter(rank.map(|bin_bytes| BinPart {
                address: LinkAddr(started),
                bin: LinkAddr(2),
                bin_bytes,
                fraction: 0.25,
            })),
            notes,
        }
    })
}

/// One of 24 places in an imaginary program, so that random profiles have some code in common.
fn location(builder: &mut Builder, place: u32) -> LocationId {
    let mut frame = |number: u32| {
        let kind = number % 3;
        let module = builder.module(Module {
            path: format!("/opt/module{kind}"),
            build_id: vec![0xb1; kind as usize],
            is_executable: kind == 0,
            stripped: kind == 1,
            instrumented: kind != 2,
            patched: kind == 1,
            optimised: [Some(true), None, Some(false)][kind as usize],
            needs_relinking: kind == 0,
            platform: [Platform::Recordable, Platform::Windows, Platform::Firmware][kind as usize],
            is_go: kind == 1,
            code: (kind > 0).then_some(Segment { start: LinkAddr(1), bytes: 2, offset: 3 }),
        });
        let checksum = (kind > 0).then_some(u32::MAX - kind);
        let file =
            builder.file(SourceFile { path: format!("{kind}.c"), checksum, newer_than_module: kind == 2 });
        let start = (kind != 1).then_some(SourceLine { file, line: number + 1 });
        let (name, symbol) = (format!("f{}", number % 6), format!("f{number}"));
        let address = (number < 7).then_some(LinkAddr(u64::MAX - u64::from(number)));
        let aliases = (0..number % 3).map(|other| format!("g{other}")).collect();
        let function =
            Function { name, symbol, aliases, module, address, start, calls_are_lower_bound: false };
        Inlined { function: builder.function(function), line: start }
    };
    let Inlined { function, line } = frame(place % 8);
    let inlined = (0..place / 8).map(&mut frame).collect();
    builder.location(Location { address: LinkAddr(place.into()), function, line, inlined })
}

/// A recording on the wall clock with several runs, recursion, inlining and every optional field.
pub fn profile() -> impl Strategy<Value = Profile> {
    let place = || 0..24u32;
    let state = prop::sample::select(&State::ALL[..]);
    let threads = vec((any::<Index>(), any::<u32>(), text()), 1..4);
    let samples = vec((any::<Index>(), vec(place(), 1..6), state, any::<bool>(), amount(), amount()), 0..12);
    let calls = vec((any::<Index>(), option::of(place()), place(), any::<u64>(), any::<bool>()), 0..8);
    (vec(run(), 1..4), threads, samples, calls).prop_map(|(runs, threads, samples, calls)| {
        let mut builder = Builder::new(Origin::Recording, Clock::Wall);
        let runs: Vec<_> = runs.into_iter().map(|run| builder.run(run)).collect();
        let entry = location(&mut builder, 0);
        let program = builder.profile()[builder.profile()[entry].function].module;
        let threads: Vec<_> = (threads.into_iter())
            .map(|(run, pid, name)| {
                let executable = (pid % 2 == 0).then_some(program);
                let process = builder.process(Process {
                    run: *run.get(&runs),
                    pid,
                    name: name.clone(),
                    executable,
                    arguments: Arguments(name.clone()),
                });
                builder.thread(Thread { process, tid: !pid, name })
            })
            .collect();
        for (thread, places, state, cut, count, seconds) in samples {
            let stack = places.into_iter().fold(None, |parent, place| {
                let location = location(&mut builder, place);
                Some(builder.stack(parent, location))
            });
            let (thread, stack) = (*thread.get(&threads), stack.unwrap());
            let sample = Sample { thread, stack, state, cut, count, seconds };
            builder.sample(sample);
            // The amounts serve as times too: a span or two, one longer and one shorter than its weight.
            let span = |(start, length): (f64, u64)| {
                let start = timeline::microseconds(start);
                timeline::Span { of: sample.key(), start, end: start + length, weight: 4000 }
            };
            builder.spans([(seconds, 9000), (count, 1000)].map(span).into_iter().take(1 + usize::from(cut)));
        }
        for (thread, site, entry, count, is_lower_bound) in calls {
            let site = site.map(|place| location(&mut builder, place));
            let entry = location(&mut builder, entry);
            let callee = builder.profile()[entry].function;
            let certainty = super::Certainty::ALL[(count % 3) as usize];
            builder.call(Call { thread: *thread.get(&threads), site, callee, count, certainty });
            if is_lower_bound {
                builder.mark_calls_as_lower_bound(callee);
            }
        }
        builder.finish()
    })
}
