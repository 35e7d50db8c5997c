//! Where patched code counts: each thread's counters, and the copies of the multiplier that the stubs
//! can reach. On x86-64 `gs` points at the counters, and on AArch64 a word of the thread-local block.
//!
//! A new thread inherits its creator's `gs`, so the addresses of counters are never given back. What is
//! mapped there changes instead, in one step that a running thread can bear: a part of the thread's
//! region, or memory that no one reads while the thread has no slot or profiling is paused.

use core::cell::Cell;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::{keys, process, thread};
use crate::protocol::{ALIGNMENT, MAX_SLOTS, flag};
use crate::system::session::{self, Claim, Session};
use crate::system::sys::{self, MAY_MOVE, syscall};

/// The most modules that one process can have patched at a time.
pub const MAX_MODULES: usize = 4096;

pub struct Counters {
    /// 0 until the addresses have been reserved.
    start: AtomicUsize,
    /// Their place in the session's file; 0 for none.
    offset: AtomicUsize,
    /// How much of the end of the addresses has been spared for stubs.
    spared: AtomicUsize,
}

/// A thread's part of this in its thread-local block.
pub struct Local {
    counters: Cell<Option<&'static Counters>>,
    /// The address of the counters, and the multiplier under which they were last known to be this process's.
    #[cfg(target_arch = "aarch64")]
    pub start: Cell<usize>,
    #[cfg(target_arch = "aarch64")]
    pub checked_under: Cell<u64>,
    /// The gate whose slot the loader was about to bind when the thread last passed one, and the
    /// multiplier then.
    pub unbound_gate: Cell<Option<(core::num::NonZeroUsize, u64)>>,
}

/// The first serves all the threads that have no record. The rest go with the records.
static ALL: [Counters; 1 + MAX_SLOTS] = [const {
    Counters { start: AtomicUsize::new(0), offset: AtomicUsize::new(0), spared: AtomicUsize::new(0) }
}; _];
static USED: AtomicUsize = AtomicUsize::new(0);
/// How much of them the modules of this process use.
static BYTES: AtomicUsize = AtomicUsize::new(0);
/// Whether `gs` is not ours to use.
static GIVEN_UP: AtomicBool = AtomicBool::new(false);

static COPIES: [AtomicUsize; MAX_MODULES] = [const { AtomicUsize::new(0) }; _];
static COPIES_USED: AtomicUsize = AtomicUsize::new(0);

/// The session, if it counts by patching and this process can.
pub fn session() -> Option<&'static Session> {
    session::get().filter(|session| session.counter_bytes != 0 && !GIVEN_UP.load(Relaxed))
}

pub fn give_up() {
    GIVEN_UP.store(true, Relaxed);
}

impl Counters {
    /// Keeps the addresses free, in a way that `mlockall` does not fill.
    fn reserve(&self, session: &Session) -> bool {
        if self.start.load(SeqCst) == 0 {
            let Some(start) = sys::map_private(session.counter_bytes) else { return false };
            // SAFETY: nothing uses the mapping yet.
            let _ = unsafe { syscall!(MPROTECT, start.addr().get(), session.counter_bytes, 0) };
            self.start.store(start.addr().get(), SeqCst);
        }
        true
    }

    /// Maps what should be there now, and tells whether that worked. Other threads may be doing the same,
    /// so this goes on until nothing has changed under it.
    fn refresh(&self, session: &Session) -> bool {
        const FIXED: usize = 2;
        let wanted = || (BYTES.load(SeqCst), if process::is_paused() { 0 } else { self.offset.load(SeqCst) });
        loop {
            let (start, (bytes, offset)) = (self.start.load(SeqCst), wanted());
            if start == 0 || bytes == 0 {
                return true;
            }
            let memory =
                if offset == 0 { sys::map_private(bytes) } else { session.map_sparse(offset, bytes) };
            let Some(memory) = memory.map(|memory| memory.addr().get()) else { return false };
            // SAFETY: what is replaced holds only counters, which may hold anything.
            if unsafe { syscall!(MREMAP, memory, bytes, bytes, MAY_MOVE | FIXED, start) }.is_err() {
                // SAFETY: nothing knows of the new mapping.
                unsafe { sys::unmap(memory, bytes) };
                return false;
            }
            if wanted() == (bytes, offset) {
                return true;
            }
        }
    }

    #[cfg(target_arch = "aarch64")]
    fn adopt(&'static self) {
        thread::local().patched.counters.set(Some(self));
        thread::local().patched.start.set(self.start.load(SeqCst));
    }

