//! Time that only moved between a function and its caller, as when a helper is inlined or renamed.
//!
//! The two profiles are laid over each other by folding away the calls that only one of them makes.
//! The time of such a callee, the *guest*, then belongs to its caller, the *host*, on either side.
//! If a function's self time changed and its host's folded time did not, no work was added.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::change::{Change, Verdict};
use crate::profile::{FunctionId, Profile, StackId, State};

/// Without stacks, a host is looked for among this many of a function's heaviest callers in turn.
const MAX_CLIMB: usize = 8;
/// Less than this share of a change is taken to be stray samples of rare calls.
const MATERIAL_SHARE: f64 = 0.1;

/// One profile, with the row of each of its functions.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub profile: &'a Profile,
    pub row_of: &'a [usize],
}

impl Rows<'_> {
    pub fn of(&self, function: FunctionId) -> usize {
        self.row_of[function.index()]
    }

    pub fn of_stack(&self, stack: StackId) -> usize {
        self.of(self.profile.function_of(stack))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CallKind {
    Inlined,
    Real,
}

/// The calls that a side makes, as the rows of caller and callee.
type Calls = FxHashMap<(usize, usize), CallKind>;

/// The call paths of both sides, without the calls that only one makes. A parent precedes its children.
pub struct JointTree {
    /// The parent and the row of each node. The first is the root, whose row is one past the last.
    pub nodes: Vec<(usize, usize)>,
    /// For each side, the node of each of its stacks.
    pub node_of: [Vec<usize>; 2],
}

impl JointTree {
    pub fn of(sides: [Rows; 2], rows: usize) -> Self {
        let mut tree = Self { nodes: vec![(0, rows)], node_of: Default::default() };
        let mut known = FxHashMap::default();
        let mut child = |parent, row| {
            *known.entry((parent, row)).or_insert_with(|| {
                tree.nodes.push((parent, row));
                tree.nodes.len() - 1
            })
        };
        tree.node_of = if sides[0].profile.has_stacks() {
            let as_made = sides.map(|side| fold(side, rows, None, &mut |_, _| 0).1);
            // What a folded helper called is now called by its host, as on the side that inlined it.
            let folded = [0, 1].map(|at| fold(sides[at], rows, Some(&as_made[1 - at]), &mut |_, _| 0).1);
            [0, 1].map(|at| fold(sides[at], rows, Some(&folded[1 - at]), &mut child).0)
        } else {
            [0, 1]
                .map(|at| hosts_by_arcs(sides[at], sides[1 - at], rows).map(|host| child(0, host)).collect())
        };
        tree
    }

    /// The row that a stack's time belongs to once calls are folded.
    pub fn host(&self, side: usize, stack: StackId) -> usize {
        self.nodes[self.node_of[side][stack.index()]].1
    }
}

/// Walks a side's stacks, keeping the calls that the `other` side makes too, or all if there is no other.
/// Gives each stack's node, and the calls that were met.
fn fold(
    side: Rows,
    root: usize,
    other: Option<&Calls>,
    child: &mut impl FnMut(usize, usize) -> usize,
) -> (Vec<usize>, Calls) {
    let mut met = Calls::default();
    let mut places: Vec<(usize, usize)> = Vec::with_capacity(side.profile.stacks.len());
    // The innermost frame of each stack, whether or not it was kept.
    let mut innermost: Vec<usize> = Vec::with_capacity(side.profile.stacks.len());
    for stack in &side.profile.stacks {
        let (mut node, mut host) = stack.parent.map_or((0, root), |parent| places[parent.index()]);
        let mut caller = stack.parent.map_or(root, |parent| innermost[parent.index()]);
        let location = &side.profile[stack.location];
        let inlined = location.inlined.iter().map(|frame| (frame.function, CallKind::Inlined));
        for (function, kind) in std::iter::once((location.function, CallKind::Real)).chain(inlined) {
            let callee = side.of(function);
            for call in [(host, callee), (caller, callee)] {
                let known = met.entry(call).or_insert(kind);
                *known = kind.max(*known);
            }
            // Code that both sides inline is simply a part of its host.
            let theirs = other.map_or(Some(CallKind::Inlined), |other| other.get(&(host, callee)).copied());
            if theirs.is_some_and(|theirs| theirs.max(kind) == CallKind::Real) {
                (node, host) = (child(node, callee), callee);
            }
            caller = callee;
        }
        places.push((node, host));
        innermost.push(caller);
    }
    (places.into_iter().map(|(node, _)| node).collect(), met)
}

/// For each stack of a gmon file, its function if the other side has that too, or else the nearest
/// heaviest caller that it has.
fn hosts_by_arcs(side: Rows, other: Rows, root: usize) -> impl Iterator<Item = usize> {
    let mut is_shared = vec![false; root];
    other.profile.locations.iter().for_each(|location| is_shared[other.of(location.function)] = true);
    other.profile.calls.iter().for_each(|call| is_shared[other.of(call.callee)] = true);
    let mut heaviest_caller = vec![None; root];
    for call in &side.profile.calls {
        let callee = side.of(call.callee);
        let caller = call.site.map(|site| side.of(side.profile[site].function)).filter(|&row| row != callee);
        heaviest_caller[callee] = heaviest_caller[callee].max(caller.map(|row| (call.count, row)));
    }
    (0..side.profile.stacks.len()).map(move |at| {
        let callers = std::iter::successors(Some(side.of_stack(StackId::new(at))), |&row| {
            Some(heaviest_caller[row]?.1)
        });
        callers.take(MAX_CLIMB).find(|&row| is_shared[row]).unwrap_or(root)
    })
}

/// The time per trial that folding moves on one side.
pub struct Transfers {
    /// By row, what it gains as a host.
    gained: Vec<f64>,
    /// By row, what it gives as a guest; then the host that gets most of that, and how much.
    given: Vec<(f64, (usize, f64))>,
}

impl Transfers {
    pub fn of(tree: &JointTree, at: usize, side: Rows, trials: usize) -> Self {
        let mut moved = BTreeMap::<_, f64>::new();
        for sample in side.profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
            let (guest, host) = (side.of_stack(sample.stack), tree.host(at, sample.stack));
            if guest != host {
                *moved.entry((guest, host)).or_default() += sample.seconds / trials.max(1) as f64;
            }
        }
        let rows = tree.nodes[0].1 + 1;
        let mut transfers = Self { gained: vec![0.0; rows], given: vec![(0.0, (0, 0.0)); rows] };
        for ((guest, host), seconds) in moved {
            transfers.gained[host] += seconds;
            let (all, most) = &mut transfers.given[guest];
            *all += seconds;
            *most = if seconds > most.1 { (host, seconds) } else { *most };
        }
        transfers
    }
}

