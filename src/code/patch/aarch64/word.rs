//! The instructions that patching has to know, by their bits.
//!
//! A full decoder takes what is newer than itself for data. All that matters here is whether an instruction
//! depends on its own address or on its neighbours, and the groups of the encoding say that.

use std::ops::Range;

use crate::code::patch::file::Module;
use crate::protocol::aarch64::is_bti;

pub use crate::code::aarch64::BYTES;

pub const LINK_REGISTER: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub u32);

/// What an instruction does, with the address that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Call(u64),
    Jump(u64),
    Conditional(u64),
    IndirectCall,
    IndirectJump,
    Return,
    /// `adrp`
    Page(u64),
    /// `adr`
    Address(u64),
    /// A load from a place near itself.
    Literal(u64),
    /// `udf`, or a group of encodings that holds no instruction.
    Undefined,
    Other,
}

/// The words in `range`, each with its address. There are none if it does not start at one.
pub fn words<'a>(module: &Module<'a>, range: &Range<u64>) -> impl Iterator<Item = (u64, Word)> + use<'a> {
    let bytes = if range.start.is_multiple_of(BYTES) { module.bytes(range) } else { &[] };
    let words = bytes.as_chunks().0.iter().map(|&bytes| Word(u32::from_le_bytes(bytes)));
    range.clone().step_by(BYTES as usize).zip(words)
}

impl Word {
    pub const NOP: Self = Self(0xd503_201f);

