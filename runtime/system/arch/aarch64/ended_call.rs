//! A system call that ended just before a signal arrived.
//!
//! Its result has replaced its first argument, which the kernel keeps nowhere else in the frame. So
//! the call can be recognised, but never made again.

use super::number::IO_URING_ENTER;
use super::signal::{Context, SYSCALL};
use crate::system::sys::{self, Errno};

pub struct EndedCall<'a>(&'a Context);

impl Context {
    /// A quick test, which passes for every call that we may have cut short.
    pub fn may_follow_call(&self) -> bool {
        self.result() == -i64::from(Errno::INTR.0) || self.general[8] == IO_URING_ENTER as u64
    }

    pub fn result(&self) -> i64 {
        self.general[0] as i64
    }

    pub fn ended_call(&mut self) -> Option<EndedCall<'_>> {
        let instruction = self.pc.wrapping_sub(SYSCALL.len() as u64);
        (self.may_follow_call() && sys::code_at(instruction) == Some(SYSCALL)).then_some(EndedCall(self))
    }
}

impl EndedCall<'_> {
    /// The second to the fourth, after the first, which is lost.
    pub fn arguments(&self) -> (Option<u64>, [u64; 3]) {
        (None, [self.0.general[1], self.0.general[2], self.0.general[3]])
    }

    pub fn number(&self) -> Option<usize> {
        Some(self.0.general[8] as usize)
    }

    pub fn may_be_ring_call(&self) -> bool {
        self.number() == Some(IO_URING_ENTER)
    }

    /// Tells that it cannot be done.
    pub fn restart(self, _number: usize) -> bool {
        false
    }

    /// Tells that it cannot be done.
    pub fn finish_ring_wait(self) -> bool {
        false
    }
}
