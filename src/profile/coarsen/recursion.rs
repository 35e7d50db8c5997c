//! Shortening a recursive stack without changing what is on it.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

/// Drops every round of a recursion in which no frame calls another for the first time. What is left
/// has the same two ends, the same frames and the same pairs of neighbours, so it counts toward the
/// totals of the same functions, lines and arcs. The frames may come in either order.
pub fn fold_recursion<Frame: Copy + Eq + Hash>(frames: &mut Vec<Frame>) {
    let mut calls = FxHashSet::default();
    // Where each frame was last put. It may since have been dropped.
    let mut places = FxHashMap::<Frame, usize>::default();
    // The frames up to `needed` hold the first of each call, so they must stay.
    let (mut kept, mut needed) = (0, 0);
    for at in 0..frames.len() {
        let frame = frames[at];
        if kept == 0 || calls.insert((frames[kept - 1], frame)) {
            needed = kept;
        } else if let Some(&earlier) = places.get(&frame)
            && (needed..kept).contains(&earlier)
            && frames[earlier] == frame
        {
            kept = earlier;
        }
        frames[kept] = frame;
        places.insert(frame, kept);
        kept += 1;
    }
    frames.truncate(kept);
}
