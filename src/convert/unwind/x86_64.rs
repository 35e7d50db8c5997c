//! x86-64: signal frames, and finding a frame when `rbp` is unknown.

use framehop::{
    CacheNative, FrameAddress, MayAllocateDuringUnwind, UnwindRegsNative, Unwinder as _, UnwinderNative,
};

use super::{Arrival, CodeView, End, Registers, StackMemory};
use crate::code::x86::direct_call_before;
use crate::code::x86::frame::{self, FrameSize};
use crate::convert::address_space::Place;
use crate::convert::objects::{SectionBytes, UnwindSections};
use crate::profile::LinkAddr;

pub const MACHINE: object::Architecture = object::Architecture::X86_64;

/// Knows one file, at its link addresses, and so serves every process that maps it.
#[derive(Default)]
pub struct FileUnwinder(UnwinderNative<SectionBytes, MayAllocateDuringUnwind>);

impl FileUnwinder {
    pub fn new(sections: UnwindSections) -> Self {
        let mut unwinder = Self::default();
        unwinder.0.add_module(framehop::Module::new(String::new(), 0..u64::MAX, 0, sections));
        unwinder
    }
}

#[derive(Default)]
pub struct Stepper {
    cache: CacheNative<MayAllocateDuringUnwind>,
    /// Knows no file, and so follows frame pointers.
    bare: FileUnwinder,
}

impl Stepper {
    /// The caller's registers, by the unwind tables or else by the frame pointer.
    pub fn caller(
        &mut self,
        code: CodeView,
        memory: &mut impl StackMemory,
        registers: Registers,
        at_pc: Place,
        arrival: Arrival,
    ) -> Result<Registers, End> {
        let unwinder = code.objects[at_pc.object].code.as_ref().map_or(&self.bare, |code| code.unwinder());
        let address = FrameAddress::from_return_address(at_pc.address.0)
            .filter(|_| arrival == Arrival::Returned)
            .unwrap_or(FrameAddress::from_instruction_pointer(at_pc.address.0));
        // framehop needs some value. No frame is at this one, and 0 would look like the end of the stack.
        const NOWHERE: u64 = 1;
        let mut native = UnwindRegsNative::new(registers.pc, registers.sp, registers.fp.unwrap_or(NOWHERE));
        let mut read = |address| memory.word(address).ok_or(());
        let pc = unwinder.0.unwind_frame(address, &mut native, &mut self.cache, &mut read);
        let pc = pc.map_err(|_| End::Lost)?.ok_or(End::Root)?;
        Ok(Registers { pc, sp: native.sp(), fp: Some(native.bp()).filter(|&fp| fp != NOWHERE), lr: None })
    }
}

/// The registers in the `ucontext_t` that `sp` points at once a handler has returned.
pub fn interrupted_registers(sp: u64, memory: &mut impl StackMemory) -> Option<Registers> {
    let mut register = |number: u64| memory.word(sp.checked_add(40 + 8 * number)?);
    Some(Registers { pc: register(16)?, sp: register(15)?, fp: Some(register(10)?), lr: None })
}

/// Corrects framehop where gcc has realigned the stack, as it does for AVX. Such a function pushes
/// a copy of its return address, and its unwind rule needs a read that framehop does not make. The
/// frame pointer then gives the right caller, but a stack pointer at the copy, not at the original.
pub fn mend_step(
    code: CodeView,
    memory: &mut impl StackMemory,
    callee: Place,
    before: Registers,
    caller: &mut Registers,
) {
    const WIDEST_ALIGNMENT: u64 = 128;
    if Some(caller.sp.wrapping_sub(16)) != before.fp {
        return;
    }
    let mut slots = (caller.sp..caller.sp.saturating_add(WIDEST_ALIGNMENT)).step_by(8);
    let Some(original) = slots.find(|&slot| memory.word(slot) == Some(caller.pc)) else { return };
    if code.function(callee).is_some_and(|(_, body)| frame::copies_return_address(body)) {
        caller.sp = original + 8;
    }
}

/// Finds the caller of the last of `places`, whose frame pointer the kernel does not show, by
/// searching above its locals for its return address.
pub fn search_for_caller(
    code: CodeView,
    memory: &mut impl StackMemory,
    registers: Registers,
    places: &mut [Place],
) -> Option<Registers> {
    /// Five saved registers, and a few arguments.
    const NEAR_WORDS: usize = 12;
    const FARTHEST_WORDS: usize = 1 << 17;
    let (entry, body) = code.function(*places.last()?)?;
    let size = FrameSize::of(body);
    let frames = (registers.sp.checked_add(size.locals)?..u64::MAX - 16).step_by(8).take(FARTHEST_WORDS);
    // A direct call to our function settles it. Failing that, the nearest that could be one will do.
    let (mut direct, mut possible, mut outermost) = (None, None, 0);
    for (distance, frame) in frames.enumerate() {
        let is_past_locals = size.is_fixed && distance < NEAR_WORDS;
        if size.is_fixed && !is_past_locals && possible.is_some() {
            break;
        }
        let Some((fp, pc)) = memory.word(frame).zip(memory.word(frame + 8)) else { break };
        let Ok(after_call) = code.check_return(pc) else { continue };
        let (caller, target) =
            (Registers { pc, sp: frame + 16, fp: Some(fp), lr: None }, direct_target(code, after_call));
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
    function.is_some_and(|(start, _)| start == entry)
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
    let keeps_pointer =
        code.function(after_call.before()).is_some_and(|(_, body)| frame::keeps_frame_pointer(body));
    let next_return = caller.fp.filter(|&fp| fp >= caller.sp).and_then(|fp| memory.word(fp.checked_add(8)?));
    !keeps_pointer || next_return.is_some_and(|pc| code.check_return(pc).is_ok())
}

/// Where the call before a return address went, if the code says so and it is not to a stub.
fn direct_target(code: CodeView, after_call: Place) -> Option<Place> {
    let image = code.image(after_call)?;
    let target = direct_call_before(image.code_before(after_call.address.0), after_call.address.0)?.target;
    (!image.code_section_at(target)?.name.starts_with(".plt"))
        .then_some(Place { address: LinkAddr(target), ..after_call })
}
