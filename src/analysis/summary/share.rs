//! A part of a profile's time, whether samples measure it or call counts estimate it.

use crate::analysis::stats::{self, Estimator, Tally};
use crate::profile::{Profile, Sample, StackId};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub seconds: f64,
    /// The part of `seconds` spent blocked or ready without a CPU.
    pub waiting_seconds: f64,
    /// The part of running that was in the kernel, and the part of waiting that was for a CPU; `None` if
    /// the profile cannot tell.
    pub kernel_seconds: Option<f64>,
    pub ready_seconds: Option<f64>,
    /// The observations behind it; 0 for an estimate.
    pub samples: f64,
    pub percent: f64,
    /// The 95% interval of `percent`; `None` for an estimate.
    pub interval: Option<[f64; 2]>,
    /// Whether the samples are too few to tell it from zero.
    pub could_be_zero: bool,
}

impl Share {
    pub fn running_seconds(&self) -> f64 {
        (self.seconds - self.waiting_seconds).max(0.0)
    }

    fn measured(share: stats::Share) -> Self {
        Self {
            seconds: share.tally.seconds,
            waiting_seconds: share.tally.waiting_seconds,
            kernel_seconds: None,
            ready_seconds: None,
            samples: share.tally.samples,
            percent: share.percent,
            interval: Some(share.interval),
            could_be_zero: share.could_be_zero,
        }
    }
}

/// Measures the rows of any table. Samples in the counting hooks count toward none.
pub struct Shares<'a> {
    estimator: Estimator<'a>,
    are_estimates: bool,
    tells_kernel_time: bool,
    tells_ready_time: bool,
}

impl<'a> Shares<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            estimator: Estimator::new(profile),
            are_estimates: profile.self_is_estimated,
            tells_kernel_time: profile.tells_kernel_time(),
            tells_ready_time: profile.tells_ready_time(),
        }
    }

    fn share(&self, share: stats::Share) -> Share {
        if self.are_estimates {
            Share { seconds: share.tally.seconds, percent: share.percent, ..Share::default() }
        } else {
            Share {
                kernel_seconds: self.tells_kernel_time.then_some(share.tally.kernel_seconds),
                ready_seconds: self.tells_ready_time.then_some(share.tally.ready_seconds),
                ..Share::measured(share)
            }
        }
    }

    pub fn whole(&self) -> Tally {
        self.estimator.trials().whole().all
    }

    pub fn runs(&self) -> usize {
        self.estimator.trials().count()
    }

    /// A sample counts toward the row that `row` names.
    pub fn own(&self, rows: usize, row: impl Fn(&Sample) -> Option<usize>) -> Vec<Share> {
        self.estimator.own(rows, row).into_iter().map(|share| self.share(share)).collect()
    }

    /// `row` names the row of a stack's innermost frame. A sample counts once toward each in its stack.
    pub fn total(&self, rows: usize, row: impl Fn(StackId) -> Option<usize>) -> Vec<Share> {
        self.estimator.inclusive(rows, row).into_iter().map(|share| self.share(share)).collect()
    }
}
