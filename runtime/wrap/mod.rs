//! The top floor: functions of the C library that the runtime stands in for, to follow the program
//! and to stay out of its sight.

use core::ffi::c_int;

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

        #[cfg(static_link)]
        #[allow(dead_code)] // Some wrappers are built on another function.
        mod real {
            use super::*;

            unsafe extern "C" {$(
                #[link_name = concat!("__real_", stringify!($name))]
                pub fn $name($($argument: $type),*) -> $result;
            )*}
        }

        #[cfg(not(static_link))]
        #[allow(dead_code)] // Some wrappers are built on another function.
        pub(super) mod real {
            use super::*;

            $(
                mod $name {
                    pub static NEXT: crate::wrap::Next = crate::wrap::Next::new(concat!(stringify!($name), "\0"));
                }

                pub(super) unsafe fn $name($($argument: $type),*) -> $result {
                    // SAFETY: the next definition has the same signature and contract.
                    unsafe { core::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>($name::NEXT.get())($($argument),*) }
                }
            )*

            pub fn find() {
                $($name::NEXT.get();)*
            }
        }
    };
}

mod actions;
mod alternate_stack;
mod arch;
mod environment;
mod exec;
#[cfg(not(static_link))]
mod loader;
mod masks;
mod profiling;
mod stand_in;
mod start;
mod threads;

#[cfg(not(static_link))]
use loader::Next;

/// Looks up every wrapped function now: `dlsym` is not safe in a signal handler or a `vfork` child.
fn find_real_functions() {
    #[cfg(not(static_link))]
    {
        actions::real::find();
        alternate_stack::real::find();
        exec::real::find();
        loader::real::find();
        masks::real::find();
        threads::real::find();
        profiling::find_next_hook();
        loader::clear_error();
    }
}

/// Fails as a C function does.
fn fail(error: Errno) -> c_int {
    unsafe extern "C" {
        safe fn __errno_location() -> *mut c_int;
    }
    // SAFETY: every thread has an `errno`.
    unsafe { *__errno_location() = error.0 };
    -1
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
