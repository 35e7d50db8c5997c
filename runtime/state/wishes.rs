//! The signal actions that the program believes it has set.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use crate::protocol::SIGNAL;

/// The two handlers that are not functions.
pub const DEFAULT: usize = 0;
pub const IGNORE: usize = 1;

/// What the program asked for.
pub struct Wish {
    pub handler: AtomicUsize,
    pub mask: AtomicU64,
    pub flags: AtomicU32,
}

/// By signal number.
static WISHES: [Wish; 65] = [const {
    Wish { handler: AtomicUsize::new(DEFAULT), mask: AtomicU64::new(0), flags: AtomicU32::new(0) }
}; _];

pub fn get(signal: c_int) -> Option<&'static Wish> {
    WISHES.get(signal as usize)
}

/// Notes the handler that the program started with for the sampling signal.
pub fn inherit(handler: usize) {
    WISHES[SIGNAL as usize].handler.store(handler, Release);
}

/// The function that the runtime stands in for.
pub fn handler(signal: c_int) -> usize {
    get(signal).map_or(DEFAULT, |wish| wish.handler.load(Acquire))
}

/// The handler that the kernel is given in place of the program's.
static STAND_IN: AtomicUsize = AtomicUsize::new(usize::MAX);

pub fn set_stand_in(handler: usize) {
    STAND_IN.store(handler, Release);
}

pub fn is_stand_in(handler: usize) -> bool {
    STAND_IN.load(Acquire) == handler
}
