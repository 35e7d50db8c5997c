//! The ways from the stubs and the loader into Rust.
//!
//! No register is free there: a compiler that knows a callee keeps values in all that it leaves alone. The
//! stubs jump here with the program's return address on top of the stack, and rax and rcx saved in the red
//! zone, so to an unwinder these look like the function that was called.

use core::arch::naked_asm;

use super::watched;
use crate::measure::patch::{loader, misses};
use crate::state::keys;
use crate::system::arch::number;

/// Declares a routine that runs `$body` below the red zone, with rcx, rdx, rsi and rdi pushed, so that the
/// return address is at `rsp + 160`. It ends with `$leave`.
macro_rules! routine {
    ($(#[$about:meta])* $name:ident: [$($body:literal),*], leave: $leave:literal, $($operands:tt)*) => {
        $(#[$about])*
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                "lea rsp, [rsp - 128]; .cfi_adjust_cfa_offset 128",
                ".irp register, rcx, rdx, rsi, rdi",
                "push \\register; .cfi_adjust_cfa_offset 8",
                ".endr",
                $($body,)*
                ".irp register, rdi, rsi, rdx, rcx",
                "pop \\register; .cfi_adjust_cfa_offset -8",
                ".endr",
                "lea rsp, [rsp + 128]; .cfi_adjust_cfa_offset -128",
                $leave,
                ".cfi_endproc",
                call_rust = sym call_rust,
                $($operands)*
            )
        }
    };
}

routine! {
    /// The first counter that an entry tried was another's. rax names the entry, and rcx is where to go on.
    /// This searches on as the hooks do, with the key in rdx and the distance in rsi.
    entry_miss: [
        "mov rdx, [rsp + 160]; imul rdx, [rip + {multiplier}]; add rdx, rax",
        "mov rcx, [rip + arcprof_local@gottpoff]",
        "xor esi, esi",
        "2: lea rdi, [rdx + rsi]; and rdi, fs:[rcx + 8]; add rdi, fs:[rcx]",
        "cmp rdx, fs:[rdi]; je 4f",
        "cmp qword ptr fs:[rdi], 0; je 3f",
        "add rsi, 16; cmp rsi, fs:[rcx + 8]; jbe 2b",
        "3: mov rdi, [rsp + 160]; mov rsi, rax; lea rax, [rip + {count}]; call {call_rust}; jmp 5f",
        "4: inc qword ptr fs:[rdi + 8]",
        "5:"
    ],
    leave: "jmp rcx",
    multiplier = sym keys::MULTIPLIER,
    count = sym misses::count_entry,
}

routine! {
    /// rcx points at the gate's `GateMiss`.
    gate_miss: ["mov rdi, rcx; mov rsi, [rsp + 160]; lea rax, [rip + {pass}]; call {call_rust}"],
    leave: "jmp rax",
    pass = sym misses::pass_gate,
}

routine! {
    /// Takes the place of the empty function that the loader calls.
    loader_changed: [
        "push rax; .cfi_adjust_cfa_offset 8",
        "lea rax, [rip + {changed}]; call {call_rust}",
        "pop rax; .cfi_adjust_cfa_offset -8"
    ],
    leave: "ret",
    changed = sym loader::on_change,
}

/// Calls the function in rax, and keeps the registers that a routine has not pushed.
///
/// The runtime is compiled without AVX, so the upper halves of the vector registers are safe.
#[unsafe(naked)]
unsafe extern "C" fn call_rust() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbp, 0",
        "mov rbp, rsp; .cfi_def_cfa_register rbp",
        "push r8; push r9; push r10; push r11",
        "sub rsp, 256; and rsp, -16",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "call rax",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "lea rsp, [rbp - 32]",
        "pop r11; pop r10; pop r9; pop r8",
        "pop rbp; .cfi_def_cfa rsp, 8; .cfi_restore rbp",
        "ret",
        ".cfi_endproc",
    )
}

/// Goes on to the C library's function in r11, which makes the system call in edi. One that can fork or
/// take `gs` goes through `watched::watched`.
#[unsafe(naked)]
pub unsafe extern "C" fn watch() {
    naked_asm!(
        ".cfi_startproc",
        ".irp call, {clone}, {fork}, {clone3}, {arch_prctl}",
        "cmp edi, \\call; je 2f",
        ".endr",
        "jmp r11",
        "2: push r11; .cfi_adjust_cfa_offset 8",
        "call {watched}",
        "pop rcx; .cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
        clone = const 56,
        fork = const 57,
        clone3 = const 435,
        arch_prctl = const number::ARCH_PRCTL,
        watched = sym watched::watched,
    )
}
