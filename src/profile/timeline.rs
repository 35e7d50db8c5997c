//! When the samples were taken.
//!
//! The table of samples says how much time each stack had, and the timeline says how that time is
//! spread over the run. Its weights count only in relation to each other, so a range of time can never
//! hold more than the whole, and ranges that cover the run add up to it.

use rustc_hash::FxHashSet;

use super::id::*;
use super::{Profile, Sample, Stack, State};

/// How many spans a timeline may have, beyond the one that each sample row needs.
pub const SPARE_SPANS: usize = 1_000_000;
/// No time or weight is greater, so each is exact as a double.
pub const MOST_MICROSECONDS: u64 = 1 << 53;

/// What tells one sample row from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SampleKey {
    pub thread: ThreadId,
    pub stack: StackId,
    pub state: State,
    pub cut: bool,
}

impl Sample {
    pub fn key(&self) -> SampleKey {
        SampleKey { thread: self.thread, stack: self.stack, state: self.state, cut: self.cut }
    }
}

/// A stretch of a run, over which a part of something's time is spread evenly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span<Of = SampleKey> {
    pub of: Of,
    /// Microseconds since the program started, or since the recorder attached. `end` is the greater.
    pub start: u64,
    pub end: u64,
    /// The microseconds that were observed in it; at least 1.
    pub weight: u64,
}

impl<Of: Copy> Span<Of> {
    /// The same stretch, of something else.
    pub fn with<Other>(self, of: Other) -> Span<Other> {
        Span { of, start: self.start, end: self.end, weight: self.weight }
    }

    /// The part of its weight that lies between two times, in microseconds.
    pub fn weight_between(&self, from: f64, to: f64) -> f64 {
        let overlap = to.min(self.end as f64) - from.max(self.start as f64);
        self.weight as f64 * overlap.max(0.0) / (self.end - self.start) as f64
    }

    /// Takes in another span, and all the time between the two.
    pub fn join(&mut self, other: &Self) {
        (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
        self.weight = (self.weight + other.weight).min(MOST_MICROSECONDS);
    }
}

pub fn microseconds(seconds: f64) -> u64 {
    ((seconds * 1e6).round() as u64).min(MOST_MICROSECONDS)
}

/// The sum of the spans' weights.
pub fn weight_of<Of>(spans: &[Span<Of>]) -> f64 {
    spans.iter().map(|span| span.weight as f64).sum()
}

/// Sorts the lists, and leaves them no more than `spare` spans between them beyond the first of each
/// thing. To that end the run is cut into steps of one `grain`, which doubles as often as it must, and
/// spans of one thing that start in the same step are joined.
///
/// `grain` is in microseconds, and is 0 for lists that were never coarsened. Returns the new one.
pub fn coarsen<Of: Copy + Ord>(lists: &mut [&mut Vec<Span<Of>>], mut grain: u64, spare: usize) -> u64 {
    const FINEST_GRAIN: u64 = 1000;
    lists.iter_mut().for_each(|spans| spans.sort());
    let repeats = |spans: &[Span<Of>]| spans.windows(2).filter(|pair| pair[0].of == pair[1].of).count();
    let mut next = grain.max(FINEST_GRAIN);
    while lists.iter().map(|spans| repeats(spans)).sum::<usize>() > spare {
        (grain, next) = (next, next.saturating_mul(2));
        for spans in &mut *lists {
            spans.dedup_by(|later, kept| {
                let are_close = later.of == kept.of && later.start / grain == kept.start / grain;
                if are_close {
                    kept.join(later);
                }
                are_close
            });
        }
    }
    grain
}

impl Profile {
    /// How far from its true time a sample may seem to lie, in microseconds: 0 unless the timeline was
    /// coarsened. `None` unless every run has a timeline.
    pub fn grain(&self) -> Option<u64> {
        self.runs.iter().map(|run| run.grain).reduce(|a, b| Some(a?.max(b?)))?
    }

    /// When a row's samples were taken, in order.
    pub fn spans_of(&self, sample: &Sample) -> &[Span] {
        let key = sample.key();
        let rest = &self.timeline[self.timeline.partition_point(|span| span.of < key)..];
        &rest[..rest.iter().take_while(|span| span.of == key).count()]
    }

    /// A row's spans, each with the seconds that fall to it.
    pub fn seconds_by_span(&self, sample: &Sample) -> impl Iterator<Item = (Span, f64)> {
        let spans = self.spans_of(sample);
        let scale = sample.seconds / weight_of(spans);
        spans.iter().map(move |&span| (span, span.weight as f64 * scale))
    }

    /// Moves each sample row, and its spans with it, to the key that `new` makes of its own. `new` is also
    /// given the present table of stacks. Rows that become equal are summed.
    pub fn move_samples(&mut self, mut new: impl FnMut(&[Stack], SampleKey) -> SampleKey) {
        if !self.timeline.is_empty() {
            let owners: FxHashSet<SampleKey> = self.samples.iter().map(Sample::key).collect();
            self.timeline.retain(|span| owners.contains(&span.of));
        }
        for sample in &mut self.samples {
            let SampleKey { thread, stack, state, cut } = new(&self.stacks, sample.key());
            *sample = Sample { thread, stack, state, cut, ..*sample };
        }
        self.samples.sort_by_key(Sample::key);
        self.samples.dedup_by(|next, kept| {
            let equal = next.key() == kept.key();
            if equal {
                (kept.count, kept.seconds) = (kept.count + next.count, kept.seconds + next.seconds);
            }
            equal
        });
        self.timeline.iter_mut().for_each(|span| span.of = new(&self.stacks, span.of));
        self.timeline.sort();
    }

    /// Brings the timeline within its bound.
    pub fn coarsen_timeline(&mut self) {
        let grain = coarsen(&mut [&mut self.timeline], 0, SPARE_SPANS);
        self.runs.iter_mut().for_each(|run| run.grain = run.grain.map(|own| own.max(grain)));
    }

    /// When the longest run ended, in seconds.
    pub fn elapsed_seconds(&self) -> f64 {
        let last = self.timeline.iter().map(|span| span.end).max().unwrap_or(0);
        self.runs.iter().filter_map(|run| run.wall_seconds).fold(last as f64 / 1e6, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A millisecond of `of` at each of these milliseconds.
    fn ticks(of: char, times: impl Iterator<Item = u64>) -> impl Iterator<Item = Span<char>> {
        times.map(move |time| Span { of, start: time * 1000, end: time * 1000 + 1000, weight: 1000 })
    }

    #[test]
    fn coarsening_keeps_each_weight_near_its_time() {
        let phases =
            || ticks('a', (0..1000).step_by(2)).chain(ticks('b', 1000..2000)).chain(ticks('a', 2000..2100));
        let mut spans: Vec<_> = phases().collect();
        assert_eq!(coarsen(&mut [&mut spans], 0, 1598), 0);
        assert_eq!((coarsen(&mut [&mut spans], 0, 100), spans.len()), (32_000, 68));
        for (of, from, to, truth) in [('a', 0.0, 2.1, 0.6), ('a', 0.5, 2.05, 0.3), ('b', 0.5, 1.25, 0.25)] {
            let theirs = spans.iter().filter(|span| span.of == of);
            let seconds = theirs.map(|span| span.weight_between(from * 1e6, to * 1e6)).sum::<f64>() / 1e6;
            assert!((seconds - truth).abs() < 0.001, "{of} from {from} to {to}: {seconds}");
        }
        coarsen(&mut [&mut spans], 32_000, 0);
        assert_eq!(spans.iter().map(|span| span.weight).collect::<Vec<_>>(), [600_000, 1_000_000]);
    }
}
