//! Writing the stubs, and the changes to the module that lead to them.

use std::mem::offset_of;
use std::ops::Range;

use iced_x86::{Code, FlowControl, Instruction};

use super::choose::{Choice, Entry, LONG_JUMP_BYTES, SHORT_JUMP_BYTES, Site, Way};
use super::scan::after_landing_mark;
use super::survey::Survey;
use crate::code::patch::Refusal;
use crate::code::patch::assembler::{Assembler, Label, To};
use crate::code::patch::file::{Module, Slot, holder};
use crate::code::patch::plan::{self, Changes, Counters, Coverage, Tables};
use crate::code::patch::sites::{Gate, Role, Target, Transfer};
use crate::protocol::Counter;
use crate::protocol::plan::{
    ENTRY_COUNTING_BYTES, Origin, PAGE_BYTES, SAVED_RAX, SAVED_RCX, data, relocation,
};

const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
const SHORT_JUMP: u8 = 0xeb;
const JUMP_THROUGH: &[u8] = &[0xff, 0x25];
const SAVE_RAX: &[u8] = &[0x48, 0x89, 0x44, 0x24, (SAVED_RAX as u8).wrapping_neg()];
const SAVE_RCX: &[u8] = &[0x48, 0x89, 0x4c, 0x24, (SAVED_RCX as u8).wrapping_neg()];
const RESTORE_RAX: &[u8] = &[0x48, 0x8b, 0x44, 0x24, (SAVED_RAX as u8).wrapping_neg()];
const RESTORE_RCX: &[u8] = &[0x48, 0x8b, 0x4c, 0x24, (SAVED_RCX as u8).wrapping_neg()];
const LEA_RCX: &[u8] = &[0x48, 0x8d, 0x0d];

/// A function that returns or jumps away within this many bytes runs in its callers' stubs, which
/// saves the jump back to it.
const MOST_COPIED_BYTES: u64 = 32;
/// Offsets must fit in 30 bits, and the stubs beside the module within 2 GB.
const MOST_STUB_BYTES: usize = 1 << 29;

struct Writer<'a> {
    module: &'a Module<'a>,
    choice: &'a Choice,
    counters: Counters,
    /// For each function, the instructions that run in a stub in place of the originals.
    heads: Vec<Option<Range<u64>>>,
    code: Assembler,
    changes: Changes,
}

pub fn write(module: &Module, survey: &Survey, choice: &Choice) -> Result<Vec<u8>, Refusal> {
    let functions = choice.entries.len();
    let data_bytes = (data::DESTINATIONS + 8 * choice.gates.len()).next_multiple_of(PAGE_BYTES);
    let labels = choice.sites.len() + functions + choice.gates.len();
    let head = |index: usize| {
        let whole = (!survey.facts[index].is_opaque).then(|| short_body(module, choice, index)).flatten();
        whole.or_else(|| Some(choice.entries[index].as_ref()?.displaced.clone()))
    };
    let mut writer = Writer {
        module,
        choice,
        counters: Counters {
            gates: choice.gates.len(),
            sites: choice.sites.iter().filter(|it| is_counted(it)).count(),
        },
        heads: (0..functions).map(head).collect(),
        code: Assembler::new(labels, data_bytes, module.span.clone()),
        changes: Changes::default(),
    };
    choice.gates.iter().enumerate().for_each(|(index, gate)| writer.gate(index, gate));
    let mut counted = 0;
    for function in 0..functions {
        choice.entries[function].as_ref().inspect(|entry| writer.entry(function, entry));
        for site in choice.sites_of[function].clone() {
            if is_counted(&choice.sites[site]) {
                writer.site(site, counted);
                counted += 1;
            }
            writer.redirect(function, site);
        }
        if writer.code.bytes.len() > MOST_STUB_BYTES {
            return Err(Refusal::TooLarge);
        }
    }
    writer.code.resolve();
    let tables = describe(module, survey, choice);
    Ok(plan::assemble(module, tables, &choice.gates, writer.code, writer.changes, data_bytes))
}

fn describe(module: &Module, survey: &Survey, choice: &Choice) -> Tables {
    let mut tables = Tables::default();
    for (index, (bounds, facts)) in module.bounds.functions.iter().zip(&survey.facts).enumerate() {
        let (is_patched, needs_entry) = (choice.entries[index].is_some(), choice.needs_entry[index]);
        let coverage = Coverage {
            is_whole: facts.is_callable && (is_patched || !needs_entry),
            is_patched,
            is_entered_unseen: needs_entry && !is_patched && !facts.is_opaque,
            makes_unseen_calls: facts.is_opaque || facts.scan.has_indirect_calls,
        };
        let jumps = &facts.scan.indirect_jumps;
        let frameless = if jumps.is_empty() { Vec::new() } else { module.unwinding.frameless_ranges(bounds) };
        let tail_jumps = jumps.iter().copied().filter(|&end| holder(&frameless, end - 1).is_some());
        let sites = choice.sites[choice.sites_of[index].clone()].iter().map(Site::outline);
        tables.add(bounds, coverage, sites, tail_jumps);
    }
    tables
}