    #[cfg(target_arch = "x86_64")]
    fn adopt(&'static self) {
        const SET_GS: usize = 0x1001;
        thread::local().patched.counters.set(Some(self));
        // SAFETY: only our stubs use the register.
        if unsafe { syscall!(ARCH_PRCTL, SET_GS, self.start.load(SeqCst)) }.is_err() {
            give_up();
        }
    }
}

fn used() -> impl Iterator<Item = &'static Counters> {
    ALL.iter().take(USED.load(SeqCst))
}

/// The addresses that are kept free for counters.
pub fn reserved() -> impl Iterator<Item = core::ops::Range<usize>> {
    let bytes = session::get().map_or(0, |session| session.counter_bytes);
    let starts = used().map(|counters| counters.start.load(Relaxed));
    starts.filter(|&start| start != 0).map(move |start| start..start.wrapping_add(bytes))
}

/// Gives the calling thread the counters of the record at `index`, kept in the region of its `claim`.
pub fn attach(index: usize, claim: Option<Claim>) {
    let (Some(session), Some(own)) = (session(), ALL.get(1 + index)) else { return };
    // The main thread comes first, and alone.
    if !ALL[0].reserve(session) {
        return give_up();
    }
    USED.fetch_max(2 + index, SeqCst);
    own.offset.store(claim.map_or(0, |claim| session.counters_offset(claim)), SeqCst);
    if own.reserve(session) && own.refresh(session) {
        return own.adopt();
    }
    claim.inspect(|claim| _ = claim.slot.flags.fetch_or(flag::LOST_CALLS, Relaxed));
    ALL[0].adopt();
}

/// The address of the calling thread's counters. One that has none must not go on using its creator's.
pub fn own() -> Option<usize> {
    let counters = &thread::local().patched.counters;
    if counters.get().is_none() && session().is_some() {
        ALL[0].adopt();
    }
    Some(counters.get()?.start.load(Relaxed))
}

/// Makes every thread's counters at least `bytes` long, and tells whether that worked.
pub fn extend(session: &Session, bytes: usize) -> bool {
    let (bytes, before) = (bytes.next_multiple_of(ALIGNMENT), BYTES.load(SeqCst));
    let spared = used().map(|counters| counters.spared.load(Relaxed)).max().unwrap_or(0);
    if bytes <= before || bytes + spared > session.counter_bytes {
        return bytes <= before;
    }
    BYTES.store(bytes, SeqCst);
    let has_worked = used().all(|counters| counters.refresh(session));
    if !has_worked {
        BYTES.store(before, SeqCst);
    }
    has_worked
}

/// Gives up `bytes` of addresses that no counters use yet, at a place that `suits`. They stay mapped, with no
/// access. Only the thread that may call `extend` may call this.
pub fn spare(session: &Session, bytes: usize, suits: impl Fn(usize) -> bool) -> Option<usize> {
    let most = session.counter_bytes.saturating_sub(BYTES.load(SeqCst)).min(session.counter_bytes / 2);
    used().find_map(|counters| {
        let (start, spared) = (counters.start.load(SeqCst), counters.spared.load(Relaxed) + bytes);
        let place = (start != 0 && spared <= most).then(|| start + session.counter_bytes - spared)?;
        suits(place).then(|| counters.spared.store(spared, Relaxed)).map(|()| place)
    })
}

pub fn follow_pause() {
    session().inspect(|session| used().for_each(|counters| _ = counters.refresh(session)));
}

/// In a forked child: cuts all counters off from the parent's.
pub fn forget_after_fork() {
    used().for_each(|counters| counters.offset.store(0, SeqCst));
    if let Some((session, own)) = session::get().zip(thread::local().patched.counters.get()) {
        own.refresh(session);
    }
}

/// Keeps the word at `address` equal to the multiplier. Only one thread at a time may call this.
///
/// # Safety
/// The word must stay mapped for good.
#[cfg(target_arch = "x86_64")]
pub unsafe fn add_multiplier_copy(address: usize) {
    if let Some(copy) = COPIES.get(COPIES_USED.load(SeqCst)) {
        copy.store(address, SeqCst);
        COPIES_USED.fetch_add(1, SeqCst);
        follow_multiplier();
    }
}

pub fn follow_multiplier() {
    loop {
        let multiplier = keys::multiplier();
        for copy in COPIES.iter().take(COPIES_USED.load(SeqCst)) {
            // SAFETY: `add_multiplier_copy` was promised that it stays mapped.
            unsafe { &*(copy.load(Relaxed) as *const AtomicU64) }.store(multiplier, SeqCst);
        }
        if keys::multiplier() == multiplier {
            return;
        }
    }
}
