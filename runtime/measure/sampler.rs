//! The signal handler: decides what an interruption stands for, and sends the stack.

use core::ffi::c_int;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{pacing, restart, resume};
use crate::protocol::{Gap, SIGNAL, Sample, flag, kind, source};
use crate::state::ring::Record;
use crate::state::thread::{self, Thread};
use crate::state::wishes::{self, DEFAULT, IGNORE};
use crate::state::{process, timer};
use crate::system::arch;
use crate::system::session::{self, Session};
use crate::system::sys::{self, Clock, KernelAction};

/// The start of a `siginfo_t`.
#[repr(C)]
pub struct SignalInfo {
    _number_and_errno: [c_int; 2],
    code: c_int,
    _timer_and_overrun: usize,
    value: usize,
}

/// The signals that our handler leaves unblocked, because `wrap::stand_in` will put them off.
static ADMITTED: AtomicU64 = AtomicU64::new(0);

pub fn install_handler() {
    wishes::inherit(set_action(0).handler);
}

/// Lets a signal interrupt our handler, or not.
pub fn admit(signal: c_int, admitted: bool) {
    let bit = sys::bit(signal);
    let mut known = if admitted { ADMITTED.fetch_or(bit, SeqCst) } else { ADMITTED.fetch_and(!bit, SeqCst) };
    // Another thread may be doing the same, so go on until the kernel has the latest.
    while known != ADMITTED.load(SeqCst) {
        known = ADMITTED.load(SeqCst);
        set_action(known);
    }
}

fn set_action(admitted: u64) -> KernelAction {
    let action = KernelAction {
        handler: on_signal as *const () as usize,
        flags: sys::WITH_INFO | sys::ON_ALTERNATE_STACK | sys::RESTART | sys::WITH_RESTORER,
        restorer: arch::return_from_signal as *const () as usize,
        mask: !admitted,
    };
    // SAFETY: the handler takes the three arguments that `WITH_INFO` gives.
    unsafe { sys::set_sampling_action(&action) }
}

extern "C" fn on_signal(_: c_int, info: &SignalInfo, context: &mut arch::Context) {
    const FROM_TIMER: c_int = -2;
    const FROM_FILE: c_int = 1;
    let source = match info.code {
        FROM_TIMER if info.value == timer::COOKIE => source::TICK,
        FROM_FILE => source::PERF,
        _ => return deliver_to_program(info, context),
    };
    let (Some(session), Some(thread)) = (session::get(), thread::current()) else { return };
    // A signal that is being put off lets ours in again for a moment.
    if !thread.accounts.is_sampling.swap(true, SeqCst) {
        take_sample(session, thread, source, context);
        thread.accounts.is_sampling.store(false, SeqCst);
    }
}

/// Does what the program wished with a signal of our number that our timers did not send.
fn deliver_to_program(info: &SignalInfo, context: &arch::Context) {
    match wishes::handler(SIGNAL) {
        IGNORE => {}
        DEFAULT => {
            // SAFETY: the default action calls no function.
            unsafe { sys::set_sampling_action(&KernelAction::default()) };
            let _ = sys::signal_thread(sys::tid(), SIGNAL);
        }
        handler => {
            // SAFETY: the program gave it as a handler, and one of one argument ignores the rest.
            let handler = unsafe {
                core::mem::transmute::<usize, extern "C" fn(c_int, &SignalInfo, &arch::Context)>(handler)
            };
            handler(SIGNAL, info, context);
        }
    }
}

