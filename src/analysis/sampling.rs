//! How well the sampler kept up, over all of a profile's runs.

use crate::profile::Profile;

#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// Samples taken for each second of a thread's time; `None` if there are none.
    pub rate: Option<f64>,
    /// The highest rate that a run's timer was set to.
    pub requested_rate: Option<f64>,
    pub lost_samples: u64,
    pub unsampled_seconds: f64,
}

impl Sampling {
    pub fn of(profile: &Profile) -> Self {
        // Time that the kernel measured has no samples, and says nothing about the timer.
        let observed = profile.samples.iter().filter(|sample| sample.count > 0.0);
        let (count, seconds) = observed
            .fold((0.0, 0.0), |(count, seconds), sample| (count + sample.count, seconds + sample.seconds));
        let runs = || profile.runs.iter();
        Self {
            rate: (seconds > 0.0).then(|| count / seconds),
            requested_rate: runs().map(|run| run.rate).filter(|&rate| rate > 0.0).reduce(f64::max),
            lost_samples: runs().fold(0, |lost: u64, run| lost.saturating_add(run.lost_samples)),
            unsampled_seconds: runs().fold(0.0, |seconds, run| seconds + run.unsampled_seconds),
        }
    }
}
