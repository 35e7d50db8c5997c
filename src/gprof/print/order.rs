//! Link orders that put callers next to the callees that they use most.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashSet;

use super::names;
use super::page::Page;
use crate::analysis::callgraph::{Arc, CallGraph};
use crate::gprof::report::Report;
use crate::gprof::table::ObjectMap;

/// The share of all calls that the first round of chaining covers.
const COMMON_CALLS: f64 = 0.99;
/// The share of all calls within which a function's callers are counted.
const HOT_CALLS: f64 = 0.90;
/// One called function in this many is a hub: called from so many places that no chain should have it.
const FUNCTIONS_PER_HUB: usize = 80;
/// The search for hubs ends at a function with this many hot callers.
const TOO_FEW_CALLERS: usize = 5;

pub fn print_functions(report: &Report<'_>, page: &mut Page<'_>) {
    let (graph, symbols) = (&report.figures.graph, &report.table.symbols);
    let each_once = report.options.policy.orders_each_once();
    let real = (0..symbols.len()).filter(|&symbol| symbols[symbol].is_the_programs());
    let (called, uncalled): (Vec<_>, Vec<_>) = real.partition(|&symbol| graph.calls(symbol) > 0);
    let mut arcs = between_symbols(graph);
    arcs.sort_by_key(|&arc| Reverse(graph.arcs()[arc].count));

    let mut order = Order::new(graph);
    (0..symbols.len()).for_each(|symbol| order.done[symbol] = graph.calls(symbol) == 0);
    order.place_hubs(&called, &arcs, each_once);
    let put_off = order.chain(&arcs, COMMON_CALLS);
    order.chain(&put_off, f64::INFINITY);
    order.sweep(&put_off);
    let left: Vec<_> = called.into_iter().filter(|&symbol| !order.done[symbol]).collect();

    let mut seen = FxHashSet::default();
    for symbol in order.placed.into_iter().chain(left).chain(uncalled) {
        if !each_once || symbols[symbol].is_function() && seen.insert(symbol) {
            names::print_raw(report, symbol, page);
            page.end_line();
        }
    }
}

pub fn print_objects(report: &Report<'_>, objects: &ObjectMap, page: &mut Page<'_>) {
    let (graph, symbols, policy) = (&report.figures.graph, &report.table.symbols, report.options.policy);
    let mut order = Order::new(graph);
    for (used, arc) in std::iter::zip(&mut order.used, graph.arcs()) {
        *used = !symbols[arc.caller].is_object || !symbols[arc.callee].is_object;
    }
    order.chain(&between_symbols(graph), COMMON_CALLS);
    let left = (0..symbols.len()).filter(|&symbol| symbols[symbol].is_object && !order.done[symbol]);
    let linked: Vec<&[u8]> =
        order.placed.iter().copied().chain(left).map(|symbol| &*symbols[symbol].name).collect();
    let mut without_symbols: BTreeSet<_> = objects.objects().collect();
    for name in &linked {
        without_symbols.remove(name);
    }
    let mut seen = FxHashSet::default();
    for name in linked.into_iter().chain(without_symbols) {
        if seen.insert(name) || !policy.orders_each_once() {
            page.text(policy.text(name)).end_line();
        }
    }
}

/// The indices of all arcs but those from a symbol to itself.
fn between_symbols(graph: &CallGraph) -> Vec<usize> {
    (0..graph.arcs().len()).filter(|&arc| graph.arcs()[arc].caller != graph.arcs()[arc].callee).collect()
}

/// Symbols that are to be neighbours.
struct Chain {
    symbols: VecDeque<usize>,
    /// The position of the first, which falls as symbols join in front.
    front: isize,
}

struct Order<'g> {
    graph: &'g CallGraph,
    /// The order so far.
    placed: Vec<usize>,
    /// By symbol: whether nothing more is to be joined to it.
    done: Vec<bool>,
    /// By arc: whether it has had its say.
    used: Vec<bool>,
    chains: Vec<Chain>,
    /// By symbol: its chain and its position.
    links: Vec<Option<(usize, isize)>>,
}

impl<'g> Order<'g> {
    fn new(graph: &'g CallGraph) -> Self {
        let (done, used) = (vec![false; graph.node_count()], vec![false; graph.arcs().len()]);
        Self {
            graph,
            placed: Vec::new(),
            done,
            used,
            chains: Vec::new(),
            links: vec![None; graph.node_count()],
        }
    }

