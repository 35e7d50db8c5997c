//! AArch64: signal frames, and stepping from a frame to its caller's.

mod calls;
mod search;
mod tables;

pub use search::search_for_caller;
pub use tables::FileUnwinder;
use tables::{Base, ReturnAddress, Rule};

use crate::code::aarch64::Instruction;
use crate::convert::address_space::Place;
use crate::convert::unwind::{Arrival, CodeView, End, Registers, StackMemory};

pub const MACHINE: object::Architecture = object::Architecture::Aarch64;

/// The registers in the signal frame that `sp` points at once a handler has returned.
pub fn interrupted_registers(sp: u64, memory: &mut impl StackMemory) -> Option<Registers> {
    /// Past the `siginfo_t`, the start of the `ucontext_t` and the address of the fault.
    const X0: u64 = 128 + 176 + 8;
    let mut register = |number: u64| memory.word(sp.checked_add(X0 + 8 * number)?);
    Some(Registers { pc: register(32)?, sp: register(31)?, fp: Some(register(29)?), lr: Some(register(30)?) })
}

/// A return address without the signature that pointer authentication puts in its unused bits. The
/// kernel decides how many those are, and puts our own file name at the top of the address space.
fn unsigned(address: u64) -> u64 {
    address & (u64::MAX >> rustix::param::linux_execfn().as_ptr().addr().leading_zeros())
}

/// The instructions from `place` on.
fn code_at<'a>(code: CodeView<'a>, place: Place) -> &'a [u8] {
    code.image(place).map_or(&[], |image| image.code_from(place.address.0))
}

fn rule_at(code: CodeView, place: Place) -> Option<Rule> {
    code.objects[place.object].code.as_ref()?.unwinder().rule(place.address)
}

/// The rule for the call that left a return address.
fn rule_before(code: CodeView, return_address: u64) -> Option<Rule> {
    rule_at(code, code.place(return_address.wrapping_sub(1))?)
}

/// Holds nothing, since each file keeps its own rules.
#[derive(Default)]
pub struct Stepper {}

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
        let rule = match arrival {
            // Older versions of clang describe no epilogues.
            Arrival::Interrupted if Instruction::first(code_at(code, at_pc)) == Instruction::Return => {
                Some(Rule::NO_FRAME)
            }
            Arrival::Interrupted => rule_at(code, at_pc),
            Arrival::Returned => rule_at(code, at_pc.before()),
        };
        let caller = match rule {
            Some(Rule { lr: ReturnAddress::None, .. }) => return Err(End::Root),
            Some(rule) => follow(rule, memory, registers),
            None if arrival == Arrival::Returned && registers.fp == Some(0) => return Err(End::Root),
            None => without_rule(code, memory, registers, at_pc),
        };
        match caller.ok_or(End::Lost)? {
            Registers { pc: 0, .. } => Err(End::Root),
            caller => Ok(caller),
        }
    }
}

/// A realigned frame has ordinary rules here, so no step needs correcting.
pub fn mend_step(_: CodeView, _: &mut impl StackMemory, _: Place, _: Registers, _: &mut Registers) {}

fn follow(rule: Rule, memory: &mut impl StackMemory, registers: Registers) -> Option<Registers> {
    let base = if rule.base == Base::Sp { registers.sp } else { registers.fp? };
    let sp = base.checked_add_signed(rule.frame_bytes)?;
    let mut saved = |offset| memory.word(sp.checked_add_signed(offset)?);
    // gcc can restore a register, and raise `sp` above its slot, before its tables say so. The
    // slot was then not copied, and the register has the same value.
    let is_popped = |offset| sp.wrapping_add_signed(offset) < registers.sp;
    let pc = match rule.lr {
        ReturnAddress::Saved(offset) if !is_popped(offset) => saved(offset)?,
        _ => registers.lr?,
    };
    let fp = rule
        .fp
        .filter(|&offset| !is_popped(offset))
        .map_or(Some(registers.fp), |offset| saved(offset).map(Some))?;
    Some(Registers { pc: unsigned(pc), sp, fp, lr: None })
}

/// The caller that the frame record at `address` names.
fn through_record(memory: &mut impl StackMemory, address: u64) -> Option<Registers> {
    let sp = address.checked_add(16)?;
    let (fp, pc) = (Some(memory.word(address)?), unsigned(memory.word(address + 8)?));
    Some(Registers { pc, sp, fp, lr: None })
}

/// For code that has no tables, such as stubs, the vDSO and generated code.
fn without_rule(
    code: CodeView,
    memory: &mut impl StackMemory,
    registers: Registers,
    at_pc: Place,
) -> Option<Registers> {
    let recorded = registers.fp.and_then(|fp| through_record(memory, fp));
    let owner = |place: Place| (place.object, code.function(place).map(|(entry, _)| entry.address));
    // The link register is the return address unless the function has saved it, or made a call.
    let lr = registers.lr.map(unsigned).filter(|&lr| {
        recorded.is_none_or(|caller| caller.pc != lr)
            && code.check_return(lr).is_ok_and(|after| owner(after.before()) != owner(at_pc))
    });
    let caller = lr.map(|pc| Registers { pc, lr: None, ..registers }).or(recorded)?;
    Some(with_exact_sp(code, caller))
}

/// A frame record can be anywhere in its frame, so it gives only a lower bound for the caller's
/// stack pointer. The caller's rule says how far below its own record that is.
fn with_exact_sp(code: CodeView, caller: Registers) -> Registers {
    let rule = rule_before(code, caller.pc).filter(|rule| rule.base == Base::Sp);
    let sp = rule.and_then(|rule| caller.fp?.checked_sub(rule.record_above_base()?));
    Registers { sp: sp.unwrap_or(0).max(caller.sp), ..caller }
}
