//! Passing records to the recorder, through a ring that belongs to one thread.

use core::cell::Cell;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Release};

use super::thread::Thread;
use crate::protocol::{self, RING_LEVELS, RecordHead, Slot, Words};
use crate::system::session;

/// A ring gets its memory in pieces of this size, as it is first written. The whole of a large one can take
/// a tenth of a second, which the budget could not spread over the thread's time.
const PIECE_BYTES: usize = 1 << 20;

/// The newest of a thread's rings. Most threads of most programs never need one.
pub struct Ring {
    start: Cell<Option<NonNull<u8>>>,
    level: Cell<usize>,
    written: Cell<u32>,
    /// How much of it has memory.
    ready_bytes: Cell<usize>,
}

impl Ring {
    pub fn forget(&self) {
        self.start.set(None);
    }

    fn has_room(&self, slot: &Slot, bytes: usize) -> bool {
        let level = self.level.get();
        let unread = slot.read.get(level).map(|read| self.written.get().wrapping_sub(read.load(Acquire)));
        self.start.get().is_some()
            && unread.is_some_and(|unread| unread as usize + bytes <= protocol::ring_bytes(level))
    }

    #[inline(never)]
    fn grow(&self, thread: &Thread, bytes: usize) -> Option<()> {
        let next = if self.start.get().is_some() { self.level.get() + 1 } else { 0 };
        let level = (next..RING_LEVELS).find(|&level| protocol::ring_bytes(level) >= bytes)?;
        let (offset, ring_bytes) = (protocol::ring_offset(level), protocol::ring_bytes(level));
        let ready_bytes = bytes.next_multiple_of(PIECE_BYTES).min(ring_bytes);
        self.start.set(Some(thread.map(offset, ring_bytes, ready_bytes)?));
        self.level.set(level);
        self.written.set(0);
        self.ready_bytes.set(ready_bytes);
        Some(())
    }

    /// Gets memory for the next `bytes` that will be written.
    fn prepare(&self, bytes: usize) -> Option<()> {
        let (ready, end) = (self.ready_bytes.get(), self.written.get() as usize + bytes);
        let needed = end.next_multiple_of(PIECE_BYTES).min(protocol::ring_bytes(self.level.get()));
        if needed > ready {
            session::allocate(self.start.get()?.addr().get() + ready, needed - ready).then_some(())?;
            self.ready_bytes.set(needed);
        }
        Some(())
    }
}

/// A record being written. Signals must be blocked until it is finished.
pub struct Record<'a> {
    ring: &'a Ring,
    slot: &'a Slot,
    start: NonNull<u8>,
    kind: u64,
    bytes: usize,
    capacity: usize,
}

impl<'a> Record<'a> {
    /// Begins a record with `fields`, which at most `more_bytes` will follow.
    pub fn begin<T: Words>(thread: &'a Thread, kind: u64, fields: &T, more_bytes: usize) -> Option<Self> {
        let (ring, slot) = (&thread.ring, thread.claim()?.slot);
        let capacity = (size_of::<RecordHead>() + size_of::<T>() + more_bytes).next_multiple_of(8);
        if !ring.has_room(slot, capacity) {
            ring.grow(thread, capacity)?;
        }
        ring.prepare(capacity)?;
        let mut record =
            Self { ring, slot, start: ring.start.get()?, kind, bytes: size_of::<RecordHead>(), capacity };
        record.push(fields);
        Some(record)
    }

    pub fn push<T: Words>(&mut self, fields: &T) {
        // SAFETY: a struct of words has no padding.
        unsafe { self.push_memory((&raw const *fields).cast(), size_of::<T>()) };
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) {
        // SAFETY: a slice is readable.
        unsafe { self.push_memory(bytes.as_ptr(), bytes.len()) };
    }

    /// # Safety
    /// The range must be readable.
    pub unsafe fn push_memory(&mut self, from: *const u8, bytes: usize) {
        let bytes = bytes.min(self.capacity - self.bytes);
        let ring_bytes = protocol::ring_bytes(self.ring.level.get());
        let offset = (self.ring.written.get() as usize + self.bytes) & (ring_bytes - 1);
        let before_end = bytes.min(ring_bytes - offset);
        // SAFETY: both parts lie in the ring, and the caller vouches for the source.
        unsafe {
            self.start.as_ptr().add(offset).copy_from_nonoverlapping(from, before_end);
            self.start.as_ptr().copy_from_nonoverlapping(from.add(before_end), bytes - before_end);
        }
        self.bytes += bytes;
    }

    /// Hands the record to the recorder.
    pub fn finish(mut self) {
        self.push_bytes([0; 8].get(..self.bytes.wrapping_neg() % 8).unwrap_or_default());
        let bytes = core::mem::take(&mut self.bytes);
        self.push(&RecordHead { kind: self.kind, bytes: bytes as u64 });
        let written = self.ring.written.get().wrapping_add(bytes as u32);
        self.ring.written.set(written);
        self.slot.written.get(self.ring.level.get()).inspect(|cursor| cursor.store(written, Release));
    }
}
