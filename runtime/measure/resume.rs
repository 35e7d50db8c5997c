//! Going on with a wait that our own signal has ended.
//!
//! The kernel raises a tick's signal on the way back to user code, so as a rule it ends no wait. But
//! io_uring does that work before it sleeps, and old kernels and gVisor raise the signal at once.

use core::sync::atomic::Ordering::Relaxed;

use crate::protocol::{SIGNAL, Slot, flag};
use crate::state::thread::Thread;
use crate::state::wishes::{self, IGNORE};
use crate::system::arch::{self, EndedCall, number};
use crate::system::session::Session;
use crate::system::sys::{self, Errno, SIGNAL_BIT, syscall};

/// Where a thread is, closely enough to tell one call from another.
fn position(context: &arch::Context) -> (u64, u64) {
    let registers = context.registers();
    (registers.pc, registers.sp)
}

/// Notes that a handler of the program's is about to run. A tick during its return would look just
/// like one that ended the wait, and going on would then swallow the program's wake-up.
pub fn note_handler(thread: &Thread, context: &arch::Context) {
    if context.may_follow_call() {
        thread.handled_at.set(position(context));
    }
}

/// For every tick.
pub fn after_tick(session: &Session, thread: &Thread, slot: &Slot, context: &mut arch::Context) {
    if !context.may_follow_call() {
        return;
    }
    let (result, mask, here) = (context.result(), context.mask, position(context));
    let has_failed = result == -i64::from(Errno::INTR.0);
    let Some(call) = context.ended_call() else { return };
    let is_ring = is_ring_wait(&call, (!has_failed).then_some(result));
    if !(is_ring || has_failed && session.ticks_end_waits) {
        return;
    }
    if thread.handled_at.get() == here {
        return thread.handled_at.set((0, 0));
    }
    if program_signal_waits(mask) {
        return;
    }
    let number = if is_ring {
        Some(number::IO_URING_ENTER)
    } else {
        call.number().filter(|call| number::WAITS.contains(call))
    };
    let goes_on = number.is_some_and(|number| {
        all_handlers_are_seen() && if has_failed { call.restart(number) } else { call.finish_ring_wait() }
    });
    if goes_on {
        return;
    }
    session.header.waits_cut_short.fetch_add(1, Relaxed);
    if is_ring && thread.timers.keep_to_user_time() {
        slot.flags.fetch_or(flag::USER_TIME_ONLY, Relaxed);
    }
}

/// Whether it is an `io_uring_enter` that was to wait. One that submitted requests returns their
/// number, whether or not its wait was cut short. If it was not, waiting again returns at once.
fn is_ring_wait(call: &EndedCall, submitted: Option<i64>) -> bool {
    const WAIT: u32 = 1;
    const REGISTERED_RING: u32 = 16;
    const ALL_FLAGS: u32 = 0xfff;
    const MOST_COMPLETIONS: u32 = 1 << 16;
    const MOST_DESCRIPTORS: u32 = 1 << 24;
    let (ring, others) = call.arguments();
    let [requests, completions, flags] = others.map(|argument| argument as u32);
    let is_ring = |ring: u32| {
        // SAFETY: with nothing to submit or wait for, the call only checks that this is a ring.
        ring < MOST_DESCRIPTORS
            && unsafe { syscall!(IO_URING_ENTER, ring, 0, 0, flags & REGISTERED_RING) }.is_ok()
    };
    (flags & WAIT != 0 && flags <= ALL_FLAGS && (1..=MOST_COMPLETIONS).contains(&completions))
        && submitted.is_none_or(|submitted| submitted > 0 && submitted == i64::from(requests))
        && call.may_be_ring_call()
        && ring.is_none_or(|ring| is_ring(ring as u32))
}

/// Whether a handler will run under `mask` as soon as ours returns, which would have ended the wait too.
fn program_signal_waits(mask: u64) -> bool {
    let waiting = sys::pending_signals() & !mask & !SIGNAL_BIT;
    (1..=64).any(|signal| waiting & sys::bit(signal) != 0 && sys::action(signal).handler > IGNORE)
}

/// Whether `note_handler` hears of every handler that could have ended a wait.
fn all_handlers_are_seen() -> bool {
    /// Faults and `abort` do not come during a wait, and the last two are the C library's own.
    const NO_WAKE_UPS: [i32; 10] = [SIGNAL, 4, 5, 6, 7, 8, 11, 31, 32, 33];
    (1..=64).filter(|signal| !NO_WAKE_UPS.contains(signal)).all(|signal| {
        let action = sys::action(signal);
        // The kernel keeps the flags of a handler that has reset itself.
        wishes::is_stand_in(action.handler) || action.handler <= IGNORE && action.flags & sys::ONCE == 0
    })
}
