//! What is known of a thread's stacks.

use core::cell::Cell;

use crate::system::sys::SignalStack;

/// Where a thread's stacks are.
pub struct Stacks {
    /// Of the thread's own stack; 0 if unknown.
    top: Cell<usize>,
    /// At least the size of that stack.
    limit: Cell<usize>,
    /// The alternate stack that the program believes is installed; empty for none.
    pub alternate: Cell<SignalStack>,
    /// The stack pointer that the outermost handler on an alternate stack interrupted.
    pub interrupted: Cell<usize>,
}

impl Stacks {
    pub fn set_own(&self, top: usize, limit: usize) {
        // With no limit, nothing else is mapped within this distance of the main stack.
        const FARTHEST: usize = 1 << 36;
        self.top.set(top & !7);
        self.limit.set(limit.min(FARTHEST));
    }

    pub fn top(&self) -> usize {
        self.top.get()
    }

    pub fn limit(&self) -> usize {
        self.limit.get()
    }

    /// How far below the top `sp` is, if it can be on the thread's own stack.
    pub fn depth(&self, sp: usize) -> Option<usize> {
        self.top().checked_sub(sp).filter(|&depth| depth <= self.limit.get())
    }
}
