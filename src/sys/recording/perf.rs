//! Perf events, and the rings in which the kernel leaves their records.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::{PERF_FLAG_FD_CLOEXEC, perf_event_attr, perf_event_mmap_page};
use perf_event_open_sys::{ioctls, perf_event_open};

/// An open event. Closing it also ends the copies that new threads and processes have inherited.
pub struct PerfEvent(OwnedFd);

impl PerfEvent {
    /// Watches thread `tid`, or the calling thread for 0, while it is on `cpu`, or on any for `None`.
    pub fn open(mut attributes: perf_event_attr, tid: u32, cpu: Option<u32>) -> io::Result<Self> {
        const NO_GROUP: i32 = -1;
        attributes.size = size_of::<perf_event_attr>() as u32;
        let (tid, cpu) = (tid.cast_signed(), cpu.map_or(-1, u32::cast_signed));
        // SAFETY: the attributes state their own size, and the kernel reads and writes no more than that.
        match unsafe { perf_event_open(&raw mut attributes, tid, cpu, NO_GROUP, PERF_FLAG_FD_CLOEXEC.into()) }
        {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, so nothing else owns it.
            descriptor => Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor) })),
        }
    }

    /// Sends its records to a ring, which must be for the same CPU and clock.
    pub fn send_to(&self, ring: &Ring) -> io::Result<()> {
        // SAFETY: the request takes a descriptor and touches no memory of ours.
        match unsafe { ioctls::SET_OUTPUT(self.0.as_raw_fd(), ring.owner.0.as_raw_fd()) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

/// A page of control words, followed by the data. The kernel adds records at the head, and never
/// writes over those that have not been consumed.
pub struct Ring {
    map: MmapRaw,
    data_bytes: usize,
    owner: PerfEvent,
}

impl Ring {
    /// `data_bytes` must be a power of two, and at least a page.
    pub fn map(owner: PerfEvent, data_bytes: usize) -> io::Result<Self> {
        let map = MmapOptions::new().len(rustix::param::page_size() + data_bytes).map_raw(&owner.0)?;
        Ok(Self { map, data_bytes, owner })
    }

    fn control_word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: both callers name an aligned word of the first page, which the kernel accesses atomically.
        unsafe { &*self.map.as_ptr().add(offset).cast() }
    }

    fn head(&self) -> &AtomicU64 {
        self.control_word(std::mem::offset_of!(perf_event_mmap_page, data_head))
    }

    fn tail(&self) -> &AtomicU64 {
        self.control_word(std::mem::offset_of!(perf_event_mmap_page, data_tail))
    }

    /// The bytes that wait to be consumed, in two parts if they wrap around the ring's end.
    pub fn unread(&self) -> (&[u8], &[u8]) {
        let (head, tail) = (self.head().load(Acquire), self.tail().load(Relaxed));
        let (length, start) = (self.data_bytes.min(head.wrapping_sub(tail) as usize), tail as usize);
        let start = start % self.data_bytes;
        let before_end = length.min(self.data_bytes - start);
        // SAFETY: both parts lie within the data, and the kernel leaves them alone until `consume`,
        // which cannot be called while they are borrowed.
        unsafe {
            let data = self.map.as_ptr().add(self.map.len() - self.data_bytes);
            (
                std::slice::from_raw_parts(data.add(start), before_end),
                std::slice::from_raw_parts(data, length - before_end),
            )
        }
    }

    /// Gives the first `bytes` of what is unread back to the kernel.
    pub fn consume(&mut self, bytes: usize) {
        self.tail().store(self.tail().load(Relaxed).wrapping_add(bytes as u64), Release);
    }
}