fn is_counted(site: &Site) -> bool {
    site.outline().is_counted()
}

/// The instructions of a function up to its first return or jump, if they are few and make no call.
fn short_body(module: &Module, choice: &Choice, function: usize) -> Option<Range<u64>> {
    let addresses = &module.bounds.functions[function].addresses;
    let start = after_landing_mark(module, addresses.start).min(addresses.end);
    for instruction in module.decoder(&(start..addresses.end.min(start + MOST_COPIED_BYTES))) {
        match instruction.flow_control() {
            _ if !choice.can_move(&instruction) => break,
            FlowControl::Next => {}
            // A loop is better off where it is.
            FlowControl::ConditionalBranch
                if !(addresses.start..instruction.next_ip()).contains(&instruction.near_branch_target()) => {}
            FlowControl::Return | FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
                return Some(start..instruction.next_ip());
            }
            _ if choice.role_at(instruction.ip()) == Some(Role::Hook) => {}
            _ => break,
        }
    }
    None
}

impl Writer<'_> {
    fn site_label(&self, site: usize) -> Label {
        Label(site)
    }

    /// Where a function whose entry is patched goes on, once the call has been counted.
    fn head_label(&self, function: usize) -> Label {
        Label(self.choice.sites.len() + function)
    }

    fn gate_label(&self, gate: usize) -> Label {
        Label(self.choice.sites.len() + self.choice.entries.len() + gate)
    }

    /// `counted` is its number among the sites that have a counter.
    fn site(&mut self, site: usize, counted: usize) {
        let (role, counter) = (self.choice.sites[site].role, self.counters.of_site(counted));
        self.code.align(0);
        self.code.place(self.site_label(site));
        self.code.stand_for(if let Role::Local(callee) = role {
            Origin::Counting(callee as u32)
        } else {
            Origin::Calling
        });
        // add qword gs:[counter], 1
        self.code.put_relocated(&[0x65, 0x48, 0x83, 0x04, 0x25], counter, relocation::COUNTER);
        self.code.put(&[1]);
        match role {
            Role::Local(callee) => {
                match self.module.bounds.starting_at(callee).filter(|&it| self.heads[it].is_some()) {
                    Some(function) => self.head(function),
                    None => self.code.put_relative(&[JUMP], To::Module(callee)),
                }
            }
            Role::Gate(gate) => self.code.put_relative(&[JUMP], To::Label(self.gate_label(gate))),
            _ => unreachable!("only calls are counted"),
        }
    }

    /// The same search as in the runtime's hooks, without their call and return.
    fn entry(&mut self, function: usize, entry: &Entry) {
        const MISS_BYTES: usize = 18;
        let (name, head) = (self.counters.of_entry(function), self.head_label(function));
        let code = &mut self.code;
        let resume = code.new_label();
        code.align(MISS_BYTES);
        code.stand_for(Origin::Counting(self.module.bounds.functions[function].addresses.start as u32));
        let miss = code.offset();
        code.put_relocated(&[0xb8], name, relocation::COUNTER); // mov eax, name
        code.put_relative(LEA_RCX, To::Label(resume));
        code.put_relative(JUMP_THROUGH, To::Data(data::ENTRY_MISS));

        let start = code.offset();
        code.put(&[SAVE_RAX, SAVE_RCX].concat());
        code.put(&[0x48, 0x8b, 0x04, 0x24]); // mov rax, [rsp]
        code.put_relative(&[0x48, 0x0f, 0xaf, 0x05], To::Data(data::MULTIPLIER)); // imul rax, [multiplier]
        code.put_relocated(&[0x48, 0x05], name, relocation::COUNTER); // add rax, name
        code.put(&[0x48, 0x89, 0xc1]); // mov rcx, rax
        code.put_relocated(&[0x64, 0x48, 0x23, 0x0c, 0x25], 8, relocation::LOCAL); // and rcx, fs:[mask]
        code.put_relocated(&[0x64, 0x48, 0x03, 0x0c, 0x25], 0, relocation::LOCAL); // add rcx, fs:[counters]
        code.put(&[0x64, 0x48, 0x3b, 0x01]); // cmp rax, fs:[rcx]
        code.put(&[0x75, miss.wrapping_sub(code.offset() + 2) as u8]); // jne miss
        code.put(&[0x64, 0x48, 0x83, 0x41, offset_of!(Counter, count) as u8, 1]); // add qword fs:[rcx + 8], 1
        code.place(resume);
        code.put(&[RESTORE_RAX, RESTORE_RCX].concat());
        assert_eq!((code.offset() - start) as usize, ENTRY_COUNTING_BYTES);
        code.place(head);
        self.head(function);

        let address = entry.displaced.start;
        match entry.way {
            Way::Island(island) => {
                self.changes.write(address, &[SHORT_JUMP]);
                self.lead_to_island(address, island, start);
            }
            _ => self.changes.jump(address, &[JUMP], start),
        }
    }

    /// A gate compares the slot with what this thread last saw there, so that the runtime hears of each
    /// new thread, fork and binding. It then jumps where the runtime has told it to.
    fn gate(&mut self, index: usize, gate: &Gate) {
        /// `fork`, for a function that has no arguments and always makes that system call.
        const MOV_EDI_FORK: &[u8] = &[0xbf, 57, 0, 0, 0];
        let (binding, destination) = (self.counters.of_gate(index), To::Data(data::DESTINATIONS + 8 * index));
        // These can fork with no handlers, so the runtime must look again when they return.
        let watch: Option<&[u8]> = match self.module.slot(gate.slot) {
            Some(Slot::Named(b"syscall")) => Some(&[]),
            Some(Slot::Named(b"_Fork")) => Some(MOV_EDI_FORK),
            _ => None,
        };
        let leave = |code: &mut Assembler, to: To, is_pointer: bool| match watch {
            None => code.put_relative(if is_pointer { JUMP_THROUGH } else { &[JUMP] }, to),
            Some(lead_in) => {
                code.put(lead_in);
                code.put_relative(&[0x4c, if is_pointer { 0x8b } else { 0x8d }, 0x1d], to); // mov or lea r11
                code.put_relative(JUMP_THROUGH, To::Data(data::WATCH));
            }
        };
        let (start, code) = (self.gate_label(index), &mut self.code);
        let [miss, hit, facts, bound, unbound] = [(); 5].map(|()| code.new_label());
        code.align(0);
        code.place(start);
        code.stand_for(Origin::Calling);
        code.put(SAVE_RAX);
        code.put_relative(&[0x48, 0x8b, 0x05], To::Module(gate.slot)); // mov rax, [slot]
        code.put_relative(&[0x48, 0x33, 0x05], To::Data(data::MULTIPLIER)); // xor rax, [multiplier]
        code.put(&[0x64, 0x48, 0x03, 0x04, 0x25, 0, 0, 0, 0]); // add rax, fs:[0]
        code.put_relocated(&[0x65, 0x48, 0x3b, 0x04, 0x25], binding, relocation::COUNTER); // cmp rax, gs:[key]
        code.put_relative(&[0x0f, 0x85], To::Label(miss)); // jne miss
        code.place(hit);
        code.put(RESTORE_RAX);
        leave(code, destination, true);

        code.place(miss);
        code.put(SAVE_RCX);
        code.put_relative(LEA_RCX, To::Label(facts));
        code.put_relative(JUMP_THROUGH, To::Data(data::GATE_MISS));
        code.place(bound);
        code.put(RESTORE_RCX);
        code.put_relative(&[JUMP], To::Label(hit));
        code.place(unbound);
        code.put(&[RESTORE_RCX, RESTORE_RAX].concat());
        leave(code, To::Module(gate.stub.unwrap_or(gate.slot)), gate.stub.is_none());

        code.put_gate_miss(self.module, gate, destination, [facts, bound, unbound], binding);
    }

    /// Copies of the first instructions of a function, and the jump to the rest of it.
    fn head(&mut self, function: usize) {
        let Some(range) = self.heads[function].clone() else { return };
        let (mut decoder, mut goes_on) = (self.module.decoder(&range), true);
        while decoder.can_decode() {
            let instruction = decoder.decode();
            let displacement = decoder.get_constant_offsets(&instruction).displacement_offset();
            goes_on = self.copy(function, &instruction, displacement);
        }
        if goes_on {
            self.code.stand_for(Origin::Counting(range.end as u32));
            self.code.put_relative(&[JUMP], To::Module(range.end));
        }
    }

    /// Returns whether the copy can run on into the next. `displacement` is where in the instruction its
    /// memory operand's distance is.
    fn copy(&mut self, function: usize, instruction: &Instruction, displacement: usize) -> bool {
        let (address, end) = (instruction.ip(), instruction.next_ip());
        let mut bytes = self.module.bytes(&(address..end)).to_vec();
        let site = self.choice.site_at(address).map(|index| (index, &self.choice.sites[index]));
        let to = match site {
            Some((_, Site { role: Role::Hook, .. })) => return true,
            Some((index, site)) if is_counted(site) => Some(To::Label(self.site_label(index))),
            Some((_, Site { role: Role::Loop, way: Some(_), .. })) => {
                Some(To::Label(self.head_label(function)))
            }
            _ => Some(instruction.near_branch_target()).filter(|_| is_direct(instruction)).map(To::Module),
        };
        self.code.stand_for(Origin::Moved(address as u32));
        if instruction.is_call_near() || instruction.is_call_near_indirect() {
            self.push_return_address(end);
            if let (None, Some(opcode)) = (to, bytes.iter().position(|&byte| byte == 0xff)) {
                // The three bits that make a call of it make a jump.
                bytes[opcode + 1] ^= (2 ^ 4) << 3;
            }
        }
        match to {
            Some(to) if instruction.is_jcc_short_or_near() => {
                let opcode = bytes[bytes.len() - if instruction.is_jcc_short() { 2 } else { 5 }];
                self.code.put_relative(&[0x0f, 0x80 | opcode & 0xf], to);
            }
            Some(to) => self.code.put_relative(&[JUMP], to),
            None if instruction.is_ip_rel_memory_operand() => {
                let copy_end = self.code.offset() + bytes.len() as u32;
                self.code.put(&bytes[..displacement]);
                self.code.put_distance(copy_end, To::Module(instruction.ip_rel_memory_address()));
                self.code.put(&bytes[displacement + 4..]);
            }
            None => self.code.put(&bytes),
        }
        matches!(instruction.flow_control(), FlowControl::Next | FlowControl::ConditionalBranch)
    }

    /// The callee must see the original return address, or exceptions could not pass. A real call that
    /// is then corrected, unlike a push, keeps the processor's guesses of the outer returns in step.
    fn push_return_address(&mut self, returns_to: u64) {
        self.code.put(&[CALL]);
        // Until it is corrected, the address on the stack stands for the original.
        self.code.stand_for(Origin::Moved((returns_to as u32).wrapping_sub(4)));
        self.code.put(&[1, 0, 0, 0]);
        let pushed = self.code.offset();
        self.code.stand_for(Origin::Calling);
        self.code.put(&[0xcc, 0x48, 0x81, 0x04, 0x24]); // int3; add qword [rsp], distance
        self.code.put_distance(pushed, To::Module(returns_to));
    }

    /// Changes the original of a site. Its stub, or the function's entry, has been written.
    fn redirect(&mut self, function: usize, index: usize) {
        let Site { branch, role, way } = self.choice.sites[index];
        let label = if role == Role::Loop { self.head_label(function) } else { self.site_label(index) };
        let (stub, length) = (self.code.offset_of(label), usize::from(branch.length));
        let opcode = if branch.transfer == Transfer::Call { CALL } else { JUMP };
        match (way, branch.target) {
            (None | Some(Way::Displaced), _) => {}
            _ if role == Role::Hook => {
                self.changes.write(branch.address, &padded(length, &[0x0f, 0x1f, 0x44, 0, 0]))
            }
            (Some(Way::Island(island)), _) => self.lead_to_island(branch.address, island, stub),
            (_, Target::Code(_)) if branch.is_long() => self.changes.jump(branch.end() - 4, &[], stub),
            _ => self.changes.jump(
                branch.address,
                &padded(length.max(LONG_JUMP_BYTES as usize) - 4, &[opcode]),
                stub,
            ),
        }
    }

    /// Points the short branch at `address` to an island that jumps to `stub`.
    fn lead_to_island(&mut self, address: u64, island: u64, stub: u32) {
        self.changes.write(address + 1, &[island.wrapping_sub(address + SHORT_JUMP_BYTES) as u8]);
        self.changes.jump(island, &[JUMP], stub);
        self.changes.islands.push([island as u32, address as u32]);
    }
}

fn is_direct(instruction: &Instruction) -> bool {
    instruction.is_jmp_short_or_near()
        || instruction.is_jcc_short_or_near()
        || instruction.code() == Code::Call_rel32_64
}

/// `bytes`, made as long as `length` by the prefix that linkers use to do so, which changes nothing.
fn padded(length: usize, bytes: &[u8]) -> Vec<u8> {
    [&vec![0x67; length - bytes.len()], bytes].concat()
}
