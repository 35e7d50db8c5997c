//! Strongly connected components, by a path-based search that keeps its own stack.

use super::{Adjacency, Arc};

/// The fields of `CallGraph` that bear these names.
pub struct Components {
    pub units: Vec<usize>,
    pub cycles: Vec<Vec<usize>>,
    pub bottom_up: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Visit {
    Pending,
    /// At this place among the nodes whose component is not complete yet.
    Open(usize),
    Done,
}

pub fn find(node_count: usize, arcs: &[Arc], outgoing: &Adjacency) -> Components {
    let (mut finished, mut cycles) = search(node_count, arcs, outgoing);
    cycles.sort_unstable_by_key(|members| members[0]);
    let mut units: Vec<usize> = (0..node_count).collect();
    for (cycle, members) in cycles.iter().enumerate() {
        members.iter().for_each(|&member| units[member] = node_count + cycle);
    }
    finished.iter_mut().for_each(|first| *first = units[*first]);
    Components { units, cycles, bottom_up: finished }
}

/// The first node of each component in the order of completion, and the components of several nodes.
fn search(node_count: usize, arcs: &[Arc], outgoing: &Adjacency) -> (Vec<usize>, Vec<Vec<usize>>) {
    let (mut finished, mut cycles) = (Vec::with_capacity(node_count), Vec::new());
    let mut visits = vec![Visit::Pending; node_count];
    // `starts` cuts `open` into the groups that are known to be strongly connected.
    let (mut open, mut starts) = (Vec::new(), Vec::new());
    let mut path: Vec<(usize, &[u32])> = Vec::new();
    for root in 0..node_count {
        let mut next = Some(root);
        loop {
            match next.map(|node| (node, visits[node])) {
                Some((node, Visit::Pending)) => {
                    visits[node] = Visit::Open(open.len());
                    starts.push(open.len());
                    open.push(node);
                    path.push((node, outgoing.of(node)));
                }
                Some((_, Visit::Open(place))) => while starts.pop_if(|start| *start > place).is_some() {},
                Some((_, Visit::Done)) | None => {}
            }
            let Some((node, unexplored)) = path.last_mut() else { break };
            next = unexplored.split_off_last().map(|&arc| arcs[arc as usize].callee);
            if next.is_some() {
                continue;
            }
            if let Some(start) = starts.pop_if(|start| open[*start] == *node) {
                finished.push(*node);
                if open.len() - start > 1 {
                    cycles.push(open[start..].to_vec());
                }
                open.drain(start..).for_each(|member| visits[member] = Visit::Done);
            }
            path.pop();
        }
    }
    (finished, cycles)
}
