//! What has been observed of a run, in raw places and unscaled weights.

use rustc_hash::FxHashMap;

use super::address_space::Place;
use super::event::{Sample, Source, Spent};
use super::generated::Generated;
use super::objects::ObjectId;
use super::track::Track;
use super::unwind::End;
use crate::profile::Arguments;

/// One run.
#[derive(Default)]
pub struct Ledger {
    pub tree: StackTree,
    pub generated: Generated,
    pub processes: Vec<ProcessLedger>,
    /// Those that have ended.
    pub threads: Vec<ThreadLedger>,
    /// The rows that short threads share, by process, role and name.
    folded: FxHashMap<(usize, u64, String), usize>,
}

impl Ledger {
    /// Takes in a thread that has ended.
    pub fn keep(&mut self, thread: ThreadLedger) {
        /// Past this many threads, short ones of one process, role and name share a row.
        const THREADS_KEPT_APART: usize = 4096;
        /// A thread that ran for this many seconds keeps its row.
        const LONG: f64 = 1.0;
        if self.threads.len() >= THREADS_KEPT_APART && thread.cpu < LONG {
            let row = *self
                .folded
                .entry((thread.process, thread.role, thread.name.clone()))
                .or_insert(self.threads.len());
            if let Some(shared) = self.threads.get_mut(row) {
                return shared.absorb(thread);
            }
        }
        self.threads.push(thread);
    }
}

pub struct ProcessLedger {
    pub pid: u32,
    /// Its first thread's name.
    pub name: String,
    pub executable: Option<ObjectId>,
    pub arguments: Arguments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub u32);

/// The distinct stacks, as a prefix tree.
#[derive(Default)]
pub struct StackTree {
    /// Parent and index in `places`. A parent comes before its children.
    pub nodes: Vec<(Option<Node>, u32)>,
    pub places: Vec<Place>,
    place_numbers: FxHashMap<Place, u32>,
    children: FxHashMap<(Option<Node>, u32), Node>,
}

impl StackTree {
    /// The node for a stack, given innermost first.
    pub fn insert(&mut self, places: &[Place]) -> Option<Node> {
        places.iter().rev().fold(None, |parent, &place| {
            let number = *self.place_numbers.entry(place).or_insert_with(|| {
                self.places.push(place);
                self.places.len() as u32 - 1
            });
            Some(*self.children.entry((parent, number)).or_insert_with(|| {
                self.nodes.push((parent, number));
                Node(self.nodes.len() as u32 - 1)
            }))
        })
    }

    /// Puts other nodes in the place of its own, which it returns. The places keep their numbers.
    pub fn replace(&mut self, nodes: Vec<(Option<Node>, u32)>) -> Vec<(Option<Node>, u32)> {
        self.children = nodes.iter().copied().zip((0..).map(Node)).collect();
        std::mem::replace(&mut self.nodes, nodes)
    }

    /// Frees what only `insert` needs.
    pub fn seal(&mut self) {
        self.place_numbers = FxHashMap::default();
        self.children = FxHashMap::default();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SeenStack {
    pub node: Node,
    pub extent: Extent,
    pub work: Work,
}

#[cfg(test)]
impl SeenStack {
    pub fn numbered(node: u32) -> Self {
        Self { node: Node(node), extent: Extent::Whole, work: Work::Own }
    }
}

/// Whose work the time at a stack was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Work {
    /// The thread's: user code, or waiting.
    Own,
    Kernel,
    /// The profiler's: copying the stack, or counting in a stub.
    Overhead,
}

/// How much of a stack is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Extent {
    Whole,
    /// Its outer frames lie beyond what was copied.
    TooDeep,
    /// The caller of its outermost known frame could not be found.
    Broken,
}

impl Extent {
    pub fn of(end: End) -> Self {
        match end {
            End::Root => Self::Whole,
            End::TooDeep => Self::TooDeep,
            End::UnknownCode | End::Lost => Self::Broken,
        }
    }
}

/// An amount for each `Source`.
#[derive(Clone, Copy, Debug, Default)]
pub struct BySource(pub [f64; Source::COUNT]);

