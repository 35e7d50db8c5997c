//! The frame that the kernel builds for a signal handler: info, context with a list of records for
//! the vector registers, and above them a frame record at which x29 points.

use core::arch::naked_asm;

use super::number;
use crate::protocol::Sample;
use crate::sys::{self, Errno, SIGNAL_BIT, UNBLOCK};

/// The size of a `siginfo_t`.
const INFO_BYTES: usize = 128;
/// The instruction `svc 0`.
const SYSCALL: [u8; 4] = 0xd400_0001u32.to_le_bytes();

/// A `ucontext_t`.
#[repr(C)]
pub struct Context {
    _flags_link_and_stack: [u64; 5],
    /// The signal mask to go back to.
    pub mask: u64,
    _rest_of_mask: [u64; 16],
    _fault_address: u64,
    general: [u64; 31],
    sp: u64,
    pc: u64,
    _state_and_padding: [u64; 2],
    /// Each begins with a word whose low half is its kind, and whose high half its size in bytes.
    records: [u64; 512],
}

impl Context {
    pub fn registers(&self) -> Sample {
        Sample { pc: self.pc, sp: self.sp, fp: self.general[29], lr: self.general[30], ..Sample::default() }
    }

    /// The number and the second argument of a system call that is about to be made.
    pub fn next_call(&self) -> Option<(usize, u64)> {
        (sys::code_at(self.pc) == Some(SYSCALL)).then_some((self.general[8] as usize, self.general[1]))
    }

    /// Skips that call, as if it had failed.
    pub fn fail_call(&mut self, error: Errno) {
        self.general[0] = -error.0 as u64;
        self.pc += SYSCALL.len() as u64;
    }

    /// Mends the pointers in a frame that was copied by `distance` bytes.
    pub fn moved_by(&mut self, distance: usize) {
        /// The record that points at those for which the context has no room, such as long SVE vectors.
        const EXTRA: u32 = 0x4558_5401;
        let mut rest = self.records.as_mut_slice();
        while let [head, pointer, ..] = rest {
            if *head as u32 == EXTRA {
                *pointer = pointer.wrapping_add(distance as u64);
            }
            let words = (*head >> 32) as usize / 8;
            let Some(next) = rest.get_mut(words..).filter(|_| words != 0) else { break };
            rest = next;
        }
    }
}

/// Debuggers and unwinders know a signal frame by exactly these instructions.
#[unsafe(naked)]
pub unsafe extern "C" fn return_from_signal() {
    naked_asm!("mov x8, {}", "svc 0", const number::SIGRETURN)
}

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
