//! When a thread's timers must have fired, worked out from when it was on a CPU.
//!
//! Without privileges, a timer that fires in the kernel leaves no record. It does leave a gap: the
//! thread has run for a whole period with no sample. Those gaps are the samples of kernel time.

/// A thread's timer on one CPU.
#[derive(Clone)]
struct Timer {
    cpu: usize,
    /// The time that the thread has run there since the last firing that is accounted for.
    wound_ns: i64,
    /// The event that its samples come from.
    source: Option<u64>,
    /// `None` before the first sample.
    since_sample: Option<Stint>,
}

/// How long a thread has run on a CPU, and how often it has come there.
#[derive(Clone, Copy, Default)]
struct Stint {
    run_ns: i64,
    arrivals: i64,
}

#[derive(Clone, Copy)]
enum Whereabouts {
    /// There has been no record of it since we attached, at this time.
    Unknown {
        since_ns: u64,
    },
    Running {
        cpu: usize,
        seen_ns: u64,
    },
    OffCpu,
}

pub struct Timers {
    period_ns: i64,
    timers: Vec<Timer>,
    whereabouts: Whereabouts,
    /// All its time on a CPU.
    pub total_ns: u64,
}

impl Timers {
    /// For a thread that may be running already.
    pub fn attached(period_ns: u64, since_ns: u64) -> Self {
        Self { whereabouts: Whereabouts::Unknown { since_ns }, ..Self::new(period_ns) }
    }

    pub fn new(period_ns: u64) -> Self {
        Self {
            period_ns: period_ns as i64,
            timers: Vec::new(),
            whereabouts: Whereabouts::OffCpu,
            total_ns: 0,
        }
    }

    /// The same timers, for the next program that the thread runs.
    pub fn after_exec(&self) -> Self {
        Self { timers: self.timers.clone(), total_ns: 0, ..*self }
    }

    fn on(&mut self, cpu: usize) -> &mut Timer {
        let index = self.timers.iter().position(|timer| timer.cpu == cpu).unwrap_or_else(|| {
            self.timers.push(Timer { cpu, wound_ns: 0, source: None, since_sample: None });
            self.timers.len() - 1
        });
        &mut self.timers[index]
    }

    /// The CPU that the thread was last known to be running on.
    pub fn cpu(&self) -> Option<usize> {
        match self.whereabouts {
            Whereabouts::Running { cpu, .. } => Some(cpu),
            Whereabouts::Unknown { .. } | Whereabouts::OffCpu => None,
        }
    }

    pub fn switch_in(&mut self, cpu: usize, now_ns: u64) {
        if let Some(stint) = &mut self.on(cpu).since_sample {
            stint.arrivals += 1;
        }
        self.whereabouts = Whereabouts::Running { cpu, seen_ns: now_ns };
    }

    pub fn switch_out(&mut self) {
        self.whereabouts = Whereabouts::OffCpu;
    }

    /// Takes in that the thread is on `cpu` now.
    pub fn run_until(&mut self, cpu: usize, now_ns: u64) {
        let since_ns = match self.whereabouts {
            Whereabouts::Unknown { since_ns } => since_ns,
            Whereabouts::Running { cpu: before, seen_ns } if before == cpu => seen_ns,
            Whereabouts::Running { .. } | Whereabouts::OffCpu => now_ns,
        };
        let elapsed_ns = now_ns.saturating_sub(since_ns);
        self.total_ns += elapsed_ns;
        let timer = self.on(cpu);
        timer.wound_ns += elapsed_ns as i64;
        if let Some(stint) = &mut timer.since_sample {
            stint.run_ns += elapsed_ns as i64;
        }
        self.whereabouts = Whereabouts::Running { cpu, seen_ns: now_ns };
    }

    /// Whether samples from this event count. A thread that starts while we attach can both inherit
    /// timers and be given its own, and only one set must be heard.
    pub fn listens_to(&mut self, cpu: usize, event: u64) -> bool {
        *self.on(cpu).source.get_or_insert(event) == event
    }

