//! Turning looks at a thread into samples of its waiting, and choosing when to look.
//!
//! Looking at every thread of a large pool in every round would slow the rounds down. So the longer a
//! thread has stood still, the more rounds pass it by. Nothing is lost while it goes on standing: the
//! kernel's count of its turns on a CPU proves that it was in the same place in all of them.

use std::fs::File;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use super::blocked::{Sighting, Unseen, Watcher};
use super::procfs::Task;
use super::remote::Remote;
use crate::convert::event::{Sample, Source, Spent};
use crate::convert::unwind::Registers;
use crate::convert::{Renumbering, SeenStack};
use crate::profile::Clock;

/// A round has about this many looks at threads that have long stood still.
const LOOKS_AT_IDLERS: usize = 16;
/// A thread is passed by for no more than this fraction of the time that it has stood still.
const STILL_ROUNDS_PER_GAP: u64 = 8;
/// Unless it has been seen in no more than this many waits, as a pool's threads have when it starts.
const FIRST_WAITS: u32 = 2;

pub fn now_ns() -> u64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// How often a capture does its rounds.
#[derive(Clone, Copy)]
pub struct Pace {
    clock: Clock,
    period: Duration,
    /// The CPU time that the last round's polling took.
    last_polling: Duration,
}

impl Pace {
    const CPU_INTERVAL: Duration = Duration::from_millis(10);

    pub fn new(clock: Clock, period_ns: u64) -> Self {
        let period = Duration::from_nanos(period_ns).clamp(Duration::from_micros(500), Self::CPU_INTERVAL);
        Self { clock, period, last_polling: Duration::ZERO }
    }

    /// Calls `poll` if the clock counts waiting, and returns how long after this round's start the next is due.
    pub fn poll(&mut self, poll: impl FnOnce()) -> Duration {
        /// With thousands of threads, polling slows down to stay within this share of one CPU.
        const POLLING_SHARE: u32 = 4;
        if self.clock == Clock::Cpu {
            return Self::CPU_INTERVAL;
        }
        let start = own_cpu_time();
        poll();
        // One slow round is no reason to pause, which would charge a long time to the next stack seen.
        let latest = own_cpu_time() - start;
        let polling = latest.min(std::mem::replace(&mut self.last_polling, latest));
        // Uneven intervals cannot fall into step with the program's.
        let unevenness = 0.75 + (now_ns() % 1009) as f64 / 2018.0;
        self.period.mul_f64(unevenness).max(polling * POLLING_SHARE)
    }
}

