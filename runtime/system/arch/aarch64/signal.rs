//! The frame that the kernel builds for a signal handler: info, context with a list of records for
//! the vector registers, and above them a frame record at which x29 points.

use core::arch::naked_asm;

use super::number;
use crate::protocol::Registers;
use crate::system::sys::{self, Errno};

/// The instruction `svc 0`.
pub(super) const SYSCALL: [u8; 4] = 0xd400_0001u32.to_le_bytes();

/// A `ucontext_t`.
#[repr(C)]
pub struct Context {
    _flags_link_and_stack: [u64; 5],
    /// The signal mask to go back to.
    pub mask: u64,
    _rest_of_mask: [u64; 16],
    _fault_address: u64,
    pub(super) general: [u64; 31],
    sp: u64,
    pub(super) pc: u64,
    _state_and_padding: [u64; 2],
    /// Each begins with a word whose low half is its kind, and whose high half its size in bytes.
    records: [u64; 512],
}

impl Context {
    pub fn registers(&self) -> Registers {
        Registers { pc: self.pc, sp: self.sp, general: self.general }
    }

    #[cfg(not(static_link))]
    pub fn set_pc(&mut self, pc: u64) {
        self.pc = pc;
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
