//! The registers that a sample holds, in the kernel's numbering for perf events.

use linux_perf_event_reader::Regs;

use crate::convert::unwind::{Abi, Registers};

#[cfg(target_arch = "x86_64")]
mod numbers {
    pub const PC: u64 = 8;
    pub const SP: u64 = 7;
    /// In DWARF's order.
    pub const GENERAL: [u64; 16] = [0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23];
    /// The general registers and the program counter, without the flags and segments between them.
    pub const MASK: u64 = 0xff_01ff;
}

#[cfg(target_arch = "aarch64")]
mod numbers {
    pub const PC: u64 = 32;
    pub const SP: u64 = 31;
    pub const GENERAL: std::ops::Range<u64> = 0..31;
    pub const MASK: u64 = (1 << 33) - 1;
}

pub use numbers::MASK;

pub fn of(sampled: &Regs, abi: Abi) -> Option<Registers> {
    const I386: [u64; 8] = [0, 2, 3, 1, 7, 6, 4, 5];
    let get = |number| sampled.get(number);
    let (pc, sp) = (get(numbers::PC)?, get(numbers::SP)?);
    Some(match abi {
        Abi::Native => Registers::all(abi, pc, sp, numbers::GENERAL.into_iter().map_while(get)),
        Abi::I386 => Registers::all(abi, pc, sp, I386.into_iter().map_while(get)),
    })
}
