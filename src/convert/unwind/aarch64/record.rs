//! Frame records, and the unwind rules that need no more than a search can find.

use super::unsigned;
use crate::convert::unwind::rule::{FrameTop, Recipe, Rule};
use crate::convert::unwind::{Registers, StackMemory};

const FRAME_POINTER: u16 = 29;
pub const LINK_REGISTER: u16 = 30;
const STACK_POINTER: u16 = 31;

/// The register that a frame is measured from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Sp,
    Fp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReturnAddress {
    InRegister,
    /// At this offset from the caller's stack pointer.
    Saved(i64),
    /// The function is the root of its stack.
    None,
}

/// How to get the caller's registers at one instruction.
#[derive(Clone, Copy)]
pub struct FrameRule {
    pub base: Base,
    /// From the base up to the caller's stack pointer.
    pub frame_bytes: i64,
    /// Where the caller's frame pointer is saved, as an offset from its stack pointer.
    pub fp: Option<i64>,
    pub lr: ReturnAddress,
}

impl FrameRule {
    /// `None` for a rule that needs other registers.
    pub fn of(rule: &Rule) -> Option<Self> {
        let (base, frame_bytes) = match rule.top {
            FrameTop::Above { register: STACK_POINTER, bytes } => (Base::Sp, bytes),
            FrameTop::Above { register: FRAME_POINTER, bytes } => (Base::Fp, bytes),
            _ => return None,
        };
        let fp = match rule.recipe(FRAME_POINTER) {
            None | Some(Recipe::Undefined) => None,
            Some(&Recipe::Saved(offset)) => Some(offset),
            _ => return None,
        };
        let lr = match rule.recipe(LINK_REGISTER) {
            None => ReturnAddress::InRegister,
            Some(&Recipe::Saved(offset)) => ReturnAddress::Saved(offset),
            Some(Recipe::Undefined) => ReturnAddress::None,
            _ => return None,
        };
        Some(Self { base, frame_bytes, fp, lr })
    }

    /// The caller of a function that has made a call, and so has saved its return address.
    pub fn follow(self, memory: &mut impl StackMemory, frame: Registers) -> Option<Registers> {
        let base = if self.base == Base::Sp { frame.sp } else { frame.fp()? };
        let sp = base.checked_add_signed(self.frame_bytes)?;
        let mut saved = |offset| memory.word(sp.checked_add_signed(offset)?);
        let ReturnAddress::Saved(offset) = self.lr else { return None };
        let fp = self.fp.map_or(Some(frame.fp()), |offset| saved(offset).map(Some))?;
        Some(Registers::new(unsigned(saved(offset)?), sp).with_fp(fp))
    }

    /// How far above the base the return address is saved.
    pub fn return_address_above_base(self) -> Option<u64> {
        let ReturnAddress::Saved(offset) = self.lr else { return None };
        self.frame_bytes.checked_add(offset)?.try_into().ok()
    }

    /// How far above the base the frame record is: the frame pointer, then the return address.
    pub fn record_above_base(self) -> Option<u64> {
        let has_record = self.lr == ReturnAddress::Saved(self.fp?.checked_add(8)?);
        self.return_address_above_base().filter(|_| has_record)?.checked_sub(8)
    }
}

/// The caller that the frame record at `address` names.
pub fn through_record(memory: &mut impl StackMemory, address: u64) -> Option<Registers> {
    let sp = address.checked_add(16)?;
    let (fp, pc) = (memory.word(address)?, unsigned(memory.word(address + 8)?));
    Some(Registers::new(pc, sp).with_fp(Some(fp)))
}
