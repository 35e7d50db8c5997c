//! The difference between two mean times, and how sure it is.

use crate::analysis::stats::{self, Sums, Trials};

/// The error that no number of runs removes, as a share of the time: one set of runs meets a
/// slightly different machine from the next, and its own scatter cannot show that.
const DRIFT: f64 = 0.015;
/// What one run is taken to differ from the next by, where there is no second run to tell.
pub const ASSUMED_VARIATION: f64 = 0.10;
/// Fewer samples than this, on both sides together, cannot show a change.
const MIN_SAMPLES: f64 = 5.0;
/// The chance that a comparison of equal programs gives any verdict at all.
const FALSE_ALARMS: f64 = 0.05;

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

/// A time per trial.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mean {
    seconds: f64,
    samples: f64,
    variance: f64,
    /// Its term in the denominator of the Welch-Satterthwaite equation.
    doubt: f64,
}

impl Mean {
    pub fn of(sums: &Sums, trials: &Trials) -> Self {
        let count = trials.count().max(1) as f64;
        let seconds = sums.all.seconds / count;
        // To see no sample is not to know that the time is 0, so the doubt is at least one sample's.
        let whole = trials.whole().all;
        let one_sample = if whole.samples > 0.0 { whole.variance / whole.samples } else { 0.0 };
        let sampling = sums.all.variance.max(one_sample) / (count * count);
        let (variance, doubt) = if trials.count() > 1 {
            let scatter = (sums.squares / count - seconds * seconds).max(0.0) / (count - 1.0);
            (scatter.max(sampling), scatter * scatter / (count - 1.0))
        } else {
            (sampling + (ASSUMED_VARIATION * seconds).powi(2), 0.0)
        };
        Self { seconds, samples: sums.all.samples, variance: variance + (DRIFT * seconds).powi(2), doubt }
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
    /// The chance of so large a difference between equal programs; `None` if it was not tested.
    p_value: Option<f64>,
}

impl Change {
    /// Welch's test. The verdict waits for [`judge`].
    pub(super) fn between(base: Mean, new: Mean) -> Self {
        let variance = base.variance + new.variance;
        let freedom = variance * variance / (base.doubt + new.doubt);
        let critical = stats::critical_value(freedom);
        let difference = new.seconds - base.seconds;
        let margin = critical * variance.sqrt();
        let testable = base.samples + new.samples >= MIN_SAMPLES && variance > 0.0;
        Self {
            base_seconds: base.seconds,
            new_seconds: new.seconds,
            seconds_interval: [difference - margin, difference + margin],
            percent: (base.seconds > 0.0).then(|| 100.0 * difference / base.seconds),
            percent_interval: fieller(base, new, critical)
                .map(|ends| ends.map(|ratio| 100.0 * (ratio - 1.0))),
            verdict: Verdict::Unclear,
            p_value: testable.then(|| stats::two_sided_p(difference / variance.sqrt(), freedom)),
        }
    }

    pub fn seconds(&self) -> f64 {
        self.new_seconds - self.base_seconds
    }

    /// Whether it is significantly slower, and by more than `percent`.
    pub fn is_regression_above(&self, percent: f64) -> bool {
        self.verdict == Verdict::Slower && self.percent.is_none_or(|change| change > percent)
    }
}

/// Fieller's interval for `new / base`. It leaves out 1 just when that of the difference leaves out 0.
fn fieller(base: Mean, new: Mean, critical: f64) -> Option<[f64; 2]> {
    let reduced = |mean: Mean| mean.seconds.powi(2) - critical * critical * mean.variance;
    let (square, product) = (reduced(base), base.seconds * new.seconds);
    let root = (product * product - square * reduced(new)).max(0.0).sqrt();
    (square > 0.0).then(|| [((product - root) / square).max(0.0), (product + root) / square])
}

/// Gives the verdicts by Holm's method, which holds however the changes depend on one another.
pub(super) fn judge<'a>(changes: impl Iterator<Item = &'a mut Change>) {
    let mut tested: Vec<_> = changes.filter_map(|change| Some((change.p_value?, change))).collect();
    tested.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (left, (p_value, change)) in (1..=tested.len()).rev().zip(tested) {
        if p_value * left as f64 > FALSE_ALARMS {
            break;
        }
        change.verdict = if change.seconds() > 0.0 { Verdict::Slower } else { Verdict::Faster };
    }
}
