//! What the call graph prints: the times of its entries, their numbers, and which are shown.

use super::quirks::Policy;
use super::selection::Selection;
use super::table::{Role, Table};
use crate::analysis::callgraph::{CallGraph, Times};

/// An *entry* is a symbol or a cycle, numbered as `CallGraph` numbers them.
pub struct Figures {
    pub graph: CallGraph,
    /// In samples.
    pub times: Times,
    /// What the graph's percentages are of.
    pub total: f64,
    /// By entry.
    pub shown: Vec<bool>,
    /// The entries, by the numbers that the reports give them.
    pub ranking: Vec<usize>,
    /// By entry, from 1; 0 for none.
    pub numbers: Vec<u32>,
}

/// Times by propagation, through the symbols of the time selection.
pub fn estimate(graph: &CallGraph, samples: &[f64], time: &Selection, policy: Policy) -> Times {
    let mut weights = graph.weights(|symbol, inherited| match inherited {
        0.0 if time.selects(symbol) => 1.0,
        _ if time.excludes(symbol) && !time.includes(symbol) => 0.0,
        _ => inherited,
    });
    for cycle in root_cycles(graph, policy) {
        weights[cycle] = graph.members(cycle).iter().map(|&member| weights[member]).fold(0.0, f64::max);
    }
    graph.propagate_weighted(samples, &weights)
}

/// The cycles that nothing outside them calls, and that therefore inherit nothing.
fn root_cycles(graph: &CallGraph, policy: Policy) -> impl Iterator<Item = usize> {
    (graph.node_count()..graph.size())
        .filter(move |&cycle| policy.counts_root_cycles() && graph.calls(cycle) == 0)
}

impl Figures {
    pub fn new(
        graph: CallGraph,
        times: Times,
        table: &Table<'_>,
        selection: &Selection,
        policy: Policy,
    ) -> Self {
        let mut figures = Self {
            total: total(&graph, &times),
            shown: shown(&graph, selection, policy),
            ranking: Vec::new(),
            numbers: vec![0; graph.size()],
            graph,
            times,
        };
        figures.ranking = figures.rank(table);
        for (&entry, number) in figures.ranking.iter().zip(1..) {
            figures.numbers[entry] = number;
        }
        figures
    }

    pub fn inclusive(&self, entry: usize) -> f64 {
        self.times.own[entry] + self.times.children[entry]
    }

    /// Whether an entry has any calls or time.
    pub fn is_active(&self, entry: usize) -> bool {
        self.graph.calls(entry) > 0 || self.graph.inner_calls(entry) > 0 || self.inclusive(entry) != 0.0
    }

    /// By time; then cycles, ordinary names and names with an underscore; then by calls and name.
    fn rank(&self, table: &Table<'_>) -> Vec<usize> {
        let is_numbered = |&entry: &usize| match table.symbols.get(entry).map(|symbol| symbol.role) {
            Some(Role::Placeholder) => false,
            Some(Role::Incidental) => self.is_active(entry) || self.graph.arcs_from(entry).next().is_some(),
            _ => true,
        };
        let key = |entry: usize| {
            let calls = std::cmp::Reverse(self.graph.calls(entry));
            let tie = table
                .symbols
                .get(entry)
                .map(|symbol| (symbol.name.starts_with(b"_"), calls, symbol.name_key()));
            (self.inclusive(entry), tie, entry)
        };
        let mut keys: Vec<_> = (0..self.graph.size()).filter(is_numbered).map(key).collect();
        keys.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| (a.1, a.2).cmp(&(b.1, b.2))));
        keys.into_iter().map(|(_, _, entry)| entry).collect()
    }
}

fn total(graph: &CallGraph, times: &Times) -> f64 {
    let (mut total, mut members) = (0.0, Vec::new());
    for unit in graph.top_down() {
        graph.members(unit).clone_into(&mut members);
        members.sort_unstable();
        total = members.iter().rev().fold(total, |total, &member| total + times.own[member]);
    }
    total
}

/// An included symbol is shown, and so is all that a shown one calls, unless it is excluded.
fn shown(graph: &CallGraph, selection: &Selection, policy: Policy) -> Vec<bool> {
    let mut shown = vec![false; graph.size()];
    for unit in graph.top_down() {
        let inherited = graph.entries(unit).any(|arc| shown[arc.caller]);
        shown[unit] = inherited;
        for &member in graph.members(unit) {
            shown[member] = selection.selects(member) || inherited && !selection.excludes(member);
        }
    }
    for cycle in root_cycles(graph, policy) {
        shown[cycle] |= graph.members(cycle).iter().any(|&member| shown[member]);
    }
    shown
}
