//! Being there when a thread starts and when it ends.

use core::ffi::{c_int, c_uint};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::arch;
use crate::measure::{life, sampler};
use crate::state::process;
use crate::state::thread::{self, Thread};
use crate::system::imports::{
    ThreadAttributes as Attributes, pthread_attr_getstacksize, pthread_attr_init, pthread_key_create,
    pthread_setspecific,
};
use crate::system::sys::SignalsBlocked;

// Before glibc 2.34, the C++ and Fortran libraries refer weakly to these, and call them once any part
// of the thread library is linked. The runtime brings a part in, so it must bring these too.
#[cfg(static_link)]
core::arch::global_asm!(
    ".irp name, cancel, cond_broadcast, cond_destroy, cond_init, cond_signal, cond_timedwait, cond_wait, \
     detach, equal, getspecific, join, key_delete, mutex_destroy, mutex_init, mutex_lock, mutex_timedlock, \
     mutex_trylock, mutex_unlock, mutexattr_destroy, mutexattr_init, mutexattr_settype, once, \
     rwlock_rdlock, rwlock_unlock, rwlock_wrlock, self",
    ".globl pthread_\\name",
    ".endr",
);

wrappers! {
    fn pthread_create(handle: usize, attributes: *const Attributes, function: usize, argument: usize) -> c_int {
        create(attributes, function, argument, |function, argument| real::pthread_create(handle, attributes, function, argument))
    }

    fn thrd_create(handle: usize, function: usize, argument: usize) -> c_int {
        create(core::ptr::null(), function, argument, |function, argument| real::thrd_create(handle, function, argument))
    }
}

/// Has `real`, which returns 0 on success, create a thread that starts in the runtime.
///
/// # Safety
/// `attributes` must be null or valid.
pub unsafe fn create(
    attributes: *const Attributes,
    function: usize,
    argument: usize,
    real: impl FnOnce(usize, usize) -> c_int,
) -> c_int {
    life::catch_up();
    // A library that stands in for the function after us passes the call on to our second wrapper.
    let is_creating = &thread::local().is_creating;
    let Some(thread) = process::recording().filter(|_| !is_creating.get()).and_then(|_| thread::obtain())
    else {
        return real(function, argument);
    };
    let (mut defaults, mut stack_bytes) = (Attributes::default(), 0);
    // SAFETY: the caller vouches for `attributes`; fresh ones own no memory, so need no destroying.
    unsafe {
        pthread_attr_init(&raw mut defaults);
        pthread_attr_getstacksize(
            if attributes.is_null() { &raw const defaults } else { attributes },
            &raw mut stack_bytes,
        );
    }
    thread.stacks.set_own(0, stack_bytes);
    thread.start.set((function, argument));
    thread.hides_signal.set(thread::current().is_some_and(|creator| creator.hides_signal.get()));
    is_creating.set(true);
    let result = real(arch::enter_thread as *const () as usize, (&raw const *thread).addr());
    is_creating.set(false);
    if result != 0 {
        thread.release();
    }
    result
}

/// The program's function and its argument.
#[repr(C)]
pub struct Start(usize, usize);

/// Called by `arch::enter_thread` with the stack pointer that the thread's function will start with.
pub extern "C" fn begin(prepared: &'static Thread, sp: usize) -> Start {
    /// Covers the C library's frames. Its record of the thread, above them, is larger than this.
    const OUTER_FRAMES_BYTES: usize = 1024;
    let mut signals = SignalsBlocked::new();
    let (function, argument) = prepared.start.get();
    // An instrumented signal handler may have got here first, and had the thread adopted.
    let thread = thread::current().unwrap_or(prepared);
    thread.stacks.set_own(sp + OUTER_FRAMES_BYTES, prepared.stacks.limit());
    if thread::current().is_some() {
        thread.begin_again(prepared, &mut signals);
    } else {
        thread.begin(&mut signals);
    }
    watch_for_end(thread);
    Start(function, argument)
}

/// The key whose destructor is `end`, plus one; 0 for none.
static KEY: AtomicU32 = AtomicU32::new(0);

/// Has `end` called however the calling thread ends, short of its process ending.
pub fn watch_for_end(thread: &Thread) {
    let mut key = 0;
    // SAFETY: `end` is never unloaded. Two threads that race here make a key each, and both work.
    if KEY.load(Relaxed) == 0 && unsafe { pthread_key_create(&raw mut key, end) } == 0 {
        KEY.store(key + 1, Relaxed);
    }
    if !KEY.load(Relaxed).checked_sub(1).is_some_and(|key| call_end_in_round(key, 1)) {
        thread.retire();
    }
}

fn call_end_in_round(key: c_uint, round: usize) -> bool {
    // SAFETY: the key exists.
    unsafe { pthread_setspecific(key, round) == 0 }
}

extern "C" fn end(round: usize) {
    // Our key is the oldest, so in the first round the program's destructors are still to come.
    if round == 1 && call_end_in_round(KEY.load(Relaxed).wrapping_sub(1), 2) {
        return;
    }
    let _signals = SignalsBlocked::new();
    if let Some(thread) = thread::current() {
        crate::measure::patch::settle();
        thread.timers.stop();
        sampler::close_accounts(thread);
        thread.retire();
    }
}
