//! Each thread's stacks in the order of time, for viewers that draw them so.

use rustc_hash::FxHashMap;

use super::stacks::Stacks;
use crate::profile::timeline::{self, Span, microseconds};
use crate::profile::{Profile, State};

/// Samples come this many seconds early or late, so a shorter gap between two is none.
const LEAST_GAP: f64 = 0.006;

/// A part of the time of one weight.
#[derive(Clone, Copy)]
pub struct Piece {
    /// An index into `Stacks::weights`.
    pub weight: usize,
    pub seconds: f64,
    /// The time between it and its thread's piece before it or, for the first, the start of the run.
    pub gap: f64,
}

/// For each thread, its pieces in order. No more than `spare` repeat a weight. Without a timeline, the
/// weights lie end to end.
pub fn by_thread(profile: &Profile, stacks: &Stacks, spare: usize) -> Vec<Vec<Piece>> {
    let mut spans = spans(profile, stacks);
    timeline::coarsen(&mut [&mut spans], 0, spare);
    let mut rest = &spans[..];
    let mut timed: Vec<(f64, Piece)> = Vec::new();
    for (weight, whole) in stacks.weights.iter().enumerate() {
        let own;
        (own, rest) = rest.split_at(rest.partition_point(|span| span.of == weight));
        let scale = whole.seconds / timeline::weight_of(own);
        let piece = |seconds| Piece { weight, seconds, gap: 0.0 };
        timed.extend(own.iter().map(|span| (span.start as f64 / 1e6, piece(span.weight as f64 * scale))));
        timed.extend(own.is_empty().then(|| (0.0, piece(whole.seconds))));
    }
    let thread = |(_, piece): &(f64, Piece)| stacks.weights[piece.weight].thread;
    timed.chunk_by_mut(|a, b| thread(a) == thread(b)).map(lay_out).collect()
}

/// The timeline, by index into `Stacks::weights`.
fn spans(profile: &Profile, stacks: &Stacks) -> Vec<Span<usize>> {
    let keys = stacks.weights.iter().map(|weight| (weight.thread, weight.step, weight.waiting));
    let weights: FxHashMap<_, usize> = keys.zip(0..).collect();
    let mut spans = Vec::new();
    for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
        let Some(&step) = stacks.step_of.get(sample.stack.index()) else { continue };
        let Some(&weight) = weights.get(&(Some(sample.thread), step, sample.state.is_waiting())) else {
            continue;
        };
        let scaled =
            |(span, seconds): (Span, f64)| Span { weight: microseconds(seconds).max(1), ..span.with(weight) };
        spans.extend(profile.seconds_by_span(sample).map(scaled));
    }
    spans
}

/// One thread's pieces, each given with its start. A thread does one thing at a time, so a piece that
/// would begin within another follows it.
fn lay_out(timed: &mut [(f64, Piece)]) -> Vec<Piece> {
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut pieces, mut end) = (Vec::<Piece>::new(), 0.0);
    for &(start, piece) in &*timed {
        let gap = if start - end >= LEAST_GAP || pieces.is_empty() { start - end } else { 0.0 };
        end += gap + piece.seconds;
        match pieces.last_mut() {
            Some(last) if gap == 0.0 && last.weight == piece.weight => last.seconds += piece.seconds,
            _ => pieces.push(Piece { gap, ..piece }),
        }
    }
    pieces
}
