//! Finding the caller of a function that needs its frame pointer, in a blocked thread, of which the
//! kernel does not show that register.

use super::calls;
use crate::code::x86::Mode;
use crate::code::x86::frame::{self, FrameSize};
use crate::convert::address_space::Place;
use crate::convert::unwind::view::Body;
use crate::convert::unwind::{CodeView, End, Registers, StackMemory};

/// Searches above the locals of `function` for its return address.
pub fn search_for_caller(
    code: CodeView,
    memory: &mut impl StackMemory,
    registers: &Registers,
    function: Body,
) -> Option<Registers> {
    let (entry, size) = (function.entry, FrameSize::of(function.code));
    let mut caller = search(code, memory, registers, entry, size)?;
    if frame::copies_return_address(function.code) {
        // The frame pointer leads to the copy, and the caller's frame begins above the original.
        const WIDEST_ALIGNMENT: u64 = 128;
        let mut slots = (caller.sp..caller.sp.saturating_add(WIDEST_ALIGNMENT)).step_by(8);
        caller.sp = slots.find(|&slot| memory.word(slot) == Some(caller.pc))? + 8;
    }
    Some(caller)
}

fn search(
    code: CodeView,
    memory: &mut impl StackMemory,
    registers: &Registers,
    entry: Place,
    size: FrameSize,
) -> Option<Registers> {
    /// Five saved registers, and a few arguments.
    const NEAR_WORDS: usize = 12;
    const FARTHEST_WORDS: usize = 1 << 17;
    let frames = (registers.sp.checked_add(size.locals)?..u64::MAX - 16).step_by(8).take(FARTHEST_WORDS);
    // A direct call to our function settles it. Failing that, the nearest that could be one will do.
    let (mut direct, mut possible, mut outermost) = (None, None, 0);
    for (distance, frame) in frames.enumerate() {
        let is_past_locals = size.is_fixed && distance < NEAR_WORDS;
        if size.is_fixed && !is_past_locals && possible.is_some() {
            break;
        }
        let Some((fp, pc)) = memory.word(frame).zip(memory.word(frame + 8)) else { break };
        let caller = registers.bare(pc, frame + 16).with_fp(Some(fp));
        let after_call = match code.check_return(pc) {
            Ok(after_call) => after_call,
            // Another coroutine's stack may lie above.
            Err(End::Root) => return direct.or(possible).or(Some(caller)),
            Err(_) => continue,
        };
        let target = calls::direct_target(code, after_call).filter(|&target| !calls::is_stub(code, target));
        if target == Some(entry) && is_past_locals {
            return Some(caller);
        }
        if target == Some(entry) && can_be_live(code, memory, caller, after_call) {
            // The nearest stays our choice if this is an outer call of ours, on its chain.
            let inner = std::mem::replace(&mut outermost, frame);
            if direct.is_none() || !is_within(code, return_into(memory, inner, frame)?, entry) {
                direct = Some(caller);
            }
        }
        // Among locals lie the remains of calls that our function has made. Past them, a call to
        // some other function is one that ended in a jump to ours.
        let is_ours = || is_within(code, pc, entry);
        if possible.is_none()
            && (is_past_locals
                || target.is_none() && !is_ours() && can_be_live(code, memory, caller, after_call))
        {
            possible = Some(caller);
        }
    }
    direct.or(possible)
}

fn is_within(code: CodeView, return_address: u64, entry: Place) -> bool {
    let function = code.place(return_address.wrapping_sub(1)).and_then(|place| code.function(place));
    function.is_some_and(|function| function.entry == entry)
}

/// Follows frame pointers from `inner` to `outer`, and gives the return address into the function
/// that owns `outer`. `None` if they do not meet: one of the two is then a leftover, and a cut
/// stack is better than a wrong one.
fn return_into(memory: &mut impl StackMemory, mut inner: u64, outer: u64) -> Option<u64> {
    loop {
        match memory.word(inner).filter(|&next| next > inner && next <= outer)? {
            next if next == outer => return memory.word(inner + 8),
            next => inner = next,
        }
    }
}

/// False if the caller keeps a frame pointer, and the one saved for it leads to no frame.
fn can_be_live(code: CodeView, memory: &mut impl StackMemory, caller: Registers, after_call: Place) -> bool {
    let keeps_pointer = code
        .function(after_call.before())
        .is_some_and(|function| frame::keeps_frame_pointer(Mode::Bits64, function.code));
    let next_return =
        caller.fp().filter(|&fp| fp >= caller.sp).and_then(|fp| memory.word(fp.checked_add(8)?));
    !keeps_pointer || next_return.is_some_and(|pc| matches!(code.check_return(pc), Ok(_) | Err(End::Root)))
}
