//! What a thread remembers of the code around it.

use core::cell::Cell;

use crate::protocol::Mapping;

/// The mappings that one thread last scanned for, newest first. They serve when the process's cache
/// cannot: during an unloading, while its writer waits for a CPU, and once it is full.
pub struct Recent([Cell<Mapping>; 8]);

impl Recent {
    pub fn forget(&self) {
        self.0.iter().for_each(|place| place.set(Mapping::default()));
    }

    pub fn find(&self, address: u64, epoch: u64) -> Option<u64> {
        let mut mappings = self.0.iter().map(Cell::get);
        Some(mappings.find(|known| known.epoch == epoch && (known.start..known.end).contains(&address))?.id)
    }

    pub fn add(&self, newest: Mapping) {
        self.0.iter().fold(newest, |newer, place| place.replace(newer));
    }
}
