//! A profile's samples, split into independent repetitions.

use rustc_hash::FxHashMap;

use super::tally::{History, Sums, Table, Tally};
use crate::profile::{Profile, Run, RunId, Sample, StackId, State, ThreadId};

/// A trial is one repetition of the work: a run by itself, or the k-th run of every rank of a job.
pub struct Trials<'a> {
    profile: &'a Profile,
    trials: Vec<Trial<'a>>,
    whole: Sums,
    sampled: usize,
}

#[derive(Clone, Default)]
struct Trial<'a> {
    /// Without the profiler's overhead. With each, the time that it placed, as for `Tally::of`.
    samples: Vec<(&'a Sample, f64)>,
    seconds: f64,
}

/// The trial of each run.
pub fn trial_of_each(runs: &[Run]) -> Vec<usize> {
    let mut runs_of_rank: FxHashMap<u32, usize> = FxHashMap::default();
    let mut job_trials = Vec::new();
    let mut fresh = 0..;
    let trial_of = |run: &Run| {
        let Some(rank) = run.rank else { return fresh.next().unwrap_or_default() };
        let earlier = runs_of_rank.entry(rank).or_default();
        if *earlier == job_trials.len() {
            job_trials.extend(fresh.next());
        }
        *earlier += 1;
        job_trials[*earlier - 1]
    };
    runs.iter().map(trial_of).collect()
}

/// The kernel measures a wait for a CPU, but the recorder charges it to the stack last sampled. So
/// it makes those samples weigh more, and shares their error. This gives the seconds of such waits,
/// and the observations that placed them.
fn unobserved_time(profile: &Profile) -> FxHashMap<(ThreadId, StackId), (f64, f64)> {
    let mut places = FxHashMap::<_, (f64, f64)>::default();
    for sample in profile.samples.iter().filter(|sample| sample.count == 0.0 && sample.state.is_waiting()) {
        places.entry((sample.thread, sample.stack)).or_default().0 += sample.seconds;
    }
    for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
        places.entry((sample.thread, sample.stack)).and_modify(|(_, count)| *count += sample.count);
    }
    places
}

impl<'a> Trials<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let trial_of = trial_of_each(&profile.runs);
        Self::split(profile, trial_of.iter().max().map_or(0, |last| last + 1), |run| {
            Some(trial_of[run.index()])
        })
    }

    /// Any other split of the runs into `count` parts, such as by rank. A run with no part is left out.
    pub fn split(profile: &'a Profile, count: usize, part_of: impl Fn(RunId) -> Option<usize>) -> Self {
        let mut trials = vec![Trial::default(); count];
        let mut whole = Sums::default();
        let unobserved = unobserved_time(profile);
        for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
            let Some(part) = part_of(profile.run_of(sample.thread)) else { continue };
            let trial = &mut trials[part];
            let carried = unobserved.get(&(sample.thread, sample.stack)).filter(|_| sample.count > 0.0);
            let placed =
                sample.seconds + carried.map_or(0.0, |(seconds, count)| seconds * (sample.count / count));
            trial.samples.push((sample, placed));
            trial.seconds += sample.seconds;
            whole.all += Tally::of(sample, placed);
        }
        whole.squares = trials.iter().map(|trial| trial.seconds.powi(2)).sum();
        whole.products = whole.squares;
        let sampled = trials.iter().filter(|trial| trial.seconds > 0.0).count();
        Self { profile, trials, whole, sampled }
    }

    pub fn count(&self) -> usize {
        self.trials.len()
    }

    /// The number of trials that have any time, and so say something about shares.
    pub fn sampled(&self) -> usize {
        self.sampled
    }

    /// The sums for all the time.
    pub fn whole(&self) -> &Sums {
        &self.whole
    }

    /// The sums for `rows` groups, where a sample counts toward the one that `row` names.
    pub fn own(&self, rows: usize, row: impl Fn(&Sample) -> Option<usize>) -> Vec<Sums> {
        self.fill_own(Table::new(rows), row).sums
    }

    /// As `own`, with each trial's time.
    pub fn own_history(&self, rows: usize, row: impl Fn(&Sample) -> Option<usize>) -> History {
        self.fill_own(Table::with_history(rows), row)
    }

    fn fill_own(&self, mut table: Table, row: impl Fn(&Sample) -> Option<usize>) -> History {
        for trial in &self.trials {
            for &(sample, placed) in &trial.samples {
                if let Some(row) = row(sample) {
                    table.add(row, Tally::of(sample, placed));
                }
            }
            table.end_trial(trial.seconds);
        }
        table.finish()
    }

    /// The sums for `rows` groups, where a sample counts once toward each group in its stack.
    /// Time flows up the tree of stacks, so the cost does not grow with samples times depth.
    pub fn inclusive(&self, rows: usize, row: impl Fn(StackId) -> Option<usize>) -> Vec<Sums> {
        self.fill_inclusive(Table::new(rows), &outermost_frames(self.profile, rows, row)).sums
    }

    /// As `inclusive`, with each trial's time.
    pub fn inclusive_history(&self, rows: usize, row: impl Fn(StackId) -> Option<usize>) -> History {
        self.fill_inclusive(Table::with_history(rows), &outermost_frames(self.profile, rows, row))
    }

    fn fill_inclusive(&self, mut table: Table, outermost: &[Option<u32>]) -> History {
        let mut beneath: Vec<Option<Tally>> = vec![None; self.profile.stacks.len()];
        for trial in &self.trials {
            let mut reached = Vec::new();
            for &(sample, placed) in &trial.samples {
                let mut next = Some(sample.stack);
                while let Some(stack) = next.filter(|stack| beneath[stack.index()].is_none()) {
                    beneath[stack.index()] = Some(Tally::default());
                    reached.push(stack);
                    next = self.profile[stack].parent;
                }
                *beneath[sample.stack.index()].get_or_insert_default() += Tally::of(sample, placed);
            }
            reached.sort();
            for stack in reached.into_iter().rev() {
                let tally = beneath[stack.index()].take().unwrap_or_default();
                if let Some(parent) = self.profile[stack].parent {
                    *beneath[parent.index()].get_or_insert_default() += tally;
                }
                if let Some(row) = outermost[stack.index()] {
                    table.add(row as usize, tally);
                }
            }
            table.end_trial(trial.seconds);
        }
        table.finish()
    }
}

/// Each stack's group, or `None` if a caller's frame is in that group already.
fn outermost_frames(
    profile: &Profile,
    rows: usize,
    row: impl Fn(StackId) -> Option<usize>,
) -> Vec<Option<u32>> {
    let stacks = &profile.stacks;
    let (mut first_root, mut first_child, mut next_sibling) =
        (None, vec![None; stacks.len()], vec![None; stacks.len()]);
    for (at, stack) in stacks.iter().enumerate() {
        let first = stack.parent.map_or(&mut first_root, |parent| &mut first_child[parent.index()]);
        next_sibling[at] = first.replace(StackId::new(at));
    }

    let mut outermost = vec![None; stacks.len()];
    let mut on_path = vec![false; rows];
    let (mut next, mut caller) = (first_root, None);
    loop {
        if let Some(entered) = next {
            let group = row(entered).filter(|&group| !std::mem::replace(&mut on_path[group], true));
            outermost[entered.index()] = group.map(|group| group as u32);
            (next, caller) = (first_child[entered.index()], Some(entered));
        } else if let Some(left) = caller {
            if let Some(group) = outermost[left.index()] {
                on_path[group as usize] = false;
            }
            (next, caller) = (next_sibling[left.index()], profile[left].parent);
        } else {
            return outermost;
        }
    }
}
