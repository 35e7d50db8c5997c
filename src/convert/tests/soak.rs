//! The size of a long run's file, from the events that such a run gives.

use super::super::address_space::Place;
use super::super::ledger::SeenStack;
use super::*;
use crate::analysis::filter;
use crate::format::native;
use crate::profile::LinkAddr;
use crate::profile::timeline::SPARE_SPANS;

const THREADS: u32 = 100;
const SECONDS: f64 = 600.0;
/// In each of the two halves of the run.
const STACKS: usize = 256;
/// A thread runs for a tick, waits for a CPU, and is blocked for the rest of a turn. Together the threads
/// keep three cores busy.
const TICK: f64 = 0.004;
const MEAN_TURN: f64 = 0.125;

/// Stacks of nine frames that end in `leaf`.
fn stacks(program: &Program, converter: &mut Converter, leaf: &str) -> Vec<SeenStack> {
    let object = converter.ledger.tree.places[0].object;
    let [leaf, callers @ ..] = [leaf, "in_outer", "in_start"]
        .map(|label| Place { object, address: LinkAddr(program.at(label) - LOADED_AT) });
    let stack = |path: usize| {
        let places: Vec<Place> =
            [leaf].into_iter().chain((0..8).map(|level| callers[path >> level & 1])).collect();
        SeenStack::numbered(converter.ledger.tree.insert(&places).unwrap().0)
    };
    (0..STACKS).map(stack).collect()
}

fn feed(program: &Program, converter: &mut Converter) {
    tick(converter, program.at("in_start"), None, &[]);
    let halves = ["in_leaf", "in_middle"].map(|leaf| stacks(program, converter, leaf));
    let mut state = 1982_u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    for tid in 100..100 + THREADS {
        let key = ThreadKey(tid.into());
        converter.start_thread(key, ThreadStart { process: PROCESS, tid, role: 1, ticks_cover_clock: true });
        let (mut at, mut cpu) = (0.0, 0.0);
        while at < SECONDS {
            let stack = halves[usize::from(at > SECONDS / 2.0)][(random() * STACKS as f64) as usize];
            let spent = Spent::In { stack, copying: 0.0, kernel: 0.0 };
            let running = TICK * (0.9 + 0.2 * random());
            cpu += running;
            let [ready, blocked] = [random(), random()].map(|part| part * (MEAN_TURN - TICK));
            for (source, seconds, count) in
                [(Source::Tick, running, 1), (Source::Queued, ready, 0), (Source::Blocked, blocked, 9)]
            {
                at += seconds;
                converter.sample(key, Sample { source, spent, at, seconds, count, cpu_clock: Some(cpu) });
            }
        }
        converter
            .end_thread(key, ThreadEnd { name: "worker".into(), cpu: CpuTime::Final(cpu), lifetime: at });
    }
}

#[test]
fn ten_minutes_of_a_hundred_threads_stay_under_20_mb_and_keep_their_phases() {
    let program = Program::new();
    let profile = program.convert(TICK, |converter| feed(&program, converter));
    let (bytes, grain) = (native::encode(&profile).len(), profile.grain().unwrap());
    println!(
        "{bytes} bytes, {} rows, {} spans, grain {grain} µs",
        profile.samples.len(),
        profile.timeline.len()
    );
    assert!(bytes < 20_000_000 && grain > 0 && profile.timeline.len() <= profile.samples.len() + SPARE_SPANS);

    let part = filter::between(profile, Some(270.0), Some(390.0)).unwrap();
    let seconds = |name: &str| {
        let rows = part.samples.iter().filter(|row| part[part.function_of(row.stack)].name == name);
        rows.map(|row| row.seconds).sum::<f64>() / f64::from(THREADS)
    };
    let [early, late] = ["leaf", "middle"].map(seconds);
    assert!((early - 30.0).abs() < 1.0 && (late - 90.0).abs() < 1.0, "{early} s and {late} s");
}
