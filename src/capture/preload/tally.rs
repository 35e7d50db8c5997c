//! A thread's calls within the stretches that are recorded.
//!
//! The runtime counts all the time. Its counters are read as each stretch begins and ends, so that
//! pausing costs the hooks nothing and needs no help from a thread that is blocked.

use rustc_hash::FxHashMap;

use crate::protocol::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counting {
    On,
    Off,
}

/// For each arc, the sum of its readings at the ends of stretches, less those at their starts.
#[derive(Default)]
pub struct Tally(FxHashMap<Arc, i128>);

impl Tally {
    /// `readings` has the counts since the thread began.
    pub fn switch(&mut self, counting: Counting, readings: Vec<(Arc, u64)>) {
        let sign = if counting == Counting::On { -1 } else { 1 };
        for (arc, count) in readings {
            *self.0.entry(arc).or_default() += sign * i128::from(count);
        }
    }

    /// Valid while counting is off.
    pub fn counts(&self) -> impl Iterator<Item = (Arc, u64)> {
        let called = self.0.iter().filter(|&(_, &count)| count > 0);
        called.map(|(&arc, &count)| (arc, count.try_into().unwrap_or(u64::MAX)))
    }
}
