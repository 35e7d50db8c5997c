//! The difference between two mean times, and how sure it is. docs/statistics.md gives the method.

use rustc_hash::FxHashSet;

use crate::analysis::stats::{self, History, Sums, Trials};

/// The error that no number of runs removes, as a share of the time: another build lies differently
/// in memory, and one set of runs meets a slightly different machine from the next.
const DRIFT: f64 = 0.015;
/// What one run is taken to differ from the next by, where there is no second run to tell.
pub const ASSUMED_VARIATION: f64 = 0.10;
/// Fewer samples than this, on both sides together, cannot show a change.
const MIN_SAMPLES: f64 = 5.0;
/// A few runs can agree by chance, so up to this many degrees of freedom their variance is taken to
/// be at least that of random sampling. More runs are believed more, for a timer can beat chance.
const FREEDOM_TO_DOUBT: f64 = 3.0;
/// The chance that an interval misses the truth.
const MISSES: f64 = 0.05;
/// Equal programs may get a verdict 5% of the time. The whole program has a part of that to itself,
/// so that its verdict does not depend on how many functions there are.
const FALSE_ALARMS_FOR_WHOLE: f64 = 0.02;
const FALSE_ALARMS_FOR_FUNCTIONS: f64 = 0.03;
/// Holm's method seldom needs three rounds, and stopping early only withholds verdicts.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Slower,
    Faster,
    Unclear,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Unclear => "unclear",
        }
    }
}

/// How the runs of one side stand to those of the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    Separate,
    /// Each run was made next to the other side's run of the same number.
    Paired,
}

/// A time per trial.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mean<'a> {
    seconds: f64,
    samples: f64,
    trials: f64,
    /// The variance of `seconds` that the trials show, and the one that random sampling would give.
    scatter: f64,
    sampling: f64,
    /// The trials in which there was any time, in order.
    by_trial: &'a [(usize, f64)],
}

impl<'a> Mean<'a> {
    pub fn of(history: &'a History, row: usize, trials: &Trials) -> Self {
        let Sums { all, squares, .. } = history.sums[row];
        let count = trials.count().max(1) as f64;
        let seconds = all.seconds / count;
        // To see no sample is not to know that the time is 0, so the doubt is at least one sample's.
        let whole = trials.whole().all;
        let one_sample = if whole.samples > 0.0 { whole.variance / whole.samples } else { 0.0 };
        Self {
            seconds,
            samples: all.samples,
            trials: count,
            scatter: (squares / count - seconds * seconds).max(0.0) / (count - 1.0).max(1.0),
            sampling: all.variance.max(one_sample) / (count * count),
            by_trial: &history.by_trial[row],
        }
    }

    /// The variance of one trial, as a share of the square of the time.
    fn relative_variance(&self) -> f64 {
        if self.seconds > 0.0 { self.scatter * self.trials / self.seconds.powi(2) } else { 0.0 }
    }

    fn covariance(&self, other: &Self) -> f64 {
        let theirs =
            |trial| Some(other.by_trial[other.by_trial.binary_search_by_key(&trial, |it| it.0).ok()?].1);
        let products: f64 =
            self.by_trial.iter().filter_map(|&(trial, ours)| Some(ours * theirs(trial)?)).sum();
        (products / self.trials - self.seconds * other.seconds) / (self.trials - 1.0)
    }
}

/// The variances of the two means. A variance that was measured from a few runs is itself in doubt,
/// and is scaled by Student's t. One that is known or assumed is scaled by the normal quantile.
#[derive(Clone, Copy, Debug)]
struct Doubt {
    measured: [f64; 2],
    covariance: f64,
    freedom: f64,
    known: [f64; 2],
}

impl Doubt {
    fn of(means: [Mean; 2], design: Design) -> Self {
        let [base, new] = means;
        let mut doubt = match design {
            _ if base.trials < 2.0 || new.trials < 2.0 => Self::assumed(means),
            Design::Separate => Self::welch(base, new).with_sampling_floor(means),
            Design::Paired => Self::paired(base, new).with_sampling_floor(means),
        };
        for (known, mean) in doubt.known.iter_mut().zip(means) {
            *known += (DRIFT * mean.seconds).powi(2);
        }
        doubt
    }

    /// A side with one run is taken to vary as the other does, and by no less than is assumed.
    fn assumed(means: [Mean; 2]) -> Self {
        let variation = means.iter().map(Mean::relative_variance).fold(ASSUMED_VARIATION.powi(2), f64::max);
        let known = means.map(|mean| mean.sampling + variation * mean.seconds.powi(2) / mean.trials);
        Self { measured: [0.0; 2], covariance: 0.0, freedom: f64::INFINITY, known }
    }

    /// Welch's test trusts a side of few runs too much when they happen to agree, so the variance is
    /// never less than that of the pooled test. With equal numbers of runs the two are the same.
    fn welch(base: Mean, new: Mean) -> Self {
        let sum = |term: fn(&Mean) -> f64| term(&base) + term(&new);
        let variance = sum(|it| it.scatter);
        let all_freedom = sum(|it| it.trials - 1.0);
        if variance == 0.0 {
            return Self { measured: [0.0; 2], covariance: 0.0, freedom: all_freedom, known: [0.0; 2] };
        }
        let pooled =
            sum(|it| it.scatter * it.trials * (it.trials - 1.0)) / all_freedom * sum(|it| 1.0 / it.trials);
        Self {
            measured: [base, new].map(|mean| mean.scatter * (pooled / variance).max(1.0)),
            covariance: 0.0,
            freedom: 1.0
                / [base, new]
                    .iter()
                    .map(|it| (it.scatter / variance).powi(2) / (it.trials - 1.0))
                    .sum::<f64>(),
            known: [0.0; 2],
        }
    }

