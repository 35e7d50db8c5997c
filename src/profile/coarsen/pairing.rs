//! Giving two rare stacks of one function the same callers.
//!
//! The callers that stay are real ones, so no call is invented. But the functions among them gain
//! the other stack's time, and those among the dropped callers lose it. A running account of these
//! errors decides which callers stay, so that errors cancel and do not pile up as random ones would.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{End, Rebuilt, outwards};
use crate::profile::{FunctionId, LocationId, Stack, StackId};

/// Something that has a total.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Function(FunctionId),
    Call(LocationId),
}

/// The seconds by which each total is too high.
#[derive(Default)]
pub struct Errors(FxHashMap<Subject, f64>);

impl Errors {
    /// The largest for any function, either way.
    pub fn worst(&self) -> f64 {
        let of_functions = self.0.iter().filter(|(subject, _)| matches!(subject, Subject::Function(_)));
        of_functions.fold(0.0, |worst, (_, error)| error.abs().max(worst))
    }

    /// Which of two sets of callers, each with its time, leaves the smaller sum of squared errors by
    /// taking the time of both. The errors of that choice are booked.
    fn choose(&mut self, [first, second]: [&FxHashSet<Subject>; 2], seconds: [f64; 2]) -> usize {
        let differences = || {
            let gains = first.difference(second).map(|&subject| (subject, 1.0));
            gains.chain(second.difference(first).map(|&subject| (subject, -1.0)))
        };
        let lean: f64 =
            differences().map(|(subject, sign)| sign * self.0.get(&subject).unwrap_or(&0.0)).sum();
        let count = differences().count() as f64;
        let shifts = [seconds[1], -seconds[0]];
        let [with_first, with_second] = shifts.map(|shift| shift * (2.0 * lean + shift * count));
        let choice = usize::from(with_second < with_first);
        differences()
            .for_each(|(subject, sign)| *self.0.entry(subject).or_default() += sign * shifts[choice]);
        choice
    }
}

/// Stacks can be paired only within one of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Family {
    function: FunctionId,
    role: Option<u64>,
    /// This keeps cut stacks apart from whole ones.
    root: StackId,
}

/// Pairs the callers that have at most `heaviest` seconds, each with the most alike. Returns the new
/// stacks, or `None` if there was no pair.
pub fn pair(
    stacks: &[Stack],
    ends: &mut [End],
    functions: &[FunctionId],
    heaviest: f64,
    errors: &mut Errors,
) -> Option<Vec<Stack>> {
    let positions = positions(stacks);
    let key = |end: &End| {
        let Stack { parent, location } = stacks[end.fate.stack.index()];
        let root = positions[end.fate.stack.index()].root;
        Some((Family { function: functions[location.index()], role: end.role, root }, parent?))
    };
    let mut seconds = FxHashMap::<_, f64>::default();
    for (key, end) in ends.iter().filter_map(|end| Some((key(end)?, end))) {
        *seconds.entry(key).or_default() += end.seconds;
    }
    let mut rare: Vec<_> = seconds.into_iter().filter(|&(_, seconds)| seconds <= heaviest).collect();
    rare.sort_unstable_by_key(|&((family, callers), _)| (family, positions[callers.index()].order));

    let mut replacements = FxHashMap::default();
    for &pair in rare.chunk_by(|a, b| a.0.0 == b.0.0).flat_map(|family| family.as_chunks::<2>().0) {
        let [first, second] = pair.map(|((family, callers), _)| {
            let frames = outwards(stacks, Some(callers)).map(|id| stacks[id.index()].location);
            let subjects =
                frames.flat_map(|at| [Subject::Call(at), Subject::Function(functions[at.index()])]);
            subjects.chain([Subject::Function(family.function)]).collect()
        });
        let kept = errors.choose([&first, &second], pair.map(|(_, seconds)| seconds));
        let ((_, callers), _) = pair[kept];
        replacements.insert(pair[1 - kept].0, callers);
    }
    if replacements.is_empty() {
        return None;
    }
    let mut tree = Rebuilt::from(stacks);
    for end in ends {
        let callers = key(end).map(|key| tree.copy(*replacements.get(&key).unwrap_or(&key.1)));
        end.fate.stack = tree.child(callers, stacks[end.fate.stack.index()].location);
    }
    Some(tree.stacks)
}

#[derive(Clone, Copy)]
struct Position {
    root: StackId,
    /// Its turn in a depth-first walk, in which neighbours share most of their callers.
    order: u32,
}

fn positions(stacks: &[Stack]) -> Vec<Position> {
    let mut sizes = vec![1_u32; stacks.len()];
    for (at, stack) in stacks.iter().enumerate().rev() {
        if let Some(parent) = stack.parent {
            sizes[parent.index()] += sizes[at];
        }
    }
    // For each stack, the turn of its next child.
    let mut next: Vec<u32> = Vec::with_capacity(stacks.len());
    let mut positions: Vec<Position> = Vec::with_capacity(stacks.len());
    for (at, stack) in stacks.iter().enumerate() {
        let position = stack.parent.map_or(Position { root: StackId::new(at), order: 0 }, |parent| {
            let order = next[parent.index()];
            next[parent.index()] += sizes[at];
            Position { order, ..positions[parent.index()] }
        });
        next.push(position.order + 1);
        positions.push(position);
    }
    positions
}
