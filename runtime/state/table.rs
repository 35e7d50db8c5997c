//! The table in which a thread counts its calls.

use core::cell::Cell;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::fence;

use super::thread::{Thread, local};
use crate::protocol::{self, Arc, Counter, TABLE_LEVELS, TableLayout, flag};
use crate::system::arch;

pub fn use_no_table() {
    local().mask.store(0, Relaxed);
    local().counters.store(0, Relaxed);
}

/// The newest of a thread's tables.
pub struct Table {
    start: Cell<Option<NonNull<u8>>>,
    levels: Cell<usize>,
    arcs: Cell<usize>,
    is_exhausted: Cell<bool>,
}

impl Table {
    pub fn forget(&self) {
        self.start.set(None);
        self.levels.set(0);
        self.is_exhausted.set(false);
    }

    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted.get()
    }

    /// Adds a call, in a larger table if need be. Signals must be blocked.
    pub fn add(&self, thread: &Thread, key: u64, arc: &Arc) {
        let counted = self.count(key, arc) || (self.grow(thread).is_some() && self.count(key, arc));
        if !counted && let Some(claim) = thread.claim() {
            self.is_exhausted.set(true);
            claim.slot.flags.fetch_or(flag::LOST_CALLS, Relaxed);
        }
    }

    /// Adds a call; false if the arc is new and there is no room for it.
    fn count(&self, key: u64, arc: &Arc) -> bool {
        let Some(start) = self.start.get() else { return false };
        let layout = TableLayout::at(self.levels.get() - 1);
        let first = key as usize / size_of::<Counter>();
        // SAFETY: the mapping has this layout, every index is checked against it, and signals are
        // blocked, so no one else writes to it.
        unsafe {
            let counters = start.cast::<Counter>().as_ptr();
            let numbers = start.add(layout.numbers_offset()).cast::<u32>().as_ptr();
            let arcs = start.add(layout.arcs_offset()).cast::<Arc>().as_ptr();
            for index in (0..layout.counters).map(|step| (first + step) & (layout.counters - 1)) {
                let (counter, number) = (counters.add(index), numbers.add(index));
                if (*counter).key == 0 {
                    if self.arcs.get() == layout.max_arcs() {
                        return false;
                    }
                    *number = self.arcs.replace(self.arcs.get() + 1) as u32;
                    *arcs.add(*number as usize) = *arc;
                    // The recorder may read the table while the program runs on.
                    fence(Release);
                } else if *number as usize >= self.arcs.get() || *arcs.add(*number as usize) != *arc {
                    continue;
                }
                *counter = Counter { key, count: (*counter).count.wrapping_add(1) };
                return true;
            }
        }
        false
    }

    #[inline(never)]
    fn grow(&self, thread: &Thread) -> Option<()> {
        let level = self.levels.get();
        if level == TABLE_LEVELS {
            return None;
        }
        let layout = TableLayout::at(level);
        let start = thread.map(protocol::table_offset(level), layout.bytes(), layout.bytes())?;
        self.start.set(Some(start));
        self.levels.set(level + 1);
        self.arcs.set(0);
        thread.claim()?.slot.tables.store(level as u32 + 1, Release);
        // A hook that a signal interrupted has read the old mask at most, which fits the new table.
        let local = local();
        local.counters.store(start.addr().get().wrapping_sub(arch::thread_pointer()), Relaxed);
        local.mask.store((layout.counters - 1) * size_of::<Counter>(), Relaxed);
        Some(())
    }
}
