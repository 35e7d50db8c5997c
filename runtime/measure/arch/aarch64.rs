//! The functions that instrumented code calls on every entry.
//!
//! Compilers treat them as ordinary functions here, so they may change every scratch register.
//! They use ARMv8.0 instructions and hints only.

use core::arch::naked_asm;

use crate::measure::arcs::{self, NEXT_ENTER_HOOK};
use crate::state::keys;

/// Adds one to the arc's counter and goes on, or branches to `7` if the thread's table has none.
/// The site, with the function mixed in, is in `$site`. It changes x9 to x15 only.
///
/// x9 holds the key, x10 the thread pointer, x11 the address of `Local` and x12 the counter's.
macro_rules! count_in_table {
    ($site:literal) => {
        concat!(
            "adrp x11, :gottprel:arcprof_local; ldr x11, [x11, :gottprel_lo12:arcprof_local]\n",
            "mrs x10, tpidr_el0\n",
            // An ifunc resolver can run before the loader has relocated us, and in a static program
            // before there is any thread-local storage.
            "cbz x11, 5f; cbz x10, 5f\n",
            "adrp x9, {multiplier}; ldr x9, [x9, :lo12:{multiplier}]\n",
            concat!("madd x9, ", $site, ", x9, x30\n"),
            "add x11, x10, x11\n",
            "mov x15, x9\n",
            // The mask is read before the address each time, so that it fits even if a signal
            // handler has changed tables.
            "2: ldr x13, [x11, 8]; ldr x12, [x11]\n",
            "and x14, x15, x13; add x12, x12, x10; add x12, x12, x14\n",
            "ldr x14, [x12], 8\n",
            "cmp x14, x9; b.eq 3f\n",
            // Search on to an unused counter, once around at most.
            "cbz x14, 7f\n",
            "add x15, x15, 16; sub x14, x15, x9; cmp x14, x13; b.ls 2b\n",
            "b 7f\n",
            // The store fails if a signal came in between, whose handler may have counted here too.
            "3: ldxr x14, [x12]; add x14, x14, 1; stxr w13, x14, [x12]; cbnz w13, 3b\n",
            "5:",
        )
    };
}
#[cfg(not(static_link))]
pub(crate) use count_in_table;

/// `gcc` passes the callee's return address in x0, and can be told to keep no frame record. Older
/// versions of `clang` pass nothing, and always keep one. The code before the call tells which.
macro_rules! mcount {
    () => {
        naked_asm!(
            ".cfi_startproc",
            "hint 34 // bti c",
            "ldp w9, w10, [x30, -16]; ldur w11, [x30, -8]",
            "mov w12, 0x03e0; movk w12, 0xaa1e, lsl 16 // mov x0, x30",
            "cmp w9, w12; ccmp w10, w12, 4, ne; ccmp w11, w12, 4, ne",
            "b.eq 1f",
            // Only x30 can be cleared of its signature by an instruction that all processors accept.
            "str x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16",
            "ldr x30, [x29, 8]",
            "hint 7 // xpaclri",
            "mov x0, x30",
            "ldr x30, [sp], 16; .cfi_def_cfa_offset 0; .cfi_restore x30",
            "1:",
            count_in_table!("x0"),
            "ret",
            "7: stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8",
            "mov x29, sp",
            "mov x1, x30; mov x2, 0",
            "bl {count}",
            "ldp x29, x30, [sp], 16; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
            "ret",
            ".cfi_endproc",
            multiplier = sym keys::MULTIPLIER,
            count = sym arcs::count,
        )
    };
}

/// Called by `-pg` code after it has set up its frame.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn _mcount() {
    mcount!()
}

/// The C library exports it under this name too.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn mcount() {
    mcount!()
}

/// Called by `-finstrument-functions` code. Another library's hook of this name still runs.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __cyg_profile_func_enter(function: usize, site: usize) {
    naked_asm!(
        ".cfi_startproc",
        "hint 34 // bti c",
        "mov x2, {factor} & 0xffff; movk x2, {factor} >> 16, lsl 16",
        "madd x2, x0, x2, x1",
        count_in_table!("x2"),
        "adrp x16, {next}; ldr x16, [x16, :lo12:{next}]",
        "cbz x16, 6f",
        "br x16",
        "6: ret",
        "7: stp x29, x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24",
        "mov x29, sp",
        "stp x0, x1, [sp, 16]",
        "mov x2, x0; mov x0, x1; mov x1, x30",
        "bl {count}",
        "ldp x0, x1, [sp, 16]",
        "ldp x29, x30, [sp], 32; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
        "b 5b",
        ".cfi_endproc",
        factor = const crate::protocol::FUNCTION_FACTOR,
        multiplier = sym keys::MULTIPLIER,
        count = sym arcs::count,
        next = sym NEXT_ENTER_HOOK,
    )
}
