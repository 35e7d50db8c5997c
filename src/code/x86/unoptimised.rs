//! Telling x86-64 code that was compiled without optimisation by its habits.

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use super::{Mode, instructions};

/// Whether a function keeps its variables in its frame though it has registers to spare.
pub fn looks_unoptimised(body: &[u8]) -> bool {
    let all: Vec<_> = instructions(Mode::Bits64, body, 0).collect();
    let first = |bytes: u64| all.iter().take_while(move |instruction| instruction.next_ip() <= bytes);
    let has_idle_end = matches!(&all[..], [.., idle, leave, last]
        if idle.mnemonic() == Mnemonic::Nop && idle.len() == 1 && leaves_frame(leave) && last.mnemonic() == Mnemonic::Ret);
    let needs_registers = first(24).any(|instruction| {
        instruction.mnemonic() == Mnemonic::Push
            && (Register::R12..=Register::R15).contains(&instruction.op0_register())
    });
    let stores_argument = first(32).any(|instruction| {
        stores_in_frame(instruction)
            && matches!(
                instruction.op1_register(),
                Register::RDI | Register::EDI | Register::DI | Register::XMM0
            )
    });
    // The start of a `for` loop whose counter is in memory.
    let loops_in_memory = all.windows(2).any(|pair| {
        stores_in_frame(&pair[0]) && pair[0].try_immediate(1).is_ok() && pair[1].is_jmp_short_or_near()
    });
    has_idle_end || !needs_registers && (stores_argument || loops_in_memory)
}

fn leaves_frame(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Leave
        || instruction.mnemonic() == Mnemonic::Pop && instruction.op0_register() == Register::RBP
}

fn stores_in_frame(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Movsd | Mnemonic::Movss | Mnemonic::Movups)
        && instruction.op0_kind() == OpKind::Memory
        && instruction.memory_base() == Register::RBP
}
