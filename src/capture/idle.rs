//! How long the whole family of processes is blocked.
//!
//! CPU time against wall time cannot tell: on a busy machine, a program that never blocks also gets
//! little CPU. So the recorder looks now and then for any thread that is running or ready.

use std::time::{Duration, Instant};

use super::procfs::Task;
use super::waits::own_cpu_time;

/// The gap between looks grows with the run, so that even a long one takes only a few hundred.
const LEAST_GAP: Duration = Duration::from_millis(20);
const GAPS_PER_AGE: u32 = 32;
/// A look at a large pool of idle threads takes long, and no thread is polled meanwhile. So the gap is
/// also this many times the cost of the last look.
const COSTS_PER_GAP: u32 = 50;

pub struct IdleTime {
    started: Instant,
    last_look: Instant,
    last_cost: Duration,
    total: Duration,
}

impl IdleTime {
    pub fn since(started: Instant) -> Self {
        Self { started, last_look: started, last_cost: Duration::ZERO, total: Duration::ZERO }
    }

    /// If a look is due, counts the time since the last as idle or not. `roots` gives our children.
    pub fn look(&mut self, now: Instant, roots: impl FnOnce() -> Vec<u32>) {
        let gap = now - self.last_look;
        if gap >= LEAST_GAP.max((now - self.started) / GAPS_PER_AGE).max(self.last_cost * COSTS_PER_GAP) {
            self.last_look = now;
            let before = own_cpu_time();
            if !any_can_run(roots()) {
                self.total += gap;
            }
            self.last_cost = own_cpu_time() - before;
        }
    }

    pub fn total(&self) -> Duration {
        self.total
    }
}

/// Whether any thread of these processes, or of their descendants, is running or ready.
fn any_can_run(mut processes: Vec<u32>) -> bool {
    while let Some(pid) = processes.pop() {
        for thread in Task::process(pid).threads() {
            if thread.can_run() {
                return true;
            }
            processes.extend(thread.children());
        }
    }
    false
}
