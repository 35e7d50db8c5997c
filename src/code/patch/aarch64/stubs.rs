//! Writing the stubs, and the changes to the module that lead to them.

use super::choose::Choice;
use super::emitter::Emitter;
use super::survey::Facts;
use super::word::{BYTES, Kind, LINK_REGISTER, Word};
use crate::code::patch::Refusal;
use crate::code::patch::assembler::{Assembler, Label, To};
use crate::code::patch::file::Module;
use crate::code::patch::plan::{self, Changes, Counters, Coverage, Tables};
use crate::code::patch::sites::{Gate, Role, Site, Target, Transfer};
use crate::protocol::aarch64::{ENTRY_COUNTING_BYTES, PAGE_BYTES, REACH_BITS, Routine, signs_return_address};
use crate::protocol::plan::{Origin, relocation};

struct Writer<'a> {
    module: &'a Module<'a>,
    choice: &'a Choice,
    counters: Counters,
    /// How many sites have been given their counter.
    counted: usize,
    /// The data is a word for each gate: where it jumps to.
    data_bytes: usize,
    out: Emitter,
    changes: Changes,
}

pub fn write(module: &Module, facts: &[Facts], choice: &Choice) -> Result<Vec<u8>, Refusal> {
    /// What is left of a branch's reach must hold other mappings too.
    const MOST_BYTES: u64 = (1 << REACH_BITS) - (8 << 20);
    let data_bytes = (8 * choice.gates.len()).next_multiple_of(PAGE_BYTES);
    let text =
        module.text.first().map_or(0, |first| first.start)..module.text.last().map_or(0, |last| last.end);
    let mut writer = Writer {
        module,
        choice,
        counters: Counters {
            gates: choice.gates.len(),
            sites: choice.sites.iter().filter(|site| site.is_counted()).count(),
        },
        counted: 0,
        data_bytes,
        out: Emitter::new(Assembler::new(2 * facts.len() + choice.gates.len(), data_bytes, text)),
        changes: Changes::default(),
    };
    choice.gates.iter().enumerate().for_each(|(index, gate)| writer.gate(index, gate));
    let mut tables = Tables::default();
    for (function, facts) in facts.iter().enumerate() {
        writer.function(function, facts);
        let code = &writer.out.code;
        if code.reach.end - code.reach.start + (code.bytes.len() + data_bytes) as u64 > MOST_BYTES {
            return Err(Refusal::TooLarge);
        }
        let is_patched = choice.entries[function].is_some();
        let coverage = Coverage {
            is_whole: is_patched,
            is_patched,
            is_entered_unseen: facts.may_be_called && !is_patched,
            makes_unseen_calls: facts.has_indirect_calls,
        };
        let sites = choice.sites[choice.sites_of[function].clone()].iter().copied();
        tables.add(&module.bounds.functions[function], coverage, sites, facts.tail_jumps.iter().copied());
    }
    Ok(plan::assemble(module, tables, &choice.gates, writer.out.finish(), writer.changes, data_bytes))
}

