//! Keeping only the time that passes through some functions.

use super::graph;
use crate::analysis::callgraph::CallGraph;
use crate::profile::{FunctionId, Profile, StackId};

pub fn focus(mut profile: Profile, functions: &[FunctionId]) -> Profile {
    let graph = graph::counted(&profile, |_| true);
    let mut focused = vec![false; graph.node_count()];
    functions.iter().for_each(|id| focused[id.index()] = true);
    match profile.has_stacks() {
        true => {
            let within = stacks_within(&profile, &focused);
            profile.samples.retain(|sample| within[sample.stack.index()]);
            keep_certain_calls(&mut profile, &graph, &focused, &within);
        }
        false => keep_estimated_part(&mut profile, &graph, focused),
    }
    super::drop_unreached_stacks(&mut profile);
    profile
}

/// For each stack, whether it has a focused frame.
pub(super) fn stacks_within(profile: &Profile, focused: &[bool]) -> Vec<bool> {
    let mut within: Vec<bool> = Vec::with_capacity(profile.stacks.len());
    for stack in &profile.stacks {
        let inherited = stack.parent.is_some_and(|parent| within[parent.index()]);
        within.push(inherited || focused[profile[stack.location].function.index()]);
    }
    within
}

/// Counts know their caller but not its stack, so those of a function that also runs outside the focus
/// cannot be divided. They go, and what is left of their callees' counts becomes a lower bound.
fn keep_certain_calls(profile: &mut Profile, graph: &CallGraph, focused: &[bool], within: &[bool]) {
    let callees = |node| graph.arcs_from(node).map(|arc| graph.arcs()[arc].callee);
    let mut inside = focused.to_vec();
    for stack in (0..within.len()).filter(|&at| within[at]) {
        inside[profile.function_of(StackId::new(stack)).index()] = true;
    }
    inside[graph::unknown(profile)] = true;
    let inside = graph::spread(inside, callees);

    let has_uncounted_entries = |node: usize| {
        graph.calls(node) == 0 || profile.functions.get(node).is_some_and(|row| row.calls_are_lower_bound)
    };
    let entered_outside = |node: usize| !focused[node] && (!inside[node] || has_uncounted_entries(node));
    let outside = (0..graph.node_count()).map(entered_outside).collect();
    let outside = graph::spread(outside, |node| callees(node).filter(|&callee| !focused[callee]));

    let mut calls = std::mem::take(&mut profile.calls);
    calls.retain(|call| {
        let caller = graph::caller(profile, call);
        let certain = focused[call.callee.index()] || !outside[caller];
        profile[call.callee].calls_are_lower_bound |= !certain && inside[caller];
        certain
    });
    profile.calls = calls;
}

/// Each function keeps the part of its time that call counts ascribe to the focus. Counts stay whole.
fn keep_estimated_part(profile: &mut Profile, graph: &CallGraph, focused: Vec<bool>) {
    profile.self_is_estimated = true;
    let weights = graph.weights(|node, inherited| if focused[node] { 1.0 } else { inherited });
    let mut samples = std::mem::take(&mut profile.samples);
    samples.retain_mut(|sample| {
        let weight = weights[profile.function_of(sample.stack).index()];
        sample.count *= weight;
        sample.seconds *= weight;
        weight > 0.0
    });
    let above = graph::spread(focused, |node| graph.arcs_into(node).map(|arc| graph.arcs()[arc].caller));
    let mut calls = std::mem::take(&mut profile.calls);
    calls.retain(|call| above[call.callee.index()] || weights[graph::caller(profile, call)] > 0.0);
    (profile.samples, profile.calls) = (samples, calls);
}
