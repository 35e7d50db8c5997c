//! What the instructions of an x86 function tell of its frame.

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use super::{Mode, instructions};

fn decoded(body: &[u8]) -> impl Iterator<Item = Instruction> {
    instructions(Mode::Bits64, body, 0)
}

fn is_stack_pointer(register: Register) -> bool {
    matches!(register, Register::RSP | Register::ESP)
}

fn sets_frame_pointer(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Mov
        && matches!(instruction.op0_register(), Register::RBP | Register::EBP)
        && is_stack_pointer(instruction.op1_register())
}

/// Whether the code saves the caller's frame pointer and then points the register at that copy.
/// Assembly also uses it to remember the stack pointer, after pushing others.
pub fn keeps_frame_pointer(mode: Mode, body: &[u8]) -> bool {
    let mut last_pushed = Register::None;
    instructions(mode, body, 0).any(|instruction| {
        if instruction.mnemonic() == Mnemonic::Push {
            last_pushed = instruction.op0_register();
        }
        sets_frame_pointer(&instruction) && last_pushed == instruction.op0_register()
    })
}

/// Whether the code has a frame of its own.
pub fn moves_stack_pointer(mode: Mode, body: &[u8]) -> bool {
    instructions(mode, body, 0).any(|instruction| {
        instruction.mnemonic() == Mnemonic::Push
            || is_stack_pointer(instruction.op0_register())
                && !matches!(instruction.mnemonic(), Mnemonic::Cmp | Mnemonic::Test)
    })
}

/// Whether the first thing that `code` does is to load the stack pointer by `rbx`, which is where
/// `makecontext` leaves the place of the next context.
pub fn starts_by_switching_stacks(mode: Mode, code: &[u8]) -> bool {
    let first = instructions(mode, code, 0).take(2).find(|instruction| !super::is_landing_pad(instruction));
    first.is_some_and(|first| {
        matches!(first.mnemonic(), Mnemonic::Mov | Mnemonic::Lea)
            && is_stack_pointer(first.op0_register())
            && [first.op1_register(), first.memory_index()]
                .iter()
                .any(|from| matches!(from, Register::RBX | Register::EBX))
    })
}

/// Whether the function pushes a copy of its return address, as gcc has it do after realigning the stack.
pub fn copies_return_address(body: &[u8]) -> bool {
    const LONGEST_REALIGNMENT: usize = 64;
    decoded(&body[..body.len().min(LONGEST_REALIGNMENT)]).any(|instruction| {
        instruction.mnemonic() == Mnemonic::Push
            && matches!(instruction.memory_base(), Register::R10 | Register::R13)
            && instruction.memory_displacement64().cast_signed() == -8
    })
}

/// What a function's code tells of the distance from `rsp` up to `rbp`.
#[derive(Debug, PartialEq, Eq)]
pub struct FrameSize {
    /// Its local variables, among which old return addresses may lie.
    pub locals: u64,
    /// Whether only saved registers and pushed arguments add to that.
    pub is_fixed: bool,
}

impl FrameSize {
    pub fn of(body: &[u8]) -> Self {
        const LONGEST_PROLOGUE: u64 = 96;
        let (mut start, mut locals, mut varies) = (None, None, false);
        for instruction in decoded(body) {
            if sets_frame_pointer(&instruction) {
                start.get_or_insert(instruction.ip());
            }
            if instruction.op0_register() != Register::RSP {
                continue;
            }
            let is_in_prologue = start.is_some_and(|start| instruction.ip() < start + LONGEST_PROLOGUE);
            let constant = instruction.try_immediate(1).ok().map(u64::cast_signed);
            match (instruction.mnemonic(), constant) {
                (Mnemonic::Sub, Some(bytes @ 0..)) | (Mnemonic::Add, Some(bytes @ ..0)) if is_in_prologue => {
                    locals.get_or_insert(bytes.unsigned_abs());
                }
                // A comparison is the end of a loop that probes a large frame, page by page.
                (Mnemonic::Sub | Mnemonic::Cmp, None) => varies |= instruction.op1_kind() == OpKind::Register,
                (Mnemonic::And, _) => varies = true,
                _ => {}
            }
        }
        Self { locals: locals.unwrap_or(0), is_fixed: start.is_some() && !varies }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prologue_gives_the_size_of_the_locals() {
        // push %rbp; mov %rsp, %rbp
        let size = |rest: &[u8]| FrameSize::of(&[&[0x55, 0x48, 0x89, 0xe5], rest].concat());
        assert_eq!(size(&[0x48, 0x83, 0xec, 0x20]), FrameSize { locals: 32, is_fixed: true });
        assert_eq!(size(&[0x48, 0x83, 0xc4, 0x80]), FrameSize { locals: 128, is_fixed: true });
        // sub $16, %rsp; sub %rax, %rsp
        assert_eq!(
            size(&[0x48, 0x83, 0xec, 0x10, 0x48, 0x29, 0xc4]),
            FrameSize { locals: 16, is_fixed: false }
        );
        assert_eq!(FrameSize::of(&[0x48, 0x83, 0xec, 0x20]), FrameSize { locals: 0, is_fixed: false });
    }
}
