//! A row of an unwind table, and following it from a frame to its caller's.

use gimli::{
    CfaRule, EndianSlice, EvaluationResult, LittleEndian, Location, RegisterRule, UnwindExpression,
    UnwindSection, UnwindTableRow, Value,
};

use super::{End, Registers, StackMemory};

pub type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// How to find the caller's stack pointer, from which the rest of a frame is measured.
pub enum FrameTop {
    Above {
        register: u16,
        bytes: i64,
    },
    /// By a DWARF expression, as where a function has realigned the stack.
    Computed(Box<[u8]>),
}

/// How to find a register of the caller. Offsets are from the top of the frame.
#[derive(PartialEq, Eq)]
pub enum Recipe {
    Undefined,
    InRegister(u16),
    Saved(i64),
    Sum(i64),
    SavedAtComputed(Box<[u8]>),
    Computed(Box<[u8]>),
}

/// How to get the caller's registers at one instruction. Those that it does not list are unchanged.
pub struct Rule {
    pub top: FrameTop,
    pub registers: Vec<(u16, Recipe)>,
    /// The number under which the return address goes.
    pub return_column: u16,
    /// Whether the "caller" was interrupted by a signal.
    pub is_signal_frame: bool,
}

impl Rule {
    pub fn new<'a>(
        row: &UnwindTableRow<usize>,
        common: &gimli::CommonInformationEntry<Bytes<'a>>,
        section: &impl UnwindSection<Bytes<'a>>,
    ) -> Option<Self> {
        let bytes =
            |expression: &UnwindExpression<usize>| Some(expression.get(section).ok()?.0.slice().into());
        let top = match row.cfa() {
            &CfaRule::RegisterAndOffset { register, offset } => {
                FrameTop::Above { register: register.0, bytes: offset }
            }
            CfaRule::Expression(expression) => FrameTop::Computed(bytes(expression)?),
        };
        let recipe = |(register, rule): &(gimli::Register, RegisterRule<usize>)| {
            let recipe = match rule {
                RegisterRule::Undefined => Recipe::Undefined,
                RegisterRule::Register(other) => Recipe::InRegister(other.0),
                &RegisterRule::Offset(offset) => Recipe::Saved(offset),
                &RegisterRule::ValOffset(offset) => Recipe::Sum(offset),
                RegisterRule::Expression(expression) => Recipe::SavedAtComputed(bytes(expression)?),
                RegisterRule::ValExpression(expression) => Recipe::Computed(bytes(expression)?),
                RegisterRule::SameValue | RegisterRule::Architectural | RegisterRule::Constant(_) => {
                    return None;
                }
            };
            Some((register.0, recipe))
        };
        Some(Self {
            top,
            registers: row.registers().filter_map(recipe).collect(),
            return_column: common.return_address_register().0,
            is_signal_frame: common.is_signal_trampoline(),
        })
    }

    pub fn recipe(&self, register: u16) -> Option<&Recipe> {
        self.registers.iter().find(|(number, _)| *number == register).map(|(_, recipe)| recipe)
    }

    /// Whether the function is the outermost of its stack.
    pub fn is_root(&self) -> bool {
        self.recipe(self.return_column) == Some(&Recipe::Undefined)
    }

    pub fn follow(&self, memory: &mut impl StackMemory, frame: &Registers) -> Result<Registers, End> {
        let abi = frame.abi;
        let top = abi.wrap(match &self.top {
            &FrameTop::Above { register, bytes } => {
                frame.get(register).ok_or(End::Lost)?.wrapping_add_signed(bytes)
            }
            FrameTop::Computed(expression) => evaluate(expression, None, memory, frame).ok_or(End::Lost)?,
        });
        let (mut caller, mut pc) = (*frame, frame.get(self.return_column).ok_or(End::Lost));
        for &(number, ref recipe) in &self.registers {
            let value = match recipe {
                Recipe::Undefined => Err(End::Lost),
                &Recipe::InRegister(other) => frame.get(other).ok_or(End::Lost),
                &Recipe::Sum(offset) => Ok(top.wrapping_add_signed(offset)),
                &Recipe::Saved(offset) => match top.wrapping_add_signed(offset) {
                    // An epilogue can restore a register, and raise the stack pointer above its slot,
                    // before the table says so. The slot may then not have been copied.
                    slot if slot < frame.sp => abi.word(memory, slot).or(frame.get(number)).ok_or(End::Lost),
                    slot => abi.word(memory, slot).ok_or(End::TooDeep),
                },
                Recipe::SavedAtComputed(expression) => evaluate(expression, Some(top), memory, frame)
                    .and_then(|slot| abi.word(memory, slot))
                    .ok_or(End::Lost),
                Recipe::Computed(expression) => {
                    evaluate(expression, Some(top), memory, frame).ok_or(End::Lost)
                }
            };
            caller.set(number, value.ok());
            if number == self.return_column {
                pc = value;
            }
        }
        caller.set(self.return_column, None);
        (caller.pc, caller.sp) = (super::arch::unsigned(pc?), top);
        Ok(caller)
    }
}

fn evaluate(
    expression: &[u8],
    top: Option<u64>,
    memory: &mut impl StackMemory,
    frame: &Registers,
) -> Option<u64> {
    const MOST_OPERATIONS: u32 = 256;
    let encoding = gimli::Encoding {
        address_size: frame.abi.word_bytes() as u8,
        format: gimli::Format::Dwarf32,
        version: 4,
    };
    let mut evaluation = gimli::Expression(Bytes::new(expression, LittleEndian)).evaluation(encoding);
    evaluation.set_max_iterations(MOST_OPERATIONS);
    if let Some(top) = top {
        evaluation.set_initial_value(top);
    }
    let mut progress = evaluation.evaluate();
    loop {
        progress = match progress.ok()? {
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(Value::Generic(frame.get(register.0)?))
            }
            EvaluationResult::RequiresMemory { address, size: size @ 1..=8, .. } => evaluation
                .resume_with_memory(Value::Generic(memory.word(address)? & u64::MAX >> (64 - 8 * size))),
            EvaluationResult::Complete => {
                let Location::Address { address } = evaluation.as_result().first()?.location else {
                    return None;
                };
                return Some(address);
            }
            _ => return None,
        };
    }
}
