//! The running sums from which means and variances follow.

use crate::profile::{Sample, State};

/// The amounts of some samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub seconds: f64,
    /// The part of `seconds` spent blocked or ready without a CPU.
    pub waiting_seconds: f64,
    /// The parts that are known to have been spent in the kernel, and ready without a CPU.
    pub kernel_seconds: f64,
    pub ready_seconds: f64,
    pub samples: f64,
    /// The sum of each observation's weight squared: the variance of `seconds`, had they come at
    /// random. Time that was measured, and not placed by samples, adds none.
    pub variance: f64,
}

impl Tally {
    /// `placed` is all the time that the sample's observations decided the place of.
    pub(super) fn of(sample: &Sample, placed: f64) -> Self {
        let variance = if sample.count > 0.0 { placed * placed / sample.count } else { 0.0 };
        let seconds_if = |holds| if holds { sample.seconds } else { 0.0 };
        Self {
            seconds: sample.seconds,
            waiting_seconds: seconds_if(sample.state.is_waiting()),
            kernel_seconds: seconds_if(sample.state.is_in_kernel()),
            ready_seconds: seconds_if(sample.state == State::Ready),
            samples: sample.count,
            variance,
        }
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.seconds += other.seconds;
        self.waiting_seconds += other.waiting_seconds;
        self.kernel_seconds += other.kernel_seconds;
        self.ready_seconds += other.ready_seconds;
        self.samples += other.samples;
        self.variance += other.variance;
    }
}

/// One group's time over all trials.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sums {
    pub all: Tally,
    /// The sum over trials of its seconds squared.
    pub squares: f64,
    /// The sum over trials of its seconds times the trial's.
    pub products: f64,
    pub extremes: Extremes,
}

/// The fewest and the most seconds that a group has, among the trials in which it has any.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extremes {
    pub trials: usize,
    pub least: f64,
    pub most: f64,
    /// The first trial that has `most`.
    pub most_in: usize,
}

impl Extremes {
    fn add(&mut self, trial: usize, seconds: f64) {
        if seconds > 0.0 {
            self.least = if self.trials == 0 { seconds } else { self.least.min(seconds) };
            self.trials += 1;
        }
        if seconds > self.most {
            (self.most, self.most_in) = (seconds, trial);
        }
    }
}

/// For each group, its sums, and the trials in which it has any time, in order, with that time.
pub struct History {
    pub sums: Vec<Sums>,
    pub by_trial: Vec<Vec<(usize, f64)>>,
}

/// Sums for many groups, filled a trial at a time. A trial costs only as much as it adds.
pub(super) struct Table {
    sums: Vec<Sums>,
    /// Each group's seconds in the trial in hand, and the groups for which they may not be 0.
    current: Vec<f64>,
    touched: Vec<usize>,
    trial: usize,
    /// Empty unless it is to be kept.
    by_trial: Vec<Vec<(usize, f64)>>,
}

impl Table {
    pub fn new(rows: usize) -> Self {
        Self {
            sums: vec![Sums::default(); rows],
            current: vec![0.0; rows],
            touched: Vec::new(),
            trial: 0,
            by_trial: Vec::new(),
        }
    }

    pub fn with_history(rows: usize) -> Self {
        Self { by_trial: vec![Vec::new(); rows], ..Self::new(rows) }
    }

    pub fn add(&mut self, row: usize, tally: Tally) {
        if self.current[row] == 0.0 {
            self.touched.push(row);
        }
        self.current[row] += tally.seconds;
        self.sums[row].all += tally;
    }

    pub fn end_trial(&mut self, trial_seconds: f64) {
        for row in self.touched.drain(..) {
            let seconds = std::mem::take(&mut self.current[row]);
            self.sums[row].squares += seconds * seconds;
            self.sums[row].products += seconds * trial_seconds;
            self.sums[row].extremes.add(self.trial, seconds);
            if let Some(history) = self.by_trial.get_mut(row).filter(|_| seconds > 0.0) {
                history.push((self.trial, seconds));
            }
        }
        self.trial += 1;
    }

    pub fn finish(self) -> History {
        History { sums: self.sums, by_trial: self.by_trial }
    }
}
