//! Transforms that narrow or reshape a profile, so that every format shows the same selection.
//! They keep the ids of modules, files and functions.

mod focus;
mod graph;
mod hide;
mod idle;
mod inline;
mod instances;
mod own;
mod pattern;
mod period;
mod select;
#[cfg(test)]
mod tests;

pub use focus::focus;
pub use hide::hide;
pub use idle::Idle;
pub use inline::expand_inlined;
pub use instances::merge_instances;
pub use own::{keep_own_scopes, own_functions};
pub use pattern::{as_in_source, find_functions, find_source_file, only_inlined};
pub use period::between;
pub use select::{Ranks, Selection};

use rustc_hash::FxHashMap;

use crate::profile::timeline::SampleKey;
use crate::profile::{Call, LocationId, Profile, Stack, StackId};

/// Rebuilds the stacks that samples reach, with each frame replaced by the `frames` that stand for it,
/// outermost first. A sample that is left with no frame gets `stand_in`.
fn rewrite_stacks<Frames: IntoIterator<Item = LocationId>>(
    profile: &mut Profile,
    frames: impl Fn(LocationId) -> Frames,
    stand_in: Option<LocationId>,
) {
    let reached = reached_stacks(profile);
    let mut stacks = Vec::new();
    let mut known = FxHashMap::default();
    let mut intern = |parent, location| {
        *known.entry(Stack { parent, location }).or_insert_with_key(|&stack| {
            stacks.push(stack);
            StackId::new(stacks.len() - 1)
        })
    };
    let mut moved: Vec<Option<StackId>> = vec![None; profile.stacks.len()];
    for (at, stack) in profile.stacks.iter().enumerate().filter(|&(at, _)| reached[at]) {
        let parent = stack.parent.and_then(|parent| moved[parent.index()]);
        moved[at] =
            frames(stack.location).into_iter().fold(parent, |parent, frame| Some(intern(parent, frame)));
    }
    profile.move_samples(|old, key| {
        let leaf = old[key.stack.index()].location;
        let stack = moved[key.stack.index()].unwrap_or_else(|| intern(None, stand_in.unwrap_or(leaf)));
        SampleKey { stack, ..key }
    });
    profile.stacks = stacks;
    sum_equal_calls(profile);
}

fn drop_unreached_stacks(profile: &mut Profile) {
    rewrite_stacks(profile, Some, None);
}

/// For each stack, whether a sample lies on it or below it.
fn reached_stacks(profile: &Profile) -> Vec<bool> {
    let mut reached = vec![false; profile.stacks.len()];
    for sample in &profile.samples {
        reached[sample.stack.index()] = true;
    }
    for (at, stack) in profile.stacks.iter().enumerate().rev() {
        if let (true, Some(parent)) = (reached[at], stack.parent) {
            reached[parent.index()] = true;
        }
    }
    reached
}

/// Restores what the builder ensures: one row for calls that differ only in number.
fn sum_equal_calls(profile: &mut Profile) {
    let key = |call: &Call| (call.thread, call.site, call.callee);
    profile.calls.sort_by_key(key);
    profile.calls.dedup_by(|next, kept| {
        let equal = key(next) == key(kept);
        if equal {
            kept.count = kept.count.saturating_add(next.count);
        }
        equal
    });
}
