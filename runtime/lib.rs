//! The part of arcprof that runs inside the profiled program: it counts calls and copies stacks.
//!
//! It is built twice: as a library to preload, and with `--cfg static_link` as an archive for static
//! programs. Hooks and signal handlers make raw system calls only, so they never allocate from the
//! heap, take a lock or touch `errno`.

#![no_std]

mod arch;
mod arcs;
mod mappings;
mod process;
#[allow(dead_code)] // Some of it serves the recorder alone.
mod protocol;
mod restart;
mod ring;
mod sampler;
mod session;
mod stack;
mod sys;
mod thread;
mod timer;
mod wrap;

/// Never reached: a test checks that the compiled runtime holds no call to it.
#[cfg(not(test))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    arch::trap()
}
