//! A profile in arcprof's own format, in the terms of the classic reports.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::options::{Options, Ordering, Subject};
use super::selection::Selection;
use super::table::{Role, Symbol, Table};
use super::tally::{Tally, Timing};
use crate::analysis::callgraph::{Arc, CallGraph, Times};
use crate::analysis::summary::{Shares, Summary};
use crate::profile::{Function, Profile, State};
use crate::symbols::Position;

/// The first option that makes sense only for an executable and its gmon files.
pub fn unsupported_option(options: &Options) -> Option<&'static str> {
    let chooses = |subject| options.choices.iter().any(|choice| choice.subject == subject);
    [
        (options.sum, "-s"),
        (options.by_line, "-l"),
        (options.file_info, "-i"),
        (options.static_arcs, "-c"),
        (options.no_statics, "-a"),
        (options.external_symbols.is_some(), "-S"),
        (matches!(options.ordering, Some(Ordering::Objects(_))), "-R"),
        (chooses(Subject::Time), "-n, -N, -E or -F"),
        (chooses(Subject::Arcs), "-k or FROM/TO"),
    ]
    .into_iter()
    .find_map(|(is_given, option)| is_given.then_some(option))
}

/// A symbol for each function, in the profile's order, and then one for unknown callers.
pub fn table(profile: &Profile) -> Table<'_> {
    let mut table = Table::default();
    for Function { symbol, address, start, .. } in &profile.functions {
        let position =
            start.map(|start| Position { file: Path::new(&profile[start.file].path), line: start.line });
        let source = position.map(|position| table.files.source(position));
        let role = if address.is_some() { Role::Function } else { Role::Incidental };
        let address = address.unwrap_or_default().0;
        table.symbols.push(Symbol { source, ..Symbol::new(symbol.as_bytes(), address..address, role) });
    }
    table.add_special(super::report::UNKNOWN, Role::Incidental);
    table
}

/// Its arcs are the summary's, in order, and then those from unknown callers.
pub fn tally(profile: &Profile, summary: &Summary, flat: &Selection) -> Tally {
    let achieved = summary.samples / summary.total_seconds;
    let asked = profile.runs.iter().map(|run| run.rate).find(|&rate| rate > 0.0);
    let rate = if achieved.is_normal() { achieved } else { asked.unwrap_or(1.0) };
    let own = summary.functions.iter().map(|function| function.own.seconds * rate);
    let samples: Vec<f64> = own
        .chain([0.0])
        .enumerate()
        .map(|(symbol, own)| if flat.selects(symbol) { own } else { 0.0 })
        .collect();

    let known = summary.arcs.iter().map(|arc| Arc {
        caller: arc.caller.index(),
        callee: arc.callee.index(),
        count: arc.calls.unwrap_or(0),
    });
    let unknown = summary.functions.iter().enumerate().map(|(callee, function)| Arc {
        caller: summary.functions.len(),
        callee,
        count: function.unknown_caller_calls,
    });
    Tally {
        total: samples.iter().fold(0.0, |total, samples| total + samples),
        samples,
        timing: Timing {
            rate,
            unit: profile.unit.clone().into_bytes(),
            unit_letter: profile.unit.bytes().next().filter(u8::is_ascii).unwrap_or(b's'),
            bytes_per_bin: 1,
        },
        arcs: known.chain(unknown.filter(|arc| arc.count > 0)).collect(),
        blocks: BTreeMap::new(),
    }
}

/// The times that the stacks show, in place of those that propagation would guess.
pub fn times(profile: &Profile, summary: &Summary, graph: &CallGraph, rate: f64) -> Times {
    let mut own: Vec<f64> =
        summary.functions.iter().map(|function| function.own.seconds).chain([0.0]).collect();
    let mut totals: Vec<f64> =
        summary.functions.iter().map(|function| function.total.seconds).chain([0.0]).collect();
    for members in graph.cycles() {
        own.push(members.iter().map(|&member| own[member]).sum());
    }
    let in_cycles = Shares::new(profile)
        .total(graph.cycles().len(), |stack| graph.cycle_of(profile.function_of(stack).index()));
    totals.extend(in_cycles.iter().map(|share| share.seconds));

    let mut in_callee = FxHashMap::<_, f64>::default();
    for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
        if let Some(parent) = profile[sample.stack].parent {
            *in_callee
                .entry((profile.function_of(parent), profile.function_of(sample.stack)))
                .or_default() += sample.seconds;
        }
    }
    let beyond = |total: f64, own: f64| if total > own { (total - own) * rate } else { 0.0 };
    let arcs = summary.arcs.iter().map(|arc| {
        let own = in_callee.get(&(arc.caller, arc.callee)).copied().unwrap_or(0.0);
        (own * rate, beyond(arc.total.seconds, own))
    });
    let children: Vec<f64> = std::iter::zip(&totals, &own).map(|(&total, &own)| beyond(total, own)).collect();
    Times {
        own: own.iter().map(|own| own * rate).collect(),
        below: children.clone(),
        children,
        arcs: arcs.chain(std::iter::repeat((0.0, 0.0))).take(graph.arcs().len()).collect(),
    }
}
