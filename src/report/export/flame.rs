//! The tree that flame graphs draw.

use crate::analysis::summary::Summary;
pub use crate::analysis::tree::Path as Frame;
use crate::analysis::tree::{self, Direction, Tree};
use crate::profile::{FunctionId, Profile};

/// The top-down tree, in which each function's frames add up to exactly its self time.
pub fn frames(profile: &Profile, summary: &Summary) -> Vec<Frame> {
    if !summary.estimated {
        return tree::timed_paths(profile);
    }
    let tree = Tree::of(profile, summary, Direction::TopDown, 0.0);
    let mut frames: Vec<Frame> = (tree.nodes.iter())
        .map(|node| Frame {
            parent: node.parent,
            function: node.function,
            seconds: node.own.seconds,
            waiting_seconds: node.own.waiting_seconds,
        })
        .collect();
    restore_thin_paths(&mut frames, summary);
    frames
}

/// An estimated tree leaves out its thinnest paths. Their time goes to the function's widest frame,
/// or to a root if it has none.
fn restore_thin_paths(frames: &mut Vec<Frame>, summary: &Summary) {
    let mut placed = vec![0.0; summary.functions.len()];
    let mut widest: Vec<Option<usize>> = vec![None; summary.functions.len()];
    for (at, frame) in frames.iter().enumerate() {
        placed[frame.function.index()] += frame.seconds;
        let widest = &mut widest[frame.function.index()];
        if widest.is_none_or(|known| frames[known].seconds < frame.seconds) {
            *widest = Some(at);
        }
    }
    for (index, row) in summary.functions.iter().enumerate() {
        let seconds = (row.own.seconds - placed[index]).max(0.0);
        match widest[index] {
            Some(at) => frames[at].seconds += seconds,
            None if seconds > 0.0 => {
                frames.push(Frame {
                    parent: None,
                    function: FunctionId::new(index),
                    seconds,
                    waiting_seconds: 0.0,
                });
            }
            None => {}
        }
    }
}
