//! Finding a function's caller by what the rest of the function will do.
//!
//! From any instruction, every path to a `ret` leaves the stack and the saved registers the same.
//! So one path is followed, with each register held as a formula in the registers at its start. This
//! needs no unwind table, no frame pointer and no symbol.

use std::collections::VecDeque;

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};
use rustc_hash::FxHashSet;

use super::{Mode, instructions};

/// A register's value at the start, plus an offset; then for each load, the word there plus an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    /// By DWARF's numbering.
    register: u16,
    loads: usize,
    offsets: [i64; Self::MOST_LOADS + 1],
}

impl Value {
    /// A function that realigns its stack reads its old stack pointer, and then its registers from there.
    const MOST_LOADS: usize = 2;

    fn plus(mut self, bytes: i64) -> Self {
        self.offsets[self.loads] = self.offsets[self.loads].wrapping_add(bytes);
        self
    }

    fn loaded(self) -> Option<Self> {
        (self.loads < Self::MOST_LOADS).then_some(Self { loads: self.loads + 1, ..self })
    }

    pub fn evaluate(
        self,
        register: impl FnOnce(u16) -> Option<u64>,
        mut word: impl FnMut(u64) -> Option<u64>,
    ) -> Option<u64> {
        let start = register(self.register)?.wrapping_add_signed(self.offsets[0]);
        self.offsets[1..=self.loads]
            .iter()
            .try_fold(start, |at, &offset| Some(word(at)?.wrapping_add_signed(offset)))
    }
}

/// The caller's registers, once the function has returned.
#[derive(Debug)]
pub struct Epilogue {
    pub return_address: Value,
    pub stack_pointer: Value,
    /// Those that are known, by DWARF's numbering.
    pub registers: Vec<(u16, Value)>,
}

/// Places in `Path::registers`, which are the processor's own numbers.
const SP: usize = 4;
const BP: usize = 5;

/// What is known along one path.
#[derive(Clone)]
struct Path {
    mode: Mode,
    next: u64,
    registers: [Option<Value>; 16],
    /// The address and value of each word that the path has stored.
    stores: Vec<(Value, Option<Value>)>,
}

impl Epilogue {
    /// From the instruction at `address`, in a function that reaches to `end` if that is known.
    /// `code_from` gives the bytes from an address on.
    pub fn find<'a>(
        mode: Mode,
        address: u64,
        end: Option<u64>,
        code_from: impl Fn(u64) -> &'a [u8],
    ) -> Option<Self> {
        /// Above the longest unrolled kernel of a numerical library.
        const MOST_INSTRUCTIONS: usize = 30_000;
        let (mut seen, mut details) = (FxHashSet::default(), InstructionInfoFactory::new());
        let mut paths = VecDeque::from([Path::new(mode, address)]);
        while let Some(mut path) = paths.pop_front().filter(|_| seen.len() < MOST_INSTRUCTIONS) {
            let mut code = instructions(mode, code_from(path.next), path.next);
            // A call that never returns can be the last instruction of its function.
            while Some(path.next) != end
                && seen.insert(path.next)
                && let Some(instruction) = code.next()
            {
                path.next = instruction.next_ip();
                let target = instruction.near_branch_target();
                match instruction.flow_control() {
                    FlowControl::Next => path.run(&instruction, &mut details),
                    FlowControl::Return => match path.end() {
                        Some(epilogue) => return Some(epilogue),
                        None => break,
                    },
                    // A jump through a fixed slot is a tail call; any other may be through a table.
                    FlowControl::IndirectBranch => {
                        match path.end().filter(|_| instruction.is_ip_rel_memory_operand()) {
                            Some(epilogue) => return Some(epilogue),
                            None => break,
                        }
                    }
                    FlowControl::UnconditionalBranch => {
                        paths.push_front(Path { next: target, ..path });
                        break;
                    }
                    // Jumps forward mostly skip towards the end.
                    FlowControl::ConditionalBranch => {
                        paths.push_front(Path { next: target.min(path.next), ..path.clone() });
                        paths.push_front(Path { next: target.max(path.next), ..path });
                        break;
                    }
                    // Since a call may not return, the paths without one come first.
                    FlowControl::Call | FlowControl::IndirectCall => {
                        path.call(&instruction);
                        paths.push_back(path);
                        break;
                    }
                    _ => break,
                }
            }
        }
        None
    }
}

impl Path {
    fn new(mode: Mode, next: u64) -> Self {
        let start = |index| Some(Value { register: dwarf_number(mode, index)?, loads: 0, offsets: [0; 3] });
        Self { mode, next, registers: std::array::from_fn(start), stores: Vec::new() }
    }

    fn word_bytes(&self) -> i64 {
        self.mode as i64 / 8
    }

