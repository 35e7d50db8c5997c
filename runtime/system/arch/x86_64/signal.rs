//! The frame that the kernel builds for a signal handler: return address, context, info, and at
//! some distance the vector registers.

use core::arch::naked_asm;

use super::number;
use crate::protocol::{Registers, X86_CONTEXT_PLACES};
use crate::system::sys::{self, Errno};

/// Places in `Context::general`.
const RSI: usize = 9;
pub(super) const RAX: usize = 13;
pub(super) const RCX: usize = 14;
const RSP: usize = 15;
pub(super) const RIP: usize = 16;

pub(super) const SYSCALL: [u8; 2] = [0x0f, 0x05];

/// The start of a `ucontext_t`.
#[repr(C)]
pub struct Context {
    _flags_link_and_stack: [u64; 5],
    pub(super) general: [u64; 23],
    vector_state: usize,
    _reserved: [u64; 8],
    /// The signal mask to go back to.
    pub mask: u64,
}

impl Context {
    pub fn registers(&self) -> Registers {
        Registers {
            pc: self.general[RIP],
            sp: self.general[RSP],
            general: X86_CONTEXT_PLACES.map(|place| self.general.get(place).copied().unwrap_or(0)),
        }
    }

    /// The number and the second argument of a system call that is about to be made again.
    pub fn next_call(&self) -> Option<(usize, u64)> {
        // The instruction leaves the address after itself in rcx.
        let pc = self.general[RIP];
        let is_rewound =
            self.general[RCX] == pc.wrapping_add(SYSCALL.len() as u64) && sys::code_at(pc) == Some(SYSCALL);
        is_rewound.then_some((self.general[RAX] as usize, self.general[RSI]))
    }

    /// Skips that call, as if it had failed.
    pub fn fail_call(&mut self, error: Errno) {
        self.general[RAX] = -error.0 as u64;
        self.general[RIP] += SYSCALL.len() as u64;
    }

    #[cfg(not(static_link))]
    pub fn set_pc(&mut self, pc: u64) {
        self.general[RIP] = pc;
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
