//! Leaving out the threads that only idled, so that a pool does not drown those that worked.
//!
//! A wait may well be what the user is looking for, so this errs towards keeping a thread.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::profile::{Certainty, Clock, FunctionId, Profile, RunId, StackId, State, ThreadId};

/// An idle thread spends this share of its blocked time in one place.
const ONE_PLACE: f64 = 0.95;
/// It may run for this share of its time, as it does if it wakes now and then to find nothing to do.
const STIRRING: f64 = 0.001;
/// Or for this many samples, which starting and ending can cause, if they are within this share.
const STRAY_SAMPLES: f64 = 2.5;
const STRAY_SHARE: f64 = 0.05;
/// This many threads that idle in the same place are a pool.
const POOL: usize = 4;
/// Parts of the names of the functions that wait for a lock.
const LOCKS: [&str; 5] = ["lll_lock_wait", "mutex_lock", "rwlock_", "lock_contended", "flock"];

/// The threads that only idled.
#[derive(Clone, Debug)]
pub struct Idle {
    /// In rising order.
    pub threads: Vec<ThreadId>,
    pub seconds: f64,
    /// The function that they waited in longest.
    pub function: FunctionId,
}

#[derive(Clone, Copy, Default)]
struct Life {
    seconds: f64,
    running: f64,
    running_samples: f64,
    blocked: f64,
    longest_wait: Option<(StackId, f64)>,
    /// Whether it passed through a function that the user asked about.
    is_wanted: bool,
}

impl Life {
    /// The stack that it stood in, if it did nothing else.
    fn only_wait(&self) -> Option<StackId> {
        let is_stray = self.running_samples <= STRAY_SAMPLES && self.running <= STRAY_SHARE * self.seconds;
        let is_still = is_stray || self.running <= STIRRING * self.seconds;
        let (stack, seconds) = self.longest_wait?;
        (is_still && !self.is_wanted && seconds >= ONE_PLACE * self.blocked).then_some(stack)
    }
}

impl Idle {
    /// `None` if no thread is to be left out. None is that passes through a function of `wanted`.
    pub fn of(profile: &Profile, wanted: &[FunctionId]) -> Option<Self> {
        if profile.clock != Clock::Wall {
            return None;
        }
        let lives = lives(profile, wanted);
        let mut crowds = FxHashMap::<(RunId, StackId), usize>::default();
        // By run, the time of the threads that did something.
        let mut busy = vec![0.0; profile.runs.len()];
        for (thread, life) in lives.iter().enumerate() {
            let run = profile.run_of(ThreadId::new(thread));
            match life.only_wait() {
                Some(stack) => *crowds.entry((run, stack)).or_default() += 1,
                None => busy[run.index()] += life.seconds,
            }
        }

        let (mut threads, mut seconds) = (Vec::new(), vec![0.0; profile.functions.len()]);
        for (thread, life) in (0..).map(ThreadId::new).zip(&lives) {
            let Some(stack) = life.only_wait() else { continue };
            let run = profile.run_of(thread);
            let is_pool = crowds[&(run, stack)] >= POOL && busy[run.index()] > 0.0;
            // A lone wait during which little else happened is where the time went.
            if is_pool || busy[run.index()] >= life.seconds / 2.0 && !waits_for_lock(profile, stack) {
                threads.push(thread);
                seconds[profile.function_of(stack).index()] += life.seconds;
            }
        }
        let function =
            FunctionId::new((0..seconds.len()).max_by(|&a, &b| seconds[a].total_cmp(&seconds[b]))?);
        (!threads.is_empty()).then(|| Self { threads, seconds: seconds.iter().sum(), function })
    }

    pub fn leave_out(&self, mut profile: Profile) -> Profile {
        let all = (0..profile.threads.len()).map(ThreadId::new);
        let kept: Vec<ThreadId> = all.filter(|thread| self.threads.binary_search(thread).is_err()).collect();
        // No one asked for a part of the program, so what is left of a count must not pass for all of it.
        let left_out = profile.calls.iter().filter(|call| self.threads.binary_search(&call.thread).is_ok());
        let lessened: FxHashSet<FunctionId> = left_out.map(|call| call.callee).collect();
        lessened.iter().for_each(|callee| profile.functions[callee.index()].calls_are_lower_bound = true);
        for call in profile.calls.iter_mut().filter(|call| lessened.contains(&call.callee)) {
            call.certainty = call.certainty.max(Certainty::LowerBound);
        }
        super::select::keep_threads(&mut profile, &kept);
        profile
    }
}