/// The other view of a function's change in self time, where calls came or went around it.
#[derive(Clone, Copy, Debug)]
pub struct Folded {
    /// The row of the function itself, or of the caller that it is a guest of.
    pub host: usize,
    /// The host's self time with that of its guests.
    pub change: Change,
    /// Whether that shows that no work was added or taken away.
    pub only_moved: bool,
}

impl Folded {
    /// `None` if `own` has no verdict, or folding has nothing to say about it.
    pub fn of(
        row: usize,
        own: &Change,
        transfers: &[Transfers; 2],
        folded: impl Fn(usize) -> Change,
    ) -> Option<Self> {
        let (larger, smaller, sign) = match own.verdict {
            Verdict::Slower => (&transfers[1], &transfers[0], 1.0),
            Verdict::Faster => (&transfers[0], &transfers[1], -1.0),
            Verdict::Unclear => return None,
        };
        let size = own.seconds().abs();
        let (given, heaviest_host) = larger.given[row];
        let as_guest = (given >= size / 2.0).then_some(heaviest_host);
        let as_host = (smaller.gained[row] >= MATERIAL_SHARE * size).then_some((row, size));
        let (host, at_stake) = as_guest.or(as_host)?;
        let change = folded(host);
        let only_moved = change.verdict_alone() != own.verdict && sign * change.seconds() < at_stake / 2.0;
        Some(Self { host, change, only_moved })
    }
}
