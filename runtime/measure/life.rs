//! The life of a process: start, fork and exit.

use core::ffi::CStr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::{arguments, fitness, mappings, sampler};
use crate::protocol::{SESSION_VARIABLE, flag};
use crate::state::process::{self, enrol, owns_its_memory};
use crate::state::{accounts, keys, thread};
use crate::system::environ::{self, Strings};
use crate::system::session;
use crate::system::sys::SignalsBlocked;

static STARTED: AtomicBool = AtomicBool::new(false);

/// Joins the session that the environment names, if any.
///
/// # Safety
/// `environment` must be a valid environment.
pub unsafe fn start(environment: Strings) {
    if STARTED.swap(true, AcqRel) {
        return;
    }
    // SAFETY: the caller vouches for the environment.
    let path: Option<&CStr> = unsafe { environ::value(environment, SESSION_VARIABLE) };
    // SAFETY: `STARTED` lets only one caller get here.
    let Some(session) = path.and_then(|path| unsafe { session::open(path) }) else { return };
    // SAFETY: as above. Our `pthread_create` comes here first, so there is no other thread yet.
    if let Some(left_alone) = unsafe { fitness::obstacle(session, environment) } {
        left_alone.fetch_add(1, Relaxed);
        return;
    }
    session::join();
    if session.header.starts_paused.load(Relaxed) != 0 {
        process::set_paused(true);
    }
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
    if !STARTED.load(Relaxed) && !environ::current().is_null() {
        // SAFETY: libc keeps `environ` valid.
        unsafe { start(environ::current()) };
    } else if process::is_enrolled() && keys::were_wiped() {
        after_fork();
    }
}

/// The child starts with empty tables, so that calls made before the fork count once.
#[inline(never)]
pub extern "C" fn after_fork() {
    let Some(session) = session::get() else { return };
    let mut signals = SignalsBlocked::new();
    if owns_its_memory() && !keys::were_wiped() {
        return;
    }
    mappings::forget_after_fork();
    let survivor = thread::forget_after_fork();
    if enrol(session) {
        match survivor {
            Some(thread) => thread.enrol(),
            None => drop(thread::adopt(&mut signals)),
        }
        arguments::send(&signals);
    }
}

/// Tells the recorder what it could not find out once the program image is gone.
pub extern "C" fn prepare_to_end() {
    if let Some(thread) = thread::current().filter(|_| owns_its_memory()) {
        let signals = SignalsBlocked::new();
        /// A thread that owes this much has a list so long that the recorder's own looks must do.
        const DEEP_DEBT_NS: u64 = 20_000_000;
        if !thread.budget.scanning.exceeds(DEEP_DEBT_NS) {
            super::patch::settle();
            mappings::announce_if_sampled(thread, &signals);
        }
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
    accounts::reopen(claim.slot);
    failure
}
