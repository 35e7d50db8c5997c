//! The user's own functions that explain a change.
//!
//! A *suspect* is an own function with a verdict. The change in each call path is charged to the
//! innermost suspect on it, so a function answers for the libraries that it calls, and `main` does
//! not answer for a callee that has a verdict of its own.

use std::collections::BTreeMap;

use super::moved::{JointTree, Rows};
use super::{FunctionChange, Presence, Verdict};
use crate::profile::State;

const MAX_CAUSES: usize = 5;
/// A cause has at least this share of all that the suspects are charged with.
const LEAST_SHARE: f64 = 0.05;
/// A caller or a callee stands for a change if it has this share of it.
const MOST: f64 = 2.0 / 3.0;
/// The most callers that are named.
const MAX_CALLERS: usize = 3;

pub struct Cause {
    /// These are rows, as in `FunctionChange::identity`.
    pub function: usize,
    /// The callers through which most of the change came, outermost first.
    pub callers: Vec<usize>,
    /// The function below it whose self time has most of the change, if there is one.
    pub spent_in: Option<usize>,
    /// The change in time per trial that it explains.
    pub seconds: f64,
    pub verdict: Verdict,
}

/// What a search for causes looks at.
pub struct Evidence<'a> {
    pub tree: &'a JointTree,
    pub sides: [Rows<'a>; 2],
    pub trials: [usize; 2],
    /// By row, as is `is_own`.
    pub functions: &'a [FunctionChange],
    pub is_own: &'a [bool],
}

/// What is charged to one suspect.
#[derive(Default)]
struct Charge {
    seconds: f64,
    by_node: BTreeMap<usize, f64>,
    by_leaf: BTreeMap<usize, f64>,
}