/// By thread.
fn lives(profile: &Profile, wanted: &[FunctionId]) -> Vec<Life> {
    let mut is_wanted = vec![false; profile.functions.len()];
    wanted.iter().for_each(|id| is_wanted[id.index()] = true);
    let within = super::focus::stacks_within(profile, &is_wanted);
    let mut lives = vec![Life::default(); profile.threads.len()];
    for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
        let life = &mut lives[sample.thread.index()];
        life.seconds += sample.seconds;
        life.is_wanted |= within[sample.stack.index()];
        if sample.state.is_running() {
            life.running += sample.seconds;
            life.running_samples += sample.count;
        } else if sample.state != State::Ready {
            life.blocked += sample.seconds;
            if life.longest_wait.is_none_or(|(_, longest)| sample.seconds > longest) {
                life.longest_wait = Some((sample.stack, sample.seconds));
            }
        }
    }
    lives
}

/// A thread that waits for a lock has work to do.
fn waits_for_lock(profile: &Profile, stack: StackId) -> bool {
    /// How many frames a library takes from its entry to the system call.
    const DEPTH: usize = 4;
    let mut names = profile.frames(stack).take(DEPTH).map(|frame| &profile[profile[frame].function].name);
    names.any(|name| LOCKS.iter().any(|part| name.contains(part)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Origin;
    use crate::profile::sketch::{Sketch, id};

    /// A main thread that works for `seconds`, beside threads that each wait for 10 s in a stack.
    fn beside(seconds: f64, waits: &[&str]) -> Profile {
        let main = Sketch::new(Origin::Recording, Clock::Wall).time("main;work", seconds);
        waits
            .iter()
            .fold(main, |sketch, stack| sketch.thread("t").sample(stack, State::Blocked, 10.0))
            .finish()
    }

    fn count(profile: &Profile) -> usize {
        Idle::of(profile, &[]).map_or(0, |idle| idle.threads.len())
    }

    #[test]
    fn threads_that_wait_beside_work_are_idle() {
        let profile = beside(10.0, &["pool;pause", "pool;pause", "log;read"]);
        let idle = Idle::of(&profile, &[]).unwrap();
        assert_eq!((idle.threads.len(), idle.seconds, idle.function), (3, 30.0, id(&profile, "pause")));
        assert_eq!(idle.leave_out(profile.clone()).total_seconds(), 10.0);
        assert_eq!(Idle::of(&profile, &[id(&profile, "pool")]).unwrap().threads, [ThreadId(3)]);
        assert_eq!(count(&beside(0.5, &["pool;pause"; 4])), 4);
    }

    #[test]
    fn a_count_that_idle_threads_added_to_becomes_a_lower_bound() {
        let mut profile = beside(10.0, &["pool;pause"]);
        let (work, main) = (id(&profile, "work"), id(&profile, "main"));
        profile.calls = [(0, main), (0, work), (1, work)]
            .map(|(thread, callee)| crate::profile::Call {
                thread: ThreadId(thread),
                site: None,
                callee,
                count: 5,
                certainty: Certainty::Exact,
            })
            .to_vec();
        let left = Idle::of(&profile, &[]).unwrap().leave_out(profile);
        assert_eq!([main, work].map(|function| left[function].calls_are_lower_bound), [false, true]);
    }

    #[test]
    fn waits_that_may_be_the_answer_are_kept() {
        assert_eq!(count(&beside(0.5, &["fetch;read"])), 0);
        assert_eq!(count(&beside(0.0, &["pool;pause"; 9])), 0);
        assert_eq!(count(&beside(10.0, &["save;pthread_mutex_lock;futex_wait"])), 0);
        let second = || Sketch::new(Origin::Recording, Clock::Wall).time("main", 10.0).thread("t");
        let waits = |sketch: Sketch| sketch.sample("serve;read", State::Blocked, 9.0);
        assert_eq!(count(&waits(second().time("serve", 0.01)).finish()), 1);
        assert_eq!(count(&waits(second().time("serve", 0.1)).finish()), 0);
        assert_eq!(count(&waits(second().sample("serve;write", State::Blocked, 1.0)).finish()), 0);
    }
}
