//! The stretches of a run that are recorded, when the user has chosen them.

use std::ops::Range;

use super::event::{Sample, Source, Spent};
use crate::profile::Coverage;

/// In seconds from the start, in order. The last has no end while the recording goes on.
pub struct Stretches(Vec<Range<f64>>);

const ENDLESS: f64 = f64::INFINITY;
const WHOLE: Range<f64> = 0.0..ENDLESS;

impl Default for Stretches {
    fn default() -> Self {
        Self(vec![WHOLE])
    }
}

impl Stretches {
    pub fn pause(&mut self, at: f64) {
        if let Some(open) = self.0.pop_if(|last| last.end == ENDLESS) {
            self.0.extend(Some(open.start..at).filter(|closed| !closed.is_empty()));
        }
    }

    pub fn resume(&mut self, at: f64) {
        self.0.push(at..ENDLESS);
    }

    /// Those that end after `at`.
    fn from(&self, at: f64) -> &[Range<f64>] {
        &self.0[self.0.partition_point(|stretch| stretch.end <= at)..]
    }

    pub fn contains(&self, at: f64) -> bool {
        self.from(at).first().is_some_and(|stretch| stretch.start <= at)
    }

    /// Hands on a sample, with what lies outside the stretches as paused. A running sample saw one
    /// instant, and is in or out. A wait can be long, and is divided.
    pub fn divide(&self, sample: Sample, mut take: impl FnMut(Sample)) {
        if self.0 == [WHOLE] {
            return take(sample);
        }
        if !matches!(sample.source, Source::Blocked | Source::Queued) {
            return take(if self.contains(sample.at) {
                sample
            } else {
                Sample { spent: Spent::Paused, ..sample }
            });
        }
        let (start, mut outside) = (sample.at - sample.seconds, sample.seconds);
        for stretch in self.from(start).iter().take_while(|stretch| stretch.start < sample.at) {
            let at = stretch.end.min(sample.at);
            let seconds = (at - stretch.start.max(start)).min(outside);
            let count = (f64::from(sample.count) * seconds / sample.seconds).round() as u32;
            take(Sample { at, seconds, count, ..sample });
            outside -= seconds;
        }
        if outside > 0.0 {
            take(Sample { spent: Spent::Paused, seconds: outside, ..sample });
        }
    }

    /// Of a run whose recording ended at `end`.
    pub fn coverage(&self, end: f64) -> Coverage {
        if self.0 == [WHOLE] {
            return Coverage::Whole;
        }
        Coverage::Stretches(
            self.0.iter().map(|stretch| stretch.start..stretch.end.min(end.max(stretch.start))).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_wait_is_divided_and_an_instant_is_not() {
        let mut stretches = Stretches::default();
        stretches.pause(0.0);
        stretches.resume(2.0);
        stretches.pause(3.0);
        stretches.resume(6.0);
        let recorded = |source, at, seconds| {
            let (mut parts, mut sum) = (Vec::new(), 0.0);
            let sample = Sample { source, spent: Spent::Unknown, at, seconds, count: 14, cpu_clock: None };
            stretches.divide(sample, |part| {
                sum += part.seconds;
                parts.extend(matches!(part.spent, Spent::Unknown).then_some((
                    part.at,
                    part.seconds,
                    part.count,
                )));
            });
            assert_eq!(sum, seconds);
            parts
        };
        assert_eq!(recorded(Source::Blocked, 8.0, 7.0), [(3.0, 1.0, 2), (8.0, 2.0, 4)]);
        assert_eq!(recorded(Source::Tick, 2.5, 1.0), [(2.5, 1.0, 14)]);
        assert_eq!(recorded(Source::Tick, 3.5, 1.0), []);
        assert_eq!(stretches.coverage(9.0), Coverage::Stretches(vec![2.0..3.0, 6.0..9.0]));
    }
}
