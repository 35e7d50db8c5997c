use proptest::prelude::*;

use super::*;
use crate::profile::simulation::{Program, Random, TICK};
use crate::profile::{State, arbitrary};

const EXPERIMENTS: usize = 1000;

fn own(profile: &Profile) -> Vec<Share> {
    Estimator::new(profile)
        .own(profile.functions.len(), |sample| Some(profile.function_of(sample.stack).index()))
}

/// The share of experiments whose interval for the first function holds `truth`, and its mean width.
fn coverage(truth: f64, fill: impl Fn(&mut Program, &mut Random)) -> (f64, f64) {
    let (mut random, mut held, mut widths) = (Random(1), 0.0, 0.0);
    for _ in 0..EXPERIMENTS {
        let mut program = Program::new(&["f", "g"]);
        fill(&mut program, &mut random);
        let [low, high] = own(&program.finish())[0].interval;
        held += f64::from((low..=high).contains(&truth));
        widths += high - low;
    }
    (held / EXPERIMENTS as f64, widths / EXPERIMENTS as f64)
}

fn binomial_width(p: f64, samples: f64) -> f64 {
    200.0 * Z * (p * (1.0 - p) / samples).sqrt()
}

/// Runs in which the first function takes these numbers of 100 samples.
fn runs(hits: &[(Option<u32>, f64)]) -> Profile {
    let mut program = Program::new(&["f", "g"]);
    for &(rank, hits) in hits {
        let thread = program.run(rank);
        program.sample(thread, &[0], hits, hits * TICK);
        program.sample(thread, &[1], 100.0 - hits, (100.0 - hits) * TICK);
    }
    program.finish()
}

#[test]
fn one_run_gives_the_wilson_interval() {
    let [low, high] = own(&runs(&[(None, 25.0)]))[0].interval;
    assert!((low - 17.545).abs() < 0.001 && (high - 34.304).abs() < 0.001, "{low} {high}");
    assert!((widest_interval(&runs(&[(None, 25.0)])) - (high - low)).abs() < 1e-9);
    assert_eq!(widest_interval(&runs(&[])), 100.0);
}

#[test]
fn quantiles_agree_with_the_tables() {
    // These come from integrating the density.
    let table = [
        (0.05, 1.0, 12.706),
        (0.05, 2.0, 4.303),
        (0.05, 7.0, 2.365),
        (0.05, 30.0, 2.042),
        (0.05, f64::INFINITY, 1.960),
        (0.001, 3.0, 12.924),
        (0.00001, 5.0, 17.897),
    ];
    for (chance, freedom, truth) in table {
        assert!((quantile(chance, freedom) / truth - 1.0).abs() < 0.001, "{chance} {freedom}");
    }
    // Between whole degrees of freedom it may be a little too large, which is the safe side.
    for (chance, freedom, truth) in [
        (0.05, 1.1, 10.277),
        (0.05, 1.5, 6.017),
        (0.001, 1.1, 361.327),
        (0.001, 1.5, 82.847),
        (0.001, 2.5, 18.278),
        (1e-05, 3.5, 38.521),
    ] {
        let excess = quantile(chance, freedom) / truth;
        assert!((0.999..1.04).contains(&excess), "{chance} {freedom}: {excess}");
    }
}

#[test]
fn intervals_hold_the_truth_at_the_binomial_width() {
    for (p, samples) in [(0.25, 40.0), (0.25, 100.0), (0.02, 250.0), (0.5, 500.0), (0.95, 100.0)] {
        let (held, width) = coverage(100.0 * p, |program, random| {
            let thread = program.run(None);
            program.spend(thread, &[p, 1.0 - p], 1.0 / samples, random);
        });
        assert!(
            held >= 0.93 && width <= 1.2 * binomial_width(p, samples),
            "{p} of {samples}: {held} {width}"
        );
    }
}

#[test]
fn heavy_samples_widen_the_interval() {
    let (held, width) = coverage(25.0, |program, random| {
        let (fine, coarse) = (program.run(Some(0)), program.run(Some(1)));
        program.spend(fine, &[0.25, 0.75], 0.001, random);
        program.spend(coarse, &[0.25, 0.75], 0.02, random);
    });
    assert!(held >= 0.93 && width > 2.0 * binomial_width(0.25, 1050.0), "{held} {width}");
}

