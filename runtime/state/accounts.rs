//! A thread's clocks, and what they have been spent on.

use core::cell::Cell;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::protocol::{Slot, flag};
use crate::system::session::Session;
use crate::system::sys::{self, Clock};

pub fn reopen(slot: &Slot) {
    slot.flags.fetch_and(!flag::FINAL_CLOCK, Relaxed);
    slot.ended_ns.store(0, Relaxed);
}

/// A thread's clocks as last read.
pub struct Accounts {
    start_cpu_ns: Cell<u64>,
    user_ns: Cell<u64>,
    kernel_ns: Cell<u64>,
    /// Time towards the next sample, at rates below the tick.
    pub credit_ns: Cell<u64>,
    /// What our own work has cost since the last sample began, as far as that was measured.
    pub cost_ns: Cell<u64>,
    pub is_sampling: AtomicBool,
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

    /// Runs `work`, whose time is taken off the next sample. Returns that time too.
    pub fn as_overhead<T>(&self, work: impl FnOnce() -> T) -> (T, u64) {
        let before = sys::now_ns(Clock::ThreadCpu);
        let result = work();
        let cost_ns = sys::now_ns(Clock::ThreadCpu).saturating_sub(before);
        self.cost_ns.set(self.cost_ns.get() + cost_ns);
        (result, cost_ns)
    }

    pub fn is_sampling(&self) -> bool {
        self.is_sampling.load(SeqCst)
    }

    pub fn publish(&self, slot: &Slot) {
        slot.cpu_ns.store(sys::now_ns(Clock::ThreadCpu).saturating_sub(self.start_cpu_ns.get()), Relaxed);
        reopen(slot);
        publish_name(slot);
    }

    /// The ticks that found the thread in user code and in the kernel since the last call.
    pub fn new_ticks(&self, session: &Session) -> (u64, u64) {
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
