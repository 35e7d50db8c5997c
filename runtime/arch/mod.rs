//! Everything that depends on the processor, and the only assembly.

#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
mod native;

pub use native::*;

// Stable Rust cannot declare a thread-local variable without `std`, nor one that the hooks could name.
core::arch::global_asm!(
    ".pushsection .tbss.arcprof_local, \"awT\", @nobits",
    ".balign 16",
    ".globl arcprof_local",
    ".hidden arcprof_local",
    "arcprof_local: .zero {bytes}",
    ".popsection",
    bytes = const size_of::<crate::thread::Local>(),
);
