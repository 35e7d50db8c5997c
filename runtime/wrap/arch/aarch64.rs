//! AArch64: the ways into and out of wrappers that Rust cannot express.
//!
//! Jumps into the program go through x16, which its BTI landing pads accept.

use core::arch::naked_asm;

use crate::system::arch::number;
use crate::system::sys::{SIGNAL_BIT, UNBLOCK};

/// The size of a `siginfo_t`.
const INFO_BYTES: usize = 128;

static SAMPLING_SIGNAL: u64 = SIGNAL_BIT;

/// Stands in for a handler of the program. If `stand_in::prepare` moves the frame, this follows it.
/// Then it lets samples in again, and jumps to the handler.
#[unsafe(naked)]
pub unsafe extern "C" fn enter_program_handler(signal: i32, info: usize, context: usize) {
    naked_asm!(
        ".cfi_startproc",
        "hint 34 // bti c",
        // A sanitizer may call us as a plain function, with no frame of the kernel's just above.
        "mov x9, sp; add x10, x9, {info_bytes}; cmp x10, x2; csel x3, x9, xzr, eq",
        "stp x29, x30, [sp, -48]!; .cfi_def_cfa_offset 48; .cfi_offset x29, -48; .cfi_offset x30, -40",
        "mov x29, sp",
        "stp x0, x1, [sp, 16]; str x2, [sp, 32]",
        "bl {place}",
        "mov x16, x0",
        "ldp x9, x10, [sp, 16]; ldr x11, [sp, 32]",
        "ldp x29, x30, [sp], 48; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
        "add x10, x10, x1; add x11, x11, x1; add x29, x29, x1; add sp, sp, x1",
        "mov x0, {unblock}; adrp x1, {mask}; add x1, x1, :lo12:{mask}; mov x2, 0; mov x3, 8",
        "mov x8, {sigprocmask}; svc 0",
        "mov x0, x9; mov x1, x10; mov x2, x11",
        "br x16",
        ".cfi_endproc",
        info_bytes = const INFO_BYTES,
        place = sym crate::wrap::stand_in::prepare,
        unblock = const UNBLOCK,
        mask = sym SAMPLING_SIGNAL,
        sigprocmask = const number::SIGPROCMASK,
    )
}

/// A new thread's first function. It jumps to the program's, so that no frame of ours stays on the
/// stack.
#[unsafe(naked)]
pub unsafe extern "C" fn enter_thread(record: usize) -> usize {
    naked_asm!(
        ".cfi_startproc",
        "hint 34 // bti c",
        "mov x1, sp",
        "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8",
        "mov x29, sp",
        "bl {begin}",
        "ldp x29, x30, [sp], 16; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
        "mov x16, x0; mov x0, x1",
        "br x16",
        ".cfi_endproc",
        begin = sym crate::wrap::threads::begin,
    )
}

/// The body of a function `(first, ...)` that calls `$target(first, array of the rest)`. Stored at
/// the top of its frame, the register arguments join up with those on the stack.
macro_rules! gather_arguments {
    ($target:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "hint 34 // bti c",
            "stp x29, x30, [sp, -80]!; .cfi_def_cfa_offset 80; .cfi_offset x29, -80; .cfi_offset x30, -72",
            "mov x29, sp",
            "str x1, [sp, 24]; stp x2, x3, [sp, 32]; stp x4, x5, [sp, 48]; stp x6, x7, [sp, 64]",
            "add x1, sp, 24",
            "bl {target}",
            "ldp x29, x30, [sp], 80; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
            "ret",
            ".cfi_endproc",
            target = sym $target,
        )
    };
}
pub(crate) use gather_arguments;
