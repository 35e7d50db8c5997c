//! A system call that ended just before a signal arrived, and how to make it go on.
//!
//! Its result has replaced its number, which the kernel keeps nowhere else in the frame. The arguments
//! are still in their registers.

use core::arch::naked_asm;

use super::number::IO_URING_ENTER;
use super::signal::{Context, RAX, RCX, RIP, SYSCALL};
use crate::system::sys;

pub struct EndedCall<'a> {
    context: &'a mut Context,
    /// The code before its instruction.
    before: [u8; 96],
}

/// Places in `Context::general`, by the numbers that instructions give the registers.
const PLACES: [usize; 16] = [13, 14, 12, 11, 15, 10, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7];

/// How glibc's `syscall` loads its last argument. Its number came from its caller.
const GLIBC_SYSCALL: [u8; 5] = [0x4c, 0x8b, 0x4c, 0x24, 0x08];

impl Context {
    /// A quick test. The instruction leaves the address after itself in rcx.
    pub fn may_follow_call(&self) -> bool {
        self.general[RCX] == self.general[RIP]
    }

    pub fn result(&self) -> i64 {
        self.general[RAX] as i64
    }

    fn register(&self, number: u8) -> u64 {
        self.general.get(PLACES[usize::from(number & 15)]).copied().unwrap_or(0)
    }

    pub fn ended_call(&mut self) -> Option<EndedCall<'_>> {
        let instruction = self.general[RIP].wrapping_sub(SYSCALL.len() as u64);
        if !self.may_follow_call() || sys::code_at(instruction) != Some(SYSCALL) {
            return None;
        }
        let before = sys::code_at(instruction.wrapping_sub(96)).unwrap_or([0; _]);
        Some(EndedCall { context: self, before })
    }
}

impl EndedCall<'_> {
    /// The first, and the next three.
    pub fn arguments(&self) -> (Option<u64>, [u64; 3]) {
        (Some(self.context.register(7)), [6, 2, 10].map(|number| self.context.register(number)))
    }

    /// Known if the instruction just before set it, from a constant or from a register that was kept.
    pub fn number(&self) -> Option<usize> {
        let from_register = |number| Some(self.context.register(number) as u32 as usize);
        match self.before {
            // After the prefix 0x41 it is a move to r8d.
            [.., prefix, 0xb8, low, high, 0, 0] if prefix != 0x41 => {
                Some(u16::from_le_bytes([low, high]).into())
            }
            // From r12 to r15, and from rbx or rbp.
            [.., 0x44 | 0x4c, 0x89, operands @ (0xe0 | 0xe8 | 0xf0 | 0xf8)] => {
                from_register(8 + (operands >> 3 & 7))
            }
            [.., 0x89, operands @ (0xd8 | 0xe8)] => from_register(operands >> 3 & 7),
            _ => None,
        }
    }

    /// Whether anything suggests that the call was `io_uring_enter`. Its arguments must settle it.
    pub fn may_be_ring_call(&self) -> bool {
        let constant = (IO_URING_ENTER as u32).to_le_bytes();
        match self.number() {
            Some(number) => number == IO_URING_ENTER,
            None => {
                self.before.ends_with(&GLIBC_SYSCALL)
                    || self.before.windows(constant.len()).any(|bytes| bytes == constant)
                    || (0..16).any(|number| self.context.register(number) == IO_URING_ENTER as u64)
            }
        }
    }

    /// Has the call made again when the handler returns. Tells whether that can be done.
    pub fn restart(self, number: usize) -> bool {
        self.context.general[RAX] = number as u64;
        self.context.general[RIP] -= SYSCALL.len() as u64;
        true
    }

    /// For an `io_uring_enter` that has submitted its requests: has it wait when the handler returns,
    /// and then give the same result. Tells whether that can be done.
    pub fn finish_ring_wait(self) -> bool {
        self.context.general[RIP] = finish_wait as *const () as u64;
        true
    }
}

/// Entered with the registers that the call left, so rcx is where the program goes on. It keeps clear
/// of the red zone, and leaves the flags alone.
#[unsafe(naked)]
unsafe extern "C" fn finish_wait() {
    naked_asm!(
        ".cfi_startproc; .cfi_signal_frame; .cfi_def_cfa rsp, 0; .cfi_register rip, rcx",
        "lea rsp, [rsp - {red_zone}]; .cfi_adjust_cfa_offset {red_zone}",
        "push rcx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rip, 0",
        "push rsi; .cfi_adjust_cfa_offset 8; push rax; .cfi_adjust_cfa_offset 8",
        "mov esi, 0; mov eax, {enter}; syscall",
        "pop rax; .cfi_adjust_cfa_offset -8; pop rsi; .cfi_adjust_cfa_offset -8",
        "pop rcx; .cfi_adjust_cfa_offset -8; .cfi_register rip, rcx",
        "lea rsp, [rsp + {red_zone}]; .cfi_def_cfa_offset 0",
        "jmp rcx",
        ".cfi_endproc",
        red_zone = const super::RED_ZONE,
        enter = const IO_URING_ENTER,
    )
}