impl std::ops::Index<Source> for BySource {
    type Output = f64;

    fn index(&self, source: Source) -> &f64 {
        &self.0[source as usize]
    }
}

impl std::ops::IndexMut<Source> for BySource {
    fn index_mut(&mut self, source: Source) -> &mut f64 {
        &mut self.0[source as usize]
    }
}

impl std::ops::AddAssign for BySource {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, amount)| *sum += amount);
    }
}

#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub count: f64,
    pub seconds: f64,
}

/// The two ends of counted calls, and the function that `-finstrument-functions` named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RawArc {
    pub site: Option<Place>,
    pub hook: Place,
    pub function: Option<Place>,
    /// What the count is, if the stubs of `--count` made it. `hook` is then the callee's entry.
    pub patched: Option<crate::profile::Certainty>,
}

/// One thread, or many that were folded into one.
#[derive(Default)]
pub struct ThreadLedger {
    /// Index in `Ledger::processes`.
    pub process: usize,
    pub tid: u32,
    pub name: String,
    /// Equal for threads of one program that started in the same function.
    pub role: u64,
    pub stacks: FxHashMap<(SeenStack, Source), Amount>,
    /// When they were seen.
    pub track: Track,
    pub calls: FxHashMap<RawArc, u64>,
    /// All that was observed, with or without a stack.
    pub observed: BySource,
    /// The part of that for which the program had paused profiling.
    pub paused: BySource,
    /// What the kernel's clocks say, in seconds.
    pub cpu: f64,
    pub lifetime: f64,
}

impl ThreadLedger {
    pub fn book(&mut self, Sample { source, spent, at, seconds, count, .. }: Sample) {
        self.observed[source] += seconds;
        let (stack, copying, kernel) = match spent {
            Spent::In { stack, copying, kernel } => (stack, copying, kernel),
            Spent::Paused => return self.paused[source] += seconds,
            Spent::Unknown => return,
        };
        // The share of the observations, and that of the time.
        let is_counting = stack.work == Work::Overhead;
        let parts = if is_counting {
            [(Work::Own, 0.0, 0.0), (Work::Kernel, 0.0, 0.0), (Work::Overhead, 1.0, 1.0)]
        } else {
            [
                (Work::Own, 1.0 - kernel, (1.0 - kernel) * (1.0 - copying)),
                (Work::Kernel, kernel, kernel * (1.0 - copying)),
                (Work::Overhead, 0.0, copying),
            ]
        };
        for (work, seen, share) in parts.into_iter().filter(|&(_, _, share)| share > 0.0) {
            let stack = SeenStack { work, ..stack };
            let amount = self.stacks.entry((stack, source)).or_default();
            amount.count += f64::from(count) * seen;
            amount.seconds += seconds * share;
            self.track.add(stack, source, at, seconds, seconds * share);
        }
    }

    pub fn count(&mut self, arc: RawArc, count: u64) {
        let sum = self.calls.entry(arc).or_default();
        *sum = sum.saturating_add(count);
    }

    /// Moves each row to another stack. Rows that meet are summed.
    pub fn renumber(&mut self, new: impl Fn(SeenStack) -> SeenStack) {
        self.track.renumber(&new);
        for ((seen, source), amount) in std::mem::take(&mut self.stacks) {
            let sum = self.stacks.entry((new(seen), source)).or_default();
            (sum.count, sum.seconds) = (sum.count + amount.count, sum.seconds + amount.seconds);
        }
    }

    fn absorb(&mut self, other: Self) {
        for (key, amount) in other.stacks {
            let sum = self.stacks.entry(key).or_default();
            sum.count += amount.count;
            sum.seconds += amount.seconds;
        }
        other.calls.into_iter().for_each(|(arc, count)| self.count(arc, count));
        self.track.absorb(other.track);
        self.observed += other.observed;
        self.paused += other.paused;
        self.cpu += other.cpu;
        self.lifetime += other.lifetime;
        self.tid = 0;
    }
}