#[test]
fn steady_runs_narrow_the_interval() {
    let (held, width) = coverage(25.0, |program, random| {
        for _ in 0..8 {
            let thread = program.run(None);
            program.spend(thread, &[0.1, 0.3], TICK, random);
        }
    });
    assert!(held >= 0.94 && width <= 1.25 * binomial_width(0.25, 800.0), "{held} {width}");
}

#[test]
fn variation_between_runs_is_taken_in() {
    for (count, least) in [(2, 0.80), (3, 0.90), (8, 0.93)] {
        let (held, _) = coverage(40.0, |program, random| {
            for _ in 0..count {
                let (thread, share) = (program.run(None), 0.4 + 0.08 * random.normal());
                program.spend(thread, &[share, 1.0 - share], TICK, random);
            }
        });
        assert!(held >= least, "{count} runs: {held}");
    }
}

#[test]
fn ranks_are_parts_of_a_trial() {
    let uneven = [(Some(0), 10.0), (Some(1), 90.0)];
    let job = runs(&uneven.repeat(3));
    assert_eq!(Trials::of(&job).count(), 3);
    let [low, high] = own(&job)[0].interval;
    assert!(high - low < 1.01 * binomial_width(0.5, 600.0), "imbalance is not noise: {low} {high}");
    let [low, high] = own(&runs(&[(None, 10.0), (None, 90.0)].repeat(3)))[0].interval;
    assert!(high - low > 50.0, "{low} {high}");

    let by_file = runs(&[(Some(0), 10.0), (Some(0), 20.0), (None, 30.0), (Some(1), 10.0), (Some(1), 20.0)]);
    assert_eq!(Trials::of(&by_file).count(), 3);
}

#[test]
fn three_samples_cannot_be_told_from_none() {
    for (hits, could_be_zero) in [(0.0, true), (3.0, true), (4.0, false)] {
        let share = own(&runs(&[(None, hits)]))[0];
        assert_eq!((share.could_be_zero, share.interval[0] == 0.0), (could_be_zero, could_be_zero));
        assert!(share.interval[1] > hits + 3.0);
    }
}

#[test]
fn measured_time_has_no_sampling_error() {
    let mut program = Program::new(&["f", "g"]);
    let thread = program.run(None);
    program.sample(thread, &[0], 0.0, 1.0);
    program.sample(thread, &[1], 0.0, 3.0);
    assert_eq!(own(&program.finish())[0].interval, [25.0, 25.0]);
}

#[test]
fn time_in_the_queue_for_a_cpu_brings_no_certainty() {
    let idle = runs(&[(None, 25.0)]);
    let mut busy = idle.clone();
    let queued = |sample: &Sample| Sample {
        state: State::Waiting,
        count: 0.0,
        seconds: 3.0 * sample.seconds,
        ..*sample
    };
    busy.samples.extend(idle.samples.iter().map(queued));
    assert!((widest_interval(&busy) - widest_interval(&idle)).abs() < 1e-9);
}

proptest! {
    #![proptest_config(arbitrary::seeded(256))]

    #[test]
    fn totals_count_each_sample_once(profile in arbitrary::profile()) {
        let rows = profile.functions.len();
        let totals = Estimator::new(&profile).inclusive(rows, |stack| Some(profile.function_of(stack).index()));
        for (function, total) in totals.iter().enumerate() {
            let has_it = |sample: &&Sample| profile.frames(sample.stack).any(|at| profile[at].function.index() == function);
            let samples = profile.samples.iter().filter(|sample| sample.state != State::Overhead);
            prop_assert_eq!(total.tally.seconds, samples.filter(has_it).map(|sample| sample.seconds).sum::<f64>());
            prop_assert!(total.tally.seconds <= profile.total_seconds());
        }
        let own = own(&profile);
        prop_assert_eq!(own.iter().map(|share| share.tally.seconds).sum::<f64>(), profile.total_seconds());
        for Share { percent, interval: [low, high], .. } in own.into_iter().chain(totals) {
            prop_assert!(0.0 <= low && low <= percent && percent <= high && high <= 100.0);
        }
    }
}
