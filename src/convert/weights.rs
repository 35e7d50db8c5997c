//! Scaling samples so that each thread's add up to its clocks.
//!
//! A thread that is too short for that shares one factor with the other short threads that started
//! in the same function of the same program. Of a thousand threads that run for a tenth of a tick, a
//! hundred are sampled, and those stand for all.

use rustc_hash::FxHashMap;

use super::event::{Sample, Source, Spent};
use super::ledger::{BySource, Ledger, SeenStack, ThreadLedger};
use super::objects::ObjectId;

/// A thread is scaled by itself once it has had time for this many samples.
const ENOUGH_SAMPLES: f64 = 10.0;
/// Time that would take a greater factor than this is reported as unsampled, not piled on a few stacks.
const GREATEST_FACTOR: f64 = 16.0;

/// A thread's latest ticks, which are scaled to its clock a few at a time. On a busy machine a
/// thread meets more ticks in one stretch of its work than in another of equal length. Single ticks
/// cannot be scaled, since a thread that works in bursts did not spend all since the last one here.
#[derive(Default)]
pub struct Window {
    ticks: Vec<Sample>,
    start_cpu: f64,
}

impl Window {
    const TICKS: usize = 8;

    /// `cpu` is the thread's clock at this tick.
    pub fn add(&mut self, tick: Sample, cpu: f64, ledger: &mut ThreadLedger) {
        self.ticks.push(tick);
        if self.ticks.len() == Self::TICKS {
            let elapsed = cpu - std::mem::replace(&mut self.start_cpu, cpu);
            let factor = ratio(elapsed, self.ticks.iter().map(|tick| tick.seconds).sum());
            self.flush(factor.max(1.0 / GREATEST_FACTOR), ledger);
        }
    }

    pub fn renumber(&mut self, new: impl Fn(SeenStack) -> SeenStack) {
        for tick in &mut self.ticks {
            if let Spent::In { stack, .. } = &mut tick.spent {
                *stack = new(*stack);
            }
        }
    }

    pub fn flush(&mut self, factor: f64, ledger: &mut ThreadLedger) {
        self.ticks.drain(..).for_each(|tick| ledger.book(Sample { seconds: tick.seconds * factor, ..tick }));
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Group {
    Alone(usize),
    Kind(Option<ObjectId>, u64),
}

#[derive(Default)]
struct Sums {
    observed: BySource,
    clock: f64,
}

/// For each thread, what to multiply its weights by. `period` is in seconds.
pub fn factors(run: &Ledger, period: f64) -> Vec<BySource> {
    let blocked_time =
        |thread: &ThreadLedger| (thread.lifetime - thread.cpu - thread.observed[Source::Queued]).max(0.0);
    let running = scale_groups(run, period, |thread| thread.cpu, running_factors);
    let blocked =
        scale_groups(run, period, blocked_time, |sums| ratio(sums.clock, sums.observed[Source::Blocked]));
    running
        .into_iter()
        .zip(blocked)
        .map(|((tick, perf), blocked)| BySource([tick, perf, blocked, 1.0]))
        .collect()
}

/// Groups the threads by `clock`, and gives each what `scale` makes of its group's sums.
fn scale_groups<T>(
    run: &Ledger,
    period: f64,
    clock: impl Fn(&ThreadLedger) -> f64,
    scale: impl Fn(&Sums) -> T,
) -> Vec<T> {
    let group = |index: usize, thread: &ThreadLedger| {
        if clock(thread) >= ENOUGH_SAMPLES * period {
            Group::Alone(index)
        } else {
            Group::Kind(run.processes[thread.process].executable, thread.role)
        }
    };
    let mut groups = FxHashMap::<Group, Sums>::default();
    for (index, thread) in run.threads.iter().enumerate() {
        let sums = groups.entry(group(index, thread)).or_default();
        sums.observed += thread.observed;
        sums.clock += clock(thread);
    }
    run.threads.iter().enumerate().map(|(index, thread)| scale(&groups[&group(index, thread)])).collect()
}

fn ratio(clock: f64, observed: f64) -> f64 {
    if observed > 0.0 { (clock / observed).min(GREATEST_FACTOR) } else { 1.0 }
}

/// The factors for ticks and for perf events.
fn running_factors(sums: &Sums) -> (f64, f64) {
    /// How far the ticks' own idea of kernel time may be overruled.
    const TRUST: f64 = 4.0;
    let (ticks, events) = (sums.observed[Source::Tick], sums.observed[Source::Perf]);
    if events == 0.0 {
        return (ratio(sums.clock, ticks), 1.0);
    }
    // The events measure user time closely, so the rest of the clock is a better figure for kernel
    // time than the few ticks that tell where it went.
    let kernel = (sums.clock - events).clamp(ticks / TRUST, ticks * TRUST);
    (ratio(kernel, ticks), ratio((sums.clock - kernel).max(events / TRUST), events))
}

#[cfg(test)]
mod tests {
    use super::super::ledger::ProcessLedger;
    use super::*;

    fn factors_of(threads: &[(u64, f64, [f64; 4])]) -> Vec<[f64; 4]> {
        let thread = |&(role, cpu, observed)| ThreadLedger {
            role,
            cpu,
            observed: BySource(observed),
            ..Default::default()
        };
        let processes = vec![ProcessLedger {
            pid: 1,
            name: String::new(),
            executable: None,
            arguments: Default::default(),
        }];
        let mut run = Ledger::default();
        (run.processes, run.threads) = (processes, threads.iter().map(thread).collect());
        factors(&run, 1.0).into_iter().map(|factors| factors.0).collect()
    }

    #[test]
    fn short_threads_of_one_kind_stand_for_each_other() {
        let (sampled, missed) = ([1.0, 0.0, 0.0, 0.0], [0.0; 4]);
        let factors = factors_of(&[
            (1, 0.5, sampled),
            (1, 0.5, missed),
            (1, 0.5, missed),
            (2, 0.25, sampled),
            (1, 30.0, [15.0, 0.0, 0.0, 0.0]),
        ]);
        assert_eq!([factors[0][0], factors[3][0], factors[4][0]], [1.5, 0.25, 2.0]);
    }

    #[test]
    fn kernel_time_is_what_perf_events_leave_of_the_clock() {
        assert_eq!(factors_of(&[(0, 100.0, [20.0, 60.0, 0.0, 0.0])])[0][..2], [2.0, 1.0]);
    }
}
