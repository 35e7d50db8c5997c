//! AArch64 instructions, decoded by `yaxpeax-arm`.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand, SizeCode};

use super::DirectCall;

/// The size of every instruction.
pub const BYTES: u64 = 4;

/// The instructions that a profiler has to recognise. Distances are in bytes, from the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// `bl`
    Call(i64),
    /// `blr`, with or without authentication.
    IndirectCall,
    /// `b`
    Jump(i64),
    /// `br`, with or without authentication.
    IndirectJump,
    /// `ret`
    Return,
    /// `bti c`
    LandingPad,
    /// `adrp x16`, with which a stub begins. The distance is between 4 KiB pages.
    StubPage(i64),
    /// `ldr x17, [x16, #offset]`, with which a stub reads its target.
    StubLoad(u64),
    Other,
}

impl Instruction {
    pub fn decode(bytes: [u8; BYTES as usize]) -> Self {
        use Operand::{ControlReg, Immediate, PCOffset, RegPreIndex, Register};
        let Ok(decoded) = InstDecoder::default().decode(&mut U8Reader::new(&bytes)) else {
            return Self::Other;
        };
        match (decoded.opcode, decoded.operands) {
            (Opcode::BL, [PCOffset(distance), ..]) => Self::Call(distance),
            (Opcode::B, [PCOffset(distance), ..]) => Self::Jump(distance),
            (Opcode::BLR | Opcode::BLRAA | Opcode::BLRAAZ | Opcode::BLRAB | Opcode::BLRABZ, _) => {
                Self::IndirectCall
            }
            (Opcode::BR | Opcode::BRAA | Opcode::BRAAZ | Opcode::BRAB | Opcode::BRABZ, _) => {
                Self::IndirectJump
            }
            (Opcode::RET, [Register(_, 30), ..]) => Self::Return,
            (Opcode::HINT, [ControlReg(4), Immediate(2), ..]) => Self::LandingPad,
            (Opcode::ADRP, [Register(_, 16), PCOffset(distance), ..]) => Self::StubPage(distance),
            (Opcode::LDR, [Register(SizeCode::X, 17), RegPreIndex(16, offset @ 0.., false), ..]) => {
                Self::StubLoad(offset as u64)
            }
            _ => Self::Other,
        }
    }

    /// The one that `code` starts with.
    pub fn first(code: &[u8]) -> Self {
        code.first_chunk().map_or(Self::Other, |&bytes| Self::decode(bytes))
    }
}

/// Each instruction of `code`, which lies at `address`, with its own address.
pub fn instructions(code: &[u8], address: u64) -> impl Iterator<Item = (u64, Instruction)> {
    let addresses = (address..u64::MAX - BYTES).step_by(BYTES as usize);
    addresses.zip(code.as_chunks().0.iter().map(|&bytes| Instruction::decode(bytes)))
}

pub fn direct_call(code: &[u8], address: u64) -> Option<DirectCall> {
    let (Instruction::Call(distance) | Instruction::Jump(distance)) = Instruction::first(code) else {
        return None;
    };
    Some(DirectCall {
        target: address.wrapping_add_signed(distance),
        returns_to: address.wrapping_add(BYTES),
    })
}

pub fn ends_in_call(code: &[u8]) -> bool {
    let last = code.last_chunk().map(|&word| Instruction::decode(word));
    matches!(last, Some(Instruction::Call(_) | Instruction::IndirectCall))
}

/// `mov x8, #139; svc #0`, which the kernel's and every C library's code has to the byte.
pub fn returns_from_signal(code: &[u8]) -> bool {
    code.starts_with(&[0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4])
}

/// Whether `code` starts with `mov x0, x19`, or has it after a landing pad or its `nop`.
pub fn starts_by_reading_x19(code: &[u8]) -> bool {
    use Operand::{RegShift, Register};
    let (decoder, mut reader) = (InstDecoder::default(), U8Reader::new(code));
    let mut instructions = std::iter::from_fn(|| decoder.decode(&mut reader).ok()).take(2);
    instructions.find(|first| first.opcode != Opcode::HINT).is_some_and(|first| {
        matches!(
            (first.opcode, first.operands),
            (Opcode::ORR, [Register(_, 0), Register(_, 31), RegShift(_, 0, _, 19), ..])
        )
    })
}

pub fn jump_targets(body: &[u8], address: u64) -> impl Iterator<Item = u64> {
    instructions(body, address).filter_map(|(address, instruction)| match instruction {
        Instruction::Jump(distance) => Some(address.wrapping_add_signed(distance)),
        _ => None,
    })
}

/// `adrp x16, PAGE; ldr x17, [x16, OFFSET]`
pub fn stub_slot(code: &[u8], address: u64) -> Option<u64> {
    let Instruction::StubPage(distance) = Instruction::first(code) else { return None };
    let Instruction::StubLoad(offset) = Instruction::first(code.get(BYTES as usize..)?) else { return None };
    Some((address & !0xfff).wrapping_add_signed(distance).wrapping_add(offset))
}

#[cfg(test)]
mod tests {
    use super::Instruction::*;
    use super::*;

    #[test]
    fn the_end_of_a_coroutine_is_recognised() {
        assert!(starts_by_reading_x19([0xd503_201f, 0xaa13_03e0].map(u32::to_le_bytes).as_flattened()));
        assert!(!starts_by_reading_x19(&0xaa00_03f3_u32.to_le_bytes()));
    }

    #[test]
    fn branches_and_stubs_are_recognised() {
        for (word, expected) in [
            (0x97ff_fffe_u32, Call(-8)),
            (0x1400_0010, Jump(64)),
            (0xd63f_0060, IndirectCall),
            (0xd73f_0822, IndirectCall),
            (0xd61f_0220, IndirectJump),
            (0xd65f_03c0, Return),
            (0xd503_245f, LandingPad),
            (0xd503_201f, Other),
            (0xd000_0010, StubPage(0x2000)),
            (0xf940_0e11, StubLoad(24)),
            (0xf940_0211, StubLoad(0)),
            (0xf940_0e10, Other),
        ] {
            assert_eq!(Instruction::decode(word.to_le_bytes()), expected, "{word:#x}");
        }
    }
}
