//! What the runtime keeps for each thread, from its start until after its end.
//!
//! Instrumented code can run after every destructor of a thread, so a thread never frees its own
//! record. It retires it, and a later thread takes it over once the first is gone.

use core::cell::{Cell, UnsafeCell};
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};

use super::stacks::Stacks;
use super::{accounts, budget, counters, process, recent, ring, table, timer};
use crate::protocol::{ALIGNMENT, MAX_SLOTS, RING_LEVELS, Slot, TABLE_LEVELS, state};
use crate::system::session::{self, Claim};
use crate::system::sys::{self, Clock, Errno, Limit, SignalStack, SignalsBlocked, syscall};
use crate::system::{arch, imports};

/// The thread-local block. The hooks know the offsets of its first two fields. All zero, it
/// describes a table in which every search fails.
#[repr(C)]
pub struct Local {
    /// The counters' address, less the thread pointer.
    pub counters: AtomicUsize,
    /// Turns a key into the offset of a counter.
    pub mask: AtomicUsize,
    thread: Cell<Option<&'static Thread>>,
    /// Whether the thread was refused a record.
    refused: Cell<bool>,
    /// Whether it is within a wrapper that has prepared a record for a new thread.
    pub is_creating: Cell<bool>,
    #[cfg_attr(static_link, allow(dead_code))]
    pub patched: counters::Local,
}

// Stable Rust cannot declare a thread-local variable without `std`, nor one that the hooks could name.
core::arch::global_asm!(
    ".pushsection .tbss.arcprof_local, \"awT\", @nobits",
    ".balign 16",
    ".globl arcprof_local",
    ".hidden arcprof_local",
    "arcprof_local: .zero {bytes}",
    ".popsection",
    bytes = const size_of::<Local>(),
);

pub fn local() -> &'static Local {
    // SAFETY: the block lasts as long as the thread, and `Local` cannot be sent to another.
    unsafe { &*(arch::local_block() as *const Local) }
}

/// Room for the program's own handlers too, since those that ask for an alternate stack get this
/// one if the program has set none.
const SIGNAL_STACK_BYTES: usize = 256 << 10;
const GUARD_BYTES: usize = ALIGNMENT;
pub const SCRATCH_BYTES: usize = 8 << 10;

/// Only its own thread uses a record, and with signals blocked. All zero, it is a fresh one.
pub struct Thread {
    index: Cell<usize>,
    claim: Cell<Option<Claim>>,
    /// The parts of the slot's region that are mapped: start and length.
    chunks: [Cell<(usize, usize)>; TABLE_LEVELS + RING_LEVELS],
    /// The function and argument that the thread was created with.
    pub start: Cell<(usize, usize)>,
    /// Whether the program believes that it has blocked the sampling signal.
    pub hides_signal: Cell<bool>,
    /// The program counter and stack pointer after the system call that a handler last interrupted.
    pub handled_at: Cell<(u64, u64)>,
    pub stacks: Stacks,
    pub table: table::Table,
    pub ring: ring::Ring,
    pub recent_mappings: recent::Recent,
    pub timers: timer::Timers,
    pub accounts: accounts::Accounts,
    pub budget: budget::Budget,
}

/// A record with its buffer, which is kept apart so that clearing a record touches little memory.
#[repr(C)]
struct Home {
    thread: Thread,
    scratch: UnsafeCell<[u8; SCRATCH_BYTES]>,
}

/// Values of `Entry::owner` beside the id of a thread that has retired the record.
const BUSY: u32 = 0;
const VACANT: u32 = u32::MAX;

struct Entry {
    owner: AtomicU32,
    home: AtomicUsize,
}

static ENTRIES: [Entry; MAX_SLOTS] =
    [const { Entry { owner: AtomicU32::new(BUSY), home: AtomicUsize::new(0) } }; _];
static ENTRIES_USED: AtomicUsize = AtomicUsize::new(0);

impl Entry {
    fn thread(&self) -> Option<&'static Thread> {
        // SAFETY: 0, or the address of a `Home`, which is never unmapped.
        unsafe { (self.home.load(Acquire) as *const Thread).as_ref() }
    }
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    ENTRIES.iter().take(ENTRIES_USED.load(Acquire))
}

