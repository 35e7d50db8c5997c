//! The recorder's view of the header and slots that it shares with the program.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::Release;

use memmap2::{MmapOptions, MmapRaw};

use crate::protocol::{self, Header, SLOTS_OFFSET, Slot};

/// The kernel's `robust_list_head`, followed by a list of one entry.
#[repr(C)]
struct RobustList {
    first: usize,
    futex_offset: usize,
    pending: usize,
    entry: usize,
}

/// Made of atomics alone, so whatever the program writes there, reading it is sound.
pub struct Control {
    map: MmapRaw,
    slot_count: usize,
    robust_list: Box<RobustList>,
}

impl Control {
    /// Maps the start of `file`, which must be sealed against shrinking. However the calling thread
    /// dies from now on, the kernel marks that in `Header::recorder`.
    pub fn map(file: &File, slot_count: usize) -> io::Result<Self> {
        let map = MmapOptions::new().len(protocol::control_bytes(slot_count)).map_raw(file)?;
        let robust_list = Box::new(RobustList { first: 0, futex_offset: 0, pending: 0, entry: 0 });
        let mut control = Self { map, slot_count, robust_list };
        let futex = (&raw const control.header().recorder).addr();
        let list = &mut *control.robust_list;
        list.first = (&raw const list.entry).addr();
        list.entry = (&raw const *list).addr();
        list.futex_offset = futex.wrapping_sub(list.first);
        set_robust_list(list)?;
        Ok(control)
    }

    pub fn header(&self) -> &Header {
        // SAFETY: the mapping is large enough and aligned, and any bytes are valid atomics.
        unsafe { &*self.map.as_ptr().cast() }
    }

    pub fn slots(&self) -> &[Slot] {
        // SAFETY: as for the header.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(SLOTS_OFFSET).cast(), self.slot_count) }
    }

    /// Makes a slot free, clearing its state last so that no thread finds it half cleared.
    pub fn free_slot(&self, index: usize) {
        let slot = &self.slots()[index];
        let start = (&raw const *slot).cast::<std::sync::atomic::AtomicU32>();
        // SAFETY: a slot holds only atomics, the first of them its state, and its thread is gone.
        let words = unsafe { std::slice::from_raw_parts(start, size_of::<Slot>() / size_of::<u32>()) };
        words.iter().rev().for_each(|word| word.store(0, Release));
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        self.header().recorder.store(0, Release);
        let _ = set_robust_list(std::ptr::null());
    }
}

/// Replaces the C library's list for this thread, which holds none of its robust mutexes.
fn set_robust_list(list: *const RobustList) -> io::Result<()> {
    // SAFETY: the kernel reads the list only when the thread dies, and checks every address then.
    match unsafe { libc::syscall(libc::SYS_set_robust_list, list, 3 * size_of::<usize>()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
