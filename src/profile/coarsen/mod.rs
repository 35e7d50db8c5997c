//! Making room among too many distinct stacks, at the least cost to the figures.
//!
//! A sample always keeps its innermost frame, so self times never change. Three steps are tried in
//! turn, each only on the rarest stacks and only if the one before it did not free enough:
//!
//! 1. `recursion` drops the rounds of a recursion that repeat earlier calls. No total changes.
//! 2. `pairing` gives two stacks of one function the same callers, and tracks what that does to totals.
//! 3. The callers are dropped, and the stack is marked as cut.

mod pairing;
mod recursion;
mod sum;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use self::pairing::Errors;
pub use self::recursion::fold_recursion;
use super::{Finding, FunctionId, LocationId, Stack, StackId};

/// A stack with less than this part of all time is rare.
const RARE: f64 = 1e-4;
/// Stacks with more than this part of all time are never paired.
const TOO_COMMON_TO_PAIR: f64 = 1e-2;

/// The memory that a recorder may use.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub bytes: u64,
}

impl Budget {
    pub const USUAL: Self = Self { bytes: 512_000_000 };

    /// How many stacks and rows of samples fit, together.
    pub fn rows(self) -> usize {
        /// A row takes about 200 bytes at the dearest moment, when the profile is named and summed up.
        /// The rest is for symbols, debug information and samples on their way.
        const BYTES_PER_ROW: u64 = 512;
        (self.bytes / BYTES_PER_ROW) as usize
    }
}

/// Time that one thread spent in one stack.
#[derive(Clone, Copy)]
pub struct Row {
    pub stack: StackId,
    /// `None` for a stack that has no time yet, but must survive.
    pub thread: Option<u32>,
    /// Equal for threads that do the same work. Others never get each other's callers.
    pub role: u64,
    pub seconds: f64,
}

/// What has become of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fate {
    pub stack: StackId,
    pub lost_callers: bool,
}

pub struct Coarsened {
    pub stacks: Vec<Stack>,
    /// For the stack of each row.
    pub fates: FxHashMap<StackId, Fate>,
}

/// The furthest step that has been needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    #[default]
    Nothing,
    RecursionDepth,
    RareCallers,
    WholeStacks,
}

/// Coarsens one growing table of stacks, again and again. Later choices make up for earlier errors.
#[derive(Default)]
pub struct Coarsener {
    pub loss: Loss,
    errors: Errors,
    /// All the time, as of the last coarsening.
    seconds: f64,
}

/// A stack that has rows.
#[derive(Clone, Copy)]
struct End {
    original: StackId,
    fate: Fate,
    /// `None` if threads of several roles share it.
    role: Option<u64>,
    seconds: f64,
}

impl Coarsener {
    /// Brings stacks and rows together down to `room`, as far as their innermost frames allow.
    /// `functions` gives the function of each location.
    pub fn shrink(
        &mut self,
        mut stacks: Vec<Stack>,
        rows: Vec<Row>,
        functions: &[FunctionId],
        room: usize,
    ) -> Coarsened {
        let (mut ends, users) = gather(rows);
        self.seconds = ends.iter().map(|end| end.seconds).sum();
        self.loss = self.loss.max(Loss::RecursionDepth);
        stacks = fold_rare(&stacks, &mut ends, RARE * self.seconds, room / 2);

        // Once few stacks are left, what fills the room is threads, and pairing cannot help with those.
        let is_crowded = |stacks: &[Stack], ends: &[End]| {
            stacks.len() > room / 8 && stacks.len() + count_rows(&users, ends) > room
        };
        let mut heaviest =
            ends.get(ends.len() / 2).map_or(0.0, |median| median.seconds).max(self.seconds * 1e-7);
        while is_crowded(&stacks, &ends) {
            let before = stacks.len();
            heaviest = heaviest.min(TOO_COMMON_TO_PAIR * self.seconds);
            if let Some(paired) = pairing::pair(&stacks, &mut ends, functions, heaviest, &mut self.errors) {
                (stacks, self.loss) = (paired, self.loss.max(Loss::RareCallers));
            }
            if before - stacks.len() <= before / 16 {
                if heaviest >= TOO_COMMON_TO_PAIR * self.seconds {
                    break;
                }
                heaviest *= 4.0;
            }
        }
        if stacks.len() > room {
            (stacks, self.loss) = (cut_rare(&stacks, &mut ends, room), Loss::WholeStacks);
        }
        Coarsened { stacks, fates: ends.iter().map(|end| (end.original, end.fate)).collect() }
    }

    /// The most percentage points by which pairing has moved any function's total.
    pub fn worst_error(&self) -> f64 {
        if self.seconds > 0.0 { 100.0 * self.errors.worst() / self.seconds } else { 0.0 }
    }

