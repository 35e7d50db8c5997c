//! The frame that the kernel builds for a signal handler: return address, context, info, and at
//! some distance the vector registers.

use core::arch::naked_asm;

use super::number;
use crate::protocol::Sample;
use crate::sys::{SIGNAL_BIT, UNBLOCK};

/// The start of a `ucontext_t`.
#[repr(C)]
pub struct Context {
    _flags_link_and_stack: [u64; 5],
    general: [u64; 23],
    vector_state: usize,
    _reserved: [u64; 8],
    /// The signal mask to go back to.
    pub mask: u64,
}

impl Context {
    pub fn registers(&self) -> Sample {
        Sample { pc: self.general[16], sp: self.general[15], fp: self.general[10], ..Sample::default() }
    }

    /// Mends the pointers in a frame that was copied by `distance` bytes.
    pub fn moved_by(&mut self, distance: usize) {
        if self.vector_state != 0 {
            self.vector_state = self.vector_state.wrapping_add(distance);
        }
    }
}

/// Debuggers and unwinders know a signal frame by exactly these bytes.
#[unsafe(naked)]
pub unsafe extern "C" fn return_from_signal() {
    naked_asm!("mov rax, {}", "syscall", const number::SIGRETURN)
}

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