impl Evidence<'_> {
    /// The causes of slowing and then of speeding up, each the largest first.
    pub fn causes(&self) -> Vec<Cause> {
        [(Verdict::Slower, 1.0), (Verdict::Faster, -1.0)]
            .into_iter()
            .flat_map(|(verdict, sign)| self.of(verdict, sign))
            .collect()
    }

    /// Within this, times are multiplied by `sign`, so that the change sought is positive.
    fn of(&self, verdict: Verdict, sign: f64) -> Vec<Cause> {
        let is_suspect = self.suspects(verdict);
        let mut charges: Vec<_> = self.charges(&is_suspect, sign).into_iter().collect();
        // A caller whose total grew through another suspect is left with only the noise of its other callees.
        charges.retain(|(row, charge)| {
            let function = &self.functions[*row];
            charge.seconds > 0.0
                && (function.time.verdict == verdict
                    || charge.seconds >= sign * function.total.seconds() / 3.0)
        });
        charges.sort_by(|a, b| b.1.seconds.total_cmp(&a.1.seconds));
        let all: f64 = charges.iter().map(|(_, charge)| charge.seconds).sum();
        let chosen =
            charges.iter().filter(|(_, charge)| charge.seconds >= LEAST_SHARE * all).take(MAX_CAUSES);
        let mut causes: Vec<Cause> = Vec::new();
        for cause in chosen.map(|(row, charge)| self.cause(*row, charge, verdict, sign)) {
            match causes.iter_mut().find(|earlier| earlier.function == cause.function) {
                Some(earlier) => {
                    (earlier.seconds, earlier.spent_in) = (earlier.seconds + cause.seconds, None)
                }
                None => causes.push(cause),
            }
        }
        causes.sort_by(|a, b| b.seconds.abs().total_cmp(&a.seconds.abs()));
        causes
    }

    /// By row, with one more for the root.
    fn suspects(&self, verdict: Verdict) -> Vec<bool> {
        let mut is_suspect = vec![false; self.functions.len() + 1];
        for (row, function) in self.functions.iter().enumerate() {
            is_suspect[row] |= function.time.verdict == verdict || function.total.verdict == verdict;
            if let Some(folded) = function.folded.filter(|_| function.time.verdict == verdict) {
                is_suspect[folded.host] = true;
            }
        }
        (0..is_suspect.len()).map(|row| is_suspect[row] && self.is_own.get(row) == Some(&true)).collect()
    }

    fn charges(&self, is_suspect: &[bool], sign: f64) -> BTreeMap<usize, Charge> {
        let mut innermost: Vec<Option<usize>> = vec![None];
        for (node, &(parent, row)) in self.tree.nodes.iter().enumerate().skip(1) {
            innermost.push(if is_suspect[row] { Some(node) } else { innermost[parent] });
        }
        let mut charges = BTreeMap::<usize, Charge>::new();
        for (side, node, leaf, seconds) in self.samples() {
            let Some(node) = innermost[node] else { continue };
            let seconds = if side == 0 { -sign * seconds } else { sign * seconds };
            let charge = charges.entry(self.tree.nodes[node].1).or_default();
            charge.seconds += seconds;
            *charge.by_node.entry(node).or_default() += seconds;
            *charge.by_leaf.entry(leaf).or_default() += seconds;
        }
        charges
    }

    /// The side, the node, the row of the innermost function and the time per trial of every sample.
    fn samples(&self) -> impl Iterator<Item = (usize, usize, usize, f64)> {
        self.sides.into_iter().enumerate().flat_map(move |(at, side)| {
            let counted = side.profile.samples.iter().filter(|sample| sample.state != State::Overhead);
            counted.map(move |sample| {
                let node = self.tree.node_of[at][sample.stack.index()];
                (at, node, side.of_stack(sample.stack), sample.seconds / self.trials[at].max(1) as f64)
            })
        })
    }

    fn cause(&self, row: usize, charge: &Charge, verdict: Verdict, sign: f64) -> Cause {
        let mut function = row;
        let mut spent_in = holder_of_most(&charge.by_leaf, charge.seconds).filter(|&leaf| leaf != row);
        let mut callers = self.callers(row, charge);
        let is_one_sided = |row: usize| self.is_own[row] && self.functions[row].presence != Presence::Both;
        if let Some(leaf) = spent_in.take_if(|&mut leaf| is_one_sided(leaf)) {
            callers.insert(0, std::mem::replace(&mut function, leaf));
        } else {
            while let Some(&caller) =
                callers.first().filter(|&&it| self.passes_blame(function, it, verdict, sign))
            {
                spent_in = spent_in.or(Some(function));
                function = caller;
                callers.remove(0);
            }
        }
        callers.truncate(MAX_CALLERS);
        callers.reverse();
        Cause { function, callers, spent_in, seconds: sign * charge.seconds, verdict }
    }

    /// The own functions through which most of a charge came, innermost first.
    fn callers(&self, row: usize, charge: &Charge) -> Vec<usize> {
        let mut callers = Vec::new();
        let mut paths: Vec<(usize, f64)> =
            charge.by_node.iter().map(|(&node, &seconds)| (node, seconds)).collect();
        // Each node's caller is found once, however deep a recursion is.
        let mut above = vec![0; self.tree.nodes.len()];
        for (node, &(parent, ours)) in self.tree.nodes.iter().enumerate().skip(1) {
            let theirs = self.tree.nodes[parent].1;
            above[node] =
                if parent > 0 && (theirs == ours || !self.is_own[theirs]) { above[parent] } else { parent };
        }
        for _ in 0..2 * MAX_CALLERS {
            let mut by_caller = BTreeMap::<usize, f64>::new();
            for (node, seconds) in &mut paths {
                *node = above[*node];
                *by_caller.entry(self.tree.nodes[*node].1).or_default() += *seconds;
            }
            let is_new = |caller: &usize| {
                *caller < self.functions.len() && *caller != row && !callers.contains(caller)
            };
            let Some(caller) = holder_of_most(&by_caller, charge.seconds).filter(is_new) else { break };
            paths.retain(|&(node, _)| self.tree.nodes[node].1 == caller);
            callers.push(caller);
        }
        callers
    }

    /// Whether `callee` is as fast as it was, and `caller` has changed how much it asks of it. Counts
    /// show that by the time per call. Stacks show it when the callee's other callers see no change.
    fn passes_blame(&self, callee: usize, caller: usize, verdict: Verdict, sign: f64) -> bool {
        let function = &self.functions[callee];
        if self.functions[caller].total.verdict != verdict || function.total.base_seconds == 0.0 {
            return false;
        }
        let growth = |base: f64, new: f64| sign * (new / base).ln();
        let in_time = growth(function.total.base_seconds, function.total.new_seconds);
        if let (Some(base), Some(new)) = (function.base_calls, function.new_calls)
            && growth(base, new) >= MOST * in_time
        {
            return true;
        }
        let [by_caller, by_others] = self.time_under(callee, caller);
        let others_tell = by_others[0].min(by_others[1]) >= by_caller[0].min(by_caller[1]) / 4.0;
        others_tell && growth(by_others[0], by_others[1]).abs() < growth(by_caller[0], by_caller[1]) / 4.0
    }

    /// The total time of `callee` on each side: where `caller` is above it, and where it is not.
    fn time_under(&self, callee: usize, caller: usize) -> [[f64; 2]; 2] {
        // For each node, whether the caller and the callee are on its path.
        let mut on_path = vec![(false, false)];
        for &(parent, row) in &self.tree.nodes[1..] {
            let (has_caller, has_callee) = on_path[parent];
            on_path.push((has_caller || row == caller && !has_callee, has_callee || row == callee));
        }
        let mut seconds = [[0.0; 2]; 2];
        for (side, node, _, time) in self.samples().filter(|sample| on_path[sample.1].1) {
            seconds[usize::from(!on_path[node].0)][side] += time;
        }
        seconds
    }
}

fn holder_of_most(parts: &BTreeMap<usize, f64>, whole: f64) -> Option<usize> {
    let (&holder, &part) = parts.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
    (part >= MOST * whole).then_some(holder)
}