fn take_sample(session: &Session, thread: &Thread, source: u64, context: &mut arch::Context) {
    let Some(slot) = thread.claim().filter(|_| thread.timers.is_running()).map(|claim| claim.slot) else {
        return;
    };
    if !session.is_recording() {
        return thread.timers.stop();
    }
    let registers = context.registers();
    let (mut weight_ns, mut kernel_ns) = (session.period_ns, 0);
    if source == source::TICK {
        thread.accounts.publish(slot);
        let (user, mut kernel) = thread.accounts.new_ticks(session);
        if thread.timers.is_for_user_time() && kernel > 0 {
            // They were somewhere before this stack.
            send_gap(thread, source, core::mem::take(&mut kernel) * session.tick_ns);
        }
        let ticks = ticks_to_weigh(thread, session, user, kernel);
        weight_ns = weigh_ticks(thread, session, ticks);
        kernel_ns = weight_ns.saturating_mul(kernel).checked_div(ticks).unwrap_or(0);
        if user == 0 {
            restart::cancel_if_interrupted(context);
        }
        resume::after_tick(session, thread, slot, context);
    }
    if weight_ns == 0 {
        return;
    }
    if process::is_paused() {
        return send_gap(thread, source, weight_ns);
    }
    let (cpu_ns, cost_ns) = (slot.cpu_ns.load(Relaxed), thread.accounts.cost_ns.take());
    let time_ns = sys::now_ns(Clock::Monotonic);
    if source == source::PERF {
        // The signals of the periods that our own work took were merged into this one.
        weight_ns += cost_ns - cost_ns.checked_rem(session.period_ns).unwrap_or(0);
    }
    let sample = Sample { source, time_ns, weight_ns, kernel_ns, cost_ns, cpu_ns, ..Sample::default() };
    if pacing::send(session, thread, slot, sample, &registers).is_none() {
        slot.lost_samples.fetch_add(1, Relaxed);
        send_gap(thread, source, weight_ns);
    }
}

/// The ticks that a signal from the tick timer stands for.
fn ticks_to_weigh(thread: &Thread, session: &Session, user: u64, kernel: u64) -> u64 {
    // The ticks of a long system call all arrive as one signal, at the right stack. Several ticks
    // of user time mean that the signal was blocked, and who spent them is unknown.
    if user > MAX_LATE_TICKS {
        send_gap(thread, source::TICK, (user - 1) * session.tick_ns);
    }
    if thread.timers.has_perf() { kernel } else { kernel + u64::from(user > 0 || kernel == 0) }
}

/// The time of the sample that these ticks give; 0 if it is to be skipped.
fn weigh_ticks(thread: &Thread, session: &Session, ticks: u64) -> u64 {
    let accounts = &thread.accounts;
    if session.period_ns <= session.tick_ns {
        return ticks * session.tick_ns;
    }
    let credit = accounts.credit_ns.get() + ticks * session.tick_ns;
    let remainder = credit.checked_rem(session.period_ns).unwrap_or(0);
    accounts.credit_ns.set(remainder);
    credit - remainder
}

/// A kernel that accounts time exactly, not by the tick, can seem this many ticks ahead.
const MAX_LATE_TICKS: u64 = 2;

fn send_gap(thread: &Thread, source: u64, weight_ns: u64) {
    let cpu_ns = thread.claim().map_or(0, |claim| claim.slot.cpu_ns.load(Relaxed));
    let gap = Gap {
        source,
        time_ns: sys::now_ns(Clock::Monotonic),
        weight_ns,
        cpu_ns,
        paused: process::is_paused().into(),
    };
    if let Some(record) = Record::begin(thread, kind::GAP, &gap, 0) {
        record.finish();
    }
}

/// Leaves the thread's last clock readings in its slot. Signals must be blocked.
pub fn close_accounts(thread: &Thread) {
    let (Some(session), Some(claim)) = (session::get(), thread.claim()) else { return };
    thread.accounts.publish(claim.slot);
    let (user, _) = thread.accounts.new_ticks(session);
    if user > MAX_LATE_TICKS {
        send_gap(thread, source::TICK, user * session.tick_ns);
    }
    claim.slot.ended_ns.store(sys::now_ns(Clock::Monotonic), Relaxed);
    claim.slot.flags.fetch_or(flag::FINAL_CLOCK, Relaxed);
}
