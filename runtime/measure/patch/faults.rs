//! Showing the program's handler a fault in a moved instruction as one in the original.
//!
//! A handler may look the address up, as virtual machines do, or throw an exception from it, and the stubs
//! have no unwind tables.

use core::ffi::c_int;

use super::patched;
use crate::state::{counters, wishes};
use crate::system::arch::Context;

/// Whether the program's handler of a signal needs a stand-in for this.
pub fn must_see(signal: c_int) -> bool {
    const ILLEGAL_BUS_FLOATING_SEGMENT: [c_int; 4] = [4, 7, 8, 11];
    ILLEGAL_BUS_FLOATING_SEGMENT.contains(&signal) && counters::session().is_some()
}

/// What to run in place of the program's handler, if the signal is such a fault.
pub fn handler_of_fault(signal: c_int, context: &Context) -> Option<usize> {
    must_see(signal).then(|| patched::original_of(context.registers().pc as usize))??;
    Some((as_if_in_original as *const ()).addr())
}

/// # Safety
/// The arguments must be those of a signal handler.
unsafe extern "C" fn as_if_in_original(signal: c_int, info: usize, context: *mut Context) {
    // SAFETY: the kernel's frame holds the context, and the wish is a handler, to which further arguments
    // do no harm.
    unsafe {
        let handler: unsafe extern "C" fn(c_int, usize, *mut Context) =
            core::mem::transmute(wishes::handler(signal));
        let copy = (*context).registers().pc as usize;
        let original = patched::original_of(copy).unwrap_or(copy);
        (*context).set_pc(original as u64);
        handler(signal, info, context);
        // A patch may cover the original, whether the handler has it tried again or has stepped over it.
        let pc = (*context).registers().pc as usize;
        let in_stub = copy.wrapping_add(pc.wrapping_sub(original));
        if patched::original_of(in_stub) == Some(pc) {
            (*context).set_pc(in_stub as u64);
        }
    }
}
