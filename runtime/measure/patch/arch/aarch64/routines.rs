//! The counting that the stubs leave to the runtime, and the ways from there into Rust.
//!
//! No register or flag is free: a compiler that knows a callee keeps values in all that it leaves alone. A stub
//! has pushed a frame record with the program's return address. The unwind tables take that for the routine's
//! own, so to an unwinder a routine looks like the function that was called.

use core::arch::naked_asm;
use core::mem::offset_of;

use super::saving::call_rust;
use crate::measure::arch::count_in_table;
use crate::measure::patch::{loader, misses};
use crate::protocol::plan::GateMiss;
use crate::state::thread::{self, Local};
use crate::state::{counters, keys, process};

/// Declares a routine that a stub calls. Its operand is at `x30 + 8`.
macro_rules! routine {
    ($(#[$about:meta])* $name:ident: [$($body:expr),*], $($operands:tt)*) => {
        $(#[$about])*
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                ".cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8",
                "hint 34 // bti c",
                "mov x29, sp",
                $($body,)*
                ".cfi_endproc",
                multiplier = sym keys::MULTIPLIER,
                call_rust = sym call_rust,
                $($operands)*
            )
        }
    };
}

/// Runs the function `{rust}` with the arguments x15 and x17, and leaves its result in x16.
macro_rules! in_rust {
    () => {
        concat!(
            "str x30, [sp, -16]!; .cfi_adjust_cfa_offset 16\n",
            "adrp x16, {rust}; add x16, x16, :lo12:{rust}; bl {call_rust}\n",
            "ldr x30, [sp], 16; .cfi_adjust_cfa_offset -16",
        )
    };
}

/// Takes the signature off the return address in x17. Only x30 can be cleared by an instruction that all
/// processors accept. It changes x16.
macro_rules! unsign {
    () => {
        "mov x16, x30; mov x30, x17; hint 7; mov x17, x30; mov x30, x16"
    };
}

const COUNTERS: usize = offset_of!(Local, patched) + offset_of!(counters::Local, start);
const CHECKED_UNDER: usize = offset_of!(Local, patched) + offset_of!(counters::Local, checked_under);

routine! {
    /// Adds one to a site's counter. A new thread has no counters yet, and a fork wipes the multiplier.
    count_site: [
        "stp x15, x16, [sp, -32]!; .cfi_adjust_cfa_offset 32",
        "str x17, [sp, 16]",
        "adrp x17, :gottprel:arcprof_local; ldr x17, [x17, :gottprel_lo12:arcprof_local]",
        "mrs x16, tpidr_el0; add x16, x16, x17",
        "ldr x15, [x16, {checked_under}]; ldr x16, [x16, {counters}]",
        "adrp x17, {multiplier}; ldr x17, [x17, :lo12:{multiplier}]",
        "eor x15, x15, x17; cbnz x15, 5f; cbz x16, 5f",
        "2: ldr w17, [x30, 8]; add x16, x16, x17",
        // The store fails if a signal came in between, whose handler may have counted here too.
        "3: ldxr x17, [x16]; add x17, x17, 1; stxr w15, x17, [x16]; cbnz w15, 3b",
        "4: ldr x17, [sp, 16]; ldp x15, x16, [sp], 32; .cfi_adjust_cfa_offset -32",
        "ret; .cfi_adjust_cfa_offset 32",
        "5:",
        in_rust!(),
        "cbnz x16, 2b; b 4b"
    ],
    counters = const COUNTERS,
    checked_under = const CHECKED_UNDER,
    rust = sym find_counters,
}

/// The address of the calling thread's counters; 0 if it can have none.
extern "C" fn find_counters() -> usize {
    misses::if_recorded(|_, _| {});
    let (start, multiplier) = (counters::own().unwrap_or(0), keys::multiplier());
    // A signal handler may have forked just now, which the next call must notice.
    if multiplier != 0 || !process::is_enrolled() {
        thread::local().patched.checked_under.set(multiplier);
    }
    start
}

routine! {
    /// Counts a call by its return address, as the hooks do. The entry's name stands for the hook's address.
    count_entry: [
        "stp x9, x10, [sp, -96]!; .cfi_adjust_cfa_offset 96",
        "stp x11, x12, [sp, 16]; stp x13, x14, [sp, 32]; stp x15, x17, [sp, 48]",
        "mrs x9, nzcv; stp x9, x30, [sp, 64]; str x16, [sp, 80]",
        "ldr x17, [x29, 8]",
        unsign!(),
        "ldr w30, [x30, 8]",
        count_in_table!("x17"),
        "ldp x9, x30, [sp, 64]; msr nzcv, x9; ldr x16, [sp, 80]",
        "ldp x11, x12, [sp, 16]; ldp x13, x14, [sp, 32]; ldp x15, x17, [sp, 48]",
        "ldp x9, x10, [sp], 96; .cfi_adjust_cfa_offset -96",
        "ret; .cfi_adjust_cfa_offset 96",
        "7: mov x15, x17; mov x17, x30",
        in_rust!(),
        "b 5b"
    ],
    rust = sym misses::count_entry,
}

routine! {
    /// Puts in x17 where a call through a gate is to go on, and changes x16 too. x14 points at the `GateMiss`.
    pass_gate: [
        "stp x14, x15, [sp, -16]!; .cfi_adjust_cfa_offset 16",
        "add x14, x30, 8",
        "adrp x17, :gottprel:arcprof_local; ldr x17, [x17, :gottprel_lo12:arcprof_local]",
        "mrs x15, tpidr_el0; add x16, x15, x17",
        "ldr x16, [x16, {counters}]; cbz x16, 3f",
        "ldr w17, [x14, {binding}]; ldr x16, [x16, x17]",
        // The binding's key, less the thread pointer, is the slot's value with the multiplier mixed in.
        "sub x16, x16, x15",
        "adrp x17, {multiplier}; ldr x17, [x17, :lo12:{multiplier}]; eor x16, x16, x17",
        "ldrsw x17, [x14, {slot}]; ldr x17, [x14, x17]; eor x16, x16, x17; cbnz x16, 3f",
        // Threads that have no counters of their own share a key, but may not yet see the destination.
        "ldrsw x17, [x14, {destination}]; ldr x17, [x14, x17]; cbz x17, 3f",
        "2: ldp x14, x15, [sp], 16; .cfi_adjust_cfa_offset -16",
        "ret; .cfi_adjust_cfa_offset 16",
        "3: ldr x17, [x29, 8]",
        unsign!(),
        "mov x15, x14",
        in_rust!(),
        "mov x17, x16; b 2b"
    ],
    counters = const COUNTERS,
    binding = const offset_of!(GateMiss, binding),
    slot = const offset_of!(GateMiss, slot),
    destination = const offset_of!(GateMiss, destination),
    rust = sym misses::pass_gate,
}

/// Takes the place of the empty function that the loader calls. Any call may change x16.
#[unsafe(naked)]
pub unsafe extern "C" fn loader_changed() {
    naked_asm!(
        ".cfi_startproc",
        "str x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16",
        "adrp x16, {rust}; add x16, x16, :lo12:{rust}; bl {call_rust}",
        "ldr x30, [sp], 16; .cfi_def_cfa_offset 0; .cfi_restore x30",
        "ret",
        ".cfi_endproc",
        rust = sym loader::on_change,
        call_rust = sym call_rust,
    )
}
