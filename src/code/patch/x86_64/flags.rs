//! Whether code depends on the arithmetic flags that it is entered with, which counting would change.

use iced_x86::{FlowControl, Mnemonic, RflagsBits};

use crate::code::patch::file::Module;

const ARITHMETIC: u32 =
    RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::CF | RflagsBits::PF;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FlagUse {
    /// It sets them before it looks at them, as all that follows the calling convention does.
    Ignores,
    Reads,
    /// It returns with some unchanged, on which a caller in assembly may rely.
    Keeps,
}

/// Follows the code from `address` for a few instructions.
pub fn used_from(module: &Module, address: u64) -> FlagUse {
    const MOST_INSTRUCTIONS: usize = 32;
    let (mut inherited, mut decoder) = (ARITHMETIC, module.decoder_from(address));
    for _ in 0..MOST_INSTRUCTIONS {
        let instruction = decoder.decode();
        // It saves the flags only for the kernel to put them back.
        if instruction.mnemonic() == Mnemonic::Syscall {
            continue;
        }
        if instruction.rflags_read() & inherited != 0 {
            return FlagUse::Reads;
        }
        inherited &= !instruction.rflags_modified();
        match instruction.flow_control() {
            _ if inherited == 0 => break,
            FlowControl::Next | FlowControl::ConditionalBranch => {}
            FlowControl::UnconditionalBranch => {
                decoder = module.decoder_from(instruction.near_branch_target())
            }
            FlowControl::Return => return FlagUse::Keeps,
            _ => break,
        }
    }
    FlagUse::Ignores
}
