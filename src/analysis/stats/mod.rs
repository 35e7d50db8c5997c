//! How sure a sampled share is. docs/statistics.md gives the method and its limits.

pub mod bins;
mod student;
mod tally;
mod trials;

use self::bins::Doubt;
use crate::profile::{Profile, Sample, StackId};
pub use student::quantile;
pub use tally::{History, Sums, Tally};
pub use trials::{Trials, trial_of_each};

/// The normal quantile for a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;
/// How many functions, by self time, [`widest_interval`] looks at.
const TOP_FUNCTIONS: usize = 5;

/// A part of all the sampled time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub tally: Tally,
    pub percent: f64,
    /// The 95% interval, in percent. It always holds `percent`.
    pub interval: [f64; 2],
    /// Whether the samples are too few to tell the share from zero. The interval then starts at 0.
    pub could_be_zero: bool,
}

/// The widest interval, as high minus low in points, among the self shares of the top functions.
/// It is 100 for a profile with no samples.
pub fn widest_interval(profile: &Profile) -> f64 {
    let function = |sample: &Sample| Some(profile.function_of(sample.stack).index());
    let mut shares = Estimator::new(profile).own(profile.functions.len(), function);
    shares.retain(|share| share.percent > 0.0);
    shares.sort_by(|a, b| b.percent.total_cmp(&a.percent));
    let widths = shares.iter().take(TOP_FUNCTIONS).map(|share| share.interval[1] - share.interval[0]);
    widths.reduce(f64::max).unwrap_or(100.0)
}

/// Gives shares for any way of grouping a profile's time: by function, line, module, arc or path.
pub struct Estimator<'a> {
    profile: &'a Profile,
    trials: Trials<'a>,
    /// The quantile that the variation between trials is scaled by; 0 with one trial.
    student: f64,
}

impl<'a> Estimator<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let trials = Trials::of(profile);
        let student = if trials.sampled() > 1 { quantile(0.05, trials.sampled() as f64 - 1.0) } else { 0.0 };
        Self { profile, trials, student }
    }

    pub fn trials(&self) -> &Trials<'a> {
        &self.trials
    }

    /// The share of each of `rows` groups, where a sample counts toward the one that `row` names.
    pub fn own(&self, rows: usize, row: impl Fn(&Sample) -> Option<usize>) -> Vec<Share> {
        let doubts = bins::doubts(self.profile, &row);
        let share = |(row, sums)| self.share(sums, doubts.get(&row).copied().unwrap_or_default());
        self.trials.own(rows, row).iter().enumerate().map(share).collect()
    }

    /// The share of each of `rows` groups, where `row` names the group of a stack's innermost
    /// frame, and a sample counts once toward every group that has a frame in its stack.
    pub fn inclusive(&self, rows: usize, row: impl Fn(StackId) -> Option<usize>) -> Vec<Share> {
        self.trials.inclusive(rows, row).iter().map(|sums| self.share(sums, Doubt::default())).collect()
    }

    fn share(&self, part: &Sums, doubt: Doubt) -> Share {
        let whole = self.trials.whole();
        let total = whole.all.seconds;
        if total == 0.0 {
            return Share { tally: part.all, percent: 0.0, interval: [0.0, 100.0], could_be_zero: true };
        }
        let p = (part.all.seconds / total).min(1.0);
        let others = (whole.all.variance - part.all.variance).max(0.0);
        let within = ((1.0 - p).powi(2) * part.all.variance + p * p * others) / (total * total);
        let excess = (self.between_trials(part, p) - within).max(0.0);
        // The number of equal, independent samples that would leave this much doubt.
        let samples = if p * (1.0 - p) > 1e-9 {
            p * (1.0 - p) / (within + (self.student / Z).powi(2) * excess)
        } else {
            total * total / whole.all.variance
        };
        let [low, _] = wilson((p - doubt.fewer / total).max(0.0), samples);
        let [_, high] = wilson((p + doubt.more / total).min(1.0), samples);
        let could_be_zero = part.all.seconds <= Z * part.all.variance.sqrt();
        let interval = [if could_be_zero { 0.0 } else { low }, high].map(|end| 100.0 * end);
        Share { tally: part.all, percent: 100.0 * p, interval, could_be_zero }
    }

    /// The variance of the pooled share `p`, as the scatter of the trials around it shows.
    fn between_trials(&self, part: &Sums, p: f64) -> f64 {
        let (whole, trials) = (self.trials.whole(), self.trials.sampled() as f64);
        if trials < 2.0 {
            return 0.0;
        }
        let residuals = part.squares - 2.0 * p * part.products + p * p * whole.squares;
        trials / (trials - 1.0) * residuals / whole.all.seconds.powi(2)
    }
}

/// Wilson's score interval for a proportion `p` of `samples`, which may be infinite.
fn wilson(p: f64, samples: f64) -> [f64; 2] {
    let spread = Z * Z / samples;
    let centre = p + spread / 2.0;
    let margin = (spread * (p * (1.0 - p) + spread / 4.0)).sqrt();
    [((centre - margin) / (1.0 + spread)).clamp(0.0, p), ((centre + margin) / (1.0 + spread)).clamp(p, 1.0)]
}

#[cfg(test)]
mod tests;
