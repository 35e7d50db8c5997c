//! Calling Rust from where every register is live.

use core::arch::naked_asm;
use core::sync::atomic::AtomicBool;

pub static HAS_SVE: AtomicBool = AtomicBool::new(false);
pub static HAS_SME: AtomicBool = AtomicBool::new(false);

/// Repeats an instruction for `\n` from 0 to 15, or to 31.
macro_rules! for_each_register {
    (16, $instruction:literal) => {
        concat!(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n", $instruction, "\n.endr\n")
    };
    (32, $instruction:literal) => {
        concat!(
            for_each_register!(16, $instruction),
            ".irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n",
            $instruction,
            "\n.endr\n"
        )
    };
}

/// Calls the function in x16 with the arguments x15 and x17. Its result goes in x16, and all else is kept.
///
/// A system call clears the predicates and the upper parts of SVE's vectors, and leaves SME's streaming mode, in
/// which compiled code could not run anyway. Bit 0 of x19 says whether that mode was on, and bit 1 whether the
/// processor has SVE outside it. The predicates, with the first-fault register, take the room of three vectors.
#[unsafe(naked)]
pub unsafe extern "C" fn call_rust() {
    naked_asm!(
        ".cfi_startproc",
        ".arch_extension sve",
        ".arch_extension sme",
        "stp x29, x30, [sp, -192]!; .cfi_def_cfa_offset 192; .cfi_offset x29, -192; .cfi_offset x30, -184",
        "mov x29, sp; .cfi_def_cfa_register x29",
        "stp x0, x1, [sp, 16]; stp x2, x3, [sp, 32]; stp x4, x5, [sp, 48]; stp x6, x7, [sp, 64]",
        "stp x8, x9, [sp, 80]; stp x10, x11, [sp, 96]; stp x12, x13, [sp, 112]; stp x14, x15, [sp, 128]",
        "stp x17, x18, [sp, 144]; str x19, [sp, 160]; .cfi_offset x19, -32",
        "mrs x0, nzcv; mrs x1, fpsr; stp x0, x1, [sp, 168]",
        "adrp x19, {has_sme}; ldrb w19, [x19, :lo12:{has_sme}]",
        "cbz x19, 2f; mrs x19, svcr; and x19, x19, 1",
        "2: adrp x0, {has_sve}; ldrb w0, [x0, :lo12:{has_sve}]; orr x19, x19, x0, lsl 1",
        "cbnz x19, 3f",
        "sub sp, sp, 512",
        for_each_register!(32, "str q\\n, [sp, 16 * \\n]"),
        "b 5f",
        "3: addvl sp, sp, -32",
        for_each_register!(32, "str z\\n, [sp, \\n, mul vl]"),
        "addvl sp, sp, -3",
        for_each_register!(16, "str p\\n, [sp, \\n, mul vl]"),
        "tbnz x19, 0, 4f; rdffr p0.b; str p0, [sp, 16, mul vl]; b 5f",
        "4: smstop sm",
        "5: mov x0, x15; mov x1, x17; blr x16; mov x16, x0",
        "cbnz x19, 6f",
        for_each_register!(32, "ldr q\\n, [sp, 16 * \\n]"),
        "b 9f",
        "6: tbnz x19, 0, 7f; ldr p0, [sp, 16, mul vl]; wrffr p0.b; b 8f",
        "7: smstart sm",
        "8:",
        for_each_register!(16, "ldr p\\n, [sp, \\n, mul vl]"),
        "addvl sp, sp, 3",
        for_each_register!(32, "ldr z\\n, [sp, \\n, mul vl]"),
        "9: mov sp, x29",
        "ldp x0, x1, [sp, 168]; msr nzcv, x0; msr fpsr, x1",
        "ldp x0, x1, [sp, 16]; ldp x2, x3, [sp, 32]; ldp x4, x5, [sp, 48]; ldp x6, x7, [sp, 64]",
        "ldp x8, x9, [sp, 80]; ldp x10, x11, [sp, 96]; ldp x12, x13, [sp, 112]; ldp x14, x15, [sp, 128]",
        "ldp x17, x18, [sp, 144]; ldr x19, [sp, 160]; .cfi_restore x19",
        "ldp x29, x30, [sp], 192; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30",
        "ret",
        ".cfi_endproc",
        has_sve = sym HAS_SVE,
        has_sme = sym HAS_SME,
    )
}
