//! Removing functions, and charging their time to their callers.

use std::collections::BTreeMap;

use super::graph;
use crate::analysis::callgraph::CallGraph;
use crate::profile::{
    Call, Function, FunctionId, Location, LocationId, Module, ModuleId, Profile, Sample, Stack, StackId,
};

/// Stands in for hidden functions that have no caller to charge.
const STAND_IN: &str = "[hidden]";
/// Past this many callers of one hidden function, the least go to the stand-in, so that work stays linear.
const MAX_OWNERS: usize = 256;

/// The visible functions that reach a hidden one, each with its part of the calls. `None` is unknown.
type Owners = Vec<(Option<FunctionId>, f64)>;

pub fn hide(mut profile: Profile, functions: &[FunctionId]) -> Profile {
    let stand_in = add_stand_in(&mut profile);
    let mut hidden = vec![false; profile.functions.len() + 1];
    functions.iter().for_each(|id| hidden[id.index()] = true);
    let graph = graph::counted(&profile, |call| hidden[call.callee.index()]);
    let owners = find_owners(&profile, &graph, &hidden);
    let owners_of = |node: usize| hidden[node].then(|| &owners[graph.unit_of(node)]);

    // Which line of its owner led to a hidden function's call is not known.
    let first_place = profile.locations.len();
    let place = |id: FunctionId| LocationId::new(first_place + id.index());
    for (at, function) in profile.functions.iter().enumerate() {
        let address = function.address.unwrap_or_default();
        profile.locations.push(Location {
            address,
            function: FunctionId::new(at),
            line: None,
            inlined: Vec::new(),
        });
    }

    for call in std::mem::take(&mut profile.calls).into_iter().filter(|call| !hidden[call.callee.index()]) {
        match owners_of(graph::caller(&profile, &call)) {
            None => profile.calls.push(call),
            // Stacks give a recording its times, so it need not pass a guess off as a count.
            Some(owners) if owners.len() > 1 && profile.has_stacks() => {
                profile.calls.push(Call { site: None, ..call });
            }
            Some(owners) => {
                let part = |(owner, count): (Option<FunctionId>, u64)| Call {
                    site: owner.map(place),
                    count,
                    ..call
                };
                profile.calls.extend(divide(call.count, owners).map(part));
            }
        }
    }
    if !profile.has_stacks() {
        charge_by_calls(&mut profile, owners_of, |owner| place(owner.unwrap_or(stand_in)));
    }
    let visible: Vec<bool> =
        profile.locations.iter().map(|location| !hidden[location.function.index()]).collect();
    super::rewrite_stacks(
        &mut profile,
        |frame| visible[frame.index()].then_some(frame),
        Some(place(stand_in)),
    );
    profile
}

fn add_stand_in(profile: &mut Profile) -> FunctionId {
    profile.modules.push(Module { path: STAND_IN.to_owned(), ..Module::default() });
    profile.functions.push(Function {
        name: STAND_IN.to_owned(),
        symbol: STAND_IN.to_owned(),
        module: ModuleId::new(profile.modules.len() - 1),
        address: None,
        start: None,
        aliases: Vec::new(),
        calls_are_lower_bound: false,
    });
    FunctionId::new(profile.functions.len() - 1)
}

/// The owners of each hidden unit of a graph that holds only the calls to hidden functions.
fn find_owners(profile: &Profile, graph: &CallGraph, hidden: &[bool]) -> Vec<Owners> {
    let mut owners = vec![Owners::new(); graph.size()];
    for unit in graph.top_down().filter(|&unit| hidden[graph.members(unit)[0]]) {
        let mut parts: BTreeMap<Option<FunctionId>, f64> = BTreeMap::new();
        for arc in graph.entries(unit).filter(|arc| arc.count > 0) {
            let direct =
                [((arc.caller != graph::unknown(profile)).then(|| FunctionId::new(arc.caller)), 1.0)];
            let through = if hidden[arc.caller] { &owners[graph.unit_of(arc.caller)][..] } else { &direct };
            for &(owner, part) in through {
                *parts.entry(owner).or_default() += part * arc.count as f64 / graph.calls(unit) as f64;
            }
        }
        let has_uncounted_entries = profile.has_stacks()
            && graph.members(unit).iter().any(|&member| profile.functions[member].calls_are_lower_bound);
        owners[unit] =
            if parts.is_empty() || has_uncounted_entries { vec![(None, 1.0)] } else { largest(parts) };
    }
    owners
}

fn largest(parts: BTreeMap<Option<FunctionId>, f64>) -> Owners {
    let mut owners = Owners::from_iter(parts);
    if owners.len() > MAX_OWNERS {
        owners.sort_by(|a, b| b.1.total_cmp(&a.1));
        let rest = owners.drain(MAX_OWNERS..).map(|(_, part)| part).sum();
        owners.push((None, rest));
    }
    owners
}

/// Whole numbers in proportion to the owners' parts, which add up to `count`.
fn divide(count: u64, owners: &Owners) -> impl Iterator<Item = (Option<FunctionId>, u64)> {
    let (mut reached, mut given) = (0.0, 0);
    owners.iter().enumerate().filter_map(move |(at, &(owner, part))| {
        reached += part;
        let is_last = at + 1 == owners.len();
        let due = if is_last { count } else { ((reached * count as f64).round() as u64).min(count) };
        let share = due - std::mem::replace(&mut given, due);
        (share > 0).then_some((owner, share))
    })
}

/// Without stacks, a hidden function's own time goes to its owners in proportion to their calls.
fn charge_by_calls<'a>(
    profile: &mut Profile,
    owners_of: impl Fn(usize) -> Option<&'a Owners>,
    place: impl Fn(Option<FunctionId>) -> LocationId,
) {
    profile.self_is_estimated = true;
    let mut moved = BTreeMap::new();
    for sample in std::mem::take(&mut profile.samples) {
        let Some(owners) = owners_of(profile.function_of(sample.stack).index()) else {
            profile.samples.push(sample);
            continue;
        };
        for &(owner, part) in owners {
            let (count, seconds) = moved.entry((sample.thread, sample.state, owner)).or_insert((0.0, 0.0));
            *count += sample.count * part;
            *seconds += sample.seconds * part;
        }
    }
    for ((thread, state, owner), (count, seconds)) in moved {
        let stack = StackId::new(profile.stacks.len());
        profile.stacks.push(Stack { parent: None, location: place(owner) });
        profile.samples.push(Sample { thread, stack, state, cut: false, count, seconds });
    }
}
