//! What happens between the kernel delivering a signal and the program's handler running.
//!
//! Our sampling handler must not block the program's signals: the kernel would hand one that is
//! pending to another thread, and so interrupt that thread's wait. With `setitimer` this would happen
//! every time, since both signals come from the same tick. So such a signal is let in on top of our
//! handler, and then put off until that has returned.

use core::ffi::c_int;

use super::alternate_stack;
use crate::measure::patch;
use crate::measure::resume;
use crate::state::thread::{self, Thread};
use crate::state::wishes;
use crate::system::{arch, sys};

/// The function to run, and how far its frame has moved.
#[repr(C)]
pub struct Placement(usize, usize);

/// Called by `arch::enter_program_handler`. `frame` is where the kernel's frame starts, or 0.
pub extern "C" fn prepare(
    signal: c_int,
    info: usize,
    context: *mut arch::Context,
    frame: usize,
) -> Placement {
    let Some(thread) = thread::current() else { return Placement(wishes::handler(signal), 0) };
    // SAFETY: the kernel's frame holds the context.
    if frame != 0 && put_off(thread, signal, info, unsafe { &mut *context }) {
        return Placement(do_nothing as *const () as usize, 0);
    }
    if frame != 0 {
        // SAFETY: as above.
        resume::note_handler(thread, unsafe { &*context });
    }
    // SAFETY: as above.
    let of_fault = (frame != 0).then(|| patch::handler_of_fault(signal, unsafe { &*context })).flatten();
    let distance = alternate_stack::move_frame(thread, context, frame);
    Placement(of_fault.unwrap_or_else(|| wishes::handler(signal)), distance.unwrap_or(0))
}

extern "C" fn do_nothing() {}

/// If the signal has interrupted our handler, blocks it there and sends it to this thread again.
fn put_off(thread: &Thread, signal: c_int, info: usize, context: &mut arch::Context) -> bool {
    /// The C library keeps programs from blocking signal 32, so it marks our handler's mask. It also
    /// stays blocked in a stand-in on top of that, which the sampling signal does not.
    const OUR_HANDLER: u64 = sys::bit(32);
    // The handler is on the thread's own stack if a raw system call has taken ours away.
    let is_in_handler =
        thread.signal_stack().holds(context.registers().sp as usize) || thread.accounts.is_sampling();
    if context.mask & OUR_HANDLER == 0 || !is_in_handler {
        return false;
    }
    context.mask |= sys::bit(signal);
    sys::change_mask(sys::BLOCK, sys::bit(signal));
    // SAFETY: `info` is the one that the kernel delivered.
    unsafe { sys::syscall!(TGSIGQUEUEINFO, sys::pid(), sys::tid(), signal, info) }.is_ok()
}
