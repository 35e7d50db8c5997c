//! Trees from sampled stacks.

use rustc_hash::FxHashMap;

use super::{MAX_BOTTOM_UP_DEPTH, MAX_NODES, Node, Path};
use crate::analysis::summary::{Share, Shares};
use crate::profile::{FunctionId, Profile, StackId, State};

/// Numbers each function under each parent, in order of first sight.
#[derive(Default)]
struct Paths {
    steps: Vec<(Option<usize>, FunctionId)>,
    known: FxHashMap<(Option<usize>, FunctionId), usize>,
}

impl Paths {
    fn step(&mut self, parent: Option<usize>, function: FunctionId) -> usize {
        *self.known.entry((parent, function)).or_insert_with_key(|&step| {
            self.steps.push(step);
            self.steps.len() - 1
        })
    }
}

pub fn top_down(profile: &Profile) -> Vec<Node> {
    let (paths, node_of) = paths_by_function(profile);
    let shares = Shares::new(profile);
    let own = shares.own(paths.steps.len(), |sample| Some(node_of[sample.stack.index()]));
    let total = shares.total(paths.steps.len(), |stack| Some(node_of[stack.index()]));
    (paths.steps.into_iter().zip(own).zip(total))
        .map(|(((parent, function), own), total)| Node::new(function, parent, own, total))
        .collect()
}

/// The paths of `top_down` that have time on or below them, with their own time alone.
pub fn timed_paths(profile: &Profile) -> Vec<Path> {
    let (Paths { steps, known }, path_of) = paths_by_function(profile);
    drop(known);
    let path = |(parent, function)| Path { parent, function, seconds: 0.0, waiting_seconds: 0.0 };
    let mut paths: Vec<Path> = steps.into_iter().map(path).collect();
    for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
        let path = &mut paths[path_of[sample.stack.index()]];
        path.seconds += sample.seconds;
        path.waiting_seconds += if sample.state.is_waiting() { sample.seconds } else { 0.0 };
    }
    drop(path_of);
    let mut is_timed: Vec<bool> = paths.iter().map(|path| path.seconds > 0.0).collect();
    for (at, path) in paths.iter().enumerate().rev() {
        if let Some(parent) = path.parent {
            is_timed[parent] |= is_timed[at];
        }
    }
    let mut moved: Vec<usize> = Vec::with_capacity(paths.len());
    let mut kept = 0;
    paths.retain_mut(|path| {
        let is_kept = is_timed[moved.len()];
        path.parent = path.parent.map(|parent| moved[parent]);
        moved.push(kept);
        kept += usize::from(is_kept);
        is_kept
    });
    paths
}

/// The top-down paths, and the one that each stack falls on.
fn paths_by_function(profile: &Profile) -> (Paths, Vec<usize>) {
    let mut paths = Paths::default();
    let mut node_of: Vec<usize> = Vec::with_capacity(profile.stacks.len());
    for (at, stack) in profile.stacks.iter().enumerate() {
        let function = profile.function_of(StackId::new(at));
        let parent = stack.parent.map(|parent| node_of[parent.index()]);
        let recursion = parent.filter(|&parent| paths.steps[parent].1 == function);
        node_of.push(recursion.unwrap_or_else(|| paths.step(parent, function)));
    }
    (paths, node_of)
}

/// A top-down path being read backwards, one caller a level.
struct Climb {
    leaf: usize,
    at: usize,
    /// The bottom-up node that it has reached.
    reached: Option<usize>,
}

pub fn bottom_up(profile: &Profile, min_percent: f64) -> Vec<Node> {
    let (down, path_of) = paths_by_function(profile);
    let shares = Shares::new(profile);
    let mut leaves: Vec<usize> = profile.samples.iter().map(|sample| path_of[sample.stack.index()]).collect();
    leaves.sort_unstable();
    leaves.dedup();
    let mut climbs: Vec<Climb> =
        leaves.into_iter().map(|leaf| Climb { leaf, at: leaf, reached: None }).collect();

    let mut nodes = Vec::new();
    for _ in 0..MAX_BOTTOM_UP_DEPTH {
        let mut level = Paths::default();
        let mut step_of = vec![None; down.steps.len()];
        for climb in &climbs {
            step_of[climb.leaf] = Some(level.step(climb.reached, down.steps[climb.at].1));
        }
        let totals = shares.own(level.steps.len(), |sample| step_of[path_of[sample.stack.index()]]);
        let first = nodes.len();
        nodes.extend(level.steps.into_iter().zip(totals).map(|((parent, function), total)| {
            Node::new(function, parent, if parent.is_none() { total } else { Share::default() }, total)
        }));
        climbs.retain_mut(|climb| {
            let (Some(step), Some(caller)) = (step_of[climb.leaf], down.steps[climb.at].0) else {
                return false;
            };
            (climb.at, climb.reached) = (caller, Some(first + step));
            nodes[first + step].total.percent >= min_percent
        });
        if climbs.is_empty() || nodes.len() >= MAX_NODES {
            break;
        }
    }
    nodes
}
