//! x86 and x86-64 instructions, decoded by `iced-x86`.

pub mod epilogue;
pub mod frame;
mod unoptimised;

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

pub use self::unoptimised::looks_unoptimised;
use super::{DirectCall, Processor};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Bits32 = 32,
    Bits64 = 64,
}

/// The instructions of `code`, which lies at `address`, from its first byte on.
pub fn instructions(mode: Mode, code: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(mode as u32, code, address, DecoderOptions::NONE).into_iter()
}

/// The five bytes of `call TARGET`. This is asked of every byte of a range, where a decoder would
/// find each call again behind whatever could be its prefix.
pub fn direct_call(code: &[u8], address: u64) -> Option<DirectCall> {
    let distance = i32::from_le_bytes(*code.strip_prefix(&[0xe8])?.first_chunk()?);
    let returns_to = address.wrapping_add(5);
    Some(DirectCall { target: returns_to.wrapping_add_signed(distance.into()), returns_to })
}

/// The direct call that ends `code`, which itself ends at `address`.
pub fn direct_call_before(code: &[u8], address: u64) -> Option<DirectCall> {
    direct_call(code.last_chunk::<5>()?, address.wrapping_sub(5))
}

/// Code cannot be decoded backwards, so each length is tried.
pub fn ends_in_call(mode: Mode, code: &[u8]) -> bool {
    /// Setting up a decoder costs far more than looking for this.
    const INDIRECT_CALL_OPCODE: u8 = 0xff;
    let is_call = |bytes: &[u8]| {
        let first = bytes.contains(&INDIRECT_CALL_OPCODE).then(|| instructions(mode, bytes, 0).next());
        first.flatten().is_some_and(|call| call.len() == bytes.len() && call.is_call_near_indirect())
    };
    direct_call_before(code, 0).is_some()
        || (2..=code.len().min(Processor::LONGEST_CALL)).any(|length| is_call(&code[code.len() - length..]))
}

/// `mov $15, %rax; syscall`, which debuggers too expect to the byte.
pub fn returns_from_signal(code: &[u8]) -> bool {
    code.starts_with(&[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05])
}

pub fn jump_targets(mode: Mode, body: &[u8], address: u64) -> impl Iterator<Item = u64> {
    instructions(mode, body, address)
        .filter(|instruction| instruction.is_jmp_short_or_near() || instruction.is_jcc_short_or_near())
        .map(|jump| jump.near_branch_target())
}

/// Whether a function can go on in another without a direct jump: through a pointer, or off its end.
pub fn can_leave_unseen(mode: Mode, body: &[u8]) -> bool {
    let mut falls_through = true;
    let jumps_through_pointer = instructions(mode, body, 0).any(|instruction| {
        falls_through =
            matches!(instruction.flow_control(), FlowControl::Next | FlowControl::ConditionalBranch);
        instruction.flow_control() == FlowControl::IndirectBranch
    });
    jumps_through_pointer || falls_through
}

pub fn is_landing_pad(instruction: &Instruction) -> bool {
    matches!(instruction.code(), Code::Endbr32 | Code::Endbr64)
}

/// `[endbr] [mov $NUMBER, REGISTER] [bnd] jmp *SLOT`, where only mold has the `mov`; or, in a stub
/// that is hardened with a retpoline, `mov SLOT, %r11`.
pub fn stub_slot(mode: Mode, code: &[u8], address: u64, table: u64) -> Option<u64> {
    let mut rest = instructions(mode, code, address).peekable();
    rest.next_if(is_landing_pad);
    rest.next_if(|number| number.code() == Code::Mov_r32_imm32);
    let jump = rest.next()?;
    let is_through_slot = jump.mnemonic() == Mnemonic::Jmp && jump.op0_kind() == OpKind::Memory
        || jump.code() == Code::Mov_r64_rm64
            && jump.op0_register() == Register::R11
            && jump.is_ip_rel_memory_operand();
    if !address.is_multiple_of(8) || !is_through_slot || jump.memory_index() != Register::None {
        return None;
    }
    match jump.memory_base() {
        Register::RIP | Register::None => Some(jump.memory_displacement64()),
        Register::EBX => Some(table.wrapping_add_signed(jump.memory_displacement32().cast_signed().into())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_of_every_length_are_found_from_their_end() {
        let calls: [&[u8]; 7] = [
            &[0xff, 0xd0],
            &[0x41, 0xff, 0xd4],
            &[0xff, 0x54, 0x24, 0x08],
            &[0xe8, 1, 2, 3, 4],
            &[0xff, 0x15, 1, 2, 3, 4],
            &[0xff, 0x14, 0xc5, 1, 2, 3, 4],
            &[0x41, 0xff, 0x94, 0x24, 1, 2, 3, 4],
        ];
        for call in calls {
            assert!(ends_in_call(Mode::Bits64, &[&[0x90; 8], call].concat()), "{call:x?}");
            assert!(!ends_in_call(Mode::Bits64, &[call, &[0x90]].concat()), "{call:x?}");
        }
        assert!(!ends_in_call(Mode::Bits64, &[0xff, 0xe0]));
    }

    #[test]
    fn a_jump_within_another_instruction_is_none() {
        // mov $0x10eb, %eax; jmp +2
        let body = [0xb8, 0xeb, 0x10, 0, 0, 0xeb, 2];
        assert_eq!(jump_targets(Mode::Bits64, &body, 0x100).collect::<Vec<_>>(), [0x109]);
    }

    #[test]
    fn stubs_name_their_slots() {
        let guarded = [0xf3, 0x0f, 0x1e, 0xfa, 0xf2, 0xff, 0x25, 0x10, 0, 0, 0];
        assert_eq!(stub_slot(Mode::Bits64, &guarded, 0x1000, 0), Some(0x101b));
        assert_eq!(
            stub_slot(Mode::Bits32, &[0xff, 0xa3, 0xf8, 0xff, 0xff, 0xff], 0x1000, 0x4000),
            Some(0x3ff8)
        );
        assert_eq!(stub_slot(Mode::Bits64, &[0xff, 0xe0], 0x1000, 0), None);
    }
}