pub fn current() -> Option<&'static Thread> {
    local().thread.get()
}

/// The slots of threads that have not begun to end.
pub fn live_slots() -> impl Iterator<Item = &'static Slot> {
    let busy = entries().filter(|entry| entry.owner.load(Acquire) == BUSY);
    busy.filter_map(|entry| Some(entry.thread()?.claim()?.slot))
}

/// What has been mapped for the threads' records and signal stacks.
pub fn private_memory() -> impl Iterator<Item = Range<usize>> {
    let homes = entries().map(|entry| entry.home.load(Acquire)).filter(|&home| home != 0);
    homes.map(|home| {
        home - SIGNAL_STACK_BYTES - GUARD_BYTES..(home + size_of::<Home>()).next_multiple_of(sys::PAGE)
    })
}

/// A fresh record, for this thread or for one about to be created.
pub fn obtain() -> Option<&'static Thread> {
    let thread = reuse().or_else(allocate);
    if thread.is_none() {
        session::get()?.header.threads_missed.fetch_add(1, Relaxed);
    }
    thread
}

fn reuse() -> Option<&'static Thread> {
    entries().enumerate().find_map(|(index, entry)| {
        let owner = entry.owner.load(Acquire);
        let is_free = owner == VACANT || (owner != BUSY && sys::signal_thread(owner, 0) == Err(Errno::SRCH));
        if !is_free || entry.owner.compare_exchange(owner, BUSY, AcqRel, Relaxed).is_err() {
            return None;
        }
        let thread = entry.thread()?;
        thread.timers.stop();
        // Each is struck off first, or a child that is forked meanwhile would unmap it again.
        for (start, bytes) in thread.chunks.iter().map(Cell::take).filter(|chunk| chunk.1 != 0) {
            // SAFETY: the only thread that used the chunk is gone.
            unsafe { sys::unmap(start, bytes) };
        }
        // SAFETY: the exchange made the record ours, and all zero is a valid one.
        unsafe { (entry.home.load(Relaxed) as *mut Thread).write_bytes(0, 1) };
        entry.thread().inspect(|thread| thread.index.set(index))
    })
}

fn allocate() -> Option<&'static Thread> {
    let index = ENTRIES_USED.fetch_add(1, AcqRel);
    let entry = ENTRIES.get(index)?;
    let guard = sys::map_private(GUARD_BYTES + SIGNAL_STACK_BYTES + size_of::<Home>())?.addr().get();
    // SAFETY: nothing uses the guard.
    let _ = unsafe { syscall!(MPROTECT, guard, GUARD_BYTES, 0) };
    entry.home.store(guard + GUARD_BYTES + SIGNAL_STACK_BYTES, Release);
    entry.thread().inspect(|thread| thread.index.set(index))
}

/// Whether `adopt` is worth trying.
pub fn can_adopt() -> bool {
    !local().refused.get() && process::recording().is_some()
}

/// Takes on the main thread, or one that was created behind our back.
#[inline(never)]
pub fn adopt(signals: &mut SignalsBlocked) -> Option<&'static Thread> {
    let Some(thread) = obtain() else {
        local().refused.set(true);
        return None;
    };
    let is_main = sys::tid() == sys::pid();
    if is_main {
        thread.stacks.set_own(imports::main_stack_top(), sys::limit(Limit::Stack));
    }
    thread.begin(signals);
    if !is_main {
        thread.retire();
    }
    Some(thread)
}

/// In a forked child: gives up the other threads' records, and cuts this thread's off from the
/// parent's slot. Its old chunks stay mapped, for a hook that a forking signal handler interrupted.
pub fn forget_after_fork() -> Option<&'static Thread> {
    for entry in entries() {
        // Timers are not inherited, and their ids may come to mean the program's own.
        entry.thread().inspect(|thread| thread.timers.forget());
        entry.owner.store(VACANT, Release);
    }
    table::use_no_table();
    counters::forget_after_fork();
    let thread = current()?;
    thread.set_owner(BUSY);
    thread.claim.set(None);
    thread.chunks.iter().for_each(|chunk| chunk.set((0, 0)));
    thread.table.forget();
    thread.ring.forget();
    thread.recent_mappings.forget();
    thread.budget.forget_samples();
    Some(thread)
}

