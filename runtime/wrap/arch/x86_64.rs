//! x86-64: the ways into and out of wrappers that Rust cannot express.

use core::arch::naked_asm;

use crate::system::arch::number;
use crate::system::sys::{SIGNAL_BIT, UNBLOCK};

static SAMPLING_SIGNAL: u64 = SIGNAL_BIT;

/// Stands in for a handler of the program. If `stand_in::prepare` moves the frame, this follows it.
/// Then it lets samples in again, and jumps to the handler.
#[unsafe(naked)]
pub unsafe extern "C" fn enter_program_handler(signal: i32, info: usize, context: usize) {
    naked_asm!(
        ".cfi_startproc",
        // A sanitizer may call us as a plain function, with no frame of the kernel's just above.
        "xor ecx, ecx; lea rax, [rsp + 8]; cmp rax, rdx; cmove rcx, rsp",
        "push rdi; push rsi; push rdx; .cfi_adjust_cfa_offset 24",
        "call {place}",
        "mov r8, rax; mov r9, rdx",
        "pop rdx; pop rsi; pop rdi; .cfi_adjust_cfa_offset -24",
        "add rdx, r9; add rsi, r9; add rsp, r9",
        "push rdi; push rsi; push rdx; .cfi_adjust_cfa_offset 24",
        "mov edi, {unblock}; lea rsi, [rip + {mask}]; xor edx, edx; mov r10d, 8; mov eax, {sigprocmask}; syscall",
        "pop rdx; pop rsi; pop rdi; .cfi_adjust_cfa_offset -24",
        "xor eax, eax",
        "jmp r8",
        ".cfi_endproc",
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
        "mov rsi, rsp",
        "push rax; .cfi_adjust_cfa_offset 8",
        "call {begin}",
        "pop rcx; .cfi_adjust_cfa_offset -8",
        "mov rdi, rdx",
        "jmp rax",
        ".cfi_endproc",
        begin = sym crate::wrap::threads::begin,
    )
}

/// The body of a function `(first, ...)` that calls `$target(first, array of the rest)`. Pushed over
/// the return address, the register arguments join up with those on the stack.
macro_rules! gather_arguments {
    ($target:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "pop r11; .cfi_def_cfa_offset 0; .cfi_register rip, r11",
            ".irp register, r9, r8, rcx, rdx, rsi",
            "push \\register; .cfi_adjust_cfa_offset 8",
            ".endr",
            "mov rsi, rsp",
            "push r11; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rip, 0",
            "call {target}",
            "mov r11, [rsp]; mov [rsp + 40], r11",
            "add rsp, 40; .cfi_def_cfa_offset 8; .cfi_offset rip, -8",
            "ret",
            ".cfi_endproc",
            target = sym $target,
        )
    };
}
pub(crate) use gather_arguments;
