//! Letting the program's signal end a system call, even if ours was delivered first.
//!
//! A tick that lands in a call is signalled only once something else ends that call. If that is a
//! signal of the program's, the kernel still takes ours first, and our `SA_RESTART` decides for both:
//! a `read` that should fail with EINTR is set up to run again.

use crate::state::wishes::IGNORE;
use crate::system::arch::{self, number};
use crate::system::sys::{self, Errno, SIGNAL_BIT};

/// For a tick that found the thread in the kernel.
pub fn cancel_if_interrupted(context: &mut arch::Context) {
    if context.next_call().is_some_and(can_be_interrupted) && first_handler_interrupts(context.mask) {
        context.fail_call(Errno::INTR);
    }
}

/// `call` is the number and the second argument.
fn can_be_interrupted(call: (usize, u64)) -> bool {
    const FUTEX_OPERATION: u64 = 0x7f;
    const FUTEX_WAITS: [u64; 2] = [0, 9];
    match call {
        // Its other operations take locks, and always restart.
        (number::FUTEX, operation) => FUTEX_WAITS.contains(&(operation & FUTEX_OPERATION)),
        (number, _) => number::RESTARTABLE.contains(&number),
    }
}

/// Whether the next handler to run under `mask` was set without `SA_RESTART`.
fn first_handler_interrupts(mask: u64) -> bool {
    let waiting = sys::pending_signals() & !mask & !SIGNAL_BIT;
    let signals = (1..=64).filter(|&signal| waiting & sys::bit(signal) != 0);
    let first = signals.map(sys::action).find(|action| action.handler > IGNORE);
    first.is_some_and(|action| action.flags & sys::RESTART == 0)
}
