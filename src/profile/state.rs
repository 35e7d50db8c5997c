//! What a thread was doing when it was sampled.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    /// On a CPU, in a profile that cannot tell which of the next three it was.
    Running,
    User,
    /// In the kernel, in a system call or for a cause that is not known.
    Kernel,
    /// In the kernel without having asked: nearly always a page fault, else an interrupt.
    Fault,
    /// Off the CPU, in a profile that cannot tell which of the next two it was. Only the wall clock
    /// has these three.
    Waiting,
    Blocked,
    /// Able to run, but without a CPU.
    Ready,
    /// In a counting hook that the stack's innermost function called, or copying a large stack. It
    /// is part of no function's time, nor of the total.
    Overhead,
}

impl State {
    #[cfg(test)]
    pub const ALL: [Self; 8] = {
        use State::*;
        [Running, User, Kernel, Fault, Waiting, Blocked, Ready, Overhead]
    };

    pub fn is_running(self) -> bool {
        matches!(self, Self::Running | Self::User | Self::Kernel | Self::Fault)
    }

    pub fn is_in_kernel(self) -> bool {
        matches!(self, Self::Kernel | Self::Fault)
    }

    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Waiting | Self::Blocked | Self::Ready)
    }
}
