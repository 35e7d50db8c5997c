//! Keeping the sampling signal deliverable in threads that block or wait for every signal, and out of
//! the way of a signal that a thread waits for.

use core::ffi::c_int;

use super::SignalSet;
use crate::state::{process, thread};
use crate::system::session;
use crate::system::sys::{BLOCK, SET_MASK, SIGNAL_BIT, UNBLOCK};

wrappers! {
    fn sigprocmask(how: c_int, set: *const SignalSet, old: *mut SignalSet) -> c_int {
        change_mask(how, set, old, |set| real::sigprocmask(how, set, old))
    }

    fn pthread_sigmask(how: c_int, set: *const SignalSet, old: *mut SignalSet) -> c_int {
        change_mask(how, set, old, |set| real::pthread_sigmask(how, set, old))
    }

    fn sigblock(mask: c_int) -> c_int {
        real::sigblock(mask & !(SIGNAL_BIT as c_int))
    }

    fn sigsetmask(mask: c_int) -> c_int {
        real::sigsetmask(mask & !(SIGNAL_BIT as c_int))
    }

    fn sighold(signal: c_int) -> c_int {
        if signal == crate::protocol::SIGNAL { 0 } else { real::sighold(signal) }
    }

    fn sigwait(set: *const SignalSet, signal: usize) -> c_int {
        without_ours(set, |set| real::sigwait(set, signal))
    }

    fn sigwaitinfo(set: *const SignalSet, info: usize) -> c_int {
        without_ours(set, |set| real::sigwaitinfo(set, info))
    }

    fn sigtimedwait(set: *const SignalSet, info: usize, timeout: usize) -> c_int {
        without_ours(set, |set| real::sigtimedwait(set, info, timeout))
    }

    fn signalfd(descriptor: c_int, set: *const SignalSet, flags: c_int) -> c_int {
        without_ours(set, |set| real::signalfd(descriptor, set, flags))
    }

    fn sigsuspend(set: *const SignalSet) -> c_int {
        with_ours(set, |set| real::sigsuspend(set))
    }

    fn pselect(count: c_int, read: usize, write: usize, except: usize, timeout: usize, set: *const SignalSet) -> c_int {
        with_ours(set, |set| real::pselect(count, read, write, except, timeout, set))
    }

    fn ppoll(files: usize, count: usize, timeout: usize, set: *const SignalSet) -> c_int {
        with_ours(set, |set| real::ppoll(files, count, timeout, set))
    }

    /// What `ppoll` means with `_FORTIFY_SOURCE`.
    fn __ppoll_chk(files: usize, count: usize, timeout: usize, set: *const SignalSet, room: usize) -> c_int {
        with_ours(set, |set| real::__ppoll_chk(files, count, timeout, set, room))
    }

    fn epoll_pwait(queue: c_int, events: usize, count: c_int, timeout: c_int, set: *const SignalSet) -> c_int {
        with_ours(set, |set| real::epoll_pwait(queue, events, count, timeout, set))
    }
}

/// Calls `real`, which waits under the mask `set`, with the sampling signal added. That mask ends
/// with the first handler to return, so ours would shut out the signal that ended the wait.
///
/// # Safety
/// `set` must be null or valid.
unsafe fn with_ours(set: *const SignalSet, real: impl FnOnce(*const SignalSet) -> c_int) -> c_int {
    // SAFETY: the caller vouches for `set`.
    unsafe { with_changed(set, |mask| mask | SIGNAL_BIT, real) }
}

/// Calls `real` with `set` less the sampling signal.
///
/// # Safety
/// `set` must be null or valid.
unsafe fn without_ours(set: *const SignalSet, real: impl FnOnce(*const SignalSet) -> c_int) -> c_int {
    // SAFETY: the caller vouches for `set`.
    unsafe { with_changed(set, |mask| mask & !SIGNAL_BIT, real) }
}

/// # Safety
/// `set` must be null or valid.
unsafe fn with_changed(
    set: *const SignalSet,
    change: impl FnOnce(u64) -> u64,
    real: impl FnOnce(*const SignalSet) -> c_int,
) -> c_int {
    if set.is_null() || session::get().is_none() {
        return real(set);
    }
    // SAFETY: the caller vouches for `set`.
    real(&SignalSet::of(change(unsafe { (*set).first })))
}

/// The program reads back the mask that it set, though the sampling signal is never in it.
///
/// # Safety
/// `set` and `old` must be null or valid.
unsafe fn change_mask(
    how: c_int,
    set: *const SignalSet,
    old: *mut SignalSet,
    real: impl FnOnce(*const SignalSet) -> c_int,
) -> c_int {
    let Some(thread) = thread::current() else { return real(set) };
    let before = thread.hides_signal.get();
    // SAFETY: the caller vouches for both; `set` is read before `old`, which may be the same.
    unsafe {
        let after = match (how, (!set.is_null()).then(|| (*set).first & SIGNAL_BIT != 0)) {
            (BLOCK, Some(true)) | (SET_MASK, Some(true)) => true,
            (UNBLOCK, Some(true)) | (SET_MASK, Some(false)) => false,
            _ => before,
        };
        let result = if how == UNBLOCK { real(set) } else { without_ours(set, real) };
        if result == 0 && before && !old.is_null() {
            (*old).first |= SIGNAL_BIT;
        }
        if result == 0 && after != before && process::owns_its_memory() {
            thread.hides_signal.set(after);
        }
        result
    }
}