    fn paired(base: Mean, new: Mean) -> Self {
        let covariance = base.covariance(&new);
        Self {
            measured: [base.scatter, new.scatter],
            covariance,
            freedom: base.trials - 1.0,
            known: [0.0; 2],
        }
    }

    fn with_sampling_floor(self, means: [Mean; 2]) -> Self {
        let sampling = means[0].sampling + means[1].sampling;
        let floor = sampling * (FREEDOM_TO_DOUBT / self.freedom).min(1.0);
        let shortfall = floor - (self.measured[0] + self.measured[1] - 2.0 * self.covariance);
        if shortfall > 0.0 && sampling > 0.0 {
            Self { known: means.map(|mean| shortfall * mean.sampling / sampling), ..self }
        } else {
            self
        }
    }

    fn margins(&self, chance: f64) -> Margins {
        let [t, z] = [self.freedom, f64::INFINITY].map(|freedom| stats::quantile(chance, freedom).powi(2));
        let [base, new] = [0, 1].map(|side| t * self.measured[side] + z * self.known[side]);
        Margins { base, new, shared: t * self.covariance }
    }
}

/// The squared margins of error of the two means, and the part that they have in common.
struct Margins {
    base: f64,
    new: f64,
    shared: f64,
}

impl Margins {
    fn of_difference(&self) -> f64 {
        (self.base + self.new - 2.0 * self.shared).max(0.0).sqrt()
    }

    /// Fieller's interval for `new / base`. It leaves out 1 just when that of the difference leaves out 0.
    fn of_ratio(&self, base: f64, new: f64) -> Option<[f64; 2]> {
        let (square, product) = (base * base - self.base, base * new - self.shared);
        let root = (product * product - square * (new * new - self.new)).max(0.0).sqrt();
        (square > 0.0).then(|| [((product - root) / square).max(0.0), (product + root) / square])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Change {
    /// Time per trial.
    pub base_seconds: f64,
    pub new_seconds: f64,
    /// The 95% interval of the difference, in seconds.
    pub seconds_interval: [f64; 2],
    /// `None` if the base has no time.
    pub percent: Option<f64>,
    /// The 95% interval of `percent`; `None` if the base cannot be told from zero.
    pub percent_interval: Option<[f64; 2]>,
    /// Allows for all the other changes that were tested.
    pub verdict: Verdict,
    /// `None` if it is not to be tested.
    doubt: Option<Doubt>,
}

impl Change {
    /// The verdict waits for [`judge`].
    pub(super) fn between(means: [Mean; 2], design: Design) -> Self {
        let ([base, new], doubt) = (means, Doubt::of(means, design));
        let margins = doubt.margins(MISSES);
        let (difference, margin) = (new.seconds - base.seconds, margins.of_difference());
        let ratios = margins.of_ratio(base.seconds, new.seconds);
        Self {
            seconds_interval: [difference - margin, difference + margin],
            percent_interval: ratios.map(|ends| ends.map(|ratio| 100.0 * (ratio - 1.0))),
            doubt: (base.samples + new.samples >= MIN_SAMPLES).then_some(doubt),
            ..Self::estimated([base.seconds, new.seconds])
        }
    }

    /// A change between figures whose error is unknown. It never gets a verdict.
    pub(super) fn estimated([base, new]: [f64; 2]) -> Self {
        Self {
            base_seconds: base,
            new_seconds: new,
            seconds_interval: [-base, new],
            percent: (base > 0.0).then(|| 100.0 * (new - base) / base),
            percent_interval: None,
            verdict: Verdict::Unclear,
            doubt: None,
        }
    }

    pub fn seconds(&self) -> f64 {
        self.new_seconds - self.base_seconds
    }

    pub fn has_time(&self) -> bool {
        self.base_seconds + self.new_seconds > 0.0
    }

    /// Whether it has grown by more than `percent`, significantly or not.
    pub fn is_above(&self, percent: f64) -> bool {
        self.seconds() > 0.0 && self.percent.is_none_or(|change| change > percent)
    }

    /// The verdict that it would get if nothing else were tested.
    pub(super) fn verdict_alone(&self) -> Verdict {
        self.verdict_at(MISSES)
    }

    /// `chance` is that of a verdict between equal programs.
    fn verdict_at(&self, chance: f64) -> Verdict {
        match self.doubt.map(|doubt| doubt.margins(chance).of_difference()) {
            Some(margin) if self.seconds() > margin => Verdict::Slower,
            Some(margin) if self.seconds() < -margin => Verdict::Faster,
            _ => Verdict::Unclear,
        }
    }
}

/// Gives the verdicts. Those of the functions are by Holm's method, which holds however the changes
/// depend on one another.
pub(super) fn judge<'a>(whole: &mut Change, functions: impl Iterator<Item = &'a mut Change>) {
    whole.verdict = whole.verdict_at(FALSE_ALARMS_FOR_WHOLE);
    let mut open: Vec<_> = functions.filter(|change| change.doubt.is_some()).collect();
    for _ in 0..MAX_ROUNDS {
        // The self and total time of a leaf, or the totals along a chain of callers, are one test.
        let figures = |change: &&mut Change| {
            [change.base_seconds, change.new_seconds, change.seconds_interval[0]]
                .map(|it| (it as f32).to_bits())
        };
        let tests = open.iter().map(figures).collect::<FxHashSet<_>>().len();
        let before = open.len();
        open.retain_mut(|change| {
            change.verdict = change.verdict_at(FALSE_ALARMS_FOR_FUNCTIONS / tests as f64);
            change.verdict == Verdict::Unclear
        });
        if open.len() == before {
            break;
        }
    }
}
