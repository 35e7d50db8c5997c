//! Stacks of functions with their times, for formats that know nothing of addresses.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::flame;
use crate::analysis::summary::Summary;
use crate::error::{Error, Result};
use crate::profile::{FunctionId, Profile, State, ThreadId};
use crate::report::{names, units};

/// The root of every stack that comes from a gmon file.
const ESTIMATED_ROOT: &str = "[stacks estimated from call counts]";

/// Formats that repeat stacks can grow with the square of the profile.
pub const MAX_BYTES: u64 = 512 << 20;

pub struct Stacks {
    /// A prefix tree: a step's parent comes before it.
    pub steps: Vec<Step>,
    /// By stack of the profile, its step. Empty if the stacks are estimated.
    pub step_of: Vec<usize>,
    /// By thread, then by step.
    pub weights: Vec<Weight>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    pub parent: Option<usize>,
    /// `None` is the root that marks stacks as estimated.
    pub function: Option<FunctionId>,
}

#[derive(Clone, Copy)]
pub struct Weight {
    /// `None` for estimated stacks, which belong to the whole profile.
    pub thread: Option<ThreadId>,
    pub step: usize,
    pub waiting: bool,
    pub seconds: f64,
}

impl Stacks {
    pub fn of(profile: &Profile, summary: &Summary) -> Self {
        let mut stacks =
            if summary.estimated { Self::estimated(profile, summary) } else { Self::measured(profile) };
        stacks.weights.retain(|weight| weight.seconds > 0.0);
        stacks
    }

    fn measured(profile: &Profile) -> Self {
        let (mut steps, mut known) = (Vec::new(), FxHashMap::default());
        let mut step_of: Vec<usize> = Vec::with_capacity(profile.stacks.len());
        for stack in &profile.stacks {
            let parent = stack.parent.map(|parent| step_of[parent.index()]);
            let step = Step { parent, function: Some(profile[stack.location].function) };
            step_of.push(*known.entry(step).or_insert_with(|| {
                steps.push(step);
                steps.len() - 1
            }));
        }
        let mut sums = BTreeMap::new();
        for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
            let key = (sample.thread, step_of[sample.stack.index()], sample.state.is_waiting());
            *sums.entry(key).or_insert(0.0) += sample.seconds;
        }
        let weight =
            |((thread, step, waiting), seconds)| Weight { thread: Some(thread), step, waiting, seconds };
        Self { steps, step_of, weights: sums.into_iter().map(weight).collect() }
    }

    fn estimated(profile: &Profile, summary: &Summary) -> Self {
        let mut stacks = Self {
            steps: vec![Step { parent: None, function: None }],
            step_of: Vec::new(),
            weights: Vec::new(),
        };
        for frame in flame::frames(profile, summary) {
            let step = stacks.steps.len();
            let parent = Some(frame.parent.map_or(0, |parent| parent + 1));
            stacks.steps.push(Step { parent, function: Some(frame.function) });
            stacks.weights.push(Weight { thread: None, step, waiting: false, seconds: frame.seconds });
        }
        stacks
    }

    /// The functions of a stack, outermost first.
    pub fn path(&self, step: usize) -> Vec<Option<FunctionId>> {
        let steps = std::iter::successors(Some(step), |&at| self.steps[at].parent);
        let mut path: Vec<_> = steps.map(|at| self.steps[at].function).collect();
        path.reverse();
        path
    }

    /// For each step, the size of its stack if each frame takes `bytes`.
    pub fn sizes(&self, bytes: impl Fn(Option<FunctionId>) -> usize) -> Vec<u64> {
        let mut sizes: Vec<u64> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            sizes.push(step.parent.map_or(0, |parent| sizes[parent]) + bytes(step.function) as u64);
        }
        sizes
    }
}

/// What a step's frame is called.
pub fn frame_name(profile: &Profile, function: Option<FunctionId>) -> String {
    function.map_or(ESTIMATED_ROOT.into(), |id| names::safe(&profile[id].name)).into_owned()
}

/// Refuses, before any work, an export whose stacks have these sizes in bytes and are too large.
pub fn check_size(format: &str, sizes: impl Iterator<Item = u64>) -> Result<()> {
    let bytes = sizes.fold(0, u64::saturating_add);
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    Err(Error::new(format!(
        "the {format} format repeats each stack in full, which would take {} MiB where the limit is {}; \
         narrow the profile with --hide or --thread, or choose html, callgrind or firefox",
        units::count(bytes.div_ceil(1 << 20)),
        MAX_BYTES >> 20,
    )))
}
