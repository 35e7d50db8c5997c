//! Counting the calls that the hooks' fast path did not find in the thread's table.
//!
//! The fast path compares one word, `site * multiplier + hook`, whose low bits also choose the
//! counter. So the callees of one site lie close together, and two arcs share a key with a chance
//! of one in 2^64. Changing the multiplier's high half leaves every arc in its place but makes every
//! key in every thread stale: that is how a pause, an unloaded library or a fork is noticed, at no
//! cost to the fast path.

use core::cell::Cell;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicU64, fence};

use crate::protocol::{self, Arc, Counter, TABLE_LEVELS, TableLayout, flag};
use crate::sys::{self, Advice, SignalsBlocked};
use crate::thread::{self, Thread};
use crate::{arch, mappings, process};

/// Alone on its page, of the largest size that there can be. The kernel zeroes it in a forked child.
#[cfg_attr(target_arch = "aarch64", repr(C, align(65536)))]
#[cfg_attr(target_arch = "x86_64", repr(C, align(4096)))]
pub struct Multiplier(AtomicU64);

pub static MULTIPLIER: Multiplier = Multiplier(AtomicU64::new(0));

pub fn start_keys() {
    MULTIPLIER.0.store(protocol::KEY_MULTIPLIER, Release);
    let _ = sys::advise((&raw const MULTIPLIER).addr(), size_of::<Multiplier>(), Advice::ZeroInChildren);
}

/// Sends the next call along every arc through the slow path. Call it after the change that it
/// is to make known.
pub fn change_keys() {
    let _ = MULTIPLIER
        .0
        .fetch_update(SeqCst, Relaxed, |now| (now != 0).then(|| now.wrapping_add(0x6a09_e667 << 32)));
}

pub fn keys_were_wiped() -> bool {
    MULTIPLIER.0.load(Relaxed) == 0
}

pub fn use_no_table() {
    arch::local().mask.store(0, Relaxed);
    arch::local().counters.store(0, Relaxed);
}

/// The hooks' slow path. `function` is 0 unless `-finstrument-functions` named it.
pub extern "C" fn count(site: u64, hook: u64, function: u64) {
    process::catch_up();
    let is_recorded = thread::current().map_or_else(thread::can_adopt, |thread| thread.claim().is_some());
    if !is_recorded || thread::current().is_some_and(|thread| thread.table.is_exhausted.get()) {
        return;
    }
    let mut signals = SignalsBlocked::new();
    let Some(thread) = thread::current().or_else(|| thread::adopt(&mut signals)) else { return };
    // Read first, so that a change that we miss below also makes this key stale.
    let multiplier = MULTIPLIER.0.load(Acquire);
    let mapping = |address| if address == 0 { 0 } else { mappings::identify(thread, address, &signals).id };
    let arc = Arc {
        site,
        site_mapping: mapping(site),
        hook,
        hook_mapping: mapping(hook),
        function,
        function_mapping: mapping(function),
        paused: process::is_paused().into(),
    };
    let (table, key) = (&thread.table, arc.key(multiplier));
    let counted = table.count(key, &arc) || (table.grow(thread).is_some() && table.count(key, &arc));
    if !counted && let Some(claim) = thread.claim() {
        table.is_exhausted.set(true);
        claim.slot.flags.fetch_or(flag::LOST_CALLS, Relaxed);
    }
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
        let start = thread.map(protocol::table_offset(level), layout.bytes())?;
        self.start.set(Some(start));
        self.levels.set(level + 1);
        self.arcs.set(0);
        thread.claim()?.slot.tables.store(level as u32 + 1, Release);
        // A hook that a signal interrupted has read the old mask at most, which fits the new table.
        let local = arch::local();
        local.counters.store(start.addr().get().wrapping_sub(arch::thread_pointer()), Relaxed);
        local.mask.store((layout.counters - 1) * size_of::<Counter>(), Relaxed);
        Some(())
    }
}
