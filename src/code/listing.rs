//! Instructions as text, for people to read.

use std::ops::Range;

use iced_x86::{Formatter, GasFormatter, OpKind};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use super::{Processor, aarch64, x86};

/// One instruction.
#[derive(Debug, PartialEq, Eq)]
pub struct Listed {
    pub addresses: Range<u64>,
    pub text: String,
    /// Where it jumps or calls, if it says so itself.
    pub target: Option<u64>,
}

impl Processor {
    /// The instructions of `code`, which lies at `address`, in the syntax of GNU's tools. `None` if
    /// there is no decoder for this processor.
    pub fn list(self, code: &[u8], address: u64) -> Option<Vec<Listed>> {
        match self.x86_mode() {
            Some(mode) => Some(list_x86(mode, code, address)),
            None => self.is_aarch64().then(|| list_aarch64(code, address)),
        }
    }
}

fn list_x86(mode: x86::Mode, code: &[u8], address: u64) -> Vec<Listed> {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_first_operand_char_index(7);
    options.set_rip_relative_addresses(true);
    let list = |instruction: iced_x86::Instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        let is_branch = matches!(instruction.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64);
        Listed {
            addresses: instruction.ip()..instruction.next_ip(),
            text,
            target: is_branch.then(|| instruction.near_branch_target()),
        }
    };
    x86::instructions(mode, code, address).map(list).collect()
}

fn list_aarch64(code: &[u8], address: u64) -> Vec<Listed> {
    let list = |(address, word): (u64, &[u8; 4])| {
        let addresses = address..address + aarch64::BYTES;
        let Ok(instruction) = InstDecoder::default().decode(&mut U8Reader::new(word)) else {
            return Listed {
                addresses,
                text: format!(".inst {:#010x}", u32::from_le_bytes(*word)),
                target: None,
            };
        };
        let is_branch = matches!(
            instruction.opcode,
            Opcode::B | Opcode::BL | Opcode::Bcc(_) | Opcode::CBZ | Opcode::CBNZ | Opcode::TBZ | Opcode::TBNZ
        );
        let target = instruction.operands.iter().find_map(|operand| match *operand {
            Operand::PCOffset(distance) if is_branch => Some(address.wrapping_add_signed(distance)),
            _ => None,
        });
        // The decoder writes a target as its distance, after a dollar sign.
        let text = instruction.to_string();
        let absolute =
            target.zip(text.split_once('$')).map(|(target, (start, _))| format!("{start}{target:#x}"));
        Listed { addresses, text: absolute.unwrap_or(text), target }
    };
    (address..u64::MAX - aarch64::BYTES)
        .step_by(aarch64::BYTES as usize)
        .zip(code.as_chunks().0)
        .map(list)
        .collect()
}

#[cfg(test)]
mod tests {
    use object::Architecture;

    use super::*;

    fn list(architecture: Architecture, code: &[u8]) -> Option<Vec<(String, Option<u64>)>> {
        let listed = Processor { architecture, big_endian: false }.list(code, 0x1000)?;
        Some(listed.into_iter().map(|instruction| (instruction.text, instruction.target)).collect())
    }

    #[test]
    fn branches_show_where_they_go() {
        let x86 = list(Architecture::X86_64, &[0x48, 0xff, 0xcf, 0x75, 0xfb]).unwrap();
        assert_eq!(x86, [("dec    %rdi".into(), None), ("jne    0x1000".into(), Some(0x1000))]);
        let arm =
            list(Architecture::Aarch64, [0xd65f_03c0, 0x97ff_ffff].map(u32::to_le_bytes).as_flattened())
                .unwrap();
        assert_eq!(arm, [("ret".into(), None), ("bl 0x1000".into(), Some(0x1000))]);
        assert_eq!(list(Architecture::Mips, &[0; 4]), None);
    }
}
