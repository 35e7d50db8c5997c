//! Decoding one stretch of code, and noting where it branches and what it refers to.

use std::collections::BTreeMap;
use std::ops::Range;

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use crate::code::patch::file::Module;
use crate::code::patch::marks::Marks;
use crate::code::patch::sites::{Branch, Target, Transfer};

impl<'a> Module<'a> {
    pub fn decoder(&self, range: &Range<u64>) -> Decoder<'a> {
        Decoder::with_ip(64, self.bytes(range), range.start, DecoderOptions::NONE)
    }

    pub fn decoder_from(&self, address: u64) -> Decoder<'a> {
        Decoder::with_ip(64, self.bytes_from(address), address, DecoderOptions::NONE)
    }
}

impl Branch {
    /// Whether it has room for a 32-bit distance.
    pub fn is_long(&self) -> bool {
        self.length >= 5
    }
}

/// What follows the last instruction that is not padding.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    /// The code is all padding.
    #[default]
    Blank,
    /// Nothing: it returns, jumps or traps.
    Closed,
    /// A call, which most likely does not return.
    Call,
    FallsThrough,
}

#[derive(Default)]
pub struct Scan {
    /// Whether every byte decoded, and every branch within it leads to the start of an instruction.
    pub is_sound: bool,
    /// By address.
    pub branches: Vec<Branch>,
    pub has_indirect_calls: bool,
    /// The end of each indirect jump that is not plainly a `switch`.
    pub indirect_jumps: Vec<u64>,
    pub has_switch: bool,
    /// The addresses outside the code that may be its jump tables.
    pub tables: Vec<u64>,
    /// The addresses in code that it computes, and those at which it reads code as data.
    pub labels: Vec<u64>,
    pub data: Vec<u64>,
    /// The padding that follows its jumps and returns.
    pub padding: Vec<Range<u64>>,
    pub ending: Ending,
    pub sets_gs: bool,
}

impl Scan {
    pub fn jumps_indirectly(&self) -> bool {
        self.has_switch || !self.indirect_jumps.is_empty()
    }
}

pub fn is_padding(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3)
}

/// Where the patch of an entry goes: `endbr64` stays, since an indirect call may have to land on it.
pub fn after_landing_mark(module: &Module, entry: u64) -> u64 {
    if module.bytes_from(entry).starts_with(&[0xf3, 0x0f, 0x1e, 0xfa]) { entry + 4 } else { entry }
}

pub struct Scanner<'a> {
    module: &'a Module<'a>,
    /// The first byte of every instruction.
    pub starts: Marks,
    /// Where control can arrive other than from the instruction before.
    pub targets: Marks,
    /// The addresses that the code holds as numbers.
    pub taken: Marks,
}