    /// Each arc, with the share of all these arcs' calls that it and those before it make.
    fn with_running_share<'s>(&self, arcs: &'s [usize]) -> impl Iterator<Item = (usize, f64)> + use<'g, 's> {
        let graph = self.graph;
        let total: u128 = arcs.iter().map(|&arc| u128::from(graph.arcs()[arc].count)).sum();
        arcs.iter().scan(0, move |running, &arc| {
            *running += u128::from(graph.arcs()[arc].count);
            Some((arc, if total == 0 { 0.0 } else { *running as f64 / total as f64 }))
        })
    }

    fn is_open(&self, arc: usize) -> bool {
        let Arc { caller, callee, .. } = self.graph.arcs()[arc];
        !self.done[caller] && !self.done[callee]
    }

    /// Puts the hubs first, those that call each other last among them.
    fn place_hubs(&mut self, called: &[usize], arcs: &[usize], with_last: bool) {
        let graph = self.graph;
        let mut callers = vec![0; graph.node_count()];
        for (arc, _) in self.with_running_share(arcs).take_while(|&(_, share)| share <= HOT_CALLS) {
            callers[graph.arcs()[arc].callee] += 1;
        }
        let mut hubs = called.to_vec();
        hubs.sort_by_key(|&symbol| Reverse(callers[symbol]));
        hubs.truncate(called.len() / FUNCTIONS_PER_HUB);
        hubs.truncate(hubs.iter().position(|&hub| callers[hub] == TOO_FEW_CALLERS).unwrap_or(hubs.len()));
        hubs.iter().for_each(|&hub| self.done[hub] = true);

        let mut among_hubs = Vec::new();
        for arc in hubs.iter().flat_map(|&hub| graph.arcs_from(hub).rev().chain(graph.arcs_into(hub).rev())) {
            let Arc { caller, callee, .. } = graph.arcs()[arc];
            self.used[arc] = true;
            if caller != callee && self.done[caller] && self.done[callee] {
                (self.done[caller], self.done[callee]) = (false, false);
                among_hubs.push(arc);
            }
        }
        if !with_last {
            hubs.pop();
        }
        self.placed.extend(hubs.into_iter().filter(|&hub| self.done[hub]));
        among_hubs.sort_by_key(|&arc| Reverse(graph.arcs()[arc].count));
        self.sweep(&among_hubs);
    }

    /// Builds chains from the arcs that make up `share` of the calls, and places them. Returns the
    /// arcs that could not be used.
    fn chain(&mut self, arcs: &[usize], share: f64) -> Vec<usize> {
        let mut put_off = Vec::new();
        for (arc, running) in self.with_running_share(arcs) {
            if !self.used[arc] {
                self.used[arc] = running <= share && self.is_open(arc) && self.join(self.graph.arcs()[arc]);
                put_off.extend((!self.used[arc]).then_some(arc));
            }
        }
        for &arc in arcs {
            if let Some((chain, _)) = self.links[self.graph.arcs()[arc].caller].filter(|_| self.is_open(arc))
            {
                for &symbol in &self.chains[chain].symbols {
                    self.done[symbol] = true;
                    self.placed.push(symbol);
                }
            }
        }
        put_off
    }

    /// Joins an end that is in no chain to the nearer end of the other's. On a tie a caller goes in
    /// front and a callee behind.
    fn join(&mut self, Arc { caller, callee, .. }: Arc) -> bool {
        let (newcomer, anchor) = match (self.links[caller], self.links[callee]) {
            (None, _) => (caller, callee),
            (_, None) => (callee, caller),
            _ => return false,
        };
        let (number, position) = *self.links[anchor].get_or_insert_with(|| {
            self.chains.push(Chain { symbols: VecDeque::from([anchor]), front: 0 });
            (self.chains.len() - 1, 0)
        });
        let chain = &mut self.chains[number];
        let back = chain.front + chain.symbols.len() as isize - 1;
        let (before, after) = (position - chain.front, back - position);
        if before < after || before == after && newcomer == caller {
            chain.symbols.push_front(newcomer);
            chain.front -= 1;
            self.links[newcomer] = Some((number, chain.front));
        } else {
            chain.symbols.push_back(newcomer);
            self.links[newcomer] = Some((number, back + 1));
        }
        true
    }

    /// Places the caller of each arc that is still open.
    fn sweep(&mut self, arcs: &[usize]) {
        for &arc in arcs {
            if self.is_open(arc) {
                let caller = self.graph.arcs()[arc].caller;
                self.done[caller] = true;
                self.placed.push(caller);
            }
        }
    }
}
