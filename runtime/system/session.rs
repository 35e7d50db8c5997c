//! The memory file that this process shares with the recorder.

use core::cell::UnsafeCell;
use core::ffi::CStr;
use core::ptr::{NonNull, null_mut};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use super::sys::{self, Advice, Errno, File, syscall};
use crate::protocol::{self, ALIGNMENT, Header, MAX_SLOTS, SLOTS_OFFSET, Slot, state};

/// The header's settings are copied here once, where a wild write to shared memory cannot change them.
pub struct Session {
    pub header: &'static Header,
    slots: &'static [Slot],
    region_bytes: usize,
    pub tick_ns: u64,
    pub period_ns: u64,
    pub copying_per_mille: u64,
    pub ticks_end_waits: bool,
    pid_namespace: u64,
    pub tracer: u64,
    pub capabilities: u64,
    pub library_inode: u64,
    library_path: Path,
    /// 0 unless calls are counted by patching.
    pub counter_bytes: usize,
    #[cfg_attr(static_link, allow(dead_code))]
    plans_path: Path,
    path: Path,
}

/// A path under `/proc`, with a NUL after it.
type Path = [u8; 64];

struct Storage(UnsafeCell<Option<Session>>);
// SAFETY: written once, before `SESSION` makes it visible.
unsafe impl Sync for Storage {}

static STORAGE: Storage = Storage(UnsafeCell::new(None));
static SESSION: AtomicPtr<Session> = AtomicPtr::new(null_mut());
static JOINED: AtomicBool = AtomicBool::new(false);

/// The session, if the program was started by a recorder, even if it is being left alone.
pub fn known() -> Option<&'static Session> {
    // SAFETY: null, or points into `STORAGE`, which no longer changes.
    unsafe { SESSION.load(Acquire).as_ref() }
}

/// The session, if the program has joined it, and so has our signal handler.
pub fn get() -> Option<&'static Session> {
    known().filter(|_| JOINED.load(Relaxed))
}

pub fn join() {
    JOINED.store(true, Relaxed);
}

/// Maps the memory file at `path`.
///
/// # Safety
/// Only one thread may call this, once.
pub unsafe fn open(path: &CStr) -> Option<&'static Session> {
    let file = File::open(path, File::READ_WRITE)?;
    let mut magic = [0; 8];
    if file.read_at(&mut magic, 0) != magic.len() || u64::from_ne_bytes(magic) != protocol::MAGIC {
        return None;
    }
    let control_bytes = protocol::control_bytes(MAX_SLOTS);
    let base = file.map_shared(0, control_bytes)?;
    let _ = sys::advise(base.addr().get(), control_bytes, Advice::KeepOutOfCoreDumps);
    // SAFETY: the mapping is never removed, and any bytes are valid atomics.
    let header: &Header = unsafe { base.cast().as_ref() };
    let slot_count = MAX_SLOTS.min(header.slot_count.load(Relaxed) as usize);
    let mut session = Session {
        header,
        // SAFETY: as for the header.
        slots: unsafe { core::slice::from_raw_parts(base.add(SLOTS_OFFSET).cast().as_ptr(), slot_count) },
        region_bytes: header.region_bytes.load(Relaxed) as usize,
        tick_ns: header.tick_ns.load(Relaxed),
        period_ns: header.period_ns.load(Relaxed),
        copying_per_mille: header.copying_per_mille.load(Relaxed),
        ticks_end_waits: header.ticks_end_waits.load(Relaxed) != 0,
        pid_namespace: header.pid_namespace.load(Relaxed),
        tracer: header.tracer.load(Relaxed),
        capabilities: header.capabilities.load(Relaxed),
        library_inode: header.library_inode.load(Relaxed),
        library_path: path_in(&header.library_path),
        counter_bytes: header.counter_bytes.load(Relaxed) as usize,
        plans_path: path_in(&header.plans_path),
        path: [0; _],
    };
    session.path.iter_mut().zip(path.to_bytes()).for_each(|(to, byte)| *to = *byte);
    // SAFETY: the caller is the only one here, and nothing refers to the storage yet.
    SESSION.store(unsafe { (*STORAGE.0.get()).insert(session) }, Release);
    known()
}

fn path_in(words: &[AtomicU64; 8]) -> Path {
    let mut path = [0; _];
    path.iter_mut()
        .zip(words.iter().flat_map(|word| word.load(Relaxed).to_ne_bytes()))
        .for_each(|(to, byte)| *to = byte);
    path
}

#[cfg(not(static_link))]
impl Session {
    pub fn plans_path(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.plans_path).unwrap_or_default()
    }

    /// Where in the file the counters of a slot's thread are.
    pub fn counters_offset(&self, claim: Claim) -> usize {
        claim.region + self.region_bytes - self.counter_bytes
    }
}

