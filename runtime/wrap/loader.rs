//! The dynamic loader: finding the functions that we hide, and noticing unloaded libraries.
//!
//! `dlopen` is left alone, because it searches the folders that its caller's library names.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use crate::measure::{life, mappings};
use crate::state::thread;
use crate::system::sys::SignalsBlocked;

#[link(name = "dl")]
unsafe extern "C" {
    fn dlsym(library: isize, name: *const c_char) -> usize;
    safe fn dlerror() -> *const c_char;
}

/// The definition of a name that ours hides.
pub struct Next {
    name: &'static str,
    address: AtomicUsize,
}

impl Next {
    /// `name` ends in a NUL.
    pub const fn new(name: &'static str) -> Self {
        Self { name, address: AtomicUsize::new(0) }
    }

    /// 0 if this C library has no such function, in which case no program calls it.
    #[inline(never)]
    pub fn get(&self) -> usize {
        const NEXT_LIBRARY: isize = -1;
        if self.address.load(Relaxed) == 0 {
            // SAFETY: the name ends in a NUL.
            self.address.store(unsafe { dlsym(NEXT_LIBRARY, self.name.as_ptr().cast()) }, Relaxed);
        }
        self.address.load(Relaxed)
    }
}

/// Keeps a failed look-up from showing in the program's `dlerror`.
pub fn clear_error() {
    dlerror();
}

wrappers! {
    fn dlclose(library: usize) -> c_int {
        life::catch_up();
        if let Some(thread) = thread::current() {
            mappings::announce_if_sampled(thread, &SignalsBlocked::new());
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
