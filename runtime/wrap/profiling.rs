//! The C library's own profiling interface, which `-pg` programs call as they start and end.

use core::ffi::c_int;

use crate::measure::life;
use crate::state::process;

#[cfg(not(static_link))]
pub fn find_next_hook() {
    let next = crate::system::imports::Next::new("__cyg_profile_func_enter\0").get().unwrap_or(0);
    crate::measure::arcs::NEXT_ENTER_HOOK.store(next, core::sync::atomic::Ordering::Relaxed);
}

/// Doing nothing here keeps the C library from arming its timer.
#[unsafe(no_mangle)]
extern "C" fn __monstartup(_low: usize, _high: usize) {}

#[unsafe(no_mangle)]
extern "C" fn monstartup(_low: usize, _high: usize) {}

/// Doing nothing here keeps it from writing `gmon.out`.
#[unsafe(no_mangle)]
extern "C" fn _mcleanup() {}

/// The C library's is in one object with its entry hook, which would clash with ours.
#[cfg(static_link)]
#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(_function: usize, _site: usize) {}

#[unsafe(no_mangle)]
extern "C" fn moncontrol(resume: c_int) {
    life::catch_up();
    process::set_paused(resume == 0);
}