    /// Its place in `registers`, if it is a whole general register.
    fn index(&self, register: Register) -> Option<usize> {
        (register.is_gpr() && register.size() as i64 == self.word_bytes()).then(|| register.number())
    }

    fn value(&self, register: Register) -> Option<Value> {
        self.registers[self.index(register)?]
    }

    fn address(&self, instruction: &Instruction) -> Option<Value> {
        let is_plain = instruction.memory_index() == Register::None && !instruction.has_segment_prefix();
        let displacement = instruction.memory_displacement32().cast_signed().into();
        Some(self.value(instruction.memory_base()).filter(|_| is_plain)?.plus(displacement))
    }

    fn load(&self, address: Value) -> Option<Value> {
        self.stores.iter().rfind(|(at, _)| *at == address).map_or(address.loaded(), |&(_, value)| value)
    }

    fn store(&mut self, address: Option<Value>, value: Option<Value>) {
        /// Registers are saved first, and what follows is data.
        const MOST_STORES: usize = 64;
        if let Some(address) = address.filter(|_| self.stores.len() < MOST_STORES) {
            self.stores.push((address, value));
        }
    }

    fn move_stack(&mut self, bytes: i64) {
        self.registers[SP] = self.registers[SP].map(|sp| sp.plus(bytes));
    }

    fn pop(&mut self) -> Option<Value> {
        let value = self.registers[SP].and_then(|sp| self.load(sp));
        self.move_stack(self.word_bytes());
        value
    }

    fn run(&mut self, instruction: &Instruction, details: &mut InstructionInfoFactory) {
        let (first, second) = (instruction.op0_register(), instruction.op1_register());
        let constant = || instruction.try_immediate(1).ok().map(|bits| i64::from(bits as i32));
        match (instruction.mnemonic(), self.index(first)) {
            (Mnemonic::Leave, _) => {
                self.registers[SP] = self.registers[BP];
                self.registers[BP] = self.pop();
            }
            (Mnemonic::Pop, Some(to)) => self.registers[to] = self.pop(),
            (Mnemonic::Push, _) => {
                let value = self.value(first);
                self.move_stack(instruction.stack_pointer_increment().into());
                self.store(self.registers[SP], value);
            }
            (Mnemonic::Mov, Some(to)) if instruction.op1_kind() == OpKind::Memory => {
                self.registers[to] = self.address(instruction).and_then(|address| self.load(address));
            }
            (Mnemonic::Mov, Some(to)) => self.registers[to] = self.value(second),
            (Mnemonic::Mov, None) if instruction.op0_kind() == OpKind::Memory => {
                self.store(self.address(instruction), self.value(second));
            }
            (Mnemonic::Lea, Some(to)) => self.registers[to] = self.address(instruction),
            (mnemonic @ (Mnemonic::Add | Mnemonic::Sub), Some(to)) => {
                let bytes = constant().map(|bytes| if mnemonic == Mnemonic::Add { bytes } else { -bytes });
                self.registers[to] = self.registers[to].zip(bytes).map(|(value, bytes)| value.plus(bytes));
            }
            _ => {
                let sp = self.registers[SP];
                for used in details.info(instruction).used_registers() {
                    let is_read_only =
                        matches!(used.access(), OpAccess::Read | OpAccess::CondRead | OpAccess::None);
                    if used.register().is_gpr() && !is_read_only {
                        self.registers[used.register().full_register().number()] = None;
                    }
                }
                if instruction.stack_pointer_increment() != 0 {
                    self.registers[SP] = sp;
                    self.move_stack(instruction.stack_pointer_increment().into());
                }
            }
        }
    }

    /// A function or the kernel may change any register but those that the ABI has it keep.
    fn call(&mut self, instruction: &Instruction) {
        let changed: &[usize] = match self.mode {
            _ if instruction.mnemonic() == Mnemonic::Syscall => &[0, 1, 11],
            Mode::Bits64 => &[0, 1, 2, 6, 7, 8, 9, 10, 11],
            Mode::Bits32 => &[0, 1, 2],
        };
        changed.iter().for_each(|&index| self.registers[index] = None);
    }

    fn end(&mut self) -> Option<Epilogue> {
        let return_address = self.pop().filter(|address| address.loads > 0)?;
        let known = |index| Some((dwarf_number(self.mode, index)?, self.registers[index]?));
        Some(Epilogue {
            return_address,
            stack_pointer: self.registers[SP]?,
            registers: (0..16).filter_map(known).collect(),
        })
    }
}

fn dwarf_number(mode: Mode, index: usize) -> Option<u16> {
    match mode {
        Mode::Bits64 => Some([0, 2, 1, 3, 7, 6, 4, 5].get(index).copied().unwrap_or(index as u16)),
        Mode::Bits32 => (index < 8).then_some(index as u16),
    }
}