impl Thread {
    /// Makes this the calling thread's record.
    pub fn begin(&'static self, signals: &mut SignalsBlocked) {
        local().thread.set(Some(self));
        if let Some(before) = self.let_samples_in(signals) {
            self.stacks.alternate.set(SignalStack { flags: 0, ..before });
        }
        self.enrol();
    }

    /// For a new thread that was adopted in a signal handler, before it reached the record that was
    /// `prepared` for it. The handler's return has put back the old mask and alternate stack.
    pub fn begin_again(&self, prepared: &Thread, signals: &mut SignalsBlocked) {
        self.start.set(prepared.start.get());
        self.hides_signal.set(prepared.hides_signal.get());
        prepared.release();
        self.set_owner(BUSY);
        self.let_samples_in(signals);
        self.claim().inspect(|claim| self.go_live(claim.slot));
    }

    /// Returns the alternate stack that the kernel had before.
    fn let_samples_in(&self, signals: &mut SignalsBlocked) -> Option<SignalStack> {
        self.hides_signal.set(self.hides_signal.get() | signals.admit_sampling());
        // SAFETY: the stack is reused only after this thread is gone.
        unsafe { sys::set_signal_stack(self.signal_stack()) }
    }

    /// Claims a slot for the calling thread and starts sampling it.
    pub fn enrol(&self) {
        let claim = process::recording().and_then(|session| session.claim_slot());
        counters::attach(self.index.get(), claim);
        let Some(session) = process::recording().or(claim.and(session::get())) else { return };
        let Some(claim) = claim else {
            session.header.threads_missed.fetch_add(1, Relaxed);
            return;
        };
        self.claim.set(Some(claim));
        let slot = claim.slot;
        process::describe(slot);
        slot.started_ns.store(sys::now_ns(Clock::Monotonic), Relaxed);
        slot.flags.fetch_or(self.timers.start(session), Relaxed);
        self.accounts.open(session, slot);
        self.go_live(slot);
    }

    fn go_live(&self, slot: &Slot) {
        slot.thread_entry.store(self.start.get().0 as u64, Relaxed);
        slot.stack_top.store(self.stacks.top() as u64, Relaxed);
        slot.state.store(state::LIVE, Release);
    }

    /// Lets the record and the slot go as soon as the calling thread is gone.
    pub fn retire(&self) {
        self.claim().inspect(|claim| claim.slot.state.store(state::LEAVING, Release));
        self.set_owner(sys::tid());
    }

    /// Gives back a record that no thread has begun to use.
    pub fn release(&self) {
        self.set_owner(VACANT);
    }

    fn set_owner(&self, owner: u32) {
        ENTRIES.get(self.index.get()).inspect(|entry| entry.owner.store(owner, Release));
    }

    pub fn claim(&self) -> Option<Claim> {
        self.claim.get()
    }

    /// Maps a part of the slot's region for as long as the thread lives. Its first `ready_bytes` have memory.
    pub fn map(&self, offset: usize, bytes: usize, ready_bytes: usize) -> Option<NonNull<u8>> {
        let chunk = self.chunks.iter().find(|chunk| chunk.get().1 == 0)?;
        let start = session::get()?.map(self.claim()?, offset, bytes, ready_bytes)?;
        chunk.set((start.addr().get(), bytes));
        Some(start)
    }

    /// The stack that the kernel delivers signals on.
    pub fn signal_stack(&self) -> SignalStack {
        SignalStack {
            low: (&raw const *self).addr() - SIGNAL_STACK_BYTES,
            flags: 0,
            bytes: SIGNAL_STACK_BYTES,
        }
    }

    /// A buffer, since the program's stack may have no room for one.
    pub fn scratch(&self) -> *mut [u8; SCRATCH_BYTES] {
        // SAFETY: every record is the first field of a `Home`.
        unsafe { (*((&raw const *self).addr() as *const Home)).scratch.get() }
    }
}
