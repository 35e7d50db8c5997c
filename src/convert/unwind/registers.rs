//! The registers of one frame, as far as they are known.

use super::StackMemory;
use crate::protocol::GENERAL_REGISTERS;

/// How a thread's code uses its registers and stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// That of the processor which arcprof was built for.
    Native,
    /// A 32-bit program on x86-64.
    I386,
}

impl Abi {
    pub fn word_bytes(self) -> u64 {
        if self == Self::I386 { 4 } else { 8 }
    }

    pub fn word(self, memory: &mut impl StackMemory, address: u64) -> Option<u64> {
        memory.word(address).map(|word| self.wrap(word))
    }

    pub fn wrap(self, value: u64) -> u64 {
        if self == Self::I386 { value & u64::from(u32::MAX) } else { value }
    }

    /// The DWARF numbers of the stack pointer, the frame pointer and the program counter.
    fn numbers(self) -> [u16; 3] {
        match self {
            Self::I386 => [4, 5, 8],
            Self::Native if cfg!(target_arch = "aarch64") => [31, 29, 32],
            Self::Native => [7, 6, 16],
        }
    }
}

/// Of a blocked thread, the kernel shows only `pc` and `sp`. The others go by their DWARF numbers.
#[derive(Clone, Copy)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub abi: Abi,
    general: [u64; GENERAL_REGISTERS],
    /// A bit for each of `general`.
    known: u32,
}

impl Registers {
    /// Of a native thread, with no others known.
    pub fn new(pc: u64, sp: u64) -> Self {
        Self { pc, sp, abi: Abi::Native, general: [0; GENERAL_REGISTERS], known: 0 }
    }

    /// `general` has the registers from DWARF's number 0 on. On x86-64 those are rax, rdx, rcx, rbx,
    /// rsi, rdi, rbp, rsp and r8 to r15. For [`Abi::I386`] they are eax, ecx, edx, ebx, esp, ebp, esi
    /// and edi.
    pub fn all(abi: Abi, pc: u64, sp: u64, general: impl IntoIterator<Item = u64>) -> Self {
        let mut registers = Self { abi, ..Self::new(pc, sp) };
        (0..).zip(general).for_each(|(number, value)| registers.set(number, Some(abi.wrap(value))));
        registers
    }

    pub fn get(&self, number: u16) -> Option<u64> {
        match self.abi.numbers() {
            [sp, _, _] if number == sp => Some(self.sp),
            [_, _, pc] if number == pc => Some(self.pc),
            _ => self.general.get(usize::from(number)).copied().filter(|_| self.known >> number & 1 != 0),
        }
    }

    /// Ignores any but a general register.
    pub fn set(&mut self, number: u16, value: Option<u64>) {
        if let Some(register) = self.general.get_mut(usize::from(number)) {
            *register = value.unwrap_or(0);
            self.known = self.known & !(1 << number) | u32::from(value.is_some()) << number;
        }
    }

    pub fn fp(&self) -> Option<u64> {
        self.get(self.abi.numbers()[1])
    }

    pub fn with_fp(mut self, fp: Option<u64>) -> Self {
        self.set(self.abi.numbers()[1], fp);
        self
    }

    /// Another frame of the same thread, of which no more is known.
    #[cfg(target_arch = "x86_64")]
    pub fn bare(&self, pc: u64, sp: u64) -> Self {
        Self { pc, sp, known: 0, ..*self }
    }
}
