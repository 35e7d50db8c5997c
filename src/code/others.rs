//! The processors for which only gmon files are read. A call or a stub is one fixed pattern of bits
//! on each, which is too little to be worth a decoder apiece.

use object::Architecture;

use super::{DirectCall, Processor};

/// The instruction at `index`, counted in words.
fn word(code: &[u8], index: usize, big_endian: bool) -> Option<u32> {
    let bytes = *code.get(4 * index..)?.first_chunk()?;
    Some(if big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
}

/// The lowest `bits` of an instruction, as a signed number.
fn signed(instruction: u32, bits: u32) -> i64 {
    i64::from((instruction << (32 - bits)) as i32 >> (32 - bits))
}

fn is_mips(processor: Processor) -> bool {
    matches!(processor.architecture, Architecture::Mips | Architecture::Mips64 | Architecture::Mips64_N32)
}

fn is_sparc(processor: Processor) -> bool {
    matches!(processor.architecture, Architecture::Sparc | Architecture::Sparc32Plus | Architecture::Sparc64)
}

pub fn has_known_calls(processor: Processor) -> bool {
    is_mips(processor) || is_sparc(processor) || processor.architecture == Architecture::Alpha
}

pub fn direct_call(processor: Processor, code: &[u8], address: u64) -> Option<DirectCall> {
    let call = |target, length| Some(DirectCall { target, returns_to: address.wrapping_add(length) });
    let instruction = word(code, 0, processor.big_endian)?;
    if processor.architecture == Architecture::Alpha && instruction >> 26 == 0x34 {
        call(address.wrapping_add_signed(4 + 4 * signed(instruction, 21)), 4)
    } else if is_sparc(processor) && instruction >> 30 == 1 {
        call(address.wrapping_add_signed(4 * signed(instruction, 30)), 8)
    } else if is_mips(processor) && instruction >> 26 == 3 {
        call(address & !0x0fff_ffff | u64::from(instruction & 0x03ff_ffff) << 2, 8)
    } else {
        None
    }
}

pub fn is_mips_register_call(processor: Processor, code: &[u8]) -> bool {
    let is_jalr = |instruction| instruction & 0xfc00_f83f == 0x0000_f809;
    is_mips(processor) && word(code, 0, processor.big_endian).is_some_and(is_jalr)
}

pub fn stub_slot(processor: Processor, code: &[u8], address: u64) -> Option<u64> {
    let word = |index| word(code, index, false);
    match processor.architecture {
        Architecture::Arm => arm_slot([word(0)?, word(1)?, word(2)?], address),
        Architecture::Riscv32 | Architecture::Riscv64 => riscv_slot([word(0)?, word(1)?], address),
        // larl %r1, SLOT
        Architecture::S390x => {
            let halfwords = i32::from_be_bytes(*code.strip_prefix(&[0xc0, 0x10])?.first_chunk()?);
            Some(address.wrapping_add_signed(2 * i64::from(halfwords)))
        }
        _ => None,
    }
}

/// `add ip, pc, HIGH; add ip, ip, MIDDLE; ldr pc, [ip, LOW]!`
fn arm_slot([high, middle, low]: [u32; 3], address: u64) -> Option<u64> {
    (high >> 8 == 0xe2_8fc6 && middle >> 8 == 0xe2_8cca && low >> 12 == 0xe_5bcf).then(|| {
        address.wrapping_add(8 + u64::from((high & 0xff) << 20 | (middle & 0xff) << 12 | low & 0xfff))
    })
}

/// `auipc t3, HIGH; ld t3, LOW(t3)`
fn riscv_slot([auipc, load]: [u32; 2], address: u64) -> Option<u64> {
    (auipc & 0xfff == 0xe17 && load & 0xf_8fff == 0xe_0e03).then(|| {
        address.wrapping_add_signed(i64::from((auipc & !0xfff) as i32) + i64::from(load as i32 >> 20))
    })
}