/// The CPU time of the calling thread. Unlike elapsed time, it tells what a look costs on a busy machine.
pub fn own_cpu_time() -> Duration {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// One pass over all the threads.
#[derive(Clone, Copy)]
pub struct Round {
    number: u64,
    /// The most rounds from one look at a thread to the next.
    longest_gap: u64,
    /// What the times of samples count from, on the monotonic clock.
    origin_ns: u64,
}

impl Round {
    pub fn first(origin_ns: u64) -> Self {
        Self { number: 0, longest_gap: 1, origin_ns }
    }

    pub fn next(self, threads: usize) -> Self {
        Self { number: self.number + 1, longest_gap: (threads / LOOKS_AT_IDLERS) as u64, ..self }
    }
}

/// The waiting of one thread.
pub struct Waits {
    pid: u32,
    tid: u32,
    /// Made at the first look, since it holds descriptors.
    watcher: Option<Watcher>,
    last_look_ns: u64,
    last_round: u64,
    /// Where it was blocked at the last look, and the round since which it has not moved.
    standing: Option<(SeenStack, u64)>,
    waits_seen: u32,
    /// Where it was last seen, which is where it waited for a CPU afterwards.
    last_stack: Option<SeenStack>,
    unplaced_queued_ns: u64,
}

impl Waits {
    pub fn new(pid: u32, tid: u32, started_ns: u64) -> Self {
        Self {
            pid,
            tid,
            watcher: None,
            last_look_ns: started_ns,
            last_round: 0,
            standing: None,
            waits_seen: 0,
            last_stack: None,
            unplaced_queued_ns: 0,
        }
    }

    pub fn task(&self) -> Task {
        Task::thread(self.pid, self.tid)
    }

    pub fn last_look_ns(&self) -> u64 {
        self.last_look_ns
    }

    pub fn is_blocked(&self) -> bool {
        self.standing.is_some()
    }

    /// A sample has found the thread running.
    pub fn ran_in(&mut self, stack: SeenStack) {
        self.last_stack = Some(stack);
    }

    pub fn renumber(&mut self, renumbering: &Renumbering) {
        self.last_stack = self.last_stack.map(|stack| renumbering.of(stack));
        self.standing = self.standing.map(|(stack, since)| (renumbering.of(stack), since));
        self.watcher.iter_mut().for_each(|watcher| watcher.renumber(renumbering));
    }

    pub fn is_due(&self, round: Round) -> bool {
        let still_rounds = self.standing.map_or(0, |(_, since)| round.number - since);
        let caution = if self.waits_seen > FIRST_WAITS { STILL_ROUNDS_PER_GAP } else { 1 };
        let gap = (still_rounds / caution).min(round.longest_gap).max(1);
        // The id spreads the threads of a pool over the rounds.
        (round.number + u64::from(self.tid)).is_multiple_of(1 << gap.ilog2())
    }

    /// The waiting since the last look. The other arguments are those of [`Watcher::look`].
    pub fn look(
        &mut self,
        round: Round,
        memory: &mut Option<File>,
        stack_top: u64,
        unwind: impl FnOnce(&mut Remote, Registers) -> Option<SeenStack>,
    ) -> Result<Vec<Sample>, Unseen> {
        let watcher = self.watcher.get_or_insert_with(|| Watcher::new(self.pid, self.tid));
        match watcher.look(memory, stack_top, unwind) {
            Ok(sighting) => Ok(self.account(&sighting, round, now_ns())),
            Err(Unseen::Hidden) => {
                (self.last_look_ns, self.standing) = (now_ns(), None);
                Err(Unseen::Hidden)
            }
            Err(other) => Err(other),
        }
    }

    fn account(&mut self, sighting: &Sighting, round: Round, now_ns: u64) -> Vec<Sample> {
        let before_ns = std::mem::replace(&mut self.last_look_ns, now_ns);
        let since_last = round.number - std::mem::replace(&mut self.last_round, round.number);
        let stood = self.standing.take();
        // Samples of its running are read late, and may have come in since it blocked.
        self.last_stack = stood.map(|(stack, _)| stack).or(self.last_stack);
        let rounds = if stood.is_some() { since_last.max(1) } else { 1 };
        let mut samples = Vec::new();
        let mut emit = |source, stack, end_ns: u64, length_ns: u64, count: u64| {
            samples.push(Sample {
                source,
                spent: Spent::In { stack, copying: 0.0, kernel: 0.0 },
                at: end_ns.saturating_sub(round.origin_ns) as f64 / 1e9,
                seconds: length_ns as f64 / 1e9,
                count: count as u32,
                cpu_clock: None,
            });
        };

        let mut elapsed_ns = now_ns.saturating_sub(before_ns);
        if let Some((stack, _)) = stood.filter(|_| !sighting.has_moved) {
            emit(Source::Blocked, stack, now_ns, elapsed_ns, rounds);
            self.standing = stood;
            return samples;
        }
        if let Some((stack, _)) = stood.filter(|_| rounds > 1) {
            // It woke in the rounds that passed it by. If it is blocked again, there is no telling
            // how their waiting divides between the two places, and halves are right on average.
            let round_ns = elapsed_ns / rounds;
            let waited_ns = (elapsed_ns - round_ns).saturating_sub(sighting.running_ns + sighting.queued_ns);
            let earlier_ns = if sighting.blocked_at.is_some() { waited_ns / 2 } else { waited_ns };
            if earlier_ns > 0 {
                emit(Source::Blocked, stack, before_ns + earlier_ns, earlier_ns, 1);
            }
            elapsed_ns = round_ns + waited_ns - earlier_ns;
        }
        self.unplaced_queued_ns += sighting.queued_ns;
        if let Some(stack) = self.last_stack.filter(|_| self.unplaced_queued_ns > 0) {
            emit(Source::Queued, stack, now_ns, std::mem::take(&mut self.unplaced_queued_ns), 0);
        }
        if let Some(stack) = sighting.blocked_at {
            emit(Source::Blocked, stack, now_ns, elapsed_ns, 1);
            self.waits_seen = self.waits_seen.saturating_add(1);
            (self.last_stack, self.standing) = (Some(stack), Some((stack, round.number)));
        }
        samples
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUND_NS: u64 = 4_000_000;

    /// Polls one of `threads` threads for 1000 rounds. It is blocked in stack 0, and from round `moves`
    /// on in stack 1. Gives the looks, and the seconds and observations of each stack.
    fn poll(threads: usize, moves: u64) -> (usize, [(f64, u32); 2]) {
        let (mut waits, mut round) = (Waits::new(1, 1, 0), Round::first(0));
        let (mut looks, mut sums, mut last) = (0, [(0.0, 0); 2], None);
        let stacks = [0, 1].map(SeenStack::numbered);
        for number in 1..=1000 {
            round = round.next(threads);
            if waits.is_due(round) {
                looks += 1;
                let blocked_at = Some(stacks[usize::from(number >= moves)]);
                let has_moved = std::mem::replace(&mut last, blocked_at) != blocked_at;
                let sighting = Sighting { running_ns: 0, queued_ns: 0, has_moved, blocked_at };
                for sample in waits.account(&sighting, round, number * ROUND_NS) {
                    let Spent::In { stack, .. } = sample.spent else { panic!("a wait without a stack") };
                    let sum = &mut sums[usize::from(stack == stacks[1])];
                    *sum = (sum.0 + sample.seconds, sum.1 + sample.count);
                }
            }
        }
        (looks, sums)
    }

    #[test]
    fn an_idle_thread_of_a_pool_takes_few_looks_and_loses_no_samples() {
        let (looks, [(seconds, count), _]) = poll(300, u64::MAX);
        assert!(looks < 100 && count > 985 && (seconds - f64::from(count) * 0.004).abs() < 1e-9, "{looks}");
        assert_eq!(poll(20, u64::MAX).0, 1000);
    }

    #[test]
    fn the_wait_for_a_cpu_after_a_sleep_is_the_sleeps() {
        let [working, sleeping] = [0, 1].map(SeenStack::numbered);
        let (mut waits, round) = (Waits::new(1, 1, 0), Round::first(0).next(1));
        let sighting = Sighting { running_ns: 0, queued_ns: 0, has_moved: true, blocked_at: Some(sleeping) };
        waits.account(&sighting, round, ROUND_NS);
        waits.ran_in(working);
        let woken = Sighting { queued_ns: 1000, blocked_at: None, ..sighting };
        let samples = waits.account(&woken, round.next(1), 2 * ROUND_NS);
        let [Sample { source: Source::Queued, spent: Spent::In { stack, .. }, .. }] = samples[..] else {
            panic!("not one wait for a CPU");
        };
        assert_eq!(stack, sleeping);
    }

    #[test]
    fn the_place_that_a_thread_leaves_unseen_gets_its_time_on_average() {
        let error = |moves: u64| poll(300, moves).1[0].0 - (moves - 1) as f64 * 0.004;
        let errors: Vec<f64> = (500..516).map(error).collect();
        assert!(errors.iter().all(|error| error.abs() < 0.033), "{errors:?}");
        assert!(errors.iter().sum::<f64>().abs() < 1e-6, "{errors:?}");
    }
}