impl<'a> Scanner<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        let marks = || Marks::new(&module.span);
        Self { module, starts: marks(), targets: marks(), taken: marks() }
    }

    /// Takes all of `range` for instructions.
    pub fn sweep(&mut self, range: &Range<u64>) -> Scan {
        self.scan(range, self.module.decoder(range).into_iter())
    }

    /// Takes only what branches lead to from the start of `range`, for a function that has data at the
    /// addresses in `data`. `None` if that does not find all of its code for certain.
    pub fn follow(&mut self, range: &Range<u64>, data: &Marks) -> Option<Scan> {
        let (mut found, mut pending) = (BTreeMap::new(), vec![range.start]);
        while let Some(address) = pending.pop() {
            if !range.contains(&address) || found.contains_key(&address) {
                continue;
            }
            let instruction = self.module.decoder(&(address..range.end)).decode();
            if instruction.is_invalid() || data.any_in(address..instruction.next_ip()) {
                return None;
            }
            found.insert(address, instruction);
            pending.extend(
                (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch_target()),
            );
            pending.extend((ending(&instruction) != Ending::Closed).then(|| instruction.next_ip()));
        }
        let overlap = found.values().zip(found.keys().skip(1)).any(|(first, &next)| first.next_ip() > next);
        let scan = self.scan(range, found.into_values());
        (!overlap && !scan.jumps_indirectly()).then(|| Scan { padding: Vec::new(), ..scan })
    }

    fn scan(&mut self, range: &Range<u64>, instructions: impl Iterator<Item = Instruction>) -> Scan {
        /// The arguments that make `arch_prctl` set `gs`, and the number of that system call.
        const SET_GS: u64 = 0x1001;
        const ARCH_PRCTL: u64 = 158;
        /// How far apart, in bytes, the two can be loaded for one call.
        const NEAR: u64 = 48;
        let mut scan = Scan { is_sound: true, ..Scan::default() };
        let loop_head = range.start..=after_landing_mark(self.module, range.start);
        let (mut inner_targets, mut before) = (Vec::new(), Instruction::default());
        let (mut set_gs, mut arch_prctl) = (None, None);
        for instruction in instructions {
            let (address, end) = (instruction.ip(), instruction.next_ip());
            self.starts.insert(address);
            if is_padding(&instruction) {
                match scan.padding.last_mut() {
                    Some(run) if run.end == address => run.end = end,
                    _ if scan.ending == Ending::Closed => scan.padding.push(address..end),
                    _ => {}
                }
                continue;
            }
            scan.is_sound &= !instruction.is_invalid();
            scan.ending = ending(&instruction);
            if let Some(branch) = self.branch(&instruction, &before, &mut scan) {
                let inner = match branch.target {
                    Target::Code(target) if range.contains(&target) => Some(target),
                    _ => None,
                };
                inner_targets.extend(inner);
                if branch.transfer == Transfer::Call || inner.is_none_or(|target| loop_head.contains(&target))
                {
                    scan.branches.push(branch);
                }
            } else {
                match self.references(&instruction, &mut scan) {
                    Some(SET_GS) => set_gs = Some(address),
                    Some(ARCH_PRCTL) => arch_prctl = Some(address),
                    _ => {}
                }
                scan.sets_gs |= instruction.mnemonic() == Mnemonic::Wrgsbase
                    || set_gs.zip(arch_prctl).is_some_and(|(one, other)| one.abs_diff(other) <= NEAR);
            }
            before = instruction;
        }
        scan.is_sound &= inner_targets.into_iter().all(|target| self.starts.contains(target));
        scan
    }

    /// The branch that an instruction is, if its target is known. Others are noted in `scan`.
    fn branch(&mut self, instruction: &Instruction, before: &Instruction, scan: &mut Scan) -> Option<Branch> {
        let transfer = match instruction.flow_control() {
            FlowControl::Call | FlowControl::IndirectCall => Transfer::Call,
            FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => Transfer::Jump,
            FlowControl::ConditionalBranch | FlowControl::XbeginXabortXend => Transfer::Conditional,
            _ => return None,
        };
        let slot = instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address());
        let target = match (instruction.code(), slot) {
            (Code::Call_rm64 | Code::Jmp_rm64, Some(slot)) if self.module.slot(slot).is_some() => {
                Target::Slot(slot)
            }
            (Code::Call_rm64, _) => {
                scan.has_indirect_calls = true;
                return None;
            }
            (Code::Jmp_rm64, _) => {
                // Position-independent code adds the table's address to its entry.
                let is_switch = before.mnemonic() == Mnemonic::Add
                    && before.op1_kind() == OpKind::Register
                    && instruction.op0_kind() == OpKind::Register
                    && before.op0_register() == instruction.op0_register();
                scan.has_switch |= is_switch;
                scan.indirect_jumps.extend((!is_switch).then(|| instruction.next_ip()));
                return None;
            }
            _ if instruction.op0_kind() == OpKind::NearBranch64 => {
                self.targets.insert(instruction.near_branch_target());
                Target::Code(instruction.near_branch_target())
            }
            _ => return None,
        };
        Some(Branch { address: instruction.ip(), length: instruction.len() as u8, transfer, target })
    }

    /// Notes the addresses that an instruction names. Returns the number that it loads, if any.
    fn references(&mut self, instruction: &Instruction, scan: &mut Scan) -> Option<u64> {
        let is_absolute = self.module.is_fixed
            && instruction.memory_displ_size() >= 4
            && !matches!(instruction.segment_prefix(), Register::FS | Register::GS)
            && instruction.memory_base() == Register::None;
        if instruction.is_ip_rel_memory_operand() || is_absolute {
            let (address, is_computed) =
                (instruction.memory_displacement64(), instruction.mnemonic() == Mnemonic::Lea);
            match (self.module.is_text(address), is_computed) {
                (true, true) if is_absolute => self.taken.insert(address),
                (true, true) => {
                    self.taken.insert(address);
                    scan.labels.push(address);
                }
                (true, false) => scan.data.push(address),
                (false, _) if is_computed || is_absolute => scan.tables.push(address),
                (false, _) => {}
            }
        }
        let last = instruction.op_count().checked_sub(1)?;
        let number = instruction.try_immediate(last).ok()?;
        if self.module.is_fixed {
            self.taken.insert(number);
        }
        (instruction.mnemonic() == Mnemonic::Mov).then_some(number)
    }
}

fn ending(instruction: &Instruction) -> Ending {
    match instruction.flow_control() {
        FlowControl::Return | FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
            Ending::Closed
        }
        FlowControl::Exception => Ending::Closed,
        _ if instruction.mnemonic() == Mnemonic::Hlt => Ending::Closed,
        _ if instruction.mnemonic() == Mnemonic::Call => Ending::Call,
        _ => Ending::FallsThrough,
    }
}
