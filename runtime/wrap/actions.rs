//! Signal actions: the program reads back what it set, while the kernel keeps our handler for the
//! sampling signal, and our stand-in for the program's handlers.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use super::SignalSet;
use crate::protocol::SIGNAL;
use crate::sampler::{self, SignalInfo};
use crate::sys::{self, KernelAction, SIGNAL_BIT};
use crate::{arch, process, session};

const DEFAULT: usize = 0;
const IGNORE: usize = 1;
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

/// What the program asked for.
struct Wish {
    handler: AtomicUsize,
    mask: AtomicU64,
    flags: AtomicU32,
}

/// By signal number.
static WISHES: [Wish; 65] = [const {
    Wish { handler: AtomicUsize::new(DEFAULT), mask: AtomicU64::new(0), flags: AtomicU32::new(0) }
}; _];
static OURS: &Wish = &WISHES[SIGNAL as usize];

impl Wish {
    fn get(&self) -> Action {
        let mask = SignalSet::of(self.mask.load(Relaxed));
        Action { handler: self.handler.load(Acquire), mask, flags: self.flags.load(Relaxed), restorer: 0 }
    }

    fn set(&self, signal: c_int, action: &Action) {
        self.mask.store(action.mask.first, Relaxed);
        self.flags.store(action.flags, Relaxed);
        // A signal on its way to our stand-in still needs the function that it stood for.
        if signal == SIGNAL || action.wants_stand_in(signal) {
            self.handler.store(action.handler, Release);
        }
    }
}

impl Action {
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
        self.handler != stand_in() && (wants_alternate_stack || self.can_be_put_off(signal))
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
    process::catch_up();
    WISHES.get(signal as usize).filter(|_| session::get().is_some() && process::owns_its_memory())
}

// `sigset` is left out, because libraries have variables of that name, which ours would hide.
wrappers! {
    fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
        let Some(wish) = wish_for(signal) else { return real::sigaction(signal, new, old) };
        let (before, new) = (wish.get(), new.as_ref().copied());
        if signal == SIGNAL {
            new.inspect(|new| wish.set(signal, new));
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
    wish.set(signal, action);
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
        wish.set(signal, &Action::plain(handler));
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
                wish.set(signal, &action);
            }
        }
    }
    if replaced == stand_in() { before } else { replaced }
}

/// Notes the action that the program started with for the sampling signal.
pub fn inherit(action: &KernelAction) {
    OURS.handler.store(action.handler, Release);
}

/// The function that our stand-in stands for.
pub fn program_handler(signal: c_int) -> usize {
    WISHES.get(signal as usize).map_or(DEFAULT, |wish| wish.handler.load(Acquire))
}

/// Does what the program wished with a signal of our number that our timers did not send.
pub fn deliver_to_program(info: &SignalInfo, context: &arch::Context) {
    match program_handler(SIGNAL) {
        IGNORE => {}
        DEFAULT => {
            // SAFETY: the default action calls no function.
            unsafe { sys::set_sampling_action(&KernelAction::default()) };
            let _ = sys::signal_thread(sys::tid(), SIGNAL);
        }
        handler => {
            // SAFETY: the program gave it as a handler, and one of one argument ignores the rest.
            let handler = unsafe {
                core::mem::transmute::<usize, extern "C" fn(c_int, &SignalInfo, &arch::Context)>(handler)
            };
            handler(SIGNAL, info, context);
        }
    }
}
