//! The part of arcprof that runs inside the profiled program: it counts calls and copies stacks.
//!
//! It is built twice: as a library to preload, and with `--cfg static_link` as an archive for static
//! programs. Hooks and signal handlers make raw system calls only, so they never allocate from the
//! heap, take a lock or touch `errno`.
//!
//! It has floors, and each may use only those before it in this table. Assembly lives in their
//! `arch` folders.
//!
//! | Floor | Job |
//! | --- | --- |
//! | `protocol` | The layout of the memory that is shared with the recorder |
//! | `system` | System calls, and that memory |
//! | `state` | What is kept for each thread and for the process |
//! | `measure` | Counting and sampling |
//! | `wrap` | Standing in for functions of the C library |

#![no_std]

mod measure;
#[allow(dead_code)] // Some of it serves the recorder alone.
mod protocol;
mod state;
mod system;
mod wrap;

/// Never reached: a test checks that the compiled runtime holds no call to it.
#[cfg(not(test))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    system::arch::trap()
}
