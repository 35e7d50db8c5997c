//! How often to sample, given what the system allows.

use std::os::fd::OwnedFd;

use rustix::time::{ClockId, clock_getres};

use crate::profile::Finding;
use crate::sys::recording::open_perf_timer;

pub struct Timing {
    pub tick_ns: u64,
    /// Below the tick only if perf events are allowed.
    pub period_ns: u64,
    /// Why the rate is not the one asked for.
    pub note: Option<Finding>,
    /// The kernel takes milliseconds over its first perf event. This spares the program that wait.
    _first_event: Option<OwnedFd>,
}

impl Timing {
    pub fn choose(rate: Option<u32>) -> Self {
        /// Slightly fast, so that samples drift across work whose period is a round number.
        const DRIFT: f64 = 1.0137;
        let tick_ns = tick_ns();
        let tick_rate = (1e9 / tick_ns as f64).round();
        let at = |period_ns| Self { tick_ns, period_ns, note: None, _first_event: None };
        let Some(rate) = rate.map(f64::from).filter(|&rate| rate != tick_rate) else { return at(tick_ns) };
        if rate < tick_rate {
            return at((1e9 / rate) as u64);
        }
        let period_ns = (1e9 / rate / DRIFT) as u64;
        match open_perf_timer(period_ns) {
            Ok(event) => Self { _first_event: Some(event), ..at(period_ns) },
            Err(cause) => {
                let evidence = format!(
                    "A rate of {rate} Hz needs perf events, which this system refuses ({cause}), so running threads \
                     were sampled at the kernel's tick of {tick_rate} Hz."
                );
                let cure = "They need Linux 5.13, kernel.perf_event_paranoid at 2 or less, and no seccomp filter \
                            against perf_event_open; or use --repeat for more samples.";
                Self { note: Some(Finding::advice("rate-limited", evidence).cure(cure)), ..at(tick_ns) }
            }
        }
    }

    pub fn uses_perf(&self) -> bool {
        self.period_ns < self.tick_ns
    }
}

/// The coarse clock moves once a tick. gVisor claims a nanosecond for every clock, and its CPU clocks
/// move in the units in which it reports CPU time.
fn tick_ns() -> u64 {
    const SHORTEST_TICK_NS: u64 = 100_000;
    match clock_getres(ClockId::MonotonicCoarse).tv_nsec as u64 {
        ..SHORTEST_TICK_NS => 1_000_000_000 / rustix::param::clock_ticks_per_second(),
        tick_ns => tick_ns,
    }
}
