//! Recognising call instructions, without disassembling what surrounds them.

use object::Architecture;

use super::image::Image;

/// A call whose target is in the instruction itself.
#[derive(Clone, Copy, Debug)]
pub struct DirectCall {
    pub target: u64,
    /// The address that the call returns to.
    pub returns_to: u64,
}

/// The first four bytes of `code`.
fn word(code: &[u8], big_endian: bool) -> Option<u32> {
    let bytes = *code.first_chunk()?;
    Some(if big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
}

/// The lowest `bits` of an instruction, as a signed number.
fn signed(instruction: u32, bits: u32) -> i64 {
    i64::from((instruction << (32 - bits)) as i32 >> (32 - bits))
}

impl Image {
    pub fn is_x86(&self) -> bool {
        matches!(self.machine(), Architecture::X86_64 | Architecture::X86_64_X32 | Architecture::I386)
    }

    fn is_mips(&self) -> bool {
        matches!(self.machine(), Architecture::Mips | Architecture::Mips64 | Architecture::Mips64_N32)
    }

    /// The alignment of instructions, if `direct_call` knows this machine.
    pub fn call_alignment(&self) -> Option<usize> {
        use Architecture::{Aarch64, Alpha, Sparc, Sparc32Plus, Sparc64};
        let has_words =
            self.is_mips() || matches!(self.machine(), Aarch64 | Alpha | Sparc | Sparc32Plus | Sparc64);
        if self.is_x86() { Some(1) } else { has_words.then_some(4) }
    }

    /// The call that `code`, which lies at `address`, starts with. On AArch64 a jump counts too, since
    /// it may be a tail call. On x86 the bytes may be the middle of something else, so check the target.
    pub fn direct_call(&self, code: &[u8], address: u64) -> Option<DirectCall> {
        let call = |target, length| Some(DirectCall { target, returns_to: address.wrapping_add(length) });
        if self.is_x86() {
            let distance = signed(word(code.strip_prefix(&[0xe8])?, false)?, 32);
            return call(address.wrapping_add_signed(5 + distance), 5);
        }
        let is_arm = self.machine() == Architecture::Aarch64;
        let instruction = word(code, self.layout().big_endian && !is_arm)?;
        match self.machine() {
            Architecture::Aarch64 if instruction >> 26 & 0x1f == 0b00101 => {
                call(address.wrapping_add_signed(4 * signed(instruction, 26)), 4)
            }
            Architecture::Alpha if instruction >> 26 == 0x34 => {
                call(address.wrapping_add_signed(4 + 4 * signed(instruction, 21)), 4)
            }
            Architecture::Sparc | Architecture::Sparc32Plus | Architecture::Sparc64
                if instruction >> 30 == 1 =>
            {
                call(address.wrapping_add_signed(4 * signed(instruction, 30)), 8)
            }
            _ if self.is_mips() && instruction >> 26 == 3 => {
                call(address & !0x0fff_ffff | u64::from(instruction & 0x03ff_ffff) << 2, 8)
            }
            _ => None,
        }
    }

    /// Whether `code` starts with a MIPS call through a register, which is how position-independent
    /// code for that machine makes all its calls.
    pub fn is_register_call(&self, code: &[u8]) -> bool {
        let is_jalr = |instruction| instruction & 0xfc00_f83f == 0x0000_f809;
        self.is_mips() && word(code, self.layout().big_endian).is_some_and(is_jalr)
    }

    /// Whether a call of any kind ends just before `address`; `None` if this machine is not known.
    pub fn follows_call(&self, address: u64) -> Option<bool> {
        let before = |length| self.code_from(address.wrapping_sub(length));
        if self.is_x86() {
            let is_indirect = |length| {
                let code = before(length);
                matches!(code, [0xff, mode, ..] if mode >> 3 & 7 == 2)
            };
            return Some(before(5).first() == Some(&0xe8) || [2, 3, 6, 7].into_iter().any(is_indirect));
        }
        let is_call = |instruction: u32| instruction >> 26 == 0b10_0101 || instruction >> 10 == 0x35_8fc0;
        (self.machine() == Architecture::Aarch64).then(|| word(before(4), false).is_some_and(is_call))
    }
}
