//! AArch64: signal frames, and finding a caller where no table leads to it.

mod calls;
mod record;
mod search;

use self::record::{Base, FrameRule, LINK_REGISTER, through_record};
use super::tables::Entry;
use super::{Abi, Arrival, CodeView, End, Frame, Registers, StackMemory, Way};
use crate::code::aarch64::Instruction;
use crate::convert::address_space::Place;
use crate::convert::event::RunAddr;
use crate::convert::objects::Owner;

pub const MACHINE: object::Architecture = object::Architecture::Aarch64;

/// The registers in the signal frame that `sp` points at once a handler has returned.
pub fn interrupted_registers(sp: u64, memory: &mut impl StackMemory) -> Option<Registers> {
    /// Past the `siginfo_t`, the start of the `ucontext_t` and the address of the fault.
    const X0: u64 = 128 + 176 + 8;
    let mut register = |number: u64| memory.word(sp.checked_add(X0 + 8 * number)?);
    let (pc, interrupted_sp) = (register(32)?, register(31)?);
    Some(Registers::all(Abi::Native, pc, interrupted_sp, (0..31).map_while(register)))
}

/// If a stub of `--count` has pushed registers, what they would be without it.
pub fn outside_stub(
    code: CodeView,
    memory: &mut impl StackMemory,
    mut registers: Registers,
) -> Option<Registers> {
    code.space.find(RunAddr(registers.pc), code.moment).filter(|&place| code.objects.has_saved_at(place))?;
    let record = registers.sp;
    registers.sp = record.checked_add(16)?;
    registers.set(LINK_REGISTER, memory.word(record + 8));
    Some(registers.with_fp(memory.word(record)))
}

/// A return address without the signature that pointer authentication puts in its unused bits. The
/// kernel decides how many those are, and puts our own file name at the top of the address space.
pub fn unsigned(address: u64) -> u64 {
    address & (u64::MAX >> rustix::param::linux_execfn().as_ptr().addr().leading_zeros())
}

/// Older versions of clang describe no epilogues. The runtime's tables are whole, and say where a call
/// would return to even if a routine of `--count` returns to a stub first.
pub fn is_described(code: CodeView, place: Place, _: &Entry) -> bool {
    code.objects[place.object].owner == Owner::Runtime
        || !place.address.0.is_multiple_of(4)
        || Instruction::first(code.code_at(place)) != Instruction::Return
}

fn rule_at(code: CodeView, place: Place) -> Option<FrameRule> {
    FrameRule::of(&code.table_entry(place)?.rule)
}

/// The rule for the call that left a return address.
fn rule_before(code: CodeView, return_address: u64) -> Option<FrameRule> {
    rule_at(code, code.place(return_address.wrapping_sub(1))?)
}

/// Holds nothing, since all that it needs is at hand in the registers and the frame record.
#[derive(Default)]
pub struct Inference {}

impl Inference {
    /// The caller by the link register or the frame pointer, or in a blocked thread by a search. That
    /// may add a function in between to `places`.
    pub fn caller(
        &mut self,
        code: CodeView,
        memory: &mut impl StackMemory,
        Frame { registers, site }: &Frame,
        places: &mut Vec<Place>,
    ) -> Result<Registers, End> {
        let is_leaving = site.arrival == Arrival::Interrupted
            && Instruction::first(code.code_at(site.place)) == Instruction::Return;
        let caller = match site.way {
            _ if is_leaving && registers.get(LINK_REGISTER).is_some() => by_link(registers),
            _ if registers.fp().is_none() => search::search_for_caller(code, memory, *registers, places),
            Way::Undescribed => without_rule(code, memory, registers, site.resumes_at),
            _ => None,
        };
        caller.ok_or(End::Lost)
    }

    /// Code without tables has its return address in the link register or in a frame record, so the
    /// stack is not searched for one.
    pub fn search(&mut self, _: CodeView, _: &mut impl StackMemory, _: &Frame, _: u64) -> Option<Registers> {
        None
    }

    /// Asked only of the frames above a search.
    pub fn is_remnant(&mut self, _: CodeView, _: Place, _: Place, _: Place) -> bool {
        false
    }
}

/// The caller of a function that has no frame.
fn by_link(registers: &Registers) -> Option<Registers> {
    let mut caller = *registers;
    caller.pc = unsigned(registers.get(LINK_REGISTER)?);
    caller.set(LINK_REGISTER, None);
    Some(caller)
}

/// For code that has no tables, such as stubs, the vDSO and generated code.
fn without_rule(
    code: CodeView,
    memory: &mut impl StackMemory,
    registers: &Registers,
    at_pc: Place,
) -> Option<Registers> {
    let recorded = registers.fp().and_then(|fp| through_record(memory, fp));
    let owner = |place: Place| (place.object, code.function(place).map(|function| function.entry));
    // The link register is the return address unless the function has saved it, or made a call.
    let linked = by_link(registers).filter(|linked| {
        recorded.is_none_or(|caller| caller.pc != linked.pc)
            && code.check_return(linked.pc).is_ok_and(|after| owner(after.before()) != owner(at_pc))
    });
    Some(with_exact_sp(code, linked.or(recorded)?))
}

/// A frame record can be anywhere in its frame, so it gives only a lower bound for the caller's
/// stack pointer. The caller's rule says how far below its own record that is.
fn with_exact_sp(code: CodeView, mut caller: Registers) -> Registers {
    let rule = rule_before(code, caller.pc).filter(|rule| rule.base == Base::Sp);
    let sp = rule.and_then(|rule| caller.fp()?.checked_sub(rule.record_above_base()?));
    caller.sp = sp.unwrap_or(0).max(caller.sp);
    caller
}
