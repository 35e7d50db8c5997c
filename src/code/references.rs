//! The addresses that a function's instructions name.

use iced_x86::{Mnemonic, OpKind};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use super::{Processor, x86};

/// A landing pad and a jump are no longer than this, in bytes.
const LONGEST_SOLE_JUMP: usize = 16;

/// An address that is put in a register, or called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The instruction that does it.
    pub from: u64,
    pub target: u64,
    pub is_call: bool,
}

impl Processor {
    /// Those of a function whose `body` lies at `address`. A mere number can be among them.
    pub fn references(self, body: &[u8], address: u64) -> Vec<Reference> {
        match self.x86_mode() {
            Some(mode) => x86::instructions(mode, body, address).filter_map(x86_reference).collect(),
            None if self.is_aarch64() => aarch64_references(body, address),
            None => Vec::new(),
        }
    }

    /// Where a function goes that does nothing but jump.
    pub fn sole_jump(self, body: &[u8], address: u64) -> Option<u64> {
        if body.len() > LONGEST_SOLE_JUMP {
            return None;
        }
        if let Some(mode) = self.x86_mode() {
            let mut instructions = x86::instructions(mode, body, address);
            let first = instructions.find(|first| !x86::is_landing_pad(first))?;
            return first.is_jmp_short_or_near().then(|| first.near_branch_target());
        }
        let mut instructions = aarch64_instructions(body, address).filter(|_| self.is_aarch64());
        match instructions.find(|(_, opcode, _)| *opcode != Opcode::HINT)? {
            (from, Opcode::B, [Operand::PCOffset(distance), ..]) => Some(from.wrapping_add_signed(distance)),
            _ => None,
        }
    }
}

fn x86_reference(instruction: iced_x86::Instruction) -> Option<Reference> {
    let target = match (instruction.mnemonic(), instruction.op1_kind()) {
        _ if instruction.is_call_near() => instruction.near_branch_target(),
        (Mnemonic::Lea, _) if instruction.is_ip_rel_memory_operand() => instruction.ip_rel_memory_address(),
        (Mnemonic::Mov, OpKind::Immediate32 | OpKind::Immediate32to64) => instruction.immediate(1),
        _ => return None,
    };
    Some(Reference { from: instruction.ip(), target, is_call: instruction.is_call_near() })
}

fn aarch64_instructions(body: &[u8], address: u64) -> impl Iterator<Item = (u64, Opcode, [Operand; 4])> {
    body.chunks_exact(4).enumerate().map(move |(index, word)| {
        let instruction = InstDecoder::default().decode(&mut U8Reader::new(word)).unwrap_or_default();
        (address.wrapping_add(4 * index as u64), instruction.opcode, instruction.operands)
    })
}

/// An address takes two instructions: `adrp` for its page, and `add` for the rest.
fn aarch64_references(body: &[u8], address: u64) -> Vec<Reference> {
    let mut pages = [None; 32];
    let reference = |(from, opcode, operands): (u64, Opcode, [Operand; 4])| {
        let target = match (opcode, operands) {
            (Opcode::ADRP, [Operand::Register(_, to), Operand::PCOffset(distance), ..]) => {
                *pages.get_mut(usize::from(to))? = Some((from & !0xfff).wrapping_add_signed(distance));
                return None;
            }
            (Opcode::ADD, [_, Operand::RegisterOrSP(_, page), Operand::Immediate(rest), _]) => {
                (*pages.get(usize::from(page))?)?.wrapping_add(rest.into())
            }
            (Opcode::ADR, [_, Operand::PCOffset(distance), ..])
            | (Opcode::BL, [Operand::PCOffset(distance), ..]) => from.wrapping_add_signed(distance),
            _ => return None,
        };
        Some(Reference { from, target, is_call: opcode == Opcode::BL })
    };
    aarch64_instructions(body, address).filter_map(reference).collect()
}

#[cfg(test)]
mod tests {
    use object::Architecture;

    use super::*;

    fn processor(architecture: Architecture) -> Processor {
        Processor { architecture, big_endian: false }
    }

    #[test]
    fn addresses_are_found_on_both_processors() {
        // lea 0x10(%rip), %rax; ret
        let found =
            processor(Architecture::X86_64).references(&[0x48, 0x8d, 0x05, 0x10, 0, 0, 0, 0xc3], 0x1000);
        assert_eq!(found, [Reference { from: 0x1000, target: 0x1017, is_call: false }]);
        // adrp x0, +0x2000; add x0, x0, #0x40
        let body = [0xd000_0000_u32, 0x9101_0000].map(u32::to_le_bytes).concat();
        let found = processor(Architecture::Aarch64).references(&body, 0x1100);
        assert_eq!(found, [Reference { from: 0x1104, target: 0x3040, is_call: false }]);
    }

    #[test]
    fn a_jump_after_other_work_is_not_all_that_a_function_does() {
        let x86 = processor(Architecture::X86_64);
        assert_eq!(x86.sole_jump(&[0xf3, 0x0f, 0x1e, 0xfa, 0xeb, 0x10], 0x100), Some(0x116));
        assert_eq!(x86.sole_jump(&[0x31, 0xc9, 0xeb, 0x10], 0x100), None);
        // bti c; b +64
        let body = [0xd503_245f_u32, 0x1400_0010].map(u32::to_le_bytes).concat();
        assert_eq!(processor(Architecture::Aarch64).sole_jump(&body, 0x100), Some(0x144));
    }
}
