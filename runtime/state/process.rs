//! What the runtime knows of the process as a whole.

use core::sync::atomic::Ordering::{AcqRel, Relaxed};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::{counters, keys, thread};
use crate::protocol::{Owner, Slot, flag};
use crate::system::session::{self, Session};
use crate::system::sys;

/// The process's number in the session; 0 if it is not being recorded.
static NUMBER: AtomicU32 = AtomicU32::new(0);
static PID: AtomicU32 = AtomicU32::new(0);
static ENTRY: AtomicU64 = AtomicU64::new(0);
static PAUSED: AtomicBool = AtomicBool::new(false);

/// Gives this process a number of its own, if it can be recorded.
pub fn enrol(session: &Session) -> bool {
    PID.store(sys::pid(), Relaxed);
    NUMBER.store(0, Relaxed);
    if !session.is_recording() {
        return false;
    }
    if !session.shares_pid_namespace() {
        session.header.programs_missed.fetch_add(1, Relaxed);
        return false;
    }
    keys::start();
    NUMBER.store(session.header.processes_started.fetch_add(1, Relaxed).wrapping_add(1), Relaxed);
    true
}

pub fn is_enrolled() -> bool {
    NUMBER.load(Relaxed) != 0
}

/// Notes an address in the executable's code.
pub fn set_entry(address: u64) {
    ENTRY.store(address, Relaxed);
}

/// The session, if this process is being recorded.
pub fn recording() -> Option<&'static Session> {
    session::get().filter(|session| is_enrolled() && session.is_recording())
}

/// False in a `vfork` child, which must leave its parent's variables alone.
pub fn owns_its_memory() -> bool {
    PID.load(Relaxed) == sys::pid()
}

/// Fills in what the calling thread's slot says about it and its process.
pub fn describe(slot: &Slot) {
    slot.set_owner(Owner { pid: PID.load(Relaxed), tid: sys::tid(), process: NUMBER.load(Relaxed) });
    slot.program_entry.store(ENTRY.load(Relaxed), Relaxed);
    show_pause(slot);
}

pub fn is_paused() -> bool {
    PAUSED.load(Relaxed)
}

pub fn set_paused(paused: bool) {
    if PAUSED.swap(paused, AcqRel) != paused {
        counters::follow_pause();
        keys::change();
        thread::live_slots().for_each(show_pause);
    }
}

fn show_pause(slot: &Slot) {
    if is_paused() {
        slot.flags.fetch_or(flag::PAUSED, Relaxed);
    } else {
        slot.flags.fetch_and(!flag::PAUSED, Relaxed);
    }
}