    /// Whether a sample at this moment is off the timer's beat. Time in the kernel keeps the beat. So the
    /// CPU itself stood still, as a virtual one does while its host runs something else, and the timer
    /// fired once when it went on.
    pub fn is_off_beat(&mut self, cpu: usize) -> bool {
        /// Well above the delay of an interrupt, and the time in a switch that the records leave out.
        const DELAY_NS: i64 = 150_000;
        const SWITCH_NS: i64 = 20_000;
        let period_ns = self.period_ns;
        self.on(cpu).since_sample.is_some_and(|Stint { run_ns, arrivals }| {
            let late_ns = run_ns % period_ns;
            late_ns.min(period_ns - late_ns) > DELAY_NS + SWITCH_NS * arrivals
        })
    }

    /// Accounts for a sample.
    pub fn fire(&mut self, cpu: usize) {
        let period_ns = self.period_ns;
        let timer = self.on(cpu);
        // The timer also runs during a switch, which the records leave out. So it fires early by that much,
        // which in a server that switches very often is several percent of its time.
        let switching_ns = (period_ns - timer.wound_ns).clamp(0, period_ns / 2);
        timer.wound_ns = (timer.wound_ns - period_ns).max(0);
        timer.since_sample = Some(Stint::default());
        self.total_ns += switching_ns as u64;
    }

    /// Accounts for the oldest firing that left no sample, and returns how long ago it was. One that
    /// was due less than half a period ago may yet come.
    pub fn take_missed(&mut self, cpu: usize) -> Option<u64> {
        let period_ns = self.period_ns;
        let timer = self.on(cpu);
        (timer.wound_ns > period_ns + period_ns / 2).then(|| {
            timer.wound_ns -= period_ns;
            timer.wound_ns as u64
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn missed(timers: &mut Timers, cpu: usize, now_ns: u64) -> Vec<u64> {
        timers.run_until(cpu, now_ns);
        std::iter::from_fn(|| timers.take_missed(cpu)).map(|ago| now_ns - ago).collect()
    }

    #[test]
    fn firings_between_two_samples_are_found_at_their_times() {
        let mut timers = Timers::attached(100, 1000);
        assert!(missed(&mut timers, 0, 1103).is_empty());
        timers.fire(0);
        assert_eq!(missed(&mut timers, 0, 1398), [1200, 1300]);
        timers.fire(0);
        assert_eq!((missed(&mut timers, 0, 1500), timers.total_ns), (vec![], 502));
    }

    #[test]
    fn time_within_switches_is_not_lost() {
        // Every fourth firing gives a sample, and the records show 94% of the time.
        let (mut timers, mut firings) = (Timers::attached(100, 0), 0);
        for sample in 1..=50 {
            firings += missed(&mut timers, 0, sample * 376).len() + 1;
            timers.fire(0);
        }
        assert_eq!((firings, timers.total_ns), (200, 20_000));
    }

    #[test]
    fn each_cpu_has_its_own_timer_which_stands_while_the_thread_is_away() {
        let mut timers = Timers::new(100);
        for (cpu, start) in [(0, 0), (1, 1000), (2, 2000)] {
            timers.switch_in(cpu, start);
            assert!(missed(&mut timers, cpu, start + 90).is_empty());
            timers.switch_out();
        }
        timers.switch_in(1, 5000);
        assert_eq!((missed(&mut timers, 1, 5090), timers.total_ns), (vec![5010], 360));
    }

    #[test]
    fn a_cpu_that_stood_still_is_told_from_time_in_the_kernel() {
        let is_off_beat = |switches, gap_ns: u64| {
            let mut timers = Timers::attached(4_000_000, 0);
            timers.run_until(0, 1_000_000);
            assert!(!timers.is_off_beat(0), "the beat is not known yet");
            timers.run_until(0, 5_000_000);
            timers.fire(0);
            (0..switches).for_each(|_| timers.switch_in(0, 5_000_000));
            timers.run_until(0, 5_000_000 + gap_ns);
            timers.is_off_beat(0)
        };
        assert!(!is_off_beat(0, 40_020_000) && !is_off_beat(0, 39_980_000));
        assert!(is_off_beat(0, 41_000_000) && is_off_beat(2, 43_000_000));
        assert!(!is_off_beat(100, 43_000_000));
    }

    #[test]
    fn a_second_set_of_timers_is_not_heard() {
        let mut timers = Timers::new(100);
        let heard = [(0, 7), (0, 9), (1, 10), (0, 7)].map(|(cpu, event)| timers.listens_to(cpu, event));
        assert_eq!(heard, [true, false, true, true]);
    }
}
