//! Coarsening a whole profile, such as the growing sum of repeated runs.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Coarsened, Coarsener, Row};
use crate::profile::timeline::SampleKey;
use crate::profile::{Profile, Sample};

impl Profile {
    /// Its stacks and rows of samples, as a `Budget` counts them.
    pub fn rows(&self) -> usize {
        self.stacks.len() + self.samples.len()
    }
}

impl Coarsener {
    /// Brings `profile.rows()` down to `room`, as far as it can. Its functions and locations must keep
    /// their numbers from one time to the next.
    pub fn shrink_profile(&mut self, profile: &mut Profile, room: usize) {
        let role = |sample: &Sample| {
            let thread = &profile[sample.thread];
            FxBuildHasher.hash_one((profile[thread.process].executable, &thread.name))
        };
        let row = |sample: &Sample| Row {
            stack: sample.stack,
            thread: Some(sample.thread.0),
            role: role(sample),
            seconds: sample.seconds,
        };
        let rows = profile.samples.iter().map(row).collect();
        let functions: Vec<_> = profile.locations.iter().map(|location| location.function).collect();
        let Coarsened { stacks, fates } =
            self.shrink(std::mem::take(&mut profile.stacks), rows, &functions, room);
        profile.stacks = stacks;
        profile.move_samples(|_, key| {
            let fate = fates[&key.stack];
            SampleKey { stack: fate.stack, cut: key.cut || fate.lost_callers, ..key }
        });
        profile.coarsen_timeline();
    }
}
