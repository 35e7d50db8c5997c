//! When each thread's samples were taken, within a bound on memory.

use super::event::Source;
use super::ledger::SeenStack;
use crate::profile::timeline::{self, SPARE_SPANS, Span, microseconds};

/// A span of what one row of a thread's ledger sums.
pub type Mark = Span<(SeenStack, Source)>;

/// One thread's part of the timeline.
#[derive(Default)]
pub struct Track {
    marks: Vec<Mark>,
    /// By source, the mark that its next sample may prolong.
    latest: [Option<Mark>; Source::COUNT],
}

impl Track {
    /// Adds `seconds` that were observed in the `length` seconds before `at`.
    pub fn add(&mut self, stack: SeenStack, source: Source, at: f64, length: f64, seconds: f64) {
        let start = microseconds(at - length).min(timeline::MOST_MICROSECONDS - 1);
        let end = microseconds(at).max(start + 1);
        let mark = Mark { of: (stack, source), start, end, weight: microseconds(seconds).max(1) };
        match &mut self.latest[source as usize] {
            Some(latest) if prolongs(&mark, latest) => latest.join(&mark),
            latest => self.marks.extend(latest.replace(mark)),
        }
    }

    /// Follows a change in the numbers of stacks. Several may become one.
    pub fn renumber(&mut self, mut new: impl FnMut(SeenStack) -> SeenStack) {
        self.marks().iter_mut().for_each(|mark| mark.of.0 = new(mark.of.0));
    }

    pub fn absorb(&mut self, mut other: Self) {
        self.marks.append(other.marks());
    }

    pub fn marks(&mut self) -> &mut Vec<Mark> {
        self.marks.extend(self.latest.iter_mut().filter_map(Option::take));
        &mut self.marks
    }
}

/// Whether the two can be one without loss: a long wait takes one mark, however often it is seen.
fn prolongs(next: &Mark, latest: &Mark) -> bool {
    /// Clocks are read this many microseconds early or late.
    const JITTER: u64 = 50;
    let is_full = |mark: &Mark| mark.weight.abs_diff(mark.end - mark.start) <= JITTER + mark.weight / 64;
    next.of == latest.of && next.start.abs_diff(latest.end) <= JITTER && is_full(next) && is_full(latest)
}

/// Keeps the tracks of a run within the timeline's bound.
#[derive(Default)]
pub struct Bound {
    grain: u64,
    samples: usize,
}

impl Bound {
    /// Counts a sample, and tells whether it is time to `enforce`.
    pub fn is_due(&mut self) -> bool {
        self.samples += 1;
        self.samples.is_multiple_of(SPARE_SPANS / 4)
    }

    /// Coarsens the tracks if they need it, and returns their grain.
    pub fn enforce<'a>(&mut self, tracks: impl Iterator<Item = &'a mut Track>) -> u64 {
        let mut lists: Vec<_> = tracks.map(Track::marks).collect();
        if lists.iter().map(|marks| marks.len()).sum::<usize>() > SPARE_SPANS {
            self.grain = timeline::coarsen(&mut lists, self.grain, SPARE_SPANS);
            lists.into_iter().for_each(Vec::shrink_to_fit);
        }
        self.grain
    }
}
