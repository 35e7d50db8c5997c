//! What a thread was doing when it was sampled.

use super::{Clock, Profile};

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

impl Profile {
    /// Whether all its running is divided into user and kernel time.
    pub fn tells_kernel_time(&self) -> bool {
        self.divides(State::Running)
    }

    /// Whether it has waiting, and all of that is divided into being blocked and being ready.
    pub fn tells_ready_time(&self) -> bool {
        self.clock == Clock::Wall && self.divides(State::Waiting)
    }

    /// Kinds of time and the timeline came into the file format together.
    fn divides(&self, undivided: State) -> bool {
        self.grain().is_some() && self.samples.iter().all(|sample| sample.state != undivided)
    }
}
