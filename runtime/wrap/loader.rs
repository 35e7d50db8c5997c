//! The dynamic loader: noticing unloaded libraries.
//!
//! `dlopen` is left alone, because it searches the folders that its caller's library names.

use core::ffi::{CStr, c_char, c_int};

use crate::measure::{life, mappings};
use crate::state::thread;
use crate::system::sys::SignalsBlocked;

wrappers! {
    fn dlclose(library: usize) -> c_int {
        life::catch_up();
        if let Some(thread) = thread::current() {
            let signals = SignalsBlocked::new();
            crate::measure::patch::settle();
            thread.budget.has_just_announced.set(mappings::announce_if_sampled(thread, &signals));
            drop(signals);
            thread.budget.has_just_announced.set(false);
        }
        mappings::unloading(|| real::dlclose(library))
    }
}

/// gcc's AddressSanitizer otherwise aborts when it is not the first library loaded.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    const OPTIONS: &CStr = c"verify_asan_link_order=0";
    OPTIONS.as_ptr()
}