    pub fn finding(&self, budget: Budget) -> Option<Finding> {
        let totals = match self.loss {
            Loss::Nothing => return None,
            Loss::RecursionDepth => "Self and total times are exact".to_owned(),
            Loss::RareCallers => format!(
                "Self times are exact and totals within {:.2} points",
                (self.worst_error() * 100.0).ceil().max(1.0) / 100.0
            ),
            Loss::WholeStacks => "Self times are exact; the rarest stacks lost their callers".to_owned(),
        };
        let evidence = format!(
            "There were more distinct stacks than the recorder's {} MB can hold, so the rarest were \
             simplified. {totals}. Trees and flame graphs show rare paths shorter or fewer than they were.",
            budget.bytes / 1_000_000
        );
        Some(
            Finding::advice("stacks-coarsened", evidence)
                .cure("To keep every path, record a shorter run or use a lower --rate."),
        )
    }
}

/// The stacks that have rows, heaviest first, and the thread and stack of each row.
fn gather(mut rows: Vec<Row>) -> (Vec<End>, Vec<(u32, StackId)>) {
    rows.sort_unstable_by_key(|row| (row.stack, row.thread));
    let end = |rows: &[Row]| {
        let mut roles = rows.iter().filter(|row| row.thread.is_some()).map(|row| row.role);
        End {
            original: rows[0].stack,
            fate: Fate { stack: rows[0].stack, lost_callers: false },
            role: roles.next().filter(|&first| roles.all(|role| role == first)),
            seconds: rows.iter().map(|row| row.seconds).sum(),
        }
    };
    let mut ends: Vec<End> = rows.chunk_by(|a, b| a.stack == b.stack).map(end).collect();
    ends.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    (ends, rows.iter().filter_map(|row| Some((row.thread?, row.stack))).collect())
}

/// How many rows are left once those of one thread and stack are summed.
fn count_rows(users: &[(u32, StackId)], ends: &[End]) -> usize {
    let now: FxHashMap<_, _> = ends.iter().map(|end| (end.original, end.fate.stack)).collect();
    let mut rows: Vec<_> = users.iter().map(|(thread, original)| (*thread, now[original])).collect();
    rows.sort_unstable();
    rows.dedup();
    rows.len()
}

/// Keeps the heaviest stacks as they are, while they are not rare and fit in `room`, and folds the rest.
fn fold_rare(stacks: &[Stack], ends: &mut [End], rare_seconds: f64, room: usize) -> Vec<Stack> {
    let mut tree = Rebuilt::from(stacks);
    let mut frames = Vec::new();
    for End { fate, seconds, .. } in ends {
        if *seconds >= rare_seconds && tree.stacks.len() + tree.cost_of(fate.stack) <= room {
            fate.stack = tree.copy(fate.stack);
            continue;
        }
        frames.clear();
        frames.extend(outwards(stacks, Some(fate.stack)).map(|id| stacks[id.index()].location));
        frames.reverse();
        fold_recursion(&mut frames);
        let folded = frames.iter().fold(None, |parent, &frame| Some(tree.child(parent, frame)));
        fate.stack = folded.expect("a stack keeps its innermost frame");
    }
    tree.stacks
}

/// Keeps the heaviest stacks while they fit in `room`, and only the innermost frames of the rest.
fn cut_rare(stacks: &[Stack], ends: &mut [End], room: usize) -> Vec<Stack> {
    let mut tree = Rebuilt::from(stacks);
    for End { fate, .. } in ends {
        let Stack { parent, location } = stacks[fate.stack.index()];
        *fate = match parent.is_some() && tree.stacks.len() + tree.cost_of(fate.stack) > room {
            true => Fate { stack: tree.child(None, location), lost_callers: true },
            false => Fate { stack: tree.copy(fate.stack), ..*fate },
        };
    }
    tree.stacks
}

/// A stack and the stacks of its callers.
fn outwards(stacks: &[Stack], innermost: Option<StackId>) -> impl Iterator<Item = StackId> {
    std::iter::successors(innermost, |id| stacks[id.index()].parent)
}

/// A new table of stacks, made from parts of an old one.
struct Rebuilt<'a> {
    old: &'a [Stack],
    copies: Vec<Option<StackId>>,
    stacks: Vec<Stack>,
    known: FxHashMap<Stack, StackId>,
}

impl<'a> Rebuilt<'a> {
    fn from(old: &'a [Stack]) -> Self {
        Self { old, copies: vec![None; old.len()], stacks: Vec::new(), known: FxHashMap::default() }
    }

    fn child(&mut self, parent: Option<StackId>, location: LocationId) -> StackId {
        *self.known.entry(Stack { parent, location }).or_insert_with_key(|&stack| {
            self.stacks.push(stack);
            StackId::new(self.stacks.len() - 1)
        })
    }

    fn uncopied(&self, old: StackId) -> impl Iterator<Item = StackId> {
        outwards(self.old, Some(old)).take_while(|id| self.copies[id.index()].is_none())
    }

    /// The most stacks that copying an old one would add.
    fn cost_of(&self, old: StackId) -> usize {
        self.uncopied(old).count()
    }

    fn copy(&mut self, old: StackId) -> StackId {
        for id in Vec::from_iter(self.uncopied(old)).into_iter().rev() {
            let Stack { parent, location } = self.old[id.index()];
            let parent = parent.and_then(|parent| self.copies[parent.index()]);
            self.copies[id.index()] = Some(self.child(parent, location));
        }
        self.copies[old.index()].expect("it has just been copied")
    }
}
