//! The signal handler: decides what an interruption stands for, and sends the stack.

use core::cell::Cell;
use core::ffi::c_int;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64};

use crate::protocol::{Gap, Sample, Slot, flag, kind, source};
use crate::ring::Record;
use crate::session::{self, Session};
use crate::sys::{self, Clock, KernelAction, SignalsBlocked};
use crate::thread::{self, Thread};
use crate::{arch, mappings, process, restart, stack, timer, wrap};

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
    wrap::actions::inherit(&set_action(0));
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
        _ => return wrap::actions::deliver_to_program(info, context),
    };
    let (Some(session), Some(thread)) = (session::get(), thread::current()) else { return };
    // A signal that is being put off lets ours in again for a moment.
    if !thread.accounts.is_sampling.swap(true, SeqCst) {
        take_sample(session, thread, source, context);
        thread.accounts.is_sampling.store(false, SeqCst);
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
    let mut weight_ns = session.period_ns;
    if source == source::TICK {
        thread.accounts.publish(slot);
        let (user, kernel) = thread.accounts.new_ticks(session);
        weight_ns = weigh_ticks(thread, session, user, kernel);
        if user == 0 {
            restart::cancel_if_interrupted(context);
        }
    }
    if weight_ns == 0 {
        return;
    }
    if process::is_paused() {
        return send_gap(thread, source, weight_ns);
    }
    let (cpu_ns, cost_ns) = (slot.cpu_ns.load(Relaxed), thread.accounts.cost_ns.take());
    let is_costly =
        thread.stacks.is_costly(registers.sp as usize) || mappings::is_costly(thread, registers.pc);
    let sent = thread.accounts.as_overhead(is_costly, || {
        let epoch = mappings::identify(thread, registers.pc, SignalsBlocked::in_handler()).epoch;
        mappings::note_sample();
        stack::send(thread, Sample { source, weight_ns, cost_ns, cpu_ns, epoch, ..registers })
    });
    if sent.is_none() {
        slot.lost_samples.fetch_add(1, Relaxed);
        send_gap(thread, source, weight_ns);
    }
}

/// The time that a signal from the tick timer stands for; 0 if it is to be skipped.
fn weigh_ticks(thread: &Thread, session: &Session, user: u64, kernel: u64) -> u64 {
    let accounts = &thread.accounts;
    // The ticks of a long system call all arrive as one signal, at the right stack. Several ticks
    // of user time mean that the signal was blocked, and who spent them is unknown.
    if user > MAX_LATE_TICKS {
        send_gap(thread, source::TICK, (user - 1) * session.tick_ns);
    }
    let ticks = if thread.timers.has_perf() { kernel } else { kernel + u64::from(user > 0 || kernel == 0) };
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
    let gap = Gap { source, weight_ns, cpu_ns, paused: process::is_paused().into() };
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

pub fn reopen_accounts(slot: &Slot) {
    slot.flags.fetch_and(!flag::FINAL_CLOCK, Relaxed);
    slot.ended_ns.store(0, Relaxed);
}

/// A thread's clocks as last read.
pub struct Accounts {
    start_cpu_ns: Cell<u64>,
    user_ns: Cell<u64>,
    kernel_ns: Cell<u64>,
    /// Time towards the next sample, at rates below the tick.
    credit_ns: Cell<u64>,
    /// What our own work has cost since the last sample began, as far as that was measured.
    cost_ns: Cell<u64>,
    is_sampling: AtomicBool,
}

impl Accounts {
    pub fn open(&self, session: &Session, slot: &Slot) {
        self.start_cpu_ns.set(sys::now_ns(Clock::ThreadCpu));
        self.new_ticks(session);
        // A head start that varies gives threads shorter than the period their share of samples.
        let scattered = sys::now_ns(Clock::Monotonic).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
        self.credit_ns.set(scattered.checked_rem(session.period_ns).unwrap_or(0));
        publish_name(slot);
    }

    /// Runs `work`. If it `is_costly`, its time is taken off the next sample.
    pub fn as_overhead<T>(&self, is_costly: bool, work: impl FnOnce() -> T) -> T {
        let before = is_costly.then(|| sys::now_ns(Clock::ThreadCpu));
        let result = work();
        if let Some(before) = before {
            self.cost_ns.set(self.cost_ns.get() + sys::now_ns(Clock::ThreadCpu).saturating_sub(before));
        }
        result
    }

    pub fn is_sampling(&self) -> bool {
        self.is_sampling.load(SeqCst)
    }

    fn publish(&self, slot: &Slot) {
        slot.cpu_ns.store(sys::now_ns(Clock::ThreadCpu).saturating_sub(self.start_cpu_ns.get()), Relaxed);
        reopen_accounts(slot);
        publish_name(slot);
    }

    /// The ticks that found the thread in user code and in the kernel since the last call.
    fn new_ticks(&self, session: &Session) -> (u64, u64) {
        let user = sys::now_ns(Clock::ThreadUserTicks);
        let kernel = sys::now_ns(Clock::ThreadTicks).saturating_sub(user);
        let ticks = |last: &Cell<u64>, now: u64| {
            (now.saturating_sub(last.replace(now)) + session.tick_ns / 2)
                .checked_div(session.tick_ns)
                .unwrap_or(0)
        };
        (ticks(&self.user_ns, user), ticks(&self.kernel_ns, kernel))
    }
}

fn publish_name(slot: &Slot) {
    slot.name.iter().zip(sys::thread_name()).for_each(|(to, word)| to.store(word, Relaxed));
}
