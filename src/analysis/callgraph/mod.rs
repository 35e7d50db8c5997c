//! The call graph: its cycles, and inclusive times estimated from call counts.
//!
//! Nodes are numbered from 0. A *unit* is a cycle, or a node outside any cycle; cycle `c` has the
//! number `node_count + c`, so one table can hold a figure for every node and every cycle.
//!
//! Reports rank by floating-point sums, so every order here is fixed: searches start from the lowest
//! node, and take a node's arcs from the last given to the first.

mod cycles;
mod propagate;

pub use propagate::Times;

/// All the calls from one node to another. A count of 0 still closes a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arc {
    pub caller: usize,
    pub callee: usize,
    pub count: u64,
}

/// For each node, the indices of some arcs, in ascending order.
struct Adjacency {
    starts: Vec<u32>,
    arcs: Vec<u32>,
}

impl Adjacency {
    fn new(node_count: usize, arcs: &[Arc], node_of: impl Fn(&Arc) -> usize) -> Self {
        let mut starts = vec![0; node_count + 1];
        for arc in arcs {
            starts[node_of(arc)] += 1;
        }
        for node in 1..=node_count {
            starts[node] += starts[node - 1];
        }
        // Filling each list from its end leaves `starts` at the lists' beginnings.
        let mut indices = vec![0; arcs.len()];
        for (index, arc) in arcs.iter().enumerate().rev() {
            let start = &mut starts[node_of(arc)];
            *start -= 1;
            indices[*start as usize] = index as u32;
        }
        Self { starts, arcs: indices }
    }

    fn of(&self, node: usize) -> &[u32] {
        &self.arcs[self.starts[node] as usize..self.starts[node + 1] as usize]
    }
}

pub struct CallGraph {
    arcs: Vec<Arc>,
    incoming: Adjacency,
    outgoing: Adjacency,
    /// By node.
    units: Vec<usize>,
    /// The members of each cycle, in the order in which the search met them.
    cycles: Vec<Vec<usize>>,
    /// Every unit, each after all that it calls.
    bottom_up: Vec<usize>,
    /// By node and cycle.
    calls: Vec<u64>,
    inner_calls: Vec<u64>,
}

impl CallGraph {
    /// `arcs` holds each pair of nodes at most once.
    pub fn new(node_count: usize, arcs: Vec<Arc>) -> Self {
        let outgoing = Adjacency::new(node_count, &arcs, |arc| arc.caller);
        let cycles::Components { units, cycles, bottom_up } = cycles::find(node_count, &arcs, &outgoing);
        let mut calls = vec![0u64; node_count + cycles.len()];
        let mut inner_calls = calls.clone();
        for &Arc { caller, callee, count } in &arcs {
            let add = |total: &mut u64| *total = total.saturating_add(count);
            if caller == callee {
                add(&mut inner_calls[callee]);
                continue;
            }
            add(&mut calls[callee]);
            if units[caller] == units[callee] {
                add(&mut inner_calls[units[callee]]);
            } else if units[callee] != callee {
                add(&mut calls[units[callee]]);
            }
        }
        let incoming = Adjacency::new(node_count, &arcs, |arc| arc.callee);
        Self { arcs, incoming, outgoing, units, cycles, bottom_up, calls, inner_calls }
    }

    pub fn node_count(&self) -> usize {
        self.units.len()
    }

    /// The number of nodes and cycles together.
    pub fn size(&self) -> usize {
        self.calls.len()
    }

    pub fn arcs(&self) -> &[Arc] {
        &self.arcs
    }

    /// The indices of the arcs into a node, ascending.
    pub fn arcs_into(&self, node: usize) -> impl DoubleEndedIterator<Item = usize> + use<'_> {
        self.incoming.of(node).iter().map(|&arc| arc as usize)
    }

    /// The indices of the arcs out of a node, ascending.
    pub fn arcs_from(&self, node: usize) -> impl DoubleEndedIterator<Item = usize> + use<'_> {
        self.outgoing.of(node).iter().map(|&arc| arc as usize)
    }

    /// The members of each group of two or more nodes that call each other.
    pub fn cycles(&self) -> &[Vec<usize>] {
        &self.cycles
    }

    /// An index into `cycles()`.
    pub fn cycle_of(&self, node: usize) -> Option<usize> {
        self.units[node].checked_sub(self.node_count())
    }

    pub fn unit_of(&self, node: usize) -> usize {
        self.units[node]
    }

    /// The nodes of a unit.
    pub fn members(&self, unit: usize) -> &[usize] {
        match unit.checked_sub(self.node_count()) {
            Some(cycle) => &self.cycles[cycle],
            None => std::slice::from_ref(&self.units[unit]),
        }
    }

    /// Every unit, each before all that it calls.
    pub fn top_down(&self) -> impl Iterator<Item = usize> {
        self.bottom_up.iter().rev().copied()
    }

    /// The arcs into a unit from outside it.
    pub fn entries(&self, unit: usize) -> impl Iterator<Item = &Arc> {
        let arcs = self.members(unit).iter().flat_map(|&member| self.arcs_into(member).rev());
        arcs.map(|arc| &self.arcs[arc]).filter(move |arc| self.units[arc.caller] != unit)
    }

    /// The calls to a node from any other, or to a cycle from outside it.
    pub fn calls(&self, node_or_cycle: usize) -> u64 {
        self.calls[node_or_cycle]
    }

    /// The calls of a node to itself, or between different members of a cycle.
    pub fn inner_calls(&self, node_or_cycle: usize) -> u64 {
        self.inner_calls[node_or_cycle]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(node_count: usize, arcs: &[(usize, usize, u64)]) -> CallGraph {
        CallGraph::new(
            node_count,
            arcs.iter().map(|&(caller, callee, count)| Arc { caller, callee, count }).collect(),
        )
    }

    #[test]
    fn time_is_shared_among_callers_by_their_calls() {
        let graph = graph(4, &[(0, 1, 1), (0, 2, 1), (1, 3, 1), (2, 3, 3), (3, 3, 50)]);
        let times = graph.propagate(&[1.0, 2.0, 4.0, 8.0]);
        assert_eq!(times.children, [14.0, 2.0, 6.0, 0.0]);
        assert_eq!((graph.calls(3), graph.inner_calls(3)), (4, 50));
    }

    #[test]
    fn a_cycle_passes_its_time_on_as_one() {
        let graph = graph(4, &[(0, 2, 2), (2, 1, 5), (1, 2, 4), (1, 3, 1)]);
        assert_eq!(graph.cycles(), [[2, 1]]);
        assert_eq!((graph.calls(4), graph.inner_calls(4)), (2, 9));
        let times = graph.propagate(&[0.0, 1.0, 2.0, 4.0]);
        assert_eq!((times.own[4], times.children[4], times.children[0]), (3.0, 4.0, 7.0));
        assert_eq!(times.arcs, [(3.0, 4.0), (0.0, 0.0), (0.0, 0.0), (4.0, 0.0)]);
    }

    #[test]
    fn a_chain_a_million_deep_needs_no_stack() {
        const DEPTH: usize = 1_000_000;
        let mut arcs: Vec<_> = (1..DEPTH).map(|callee| (callee - 1, callee, 1)).collect();
        assert_eq!(graph(DEPTH, &arcs).propagate(&vec![1.0; DEPTH]).children[0], (DEPTH - 1) as f64);
        arcs.push((DEPTH - 1, 0, 1));
        assert_eq!(graph(DEPTH, &arcs).cycles()[0].len(), DEPTH);
    }
}
