//! The timers that interrupt a thread while it uses the CPU, and never while it sleeps.

use core::cell::Cell;

use crate::protocol::{self, SIGNAL, flag};
use crate::system::session::Session;
use crate::system::sys::{self, Clock, File, syscall};

/// Marks the signals of our tick timers.
pub const COOKIE: usize = 0x6172_6370;

pub struct Timers {
    /// The tick timer's id plus one; 0 for none.
    tick: Cell<u32>,
    /// The address of the perf event's page; 0 for none.
    perf: Cell<usize>,
    is_for_user_time: Cell<bool>,
}

impl Timers {
    /// Starts sampling the calling thread. Returns the slot's flags for how.
    pub fn start(&self, session: &Session) -> u32 {
        let Some(id) = start_tick_timer(Clock::ThreadCpu) else { return flag::NO_TIMER };
        self.tick.set(id + 1);
        if session.period_ns < session.tick_ns {
            self.perf.set(start_perf_event(session.period_ns).unwrap_or(0));
        }
        if self.has_perf() { flag::PERF } else { 0 }
    }

    /// From now on, only ticks that find the thread in user code interrupt it. Tells whether that worked.
    pub fn keep_to_user_time(&self) -> bool {
        if !self.is_for_user_time()
            && let Some(id) = start_tick_timer(Clock::ThreadUserTicks)
        {
            // SAFETY: the timer is ours.
            let _ = unsafe { syscall!(TIMER_DELETE, self.tick.replace(id + 1).wrapping_sub(1)) };
            self.is_for_user_time.set(true);
        }
        self.is_for_user_time()
    }

    pub fn is_for_user_time(&self) -> bool {
        self.is_for_user_time.get()
    }

    pub fn is_running(&self) -> bool {
        self.tick.get() != 0
    }

    pub fn has_perf(&self) -> bool {
        self.perf.get() != 0
    }

    pub fn stop(&self) {
        if self.is_running() {
            // SAFETY: the timer is ours.
            let _ = unsafe { syscall!(TIMER_DELETE, self.tick.get() - 1) };
        }
        if self.has_perf() {
            // SAFETY: the page is never read.
            unsafe { sys::unmap(self.perf.get(), sys::PAGE) };
        }
        self.forget();
    }

    pub fn forget(&self) {
        self.tick.set(0);
        self.perf.set(0);
        self.is_for_user_time.set(false);
    }
}

/// The kernel checks CPU timers at its tick only, so one that is always due fires at every tick
/// that finds the thread running. It sends the signal on the way back to user code.
fn start_tick_timer(clock: Clock) -> Option<u32> {
    const NOTIFY_THREAD: usize = 4;
    let event: [usize; 8] =
        [COOKIE, SIGNAL as usize | NOTIFY_THREAD << 32, sys::tid() as usize, 0, 0, 0, 0, 0];
    let every_nanosecond = [0usize, 1, 0, 1];
    let mut id = 0u32;
    // SAFETY: these have the layouts of `sigevent`, the kernel's timer id and `itimerspec`.
    unsafe {
        syscall!(TIMER_CREATE, clock as isize, &raw const event, &raw mut id).ok()?;
        syscall!(TIMER_SETTIME, id, 0, &raw const every_nanosecond).ok()?;
    }
    Some(id)
}

/// Returns the address of a page of the event. That mapping keeps the event alive with no
/// descriptor, which the program could see or close.
#[inline(never)]
fn start_perf_event(period_ns: u64) -> Option<usize> {
    const CLOSE_ON_EXEC: usize = 8;
    const SET_FLAGS: usize = 4;
    const SET_SIGNAL: usize = 10;
    const SET_OWNER: usize = 15;
    const ASYNCHRONOUS: usize = 0o20000;
    let attributes = protocol::perf_timer(period_ns);
    let this_thread = [0, sys::tid()];
    // SAFETY: these have the layouts of `perf_event_attr` and `f_owner_ex`.
    unsafe {
        let event =
            File(syscall!(PERF_EVENT_OPEN, &raw const attributes, 0, -1isize, -1isize, CLOSE_ON_EXEC).ok()?);
        syscall!(FCNTL, event.0, SET_OWNER, &raw const this_thread).ok()?;
        syscall!(FCNTL, event.0, SET_SIGNAL, SIGNAL).ok()?;
        syscall!(FCNTL, event.0, SET_FLAGS, ASYNCHRONOUS).ok()?;
        Some(event.map_shared(0, sys::PAGE)?.addr().get())
    }
}