impl Writer<'_> {
    /// Where a function whose entry is patched begins, for a call that has been counted.
    fn head_label(&self, function: usize) -> Label {
        Label(2 * function)
    }

    /// Where it goes on if its landing mark has run too.
    fn resume_label(&self, function: usize) -> Label {
        Label(2 * function + 1)
    }

    fn gate_label(&self, gate: usize) -> Label {
        Label(2 * self.choice.entries.len() + gate)
    }

    fn start_of(&self, function: usize) -> u64 {
        self.module.bounds.functions[function].addresses.start
    }

    /// What stands for the landing mark or the first instruction of a function, past the counting.
    fn label_at(&self, function: usize, address: u64) -> Label {
        if address == self.start_of(function) {
            self.head_label(function)
        } else {
            self.resume_label(function)
        }
    }

    fn function(&mut self, function: usize, facts: &Facts) {
        // The addresses of instructions, and the offsets of the stubs that take their place.
        let mut stubs = Vec::new();
        for site in
            self.choice.sites[self.choice.sites_of[function].clone()].iter().filter(|it| it.is_patched)
        {
            if site.role == Role::Hook {
                self.changes.write(site.branch.address, &Word::NOP.0.to_le_bytes());
            } else {
                stubs.push((site.branch.address, self.out.code.offset()));
                self.site(function, site);
            }
        }
        if let Some(point) = self.choice.entries[function] {
            for &jump in &facts.table_jumps {
                stubs.push((jump, self.out.code.offset()));
                self.guard(function, point, jump);
            }
            let displaced =
                stubs.iter().position(|&(address, _)| address == point).map(|at| stubs.remove(at).1);
            stubs.insert(0, (point, self.out.code.offset()));
            self.entry(function, point, displaced);
        }
        stubs.into_iter().for_each(|(address, stub)| self.changes.jump(address, &[], stub));
    }

    /// A conditional branch reaches too little, so a plain one replaces it, and the stub decides.
    fn site(&mut self, function: usize, site: &Site) {
        let address = site.branch.address;
        if site.branch.transfer == Transfer::Conditional {
            self.out.copy_condition(Word::at(self.module, address), address);
        }
        match (site.role, site.branch.target) {
            (Role::Loop, Target::Code(target)) => {
                self.out.code.stand_for(Origin::Counting(address as u32));
                return self.out.jump_to_label(self.label_at(function, target));
            }
            (Role::Local(callee), _) => {
                self.out.run(Routine::CountSite, callee as u32);
                match self.module.bounds.starting_at(callee).filter(|&it| self.choice.entries[it].is_some()) {
                    Some(callee) => self.out.jump_to_label(self.head_label(callee)),
                    None => self.out.jump_to_module(callee),
                }
            }
            (Role::Gate(gate), _) => {
                self.out.run(Routine::CountSite, 0);
                self.out.jump_to_label(self.gate_label(gate));
            }
            _ => unreachable!("only calls and loops have stubs"),
        }
        self.out.code.put_relocated(&[], self.counters.of_site(self.counted), relocation::COUNTER);
        self.counted += 1;
    }

    /// Makes the indirect jump at `jump` go past the counting if it leads to the entry. That takes no guess at
    /// where its table is, or how long.
    fn guard(&mut self, function: usize, point: u64, jump: u64) {
        let word = Word::at(self.module, jump);
        self.out.save(jump as u32);
        for target in (self.start_of(function)..=point).step_by(BYTES as usize) {
            self.out.code.stand_for(Origin::Saved(jump as u32));
            self.out.load_page_of_module(LINK_REGISTER, target);
            self.out.add_offset_in_page(LINK_REGISTER, target);
            self.out.put(Word(0xca00_03de | word.source() << 16)); // eor x30, x30, the jump's register
            self.out.put(Word(0xb500_007e)); // cbnz x30, . + 12
            self.out.restore(jump as u32);
            self.out.jump_to_label(self.label_at(function, target));
        }
        self.out.restore(jump as u32);
        self.out.code.stand_for(Origin::Moved(jump as u32));
        self.out.put(word);
    }

    /// `stub` is the offset of the one that stands for the instruction at `point`, if there is one.
    fn entry(&mut self, function: usize, point: u64, stub: Option<u32>) {
        let (start, first) = (self.start_of(function), self.out.code.offset());
        self.out.run(Routine::CountEntry, start as u32);
        self.out.jump_to_label(self.resume_label(function));
        self.out.code.put_relocated(&[], self.counters.of_entry(function), relocation::COUNTER);
        assert_eq!((self.out.code.offset() - first) as usize, ENTRY_COUNTING_BYTES);

        self.out.code.place(self.head_label(function));
        let mark = Word::at(self.module, start);
        if signs_return_address(mark.0) {
            self.out.code.stand_for(Origin::Moved(start as u32));
            self.out.put(mark);
        }
        self.out.code.place(self.resume_label(function));
        match stub {
            Some(stub) => {
                self.out.code.stand_for(Origin::Counting(point as u32));
                self.out.jump_to_offset(stub);
            }
            None => self.copy(point),
        }
    }

    /// A copy of the instruction at `address`, and the jump to what follows it.
    fn copy(&mut self, address: u64) {
        let (word, out) = (Word::at(self.module, address), &mut self.out);
        out.code.stand_for(Origin::Moved(address as u32));
        match word.kind(address) {
            Kind::Jump(target) => return out.jump_to_module(target),
            Kind::Conditional(target) => {
                out.copy_condition(word, address);
                return out.jump_to_module(target);
            }
            Kind::IndirectJump | Kind::Return => return out.put(word),
            Kind::Page(page) => out.load_page_of_module(word.destination(), page),
            Kind::Address(target) => {
                out.load_page_of_module(word.destination(), target);
                out.code.stand_for(Origin::Counting(address as u32));
                out.add_offset_in_page(word.destination(), target);
            }
            _ => out.put(word),
        }
        out.code.stand_for(Origin::Counting((address + BYTES) as u32));
        out.jump_to_module(address + BYTES);
    }

    /// The runtime compares the slot with what this thread last saw there, and says in x17 where to go on.
    /// The linker's stub would have changed that register too.
    fn gate(&mut self, index: usize, gate: &Gate) {
        const JUMP_TO_X17: Word = Word(0xd61f_0220);
        let [facts, bound, unbound] = [(); 3].map(|()| self.out.code.new_label());
        self.out.code.place(self.gate_label(index));
        self.out.run(Routine::PassGate, 0);
        self.out.put(JUMP_TO_X17);
        let (destination, binding) = (To::Data(8 * index), self.counters.of_gate(index));
        // Its distances have 32 bits, so the slot need not be within the reach of a branch.
        let reach = self.out.code.reach.clone();
        self.out.code.put_gate_miss(self.module, gate, destination, [facts, bound, unbound], binding);
        self.out.code.reach = reach;

        self.out.code.place(bound);
        self.out.load_own_address(17, 8 * index as i64 - self.data_bytes as i64);
        self.out.put(Word(0xf940_0231)); // ldr x17, [x17]
        self.out.put(JUMP_TO_X17);
        // A library's stubs have no landing marks, so only a direct jump may lead there.
        self.out.code.place(unbound);
        self.out.jump_to_module(gate.stub.expect("every gate is reached through a stub"));
    }
}
