//! The life of a process: start, fork and exit.

use core::ffi::{CStr, c_char, c_int, c_ulong};
use core::sync::atomic::Ordering::{AcqRel, Relaxed};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use crate::protocol::{Owner, SESSION_VARIABLE, Slot, flag};
use crate::session::{self, Session};
use crate::sys::{self, SignalsBlocked};
use crate::wrap::environment::{self, Strings};
use crate::{arcs, mappings, sampler, thread, wrap};

unsafe extern "C" {
    fn getauxval(kind: c_ulong) -> c_ulong;
    fn __register_atfork(prepare: usize, parent: usize, child: extern "C" fn(), library: usize) -> c_int;
}

static STARTED: AtomicBool = AtomicBool::new(false);
/// The process's number in the session; 0 if it is not being recorded.
static NUMBER: AtomicU32 = AtomicU32::new(0);
static PID: AtomicU32 = AtomicU32::new(0);
static ENTRY: AtomicU64 = AtomicU64::new(0);
static PAUSED: AtomicBool = AtomicBool::new(false);

/// The library is linked with `-z initfirst`, so this precedes the constructors of all others.
#[used]
#[cfg_attr(static_link, unsafe(link_section = ".preinit_array"))]
#[cfg_attr(not(static_link), unsafe(link_section = ".init_array"))]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char, Strings) = construct;

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = prepare_to_end;

unsafe extern "C" fn construct(_: c_int, _: *const *const c_char, environment: Strings) {
    const PROGRAM_ENTRY: c_ulong = 9;
    wrap::find_real_functions();
    // SAFETY: the call has no preconditions.
    ENTRY.store(unsafe { getauxval(PROGRAM_ENTRY) }, Relaxed);
    // SAFETY: the loader passes the program's environment.
    unsafe { start(environment) };
    if session::get().is_some() {
        // SAFETY: the handler is never unloaded.
        unsafe { __register_atfork(0, 0, after_fork, 0) };
        if let Some(thread) = thread::current() {
            thread.claim().inspect(|claim| describe(claim.slot));
            wrap::threads::watch_for_end(thread);
        }
    }
}

/// Joins the session that the environment names, if any.
///
/// # Safety
/// `environment` must be a valid environment.
unsafe fn start(environment: Strings) {
    if STARTED.swap(true, AcqRel) {
        return;
    }
    // SAFETY: the caller vouches for the environment.
    let path: Option<&CStr> = unsafe { environment::value(environment, SESSION_VARIABLE) };
    // SAFETY: `STARTED` lets only one caller get here.
    let Some(session) = path.and_then(|path| unsafe { session::open(path) }) else { return };
    sampler::install_handler();
    let mut signals = SignalsBlocked::new();
    if enrol(session) {
        thread::adopt(&mut signals);
    }
}

/// Catches up with what happened unannounced: a call from a library whose constructor came before
/// ours after all, or a fork that ran no handlers.
#[inline]
pub fn catch_up() {
    if !STARTED.load(Relaxed) && !environment::current().is_null() {
        // SAFETY: libc keeps `environ` valid.
        unsafe { start(environment::current()) };
    } else if NUMBER.load(Relaxed) != 0 && arcs::keys_were_wiped() {
        after_fork();
    }
}

/// Gives this process a number of its own, if it can be recorded.
fn enrol(session: &Session) -> bool {
    PID.store(sys::pid(), Relaxed);
    NUMBER.store(0, Relaxed);
    if !session.is_recording() {
        return false;
    }
    if !session.shares_pid_namespace() {
        session.header.programs_missed.fetch_add(1, Relaxed);
        return false;
    }
    arcs::start_keys();
    NUMBER.store(session.header.processes_started.fetch_add(1, Relaxed).wrapping_add(1), Relaxed);
    true
}

/// The child starts with empty tables, so that calls made before the fork count once.
#[inline(never)]
extern "C" fn after_fork() {
    let Some(session) = session::get() else { return };
    let mut signals = SignalsBlocked::new();
    if PID.load(Relaxed) == sys::pid() && !arcs::keys_were_wiped() {
        return;
    }
    mappings::forget_after_fork();
    let survivor = thread::forget_after_fork();
    if enrol(session) {
        match survivor {
            Some(thread) => thread.enrol(),
            None => drop(thread::adopt(&mut signals)),
        }
    }
}

/// Tells the recorder what it could not find out once the program image is gone.
extern "C" fn prepare_to_end() {
    if let Some(thread) = thread::current().filter(|_| owns_its_memory()) {
        let signals = SignalsBlocked::new();
        mappings::announce_if_sampled(thread, &signals);
        sampler::close_accounts(thread);
    }
}

/// Runs `exec`, which returns only if it fails.
pub fn replacing<T>(exec: impl FnOnce() -> T) -> T {
    prepare_to_end();
    let Some(claim) = thread::current().and_then(|thread| thread.claim()).filter(|_| owns_its_memory())
    else {
        return exec();
    };
    claim.slot.flags.fetch_or(flag::REPLACED, Relaxed);
    let failure = exec();
    claim.slot.flags.fetch_and(!flag::REPLACED, Relaxed);
    sampler::reopen_accounts(claim.slot);
    failure
}

/// The session, if this process is being recorded.
pub fn recording() -> Option<&'static Session> {
    session::get().filter(|session| NUMBER.load(Relaxed) != 0 && session.is_recording())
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
    catch_up();
    if PAUSED.swap(paused, AcqRel) != paused {
        arcs::change_keys();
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