impl Session {
    pub fn path(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.path).unwrap_or_default()
    }

    pub fn library_path(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.library_path).unwrap_or_default()
    }

    /// Whether the recorder is alive and has not ended the recording.
    pub fn is_recording(&self) -> bool {
        let recorder = self.header.recorder.load(Relaxed);
        recorder != 0 && recorder & protocol::RECORDER_DIED == 0
    }

    /// Whether the recorder would understand this process's ids.
    pub fn shares_pid_namespace(&self) -> bool {
        self.pid_namespace == 0
            || sys::status(c"/proc/self/ns/pid").is_none_or(|namespace| namespace.inode == self.pid_namespace)
    }

    /// Takes a free slot. When threads end faster than the recorder clears up after them, this
    /// waits for it a little.
    pub fn claim_slot(&self) -> Option<Claim> {
        const PATIENCE_MS: usize = 2000;
        for _ in 0..PATIENCE_MS {
            let mut some_will_be_freed = false;
            for (index, slot) in self.slots.iter().enumerate() {
                let is_new = index >= self.header.slots_used.load(Relaxed) as usize;
                if is_new && !self.allocate_slot(index) {
                    return None;
                }
                let found = slot.state.load(Relaxed);
                if found == state::FREE
                    && slot.state.compare_exchange(found, state::CLAIMED, AcqRel, Relaxed).is_ok()
                {
                    self.header.slots_used.fetch_max(index as u32 + 1, Release);
                    let region = protocol::control_bytes(self.slots.len()) + index * self.region_bytes;
                    return Some(Claim { slot, region });
                }
                some_will_be_freed |= found == state::LEAVING;
            }
            if !some_will_be_freed || !self.is_recording() {
                break;
            }
            sys::sleep_a_millisecond();
        }
        None
    }

    /// The header is on a page boundary, and so is every multiple of `ALIGNMENT` after it.
    fn allocate_slot(&self, index: usize) -> bool {
        let offset = SLOTS_OFFSET + index * size_of::<Slot>();
        let within = offset % ALIGNMENT;
        allocate((&raw const *self.header).addr() + offset - within, within + size_of::<Slot>())
    }

    /// Maps a part of a slot's region, and allocates the memory of its first `ready_bytes`.
    pub fn map(&self, claim: Claim, offset: usize, bytes: usize, ready_bytes: usize) -> Option<NonNull<u8>> {
        if offset + bytes + self.counter_bytes > self.region_bytes {
            return None;
        }
        let start = self.map_sparse(claim.region + offset, bytes)?;
        if allocate(start.addr().get(), ready_bytes) {
            return Some(start);
        }
        // SAFETY: nothing knows of the mapping yet.
        unsafe { sys::unmap(start.addr().get(), bytes) };
        None
    }

    /// Maps a part of the file, which gets its memory as it is touched.
    pub fn map_sparse(&self, offset: usize, bytes: usize) -> Option<NonNull<u8>> {
        let start =
            self.map_through_header(offset, bytes).or_else(|| self.map_through_path(offset, bytes))?;
        let _ = sys::advise(start.addr().get(), bytes, Advice::KeepOutOfCoreDumps);
        Some(start)
    }

    /// Needs no descriptor and no permission, so it works in a daemon that has given up both:
    /// `mremap` of zero bytes makes a second mapping of the same file, of any length.
    fn map_through_header(&self, offset: usize, bytes: usize) -> Option<NonNull<u8>> {
        let header = (&raw const *self.header).addr();
        // SAFETY: the header's own mapping stays as it is, and nothing knows of the new one.
        unsafe {
            // After `mlockall` the copy would be locked too, and so filled with memory to its end.
            syscall!(MUNLOCK, header, ALIGNMENT).ok()?;
            let start = syscall!(MREMAP, header, 0, offset + bytes, sys::MAY_MOVE).ok()?;
            sys::unmap(start, offset);
            NonNull::new((start + offset) as *mut u8)
        }
    }

    /// For when `ulimit -v` leaves no room for the long mapping that the other way makes.
    fn map_through_path(&self, offset: usize, bytes: usize) -> Option<NonNull<u8>> {
        // Once the recorder is gone, its path may lead to some other process's file.
        File::open(self.path(), File::READ_WRITE).filter(|_| self.is_recording())?.map_shared(offset, bytes)
    }
}

/// A thread's slot, and the offset of its region in the file.
#[derive(Clone, Copy)]
pub struct Claim {
    pub slot: &'static Slot,
    region: usize,
}

/// Gets memory for shared pages now, when a shortage is an error and not a SIGBUS. The range
/// must start on a page boundary.
pub fn allocate(start: usize, bytes: usize) -> bool {
    // Kernels before 5.14 do not know the request.
    matches!(sys::advise(start, bytes, Advice::AllocateNow), Ok(_) | Err(Errno::INVAL))
}
