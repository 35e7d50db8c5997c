//! How often verdicts are wrong, and how often they find a change, on simulated machines.
//! docs/statistics.md holds the table that the ignored test prints.

use super::*;
use crate::profile::simulation::{Program, Random};

/// `main` calls `f0` to `f9`, which take this long each; it calls the odd ones through `odd`.
const SECONDS: f64 = 0.12;
const FUNCTIONS: usize = 10;

#[derive(Clone, Copy, Debug)]
enum Noise {
    /// Only that of sampling, with 30 samples of a function in a run.
    Sampling,
    /// The same, with 2.
    Sparse,
    /// Each function's time varies by 5%, and so does the speed of the whole run.
    Normal,
    /// As `Normal`, and one time in ten a function takes half as long again.
    Spikes,
    /// Each function's time varies by 2%, and the machine's speed swings by a third every 12 runs.
    Swings,
}

impl Noise {
    fn tick(self) -> f64 {
        match self {
            Self::Sampling => SECONDS / 30.0,
            Self::Sparse => SECONDS / 2.0,
            _ => SECONDS / 240.0,
        }
    }

    /// What slows each function in the machine's run number `run`.
    fn factors(self, run: usize, random: &mut Random) -> [f64; FUNCTIONS] {
        let machine = 0.05 * random.normal();
        std::array::from_fn(|_| match self {
            Self::Sampling | Self::Sparse => 1.0,
            Self::Normal => (machine + 0.05 * random.normal()).exp(),
            Self::Spikes => {
                (machine + 0.05 * random.normal()).exp() * if random.uniform() < 0.1 { 1.5 } else { 1.0 }
            }
            Self::Swings => (0.02 * random.normal()).exp() * if run / 12 % 2 == 1 { 4.0 / 3.0 } else { 1.0 },
        })
    }
}

#[derive(Clone, Copy, Debug)]
struct Experiment {
    noise: Noise,
    design: Design,
    runs: [usize; 2],
    /// What the time of `f0` is multiplied by on the new side.
    slowing: f64,
}

impl Experiment {
    fn compare(self, random: &mut Random) -> Comparison {
        let names: Vec<_> =
            (0..FUNCTIONS).map(|at| format!("f{at}")).chain(["main".into(), "odd".into()]).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let mut programs = [Program::new(&names), Program::new(&names)];
        let order: Vec<usize> = match self.design {
            Design::Separate => [vec![0; self.runs[0]], vec![1; self.runs[1]]].concat(),
            Design::Paired => (0..self.runs[0] as u64).flat_map(order_in_pair).collect(),
        };
        let (start, tick) = ((24.0 * random.uniform()) as usize, self.noise.tick());
        for (run, side) in (start..).zip(order) {
            let thread = programs[side].run(None);
            let mut factors = self.noise.factors(run, random);
            factors[0] *= [1.0, self.slowing][side];
            for (function, factor) in (0..).zip(factors) {
                let count = poisson(SECONDS * factor / tick, random);
                let (main, odd) = (FUNCTIONS as u32, FUNCTIONS as u32 + 1);
                let frames = if function % 2 == 1 { vec![main, odd, function] } else { vec![main, function] };
                programs[side].sample(thread, &frames, count, count * tick);
            }
        }
        let [base, new] = programs.map(|program| {
            let mut profile = program.finish();
            for (run, pair) in profile.runs.iter_mut().zip(0..).filter(|_| self.design == Design::Paired) {
                run.pair = Some(pair);
            }
            profile
        });
        Comparison::of(&base, &new).unwrap()
    }

    /// The percentage of `count` comparisons with any verdict or, if `f0` is slower, with that verdict.
    fn rate(self, count: usize) -> f64 {
        let random = &mut Random(7);
        let holds = |comparison: Comparison| {
            if self.slowing > 1.0 {
                return comparison
                    .functions
                    .iter()
                    .any(|it| it.name == "f0" && it.time.verdict == Verdict::Slower);
            }
            let changes = comparison.functions.iter().flat_map(|function| [&function.time, &function.total]);
            changes.chain([&comparison.total]).any(|change| change.verdict != Verdict::Unclear)
        };
        100.0 * (0..count).filter(|_| holds(self.compare(random))).count() as f64 / count as f64
    }
}

fn poisson(mean: f64, random: &mut Random) -> f64 {
    if mean > 20.0 {
        return (mean + mean.sqrt() * random.normal()).round().max(0.0);
    }
    let arrivals = std::iter::successors(Some(0.0), |time: &f64| Some(time - random.uniform().ln()));
    arrivals.skip(1).take_while(|&time| time < mean).count() as f64
}

const STEADY: [Noise; 4] = [Noise::Sampling, Noise::Sparse, Noise::Normal, Noise::Spikes];

fn equal(noise: Noise, design: Design, runs: [usize; 2]) -> Experiment {
    Experiment { noise, design, runs, slowing: 1.0 }
}

#[test]
fn equal_programs_get_a_verdict_one_time_in_twenty_at_most() {
    let separate = [[2, 2], [3, 3], [8, 8], [2, 12]].into_iter();
    let separate = separate.flat_map(|runs| STEADY.map(|noise| equal(noise, Design::Separate, runs)));
    let paired = [2, 4, 10].map(|runs| equal(Noise::Swings, Design::Paired, [runs; 2]));
    for experiment in separate.chain(paired).chain([equal(Noise::Normal, Design::Separate, [1, 1])]) {
        let rate = experiment.rate(120);
        assert!(rate <= 5.0, "{experiment:?}: {rate}%");
    }
}

#[test]
fn pairs_cancel_a_machine_whose_speed_swings() {
    assert!(equal(Noise::Swings, Design::Separate, [10, 10]).rate(50) > 20.0);
    let found = Experiment { slowing: 1.5, ..equal(Noise::Swings, Design::Paired, [10, 10]) }.rate(100);
    assert!(found >= 90.0, "{found}%");
}

#[test]
#[ignore = "makes 70,000 comparisons"]
fn print_the_table() {
    let rows = (STEADY.map(|noise| (noise, Design::Separate)).into_iter()).chain([
        (Noise::Swings, Design::Separate),
        (Noise::Swings, Design::Paired),
        (Noise::Normal, Design::Paired),
    ]);
    for slowing in [1.0, 1.25, 2.0] {
        println!("f0 takes {slowing} times as long; runs a side: 1, 2, 3, 4, 6, 10, 20");
        for (noise, design) in rows.clone() {
            let count = if slowing == 1.0 { 1000 } else { 200 };
            let rates = [1, 2, 3, 4, 6, 10, 20]
                .map(|runs| Experiment { noise, design, runs: [runs; 2], slowing }.rate(count));
            println!("| {noise:?} | {design:?} | {} |", rates.map(|rate| format!("{rate:.1}")).join(" | "));
        }
    }
}
