//! What the running kernel does to sampling.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_getres};

use crate::sys::recording::open_perf_timer;

/// The coarse clock moves once a tick. gVisor claims a nanosecond for every clock, and its CPU clocks
/// move in the units in which it reports CPU time.
pub fn tick_ns() -> u64 {
    const SHORTEST_TICK_NS: u64 = 100_000;
    match clock_getres(ClockId::MonotonicCoarse).tv_nsec as u64 {
        ..SHORTEST_TICK_NS => 1_000_000_000 / rustix::param::clock_ticks_per_second(),
        tick_ns => tick_ns,
    }
}

/// Whether a CPU timer's signal can be raised within a system call, and so end a wait. gVisor's can,
/// and it calls itself Linux 4.4.
pub fn ticks_end_waits() -> bool {
    let first_safe = if cfg!(target_arch = "aarch64") { [5, 16] } else { [5, 10] };
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let mut numbers =
        release.split(|letter: char| !letter.is_ascii_digit()).map(|number| number.parse().unwrap_or(0));
    [(); 2].map(|()| numbers.next().unwrap_or(0)) < first_safe
}

/// What one sample of a shallow stack takes from a thread. In a virtual machine it is several times
/// what it is on bare metal, and no thread can measure it, since most of it precedes the handler.
pub fn sample_cost_ns() -> u64 {
    const PERIOD_NS: u64 = 100_000;
    const INTERRUPTS: usize = 32;
    /// Far longer than a turn of the loop takes.
    const LEAST_GAP: Duration = Duration::from_nanos(700);
    /// The cost with the signal and its handler, to that of the interrupt alone, as measured.
    const WHOLE_TO_INTERRUPT: f64 = 2.5;
    let Ok(_event) = open_perf_timer(PERIOD_NS) else { return 0 };
    let (mut gaps, mut last) = (Vec::with_capacity(INTERRUPTS), Instant::now());
    let deadline = last + Duration::from_millis(20);
    while gaps.len() < INTERRUPTS && last < deadline {
        let before = std::mem::replace(&mut last, Instant::now());
        gaps.extend(Some(last - before).filter(|&gap| gap >= LEAST_GAP));
    }
    gaps.sort();
    // A few gaps alone are another process's turns, not interrupts.
    let median = gaps.get(gaps.len() / 2).filter(|_| gaps.len() >= INTERRUPTS / 4);
    median.map_or(0, |gap| gap.mul_f64(WHOLE_TO_INTERRUPT).as_nanos() as u64)
}

/// The most samples a second that the kernel allows a perf event. It lowers this by itself, at any
/// time, when it finds interrupts slow.
pub fn most_perf_rate() -> Option<u64> {
    std::fs::read_to_string("/proc/sys/kernel/perf_event_max_sample_rate").ok()?.trim().parse().ok()
}

/// Follows that limit during a run. An event that exceeds it is stopped until the next tick.
pub struct Throttle {
    tick_ns: u64,
    period_ns: u64,
    next_look: Cell<Instant>,
    stretch: Cell<f64>,
}

impl Throttle {
    pub fn new(tick_ns: u64, period_ns: u64) -> Self {
        Self { tick_ns, period_ns, next_look: Cell::new(Instant::now()), stretch: Cell::new(1.0) }
    }

    /// How many periods a sample from a perf event stands for now.
    pub fn stretch(&self) -> f64 {
        let now = Instant::now();
        if now >= self.next_look.get() {
            self.next_look.set(now + Duration::from_millis(100));
            self.stretch.set(most_perf_rate().map_or(1.0, |limit| self.stretch_under(limit)));
        }
        self.stretch.get()
    }

    pub fn has_struck(&self) -> bool {
        self.stretch.get() > 1.0
    }

    fn stretch_under(&self, limit: u64) -> f64 {
        let allowed_in_a_tick = (limit as f64 * self.tick_ns as f64 / 1e9).ceil().max(1.0);
        (self.tick_ns as f64 / self.period_ns as f64 / allowed_in_a_tick).max(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_throttled_sample_stands_for_those_that_were_dropped() {
        let at_5000_hz = Throttle::new(4_000_000, 200_000);
        assert_eq!(
            [100_000, 5000, 1000, 1].map(|limit| at_5000_hz.stretch_under(limit)),
            [1.0, 1.0, 5.0, 20.0]
        );
    }
}
