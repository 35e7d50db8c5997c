//! A bound on the work that an object file can cause.
//!
//! Its tables refer to one another by offset, so a million rows can all name one huge string, list or
//! table. Whatever follows such a reference pays for the bytes that it reads or makes.

use std::sync::atomic::{AtomicU64, Ordering};

const FOR_ANY_FILE: u64 = 16 << 20;
const PER_BYTE_OF_FILE: u64 = 64;

pub struct Budget {
    most: AtomicU64,
    spent: AtomicU64,
}

impl Budget {
    pub fn new(file_bytes: usize) -> Self {
        Self {
            most: AtomicU64::new(FOR_ANY_FILE + PER_BYTE_OF_FILE * file_bytes as u64),
            spent: AtomicU64::new(0),
        }
    }

    /// Makes room for a further file, unless it has run out.
    pub fn allow_for(&self, file_bytes: usize) {
        if !self.is_spent() {
            self.most.fetch_add(PER_BYTE_OF_FILE * file_bytes as u64, Ordering::Relaxed);
        }
    }

    /// `None` once it has run out, and from then on.
    #[must_use]
    pub fn spend(&self, bytes: usize) -> Option<()> {
        // Only one thread at a time reads a file, so this needs no costly read-modify-write.
        self.spent.store(self.spent.load(Ordering::Relaxed).saturating_add(bytes as u64), Ordering::Relaxed);
        (!self.is_spent()).then_some(())
    }

    pub fn is_spent(&self) -> bool {
        self.spent.load(Ordering::Relaxed) > self.most.load(Ordering::Relaxed)
    }
}
