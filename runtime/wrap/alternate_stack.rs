//! Sharing a thread's one alternate stack with the program.
//!
//! The kernel always has ours, so a sample needs no room on any stack of the program's. When a
//! signal arrives for a handler that wants the program's alternate stack, its frame is moved there,
//! as if the kernel had built it there, and ours is free again for samples of that handler.

use core::ffi::c_int;

use super::fail;
use crate::state::process;
use crate::state::thread::{self, Thread};
use crate::system::sys::{Errno, SignalStack, SignalsBlocked};
use crate::system::{arch, imports};

const IN_USE: i32 = 1;
const DISABLED: i32 = 2;
const AUTO_DISARM: i32 = 1 << 31;

wrappers! {
    fn sigaltstack(new: *const SignalStack, old: *mut SignalStack) -> c_int {
        let Some(thread) = thread::current() else { return real::sigaltstack(new, old) };
        let mut before = thread.stacks.alternate.get();
        let in_use = before.holds((&raw const before).addr());
        if let Some(Err(error)) = new.as_ref().map(|new| install(thread, *new, in_use)) {
            return fail(error);
        }
        before.flags |= if before.bytes == 0 { DISABLED } else if in_use { IN_USE } else { 0 };
        if !old.is_null() {
            old.write(before);
        }
        0
    }

    /// What `longjmp` means with `_FORTIFY_SOURCE`. It allows a jump to a lower address only if the
    /// kernel says that the thread is on its alternate stack, and the kernel knows only ours.
    fn __longjmp_chk(target: usize, value: c_int) -> () {
        let here = (&raw const value).addr();
        if thread::current().is_some_and(|thread| thread.stacks.alternate.get().holds(here)) {
            imports::siglongjmp(target, value);
        }
        real::__longjmp_chk(target, value)
    }
}

/// Checks the request as the kernel would.
fn install(thread: &Thread, new: SignalStack, in_use: bool) -> Result<(), Errno> {
    let stack = match new.flags & !AUTO_DISARM {
        _ if in_use => return Err(Errno::PERM),
        DISABLED => SignalStack::default(),
        0 | IN_USE if new.bytes < arch::MIN_SIGNAL_STACK_BYTES => return Err(Errno::NOMEM),
        0 | IN_USE => SignalStack { flags: new.flags & AUTO_DISARM, ..new },
        _ => return Err(Errno::INVAL),
    };
    if process::owns_its_memory() {
        let _signals = SignalsBlocked::new();
        thread.stacks.alternate.set(stack);
    }
    Ok(())
}

/// Returns how far it moved the frame that starts at `frame`, if that was on our stack.
pub fn move_frame(thread: &Thread, context: *const arch::Context, frame: usize) -> Option<usize> {
    /// What the saved vector registers need.
    const ALIGNMENT: usize = 64;
    let (ours, theirs) = (thread.signal_stack(), thread.stacks.alternate.get());
    // SAFETY: a frame on our stack is the kernel's, and holds the context.
    let interrupted = ours.holds(frame).then(|| unsafe { (*context).registers().sp as usize })?;
    if ours.holds(interrupted) {
        return None;
    }
    let top = if theirs.holds(interrupted) {
        interrupted - arch::RED_ZONE
    } else {
        thread.stacks.interrupted.set(interrupted);
        theirs.top()
    };
    let distance = (top & !(ALIGNMENT - 1)).wrapping_sub(ours.top());
    let moved = frame.wrapping_add(distance);
    if !theirs.holds(moved) {
        return None;
    }
    // SAFETY: the program gave this memory for signal frames, and no live handler uses this part.
    unsafe {
        (moved as *mut u8).copy_from_nonoverlapping(frame as *const u8, ours.top() - frame);
        (*(context.addr().wrapping_add(distance) as *mut arch::Context)).moved_by(distance);
    }
    Some(distance)
}
