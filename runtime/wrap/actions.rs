//! Signal actions: the program reads back what it set, while the kernel keeps our handler for the
//! sampling signal, and our stand-in for the program's handlers.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{SignalSet, arch};
use crate::measure::{life, sampler};
use crate::protocol::SIGNAL;
use crate::state::process;
use crate::state::wishes::{self, DEFAULT, IGNORE, Wish};
use crate::system::session;
use crate::system::sys::{self, SIGNAL_BIT};

const WITH_INFO: u32 = sys::WITH_INFO as u32;

/// libc's `struct sigaction`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Action {
    handler: usize,
    mask: SignalSet,
    flags: u32,
    restorer: usize,
}

impl Action {
    fn wished(wish: &Wish) -> Self {
        let mask = SignalSet::of(wish.mask.load(Relaxed));
        Self { handler: wish.handler.load(Acquire), mask, flags: wish.flags.load(Relaxed), restorer: 0 }
    }

    fn keep_as(&self, wish: &Wish, signal: c_int) {
        wish.mask.store(self.mask.first, Relaxed);
        wish.flags.store(self.flags, Relaxed);
        // A signal on its way to our stand-in still needs the function that it stood for.
        if signal == SIGNAL || self.wants_stand_in(signal) {
            wish.handler.store(self.handler, Release);
        }
    }

    fn plain(handler: usize) -> Self {
        Self { handler, mask: SignalSet::of(0), flags: 0, restorer: 0 }
    }

    /// Whether its signal can be sent again later. A fault cannot, nor one that resets the action, nor
    /// a real-time signal, which would lose its place in the queue.
    fn can_be_put_off(&self, signal: c_int) -> bool {
        const FAULTS: [c_int; 6] = [4, 5, 7, 8, 11, 31];
        const FIRST_REAL_TIME: c_int = 32;
        let is_repeatable = signal < FIRST_REAL_TIME && !FAULTS.contains(&signal);
        self.handler > IGNORE && u64::from(self.flags) & sys::ONCE == 0 && is_repeatable
    }

    fn wants_stand_in(&self, signal: c_int) -> bool {
        let wants_alternate_stack =
            self.handler > IGNORE && u64::from(self.flags) & sys::ON_ALTERNATE_STACK != 0;
        let is_for_fault = self.handler > IGNORE && crate::measure::patch::must_see(signal);
        self.handler != stand_in() && (wants_alternate_stack || is_for_fault || self.can_be_put_off(signal))
    }

    /// What to give the kernel in its place.
    fn adapted(mut self, signal: c_int) -> Self {
        self.mask.first &= !SIGNAL_BIT;
        if self.wants_stand_in(signal) {
            self.handler = stand_in();
            self.flags |= WITH_INFO;
            // Until the stand-in has left our stack, a sample would find it in use.
            self.mask.first |= SIGNAL_BIT;
        }
        self
    }

    /// Undoes `adapted`.
    fn restore(&mut self, wish: &Action) {
        self.mask.first = self.mask.first & !SIGNAL_BIT | wish.mask.first & SIGNAL_BIT;
        if self.handler == stand_in() {
            self.handler = wish.handler;
            self.flags = self.flags & !WITH_INFO | wish.flags & WITH_INFO;
        }
    }
}

fn stand_in() -> usize {
    arch::enter_program_handler as *const () as usize
}

/// `None` if the call is none of our business. In a `vfork` child it is not: the wishes are its
/// parent's, and it has no timer.
fn wish_for(signal: c_int) -> Option<&'static Wish> {
    life::catch_up();
    wishes::get(signal).filter(|_| session::get().is_some() && process::owns_its_memory())
}

// `sigset` is left out, because libraries have variables of that name, which ours would hide.
wrappers! {
    fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
        let Some(wish) = wish_for(signal) else { return real::sigaction(signal, new, old) };
        let (before, new) = (Action::wished(wish), new.as_ref().copied());
        if signal == SIGNAL {
            new.inspect(|new| new.keep_as(wish, signal));
            if !old.is_null() {
                old.write(before);
            }
            return 0;
        }
        let result = match new {
            Some(new) => install(signal, wish, &new, old),
            None => real::sigaction(signal, core::ptr::null(), old),
        };
        if let Some(old) = old.as_mut().filter(|_| result == 0) {
            old.restore(&before);
        }
        result
    }

    fn signal(number: c_int, handler: usize) -> usize {
        set_handler(number, handler, || real::signal(number, handler))
    }

    /// What `signal` means in strict ISO C.
    fn __sysv_signal(number: c_int, handler: usize) -> usize {
        set_handler(number, handler, || real::__sysv_signal(number, handler))
    }

    fn sysv_signal(number: c_int, handler: usize) -> usize {
        set_handler(number, handler, || real::sysv_signal(number, handler))
    }

    fn bsd_signal(number: c_int, handler: usize) -> usize {
        set_handler(number, handler, || real::bsd_signal(number, handler))
    }

    fn sigignore(number: c_int) -> c_int {
        set_handler(number, IGNORE, || real::sigignore(number) as usize).cast_signed().min(0) as c_int
    }
}

/// Gives the kernel the program's action, adapted.
///
/// # Safety
/// As for `sigaction`.
unsafe fn install(signal: c_int, wish: &Wish, action: &Action, old: *mut Action) -> c_int {
    let can_be_put_off = action.can_be_put_off(signal);
    if !can_be_put_off {
        sampler::admit(signal, false);
    }
    action.keep_as(wish, signal);
    wishes::set_stand_in(stand_in());
    // SAFETY: the caller vouches for the action and for `old`.
    let result = unsafe { real::sigaction(signal, &action.adapted(signal), old) };
    if result == 0 && can_be_put_off {
        sampler::admit(signal, true);
    }
    result
}

/// Returns the handler before, as `real` does.
fn set_handler(signal: c_int, handler: usize, real: impl FnOnce() -> usize) -> usize {
    let Some(wish) = wish_for(signal) else { return real() };
    let before = wish.handler.load(Acquire);
    if signal == SIGNAL {
        Action::plain(handler).keep_as(wish, signal);
        return before;
    }
    sampler::admit(signal, false);
    let replaced = real();
    // Each function has its own flags and mask, so the action is read back and then adapted.
    let mut action = Action::plain(DEFAULT);
    // SAFETY: both actions are valid.
    unsafe {
        if replaced != usize::MAX && real::sigaction(signal, core::ptr::null(), &raw mut action) == 0 {
            if action.wants_stand_in(signal) {
                install(signal, wish, &action, core::ptr::null_mut());
            } else {
                action.keep_as(wish, signal);
            }
        }
    }
    if replaced == stand_in() { before } else { replaced }
}
