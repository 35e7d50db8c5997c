//! Where the calls in a live process lead, as far as its code says.

use super::unsigned;
use crate::code::aarch64::{self, Instruction};
use crate::convert::unwind::{CodeView, StackMemory};

/// A function at its address in the process.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub entry: u64,
    body: &'a [u8],
}

impl<'a> Function<'a> {
    pub fn holding(code: CodeView<'a>, address: u64) -> Option<Self> {
        let place = code.place(address)?;
        let body = code.function(place)?;
        Some(Self {
            entry: address.wrapping_sub(place.address.0.wrapping_sub(body.entry.address.0)),
            body: body.code,
        })
    }

    /// Each with its address.
    pub fn instructions(self) -> impl Iterator<Item = (u64, Instruction)> {
        aarch64::instructions(self.body, self.entry)
    }

    pub fn has(self, wanted: Instruction) -> bool {
        self.instructions().any(|(_, instruction)| instruction == wanted)
    }

    fn holds(self, address: u64) -> bool {
        address.wrapping_sub(self.entry) < self.body.len() as u64
    }
}

/// The functions that can return to one address.
#[derive(Clone, Default)]
pub struct Callees<'a> {
    /// The one that was called, and those that it ends by jumping to.
    pub known: Vec<Function<'a>>,
    /// False if a call or jump through a register leaves room for others.
    pub is_complete: bool,
}

impl<'a> Callees<'a> {
    const MOST_FUNCTIONS: usize = 16;

    pub fn of(code: CodeView<'a>, memory: &mut impl StackMemory, return_address: u64) -> Self {
        let Some(called) = called(code, memory, return_address) else { return Self::default() };
        let mut callees = Self { known: vec![called], is_complete: true };
        for index in 0..Self::MOST_FUNCTIONS {
            let Some(&function) = callees.known.get(index) else { break };
            for (address, instruction) in function.instructions() {
                match instruction {
                    Instruction::Jump(distance) => {
                        callees.add(code, memory, address.wrapping_add_signed(distance))
                    }
                    Instruction::IndirectJump => callees.is_complete = false,
                    _ => {}
                }
            }
        }
        callees
    }

    fn add(&mut self, code: CodeView<'a>, memory: &mut impl StackMemory, address: u64) {
        if self.known.iter().any(|known| known.holds(address)) {
            return;
        }
        match target(code, memory, address).filter(|_| self.known.len() < Self::MOST_FUNCTIONS) {
            Some(function) => self.known.push(function),
            None => self.is_complete = false,
        }
    }

    pub fn include(&self, entry: u64) -> bool {
        self.known.iter().any(|function| function.entry == entry)
    }

    pub fn exclude(&self, entry: u64) -> bool {
        self.is_complete && !self.include(entry)
    }
}

/// The function that the `bl` before a return address names.
pub fn called<'a>(
    code: CodeView<'a>,
    memory: &mut impl StackMemory,
    return_address: u64,
) -> Option<Function<'a>> {
    let call = return_address.checked_sub(aarch64::BYTES)?;
    let Instruction::Call(distance) = instruction_at(code, call) else { return None };
    target(code, memory, call.wrapping_add_signed(distance))
}

/// The function that a branch to `address` ends up in, through a stub if that is one.
fn target<'a>(code: CodeView<'a>, memory: &mut impl StackMemory, address: u64) -> Option<Function<'a>> {
    let has_pad = instruction_at(code, address) == Instruction::LandingPad;
    let start = address.wrapping_add(if has_pad { aarch64::BYTES } else { 0 });
    let stub = code.place(start).map_or(&[][..], |place| code.code_at(place));
    match (aarch64::stub_slot(stub, start), Instruction::first(stub)) {
        (Some(slot), _) => {
            let entry = unsigned(memory.word(slot)?);
            // Until its first call, a stub leads to the loader's, which has no tables.
            super::rule_at(code, code.place(entry)?).and_then(|_| Function::holding(code, entry))
        }
        // The linker's bridge over a long distance, which goes on through x16.
        (None, Instruction::StubPage(_)) => None,
        _ => Function::holding(code, address),
    }
}

fn instruction_at(code: CodeView, address: u64) -> Instruction {
    code.place(address).map_or(Instruction::Other, |place| Instruction::first(code.code_at(place)))
}
