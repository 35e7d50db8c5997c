//! Which part of a run is recorded: the state that `--delay`, `--duration`, `--paused` and
//! `--toggle-signal` drive. Times count from the start of the program, or from attaching.

use std::time::Duration;

use super::When;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Until this time, unless a toggle comes first.
    Delayed(Duration),
    Paused,
    Recording {
        since: Duration,
    },
    /// The whole duration has been recorded.
    Over,
}

pub struct Gate {
    phase: Phase,
    /// Before the present phase.
    recorded: Duration,
    duration: Option<Duration>,
}

impl Gate {
    pub fn new(when: &When) -> Self {
        let phase = match when.delay.filter(|delay| !delay.is_zero()) {
            Some(delay) => Phase::Delayed(delay),
            None if when.paused && when.toggle_signal.is_some() => Phase::Paused,
            None => Phase::Recording { since: Duration::ZERO },
        };
        Self { phase, recorded: Duration::ZERO, duration: when.duration }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Recording { .. })
    }

    /// How much has been recorded by `now`.
    pub fn recorded(&self, now: Duration) -> Duration {
        match self.phase {
            Phase::Recording { since } => self.recorded + now.saturating_sub(since),
            Phase::Delayed(_) | Phase::Paused | Phase::Over => self.recorded,
        }
    }

    /// When the phase will change by itself.
    pub fn next_change(&self) -> Option<Duration> {
        match self.phase {
            Phase::Delayed(until) => Some(until),
            Phase::Recording { since } => Some(since + self.duration?.saturating_sub(self.recorded)),
            Phase::Paused | Phase::Over => None,
        }
    }

    /// Makes the change that is due, if any. A change that is seen late counts from when it is seen,
    /// since that is when the counts of calls are read.
    pub fn advance(&mut self, now: Duration) {
        if self.next_change().is_some_and(|due| due <= now) {
            self.flip(now, Phase::Over);
        }
    }

    pub fn toggle(&mut self, now: Duration) {
        self.flip(now, Phase::Paused);
    }

    fn flip(&mut self, now: Duration, closed: Phase) {
        self.recorded = self.recorded(now);
        self.phase = match self.phase {
            Phase::Delayed(_) | Phase::Paused => Phase::Recording { since: now },
            Phase::Recording { .. } => closed,
            Phase::Over => Phase::Over,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    #[test]
    fn the_duration_counts_recorded_time_only() {
        let mut gate = Gate::new(&When { delay: Some(at(2)), duration: Some(at(5)), ..When::default() });
        gate.advance(at(1));
        assert!(!gate.is_open());
        gate.advance(at(2));
        assert_eq!(gate.next_change(), Some(at(7)));
        gate.toggle(at(4));
        gate.advance(at(50));
        assert_eq!(gate.phase(), Phase::Paused);
        gate.toggle(at(60));
        assert_eq!(gate.next_change(), Some(at(63)));
        gate.advance(at(63));
        gate.toggle(at(64));
        assert_eq!((gate.phase(), gate.recorded(at(99))), (Phase::Over, at(5)));
    }

    #[test]
    fn a_toggle_cuts_the_delay_short() {
        let mut gate = Gate::new(&When { delay: Some(at(9)), ..When::default() });
        gate.toggle(at(1));
        gate.advance(at(9));
        assert_eq!(gate.phase(), Phase::Recording { since: at(1) });
    }
}
