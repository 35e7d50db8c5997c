//! The few instructions that unwinding has to recognise.

use crate::record::live::address_space::Place;
use crate::record::live::unwind::CodeView;

pub const BYTES: u64 = 4;

/// Distances are in bytes, from the instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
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
        let word = u32::from_le_bytes(bytes);
        let signed = |value: u32, bits: u32| i64::from((value << (32 - bits)).cast_signed() >> (32 - bits));
        match word {
            0xd65f_03c0 => Self::Return,
            0xd503_245f => Self::LandingPad,
            _ if word & 0xfc00_0000 == 0x9400_0000 => Self::Call(signed(word, 26) * 4),
            _ if word & 0xfc00_0000 == 0x1400_0000 => Self::Jump(signed(word, 26) * 4),
            _ if word & 0xfeff_f000 == 0xd63f_0000 => Self::IndirectCall,
            _ if word & 0xfeff_f000 == 0xd61f_0000 => Self::IndirectJump,
            _ if word & 0x9f00_001f == 0x9000_0010 => {
                Self::StubPage(signed((word >> 5) << 2 | (word >> 29) & 3, 21) << 12)
            }
            _ if word & 0xffc0_03ff == 0xf940_0211 => Self::StubLoad(u64::from(word >> 10 & 0xfff) * 8),
            _ => Self::Other,
        }
    }

    pub fn at(code: CodeView, place: Place) -> Self {
        let bytes = code.image(place).and_then(|image| image.code_from(place.address.0).first_chunk());
        bytes.map_or(Self::Other, |&bytes| Self::decode(bytes))
    }
}
