//! Keeping the ledger within the recorder's memory, by coarsening its rarest stacks.

use rustc_hash::FxHashMap;

use super::Converter;
use super::address_space::Place;
use super::ledger::{Extent, Node, SeenStack, StackTree, ThreadLedger};
use super::objects::Objects;
use crate::profile::coarsen::{self, Budget, Coarsened, Coarsener, Fate, Loss, Row};
use crate::profile::{Finding, FunctionId, LocationId, Stack, StackId};

/// What has become of the stacks that the converter gave out before it made room.
pub struct Renumbering(FxHashMap<StackId, Fate>);

impl Renumbering {
    pub fn of(&self, seen: SeenStack) -> SeenStack {
        let fate = self.0[&StackId(seen.node.0)];
        let extent = if fate.lost_callers { Extent::TooDeep } else { seen.extent };
        SeenStack { node: Node(fate.stack.0), extent, ..seen }
    }
}

impl Converter<'_> {
    /// To be called between a capture's rounds. If the stacks have outgrown the budget, the rarest are
    /// coarsened, and the capture must renumber every `SeenStack` that it holds.
    pub fn make_room(&mut self) -> Option<Renumbering> {
        let live = self.threads.values().map(|thread| &thread.ledger);
        let count_rows = || self.ledger.threads.iter().chain(live).map(|thread| thread.stacks.len()).sum();
        self.crowding.is_full(&self.ledger.tree, count_rows).then(|| self.coarsen())
    }

    pub(super) fn coarsen(&mut self) -> Renumbering {
        let live = self.threads.values_mut().map(|thread| &mut thread.ledger);
        let mut threads: Vec<_> = self.ledger.threads.iter_mut().chain(live).collect();
        let renumbering = self.crowding.make_room(&mut self.ledger.tree, &mut threads, self.objects);
        for window in self.threads.values_mut().filter_map(|thread| thread.window.as_mut()) {
            window.renumber(|seen| renumbering.of(seen));
        }
        renumbering
    }
}

pub struct Crowding {
    budget: Budget,
    /// The stacks and rows at which room is made next.
    limit: usize,
    /// The stacks that have come since the rows were last counted.
    uncounted: usize,
    coarsener: Coarsener,
    /// By node, whether it has been given out. A capture may hold on to one that has no time yet.
    is_given_out: Vec<bool>,
    /// For each of the tree's places, a number that those of one function share.
    functions: Vec<FunctionId>,
    by_entry: FxHashMap<Place, FunctionId>,
}

impl Crowding {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            limit: budget.rows(),
            uncounted: 0,
            coarsener: Coarsener::default(),
            is_given_out: Vec::new(),
            functions: Vec::new(),
            by_entry: FxHashMap::default(),
        }
    }

    /// The node for a stack, given innermost first. Room is made only between a capture's rounds, so
    /// if one round overfills the tree, its remaining stacks are folded as they come.
    pub fn insert(&mut self, tree: &mut StackTree, places: &mut Vec<Place>) -> Option<Node> {
        if tree.nodes.len() > self.limit {
            coarsen::fold_recursion(places);
        }
        let node = tree.insert(places)?;
        self.uncounted += 1;
        self.is_given_out.resize(tree.nodes.len(), false);
        self.is_given_out[node.0 as usize] = true;
        Some(node)
    }

    fn is_full(&mut self, tree: &StackTree, count_rows: impl FnOnce() -> usize) -> bool {
        /// Counting takes a visit to every thread that there has been.
        const COUNTING_INTERVAL: usize = 1024;
        let is_due = self.uncounted >= COUNTING_INTERVAL;
        self.uncounted %= COUNTING_INTERVAL;
        tree.nodes.len() + if is_due { count_rows() } else { 0 } > self.limit
    }

    pub fn has_coarsened(&self) -> bool {
        self.coarsener.loss != Loss::Nothing
    }

    /// Coarsens the tree to half the budget, and renumbers the rows of `threads`.
    fn make_room(
        &mut self,
        tree: &mut StackTree,
        threads: &mut [&mut ThreadLedger],
        objects: &Objects,
    ) -> Renumbering {
        self.find_functions(&tree.places, objects);
        let stack = |(parent, place): (Option<Node>, u32)| Stack {
            parent: parent.map(|node| StackId(node.0)),
            location: LocationId(place),
        };
        let stacks = tree.replace(Vec::new()).into_iter().map(stack).collect();
        let Coarsened { stacks, fates } =
            self.coarsener.shrink(stacks, self.rows(threads), &self.functions, self.budget.rows() / 2);
        tree.replace(stacks.iter().map(|row| (row.parent.map(|id| Node(id.0)), row.location.0)).collect());
        self.is_given_out = vec![false; stacks.len()];
        fates.values().for_each(|fate| self.is_given_out[fate.stack.index()] = true);

        let renumbering = Renumbering(fates);
        threads.iter_mut().for_each(|thread| thread.renumber(|seen| renumbering.of(seen)));
        // Each thread's innermost frames cannot be coarsened. If they fill the budget, do not try at every turn.
        let left = stacks.len() + threads.iter().map(|thread| thread.stacks.len()).sum::<usize>();
        self.limit = self.budget.rows().max(left + left / 4);
        renumbering
    }

    pub fn finding(&self) -> Option<Finding> {
        self.coarsener.finding(self.budget)
    }

    fn rows(&self, threads: &[&mut ThreadLedger]) -> Vec<Row> {
        let given_out = (0..).zip(&self.is_given_out).filter(|&(_, &is_given_out)| is_given_out);
        let mut rows: Vec<_> = given_out
            .map(|(node, _)| Row { stack: StackId(node), thread: None, role: 0, seconds: 0.0 })
            .collect();
        for (number, thread) in (0..).zip(threads) {
            rows.extend(thread.stacks.iter().map(|((seen, _), amount)| Row {
                stack: StackId(seen.node.0),
                thread: Some(number),
                role: thread.role,
                seconds: amount.seconds,
            }));
        }
        rows
    }

    fn find_functions(&mut self, places: &[Place], objects: &Objects) {
        for &place in &places[self.functions.len()..] {
            let code = objects[place.object].code.as_ref();
            let range = code.and_then(|code| code.image.function_range(place.address));
            let entry = Place { address: range.map_or(place.address, |range| range.start), ..place };
            let next = FunctionId::new(self.by_entry.len());
            self.functions.push(*self.by_entry.entry(entry).or_insert(next));
        }
    }
}
