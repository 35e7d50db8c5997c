//! How often to sample, given what the system allows.

use std::os::fd::OwnedFd;

use super::kernel;
use crate::profile::Finding;
use crate::sys::recording::open_perf_timer;

/// Shares of a thread's time, per mille. With `protocol::SCANNING_PER_MILLE` and a margin, they hold
/// sampling to 5% up to the kernel's tick, and to 20% above it.
const COPYING_AT_THE_TICK: u64 = 25;
const SAMPLING_ABOVE_THE_TICK: u64 = 160;

/// A perf event runs slightly fast, so that samples drift across work whose period is a round number.
const DRIFT: f64 = 1.0137;

pub struct Timing {
    pub tick_ns: u64,
    /// Below the tick only if perf events are allowed.
    pub period_ns: u64,
    /// The share of a thread's time, per mille, that may go on copying large stacks.
    pub copying_per_mille: u64,
    /// Why the rate is not the one asked for.
    pub note: Option<Finding>,
    /// The kernel takes milliseconds over its first perf event. This spares the program that wait.
    _first_event: Option<OwnedFd>,
}

impl Timing {
    pub fn choose(rate: Option<u32>) -> Self {
        let tick_ns = kernel::tick_ns();
        let tick_rate = (1e9 / tick_ns as f64).round();
        let at = |period_ns| Self {
            tick_ns,
            period_ns,
            copying_per_mille: COPYING_AT_THE_TICK,
            note: None,
            _first_event: None,
        };
        let Some(rate) = rate.map(f64::from).filter(|&rate| rate != tick_rate) else { return at(tick_ns) };
        if rate < tick_rate {
            return at((1e9 / rate) as u64);
        }
        // This one only shows that events are allowed, so it need never fire.
        match open_perf_timer(1 << 50) {
            Ok(event) => Self { _first_event: Some(event), ..Self::above_tick(rate, tick_ns) },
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

    /// The rate that was asked for, or the highest that the budget and the kernel allow.
    fn above_tick(rate: f64, tick_ns: u64) -> Self {
        /// Below this rate, no machine's signals come near the budget.
        const HARMLESS_RATE: f64 = 1000.0;
        /// The kernel counts an event's samples tick by tick, and some ticks get one more.
        const MARGIN: f64 = 1.1;
        let cost_ns = if rate > HARMLESS_RATE { kernel::sample_cost_ns() } else { 0 };
        let by_budget = cost_ns * 1000 / (SAMPLING_ABOVE_THE_TICK - COPYING_AT_THE_TICK);
        let limit = kernel::most_perf_rate().unwrap_or(u64::MAX);
        let by_kernel = (1e9 / limit as f64 * MARGIN) as u64;
        let wanted_ns = (1e9 / rate / DRIFT) as u64;
        let period_ns = wanted_ns.max(by_budget.max(by_kernel).min(tick_ns));
        let note = (period_ns > wanted_ns).then(|| {
            let lowered = format!("The rate was lowered from {rate} to {} Hz", 1_000_000_000 / period_ns);
            let (why, cure) = if by_kernel > by_budget {
                (
                    format!("the kernel allows a perf event only {limit} samples a second"),
                    "Raise kernel.perf_event_max_sample_rate, or use --repeat for more samples.",
                )
            } else {
                let cost = cost_ns.div_ceil(1000);
                (
                    format!("a sample takes about {cost} us on this machine, and sampling is held to 20% of a thread's time"),
                    "Use --repeat for more samples.",
                )
            };
            Finding::advice("rate-limited", format!("{lowered}, because {why}.")).cure(cure)
        });
        // Copies get only half of what is left, since a thread cannot time all that they cost it, such as
        // the caches that they empty.
        let spare_per_mille = SAMPLING_ABOVE_THE_TICK.saturating_sub(cost_ns * 1000 / period_ns);
        let copying_per_mille = (spare_per_mille / 2).max(COPYING_AT_THE_TICK);
        Self { tick_ns, period_ns, copying_per_mille, note, _first_event: None }
    }

    /// The period of perf events that stand alone, with no runtime.
    pub fn perf_period_ns(&self) -> u64 {
        if self.uses_perf() { self.period_ns } else { (self.period_ns as f64 / DRIFT) as u64 }
    }

    pub fn uses_perf(&self) -> bool {
        self.period_ns < self.tick_ns
    }
}