    /// Outside the file it is `udf`.
    pub fn at(module: &Module, address: u64) -> Self {
        Self(module.bytes_from(address).first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes)))
    }

    fn is(self, mask: u32, bits: u32) -> bool {
        self.0 & mask == bits
    }

    fn signed(self, lowest_bit: u32, bits: u32) -> i64 {
        ((self.0 << (32 - lowest_bit - bits)).cast_signed() >> (32 - bits)).into()
    }

    /// The register that most instructions write.
    pub fn destination(self) -> u32 {
        self.0 & 31
    }

    /// The first source, the base of a load or store, or the target of an indirect branch.
    pub fn source(self) -> u32 {
        self.0 >> 5 & 31
    }

    /// How many bits the distance of a conditional branch has.
    fn conditional_bits(self) -> Option<u32> {
        match self.0 >> 24 {
            0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Some(19), // b.cond, cbz, cbnz
            0x36 | 0x37 | 0xb6 | 0xb7 => Some(14),        // tbz, tbnz
            0x74 | 0x75 | 0xf4 | 0xf5 => Some(9),         // The comparing branches of ARMv9.6
            _ => None,
        }
    }

    pub fn kind(self, address: u64) -> Kind {
        let near = |lowest_bit, bits| address.wrapping_add_signed(self.signed(lowest_bit, bits) * 4);
        let number = || self.signed(5, 19) << 2 | i64::from(self.0 >> 29 & 3);
        match self.conditional_bits() {
            Some(bits) => Kind::Conditional(near(5, bits)),
            _ if self.is(0xfc00_0000, 0x9400_0000) => Kind::Call(near(0, 26)),
            _ if self.is(0xfc00_0000, 0x1400_0000) => Kind::Jump(near(0, 26)),
            _ if self.is(0xfee0_0000, 0xd620_0000) => Kind::IndirectCall,
            _ if self.is(0xffe0_0000, 0xd640_0000) && self.source() >= LINK_REGISTER => Kind::Return,
            _ if self.is(0xfe00_0000, 0xd600_0000) => Kind::IndirectJump,
            _ if self.is(0x9f00_0000, 0x9000_0000) => {
                Kind::Page((address & !0xfff).wrapping_add_signed(number() << 12))
            }
            _ if self.is(0x9f00_0000, 0x1000_0000) => Kind::Address(address.wrapping_add_signed(number())),
            _ if self.is(0x3b00_0000, 0x1800_0000) => Kind::Literal(near(5, 19)),
            _ if self.is(0x9e00_0000, 0) || self.is(0x1a00_0000, 0x0200_0000) => Kind::Undefined,
            _ => Kind::Other,
        }
    }

    /// What assemblers and linkers fill gaps with.
    pub fn is_filler(self) -> bool {
        self == Self::NOP || self.0 == 0
    }

    /// A branch of any kind, a system call, a trap or a system instruction.
    fn is_control(self) -> bool {
        self.is(0x1c00_0000, 0x1400_0000)
    }

    pub fn is_branch(self) -> bool {
        self.is_control() && self.kind(0) != Kind::Other
    }

    pub fn is_load_or_store(self) -> bool {
        self.is(0x0a00_0000, 0x0800_0000)
    }

    /// Whether it most likely writes the general register that `destination` names.
    pub fn writes_destination(self) -> bool {
        let is_load = self.is_load_or_store() && self.0 & 1 << 26 == 0 && self.0 & 3 << 22 != 0;
        is_load || self.is(0x1c00_0000, 0x1000_0000) || self.is(0x0e00_0000, 0x0a00_0000)
    }

    /// One of a pair such as `ldxr` and `stxr`, between which little may happen.
    pub fn is_exclusive(self) -> bool {
        self.is(0x3f80_0000, 0x0800_0000)
    }

    /// `br`, with no authentication.
    pub fn is_plain_indirect_jump(self) -> bool {
        self.is(0xffff_fc1f, 0xd61f_0000)
    }

    /// `add` or `sub` of two 64-bit registers.
    pub fn adds_registers(self) -> bool {
        self.is(0xbf00_0000, 0x8b00_0000)
    }

    /// What `add` adds to its source, or the offset of a load or store, as they follow an `adrp`.
    pub fn offset_in_page(self) -> Option<u64> {
        let number = u64::from(self.0 >> 10 & 0xfff);
        let scale = if self.is(0x0480_0000, 0x0480_0000) { 4 } else { self.0 >> 30 };
        let of_memory = self.is(0x3b00_0000, 0x3900_0000).then_some(number << scale);
        of_memory.or(self.is(0xffc0_0000, 0x9100_0000).then_some(number))
    }

    /// `sub sp`, or a store that moves the stack pointer.
    pub fn lowers_stack_pointer(self) -> bool {
        self.is(0xff80_03ff, 0xd100_03ff)
            || self.is(0xffe0_ffff, 0xcb20_63ff)
            || self.is(0x3be0_03e0, 0x29a0_03e0)
            || self.is(0x3b70_0fe0, 0x3810_0fe0)
    }

    /// `msr tpidr_el0`
    pub fn sets_thread_pointer(self) -> bool {
        self.is(0xffff_ffe0, 0xd51b_d040)
    }

    /// Whether an instruction of `Kind::Other` does the same anywhere, with a branch before and after it.
    pub fn stands_alone(self) -> bool {
        const PACM: Word = Word(0xd503_24ff);
        let is_system = self.is(0xffc0_0000, 0xd500_0000) && !is_bti(self.0) && self != PACM;
        let is_movprfx = self.is(0xffff_fc00, 0x0420_bc00) || self.is(0xff3e_e000, 0x0410_2000);
        let is_step_of_copy = self.is(0x3b20_0c00, 0x1900_0400);
        let signs_with_address = self.is(0xffff_8000, 0xdac1_8000) || self.is(0xffc0_0000, 0xf380_0000);
        (is_system || !self.is_control())
            && !(self.is_exclusive() || is_movprfx || is_step_of_copy || signs_with_address)
    }

    /// The same conditional branch, to `distance` bytes further on.
    pub fn skipping(self, distance: u32) -> Self {
        let field = (1 << self.conditional_bits().expect("it is a conditional branch")) - 1;
        Self(self.0 & !(field << 5) | (distance / 4) << 5)
    }
}
