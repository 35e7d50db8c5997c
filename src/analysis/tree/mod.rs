//! Call trees by function: from the roots down, or from where time was spent up through its callers.

mod estimated;
mod measured;
#[cfg(test)]
mod tests;

pub use self::measured::timed_paths;
use super::summary::{Share, Summary};
use crate::profile::{FunctionId, Profile};

/// A bottom-up tree repeats callers under every leaf, so without a limit it can be quadratic.
pub const MAX_BOTTOM_UP_DEPTH: usize = 64;
/// A tree that can be far larger than its profile grows no deeper once it has this many nodes.
const MAX_NODES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    TopDown,
    BottomUp,
}

/// A function that calls itself directly is one node, however deep it goes.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// A node's parent always comes before it.
    pub nodes: Vec<Node>,
    /// Indices into `nodes`, heaviest first.
    pub roots: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub function: FunctionId,
    pub parent: Option<usize>,
    /// Heaviest first. In a bottom-up tree they are the callers.
    pub children: Vec<usize>,
    /// Time in the function's own code on this path. In a bottom-up tree only roots have any.
    pub own: Share,
    pub total: Share,
    /// Whether it is on the path that starts at the heaviest root and follows the most time.
    pub hot: bool,
}

/// A top-down node without its statistics, which take several times the memory. Its parent comes before it.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub parent: Option<usize>,
    pub function: FunctionId,
    /// Time in the function's own code on this path.
    pub seconds: f64,
    /// The part of `seconds` spent waiting.
    pub waiting_seconds: f64,
}

impl Tree {
    /// The nodes that have at least `min_percent` of the total. Those from a gmon file are estimates.
    pub fn of(profile: &Profile, summary: &Summary, direction: Direction, min_percent: f64) -> Self {
        let nodes = match (summary.estimated, direction) {
            (false, Direction::TopDown) => measured::top_down(profile),
            (false, Direction::BottomUp) => measured::bottom_up(profile, min_percent),
            (true, Direction::TopDown) => estimated::top_down(summary, min_percent),
            (true, Direction::BottomUp) => estimated::bottom_up(summary, min_percent),
        };
        let mut tree = Self::linked(nodes, min_percent);
        tree.mark_hot_path();
        tree
    }

    /// Every node with its depth, each before its children.
    pub fn walk(&self) -> impl Iterator<Item = (usize, usize)> {
        let mut pending: Vec<(usize, usize)> = self.roots.iter().rev().map(|&root| (root, 0)).collect();
        std::iter::from_fn(move || {
            let (at, depth) = pending.pop()?;
            pending.extend(self.nodes[at].children.iter().rev().map(|&child| (child, depth + 1)));
            Some((at, depth))
        })
    }

    fn linked(mut nodes: Vec<Node>, min_percent: f64) -> Self {
        let (mut moved, mut count) = (Vec::<Option<usize>>::with_capacity(nodes.len()), 0);
        nodes.retain_mut(|node| {
            let parent = node.parent.and_then(|parent| moved[parent]);
            let kept = node.total.seconds > 0.0
                && node.total.percent >= min_percent
                && parent.is_some() == node.parent.is_some();
            moved.push(kept.then_some(count));
            (node.parent, count) = (parent, count + usize::from(kept));
            kept
        });
        let mut tree = Self { nodes, roots: Vec::new() };
        let mut order: Vec<usize> = (0..tree.nodes.len()).collect();
        order.sort_by(|&a, &b| tree.nodes[b].total.seconds.total_cmp(&tree.nodes[a].total.seconds));
        for at in order {
            match tree.nodes[at].parent {
                Some(parent) => tree.nodes[parent].children.push(at),
                None => tree.roots.push(at),
            }
        }
        tree
    }

    /// Going down, the path ends at a function that spends more in its own code than in any callee.
    fn mark_hot_path(&mut self) {
        let mut next = self.roots.first().copied();
        while let Some(at) = next {
            self.nodes[at].hot = true;
            let node = &self.nodes[at];
            next = node.children.first().copied().filter(|&child| {
                let child = &self.nodes[child];
                let is_caller = node.own.seconds >= node.total.seconds;
                is_caller || child.total.seconds >= node.own.seconds
            });
        }
    }
}

impl Node {
    fn new(function: FunctionId, parent: Option<usize>, own: Share, total: Share) -> Self {
        Self { function, parent, children: Vec::new(), own, total, hot: false }
    }
}
