//! Threads that are created past our `pthread_create`.
//!
//! Preloading catches only the look-ups that begin before us. `dlsym(RTLD_NEXT)` in a library, as in
//! jemalloc, begins after us; so do `dlsym` on the C library's handle, and `RTLD_DEEPBIND`. They all
//! end at the C library's symbol table, so its entry for the function is pointed at a second wrapper.
//! No code is changed. Wrapping `dlsym` would not do, since it answers according to who called it.

use core::ffi::c_int;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::threads;
use crate::system::imports::ThreadAttributes;
use crate::system::libraries::{self, Version};
use crate::system::sys::File;

type Create = unsafe extern "C" fn(usize, *const ThreadAttributes, usize, usize) -> c_int;

/// The C library's own function.
static ORIGINAL: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// There must be no other thread.
pub unsafe fn guard() -> Option<()> {
    // Other libraries stand in for `pthread_create` too, but only glibc has this.
    let is_glibc = |library: &&libraries::Library| {
        library.function(c"__pthread_unwind_next", Version::Default).is_some()
    };
    // SAFETY: there is no other thread to unload a library.
    let glibc = unsafe { libraries::after_ours() }.find(is_glibc)?;
    let original = glibc.function(c"pthread_create", Version::Default)?;
    ORIGINAL.store(original, Relaxed);
    // The table is read-only, and can share its pages with code. This way their protection stays.
    let memory = File::open(c"/proc/self/mem", File::READ_WRITE)?;
    let value = (create as Create as usize).wrapping_sub(glibc.bias());
    glibc.find(c"pthread_create", |symbol, _| {
        if symbol.value.wrapping_add(glibc.bias()) == original {
            // SAFETY: the entry then names a function that does the same.
            unsafe { memory.write_at(&value.to_ne_bytes(), (&raw const symbol.value).addr()) };
        }
        None
    })
}

unsafe extern "C" fn create(
    handle: usize,
    attributes: *const ThreadAttributes,
    function: usize,
    argument: usize,
) -> c_int {
    // SAFETY: this is called as `pthread_create`, and only once `ORIGINAL` is set.
    unsafe {
        let original = core::mem::transmute::<usize, Create>(ORIGINAL.load(Relaxed));
        threads::create(attributes, function, argument, |function, argument| {
            original(handle, attributes, function, argument)
        })
    }
}
