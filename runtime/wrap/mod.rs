//! The top floor: functions of the C library that the runtime stands in for, to follow the program
//! and to stay out of its sight.

use core::ffi::c_int;

use crate::system::imports;
use crate::system::sys::Errno;

/// Declares the functions that a module wraps. Each comes with a `real::NAME` that calls the next
/// definition, and `real::find` looks those up.
macro_rules! wrappers {
    ($($(#[$attribute:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        $(
            $(#[$attribute])*
            #[cfg_attr(static_link, unsafe(export_name = concat!("__wrap_", stringify!($name))))]
            #[cfg_attr(not(static_link), unsafe(no_mangle))]
            unsafe extern "C" fn $name($($argument: $type),*) -> $result {
                // SAFETY: the program calls this under the contract of the function that it replaces.
                unsafe { $body }
            }
        )*

        #[allow(dead_code)] // Some wrappers are built on another function.
        #[allow(private_interfaces)] // A wrapper's types are private to its module.
        pub(super) mod real {
            use super::*;

            crate::system::imports::next_definitions! {
                "__real_";
                $(fn $name($($argument: $type),*) -> $result;)*
            }
        }
    };
}

mod actions;
mod alternate_stack;
mod arch;
#[cfg(not(static_link))]
mod back_door;
mod environment;
mod exec;
#[cfg(not(static_link))]
mod loader;
mod locking;
mod masks;
mod next_program;
#[cfg(all(not(static_link), target_arch = "x86_64"))]
mod old_versions;
mod profiling;
mod stand_in;
mod start;
mod threads;
mod tracing;

/// Looks up every wrapped function now: later, another thread could be unloading a library.
fn find_real_functions() {
    #[cfg(not(static_link))]
    {
        imports::find();
        actions::real::find();
        alternate_stack::real::find();
        exec::real::find();
        loader::real::find();
        locking::real::find();
        masks::real::find();
        threads::real::find();
        profiling::find_next_hook();
        tracing::real::find();
        #[cfg(target_arch = "x86_64")]
        old_versions::find();
    }
}

/// Fails as a C function does.
fn fail(error: Errno) -> c_int {
    // SAFETY: every thread has an `errno`.
    unsafe { *imports::__errno_location() = error.0 };
    -1
}

/// Runs a C function, and returns what it left in `errno` in place of leaving it there.
fn with_errno_kept<T>(call: impl FnOnce() -> T) -> (T, Errno) {
    // SAFETY: every thread has an `errno`.
    unsafe {
        let errno = imports::__errno_location();
        let before = *errno;
        (call(), Errno(errno.replace(before)))
    }
}

/// libc's `sigset_t`. The kernel knows the first word only.
#[repr(C)]
#[derive(Clone, Copy)]
struct SignalSet {
    first: u64,
    _rest: [u64; 15],
}

impl SignalSet {
    const fn of(first: u64) -> Self {
        Self { first, _rest: [0; _] }
    }
}
