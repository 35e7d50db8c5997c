//! Finding the callers of a blocked thread, of which the kernel shows neither x29 nor x30.
//!
//! A function that measures its frame from x29 has saved its return address, which a search finds.
//! A leaf has saved nothing, so its own return address is lost. The search then finds its caller's,
//! and the call before that address leads to the function in between.

use super::instruction::{self, Instruction};
use super::tables::{Base, Rule};
use super::{follow, rule_at, rule_before, through_record, unsigned, with_exact_sp};
use crate::record::host::address_space::Place;
use crate::record::host::stack_memory::StackMemory;
use crate::record::host::unwind::{CodeView, Registers, UNKNOWN_REGISTER};

/// Finds a caller of the last of `places`, and adds the function in between if there is one.
pub fn search_for_caller(
    code: CodeView,
    memory: &mut impl StackMemory,
    registers: Registers,
    places: &mut Vec<Place>,
) -> Option<Registers> {
    let place = *places.last()?;
    // A return address can be just past the end of its function.
    let inside = registers.pc.wrapping_sub((code.place(registers.pc) != Some(place)).into());
    let mut search = Search { code, memory };
    let callee = search.function(inside);
    match rule_at(code, place) {
        Some(rule) if rule.base == Base::Fp => search.above_frame(callee?.entry, rule, registers),
        // Code that has no tables and makes the system call itself is most likely a leaf too.
        rule => {
            let sp = registers.sp.checked_add_signed(rule.map_or(0, |rule| rule.frame_bytes))?;
            let (between, caller) = search.above_leaf(callee.map(|callee| callee.entry), sp)?;
            places.push(between);
            Some(caller)
        }
    }
}

/// A function at its address in the process.
#[derive(Clone, Copy)]
struct Function<'a> {
    entry: u64,
    body: &'a [u8],
}

impl Function<'_> {
    /// Each with its address.
    fn instructions(self) -> impl Iterator<Item = (u64, Instruction)> {
        let addresses = (self.entry..u64::MAX).step_by(instruction::BYTES as usize);
        addresses.zip(self.body.as_chunks().0.iter().map(|&bytes| Instruction::decode(bytes)))
    }

    fn holds(self, address: u64) -> bool {
        address.wrapping_sub(self.entry) < self.body.len() as u64
    }
}

struct Search<'a, M> {
    code: CodeView<'a>,
    memory: &'a mut M,
}

impl<'a, M: StackMemory> Search<'a, M> {
    /// The most words of one frame that are searched.
    const FARTHEST_WORDS: usize = 1 << 17;
    /// How many words that look like return addresses are examined before one must be settled for.
    const MOST_CANDIDATES: usize = 64;

    /// The caller of the function at `entry`, whose `rule` needs the frame pointer.
    fn above_frame(&mut self, entry: u64, rule: Rule, registers: Registers) -> Option<Registers> {
        let above_fp = rule.return_address_above_base()?;
        let mut doubtful = None;
        for (slot, pc) in self.return_addresses(registers.sp) {
            let Some(caller) =
                follow(rule, self.memory, Registers { fp: slot.wrapping_sub(above_fp), ..registers })
            else {
                continue;
            };
            if !self.can_be_live(caller) {
                continue;
            }
            match self.callees(pc) {
                Some(callees) if callees.iter().any(|callee| callee.entry == entry) => return Some(caller),
                // A call to some other function is a stale word.
                Some(_) => {}
                None if self.chain_is_whole(caller) => return Some(caller),
                None => doubtful = doubtful.or(Some(caller)),
            }
        }
        doubtful
    }

    /// The place that called the leaf at `leaf` with `sp`, and the registers of that function's caller.
    fn above_leaf(&mut self, leaf: Option<u64>, sp: u64) -> Option<(Place, Registers)> {
        for (slot, pc) in self.return_addresses(sp) {
            let mut suspects = self.callees(pc).unwrap_or_default();
            let is_named = !suspects.is_empty();
            let record = slot - 8;
            suspects.extend(self.earlier_owners(record, sp));
            let found = suspects.into_iter().find_map(|suspect| self.call_to_leaf(suspect, leaf?, sp, slot));
            if found.is_some() {
                return found;
            }
            // A live record shows that the function in between cannot be told. Its callers still can.
            let caller = through_record(self.memory, record).map(|caller| with_exact_sp(self.code, caller));
            let is_live = |caller: &Registers| record == sp || (!is_named && self.chain_is_whole(*caller));
            if let Some(caller) = caller.filter(is_live) {
                return Some((Place::UNKNOWN, caller));
            }
        }
        None
    }

    /// Checks that `suspect` calls the leaf with its return address in `slot` and its stack pointer
    /// at `sp`. Where several of its calls could be the one, the place is its entry.
    fn call_to_leaf(
        &mut self,
        suspect: Function,
        leaf: u64,
        sp: u64,
        slot: u64,
    ) -> Option<(Place, Registers)> {
        let mut calls = Vec::new();
        for (address, instruction) in suspect.instructions() {
            let after = address + instruction::BYTES;
            let reaches_leaf = |callees: Vec<Function>| callees.iter().any(|callee| callee.entry == leaf);
            if matches!(instruction, Instruction::Call(_)) && self.callees(after).is_some_and(reaches_leaf) {
                calls.push(after);
            }
        }
        let rule = rule_before(self.code, *calls.first()?)?;
        let base = slot.checked_sub(rule.return_address_above_base()?)?;
        let fp = if rule.record_above_base().is_some() { slot - 8 } else { UNKNOWN_REGISTER };
        let caller = follow(rule, self.memory, Registers { pc: 0, sp, fp, lr: UNKNOWN_REGISTER })?;
        let fits = if rule.base == Base::Sp { base == sp } else { self.can_be_live(caller) };
        let place = self.code.place(if let [only] = calls[..] { only - 1 } else { suspect.entry })?;
        fits.then_some((place, caller))
    }

    /// Functions that have had their frame record at `record`, as the remains of their earlier calls
    /// below `sp` show. Nothing else names a function that was called through a pointer.
    fn earlier_owners(&mut self, record: u64, sp: u64) -> Vec<Function<'a>> {
        const REMAINS_BYTES: u64 = 1024;
        let mut owners = Vec::new();
        for address in (sp.saturating_sub(REMAINS_BYTES) / 8..sp / 8).rev().map(|word| word * 8) {
            let stale = through_record(self.memory, address).filter(|stale| stale.fp == record);
            let call = stale.filter(|stale| self.code.check_return(stale.pc).is_ok());
            owners.extend(call.and_then(|stale| self.function(stale.pc - 1)));
        }
        owners
    }

    /// The nearest words above `sp` that a call can have left, each after its address.
    fn return_addresses(&mut self, sp: u64) -> Vec<(u64, u64)> {
        let slots = (sp.max(8)..u64::MAX - 8).step_by(8).take(Self::FARTHEST_WORDS);
        let words = slots.map_while(|slot| Some((slot, unsigned(self.memory.word(slot)?))));
        words.filter(|&(_, pc)| self.code.check_return(pc).is_ok()).take(Self::MOST_CANDIDATES).collect()
    }

    /// Whether the caller's frame pointer is where its rule says that its frame record is.
    fn can_be_live(&self, caller: Registers) -> bool {
        let Some(rule) = rule_before(self.code, caller.pc) else { return true };
        match rule.record_above_base() {
            _ if caller.fp == UNKNOWN_REGISTER => true,
            // It may use x29 for something else, but then not for an address within its frame.
            Some(offset) if rule.base == Base::Sp => {
                let distance = caller.fp.wrapping_sub(caller.sp);
                distance == offset || distance >= rule.frame_bytes.cast_unsigned()
            }
            Some(_) => caller.fp >= caller.sp,
            None => true,
        }
    }

    /// Whether the nearest frame records lead up the stack, as those that calls left long ago seldom do.
    fn chain_is_whole(&mut self, mut caller: Registers) -> bool {
        const RECORDS: usize = 8;
        for _ in 0..RECORDS {
            if caller.fp == 0 {
                break;
            }
            let next = through_record(self.memory, caller.fp).filter(|_| caller.fp >= caller.sp);
            match next.filter(|next| next.pc == 0 || self.code.check_return(next.pc).is_ok()) {
                Some(next) => caller = next,
                None => return false,
            }
        }
        true
    }

    /// The functions that can return to `pc`: the one called, and those that it ends by jumping to.
    /// `None` if the code does not say what was called.
    fn callees(&mut self, pc: u64) -> Option<Vec<Function<'a>>> {
        const MOST_FUNCTIONS: usize = 16;
        let call = pc.checked_sub(instruction::BYTES)?;
        let Instruction::Call(distance) = self.instruction(call) else { return None };
        let mut found = vec![self.target(call.wrapping_add_signed(distance))?];
        for index in 0..MOST_FUNCTIONS {
            let Some(&function) = found.get(index) else { break };
            for (address, instruction) in function.instructions() {
                let Instruction::Jump(distance) = instruction else { continue };
                let target = address.wrapping_add_signed(distance);
                if found.len() < MOST_FUNCTIONS && !found.iter().any(|known| known.holds(target)) {
                    found.extend(self.target(target));
                }
            }
        }
        Some(found)
    }

    /// The function that a branch to `address` ends up in, through a stub if that is one.
    fn target(&mut self, address: u64) -> Option<Function<'a>> {
        let has_pad = self.instruction(address) == Instruction::LandingPad;
        let start = address.wrapping_add(if has_pad { instruction::BYTES } else { 0 });
        match (self.instruction(start), self.instruction(start.wrapping_add(instruction::BYTES))) {
            (Instruction::StubPage(distance), Instruction::StubLoad(offset)) => {
                let entry =
                    self.memory.word((start & !0xfff).wrapping_add_signed(distance).wrapping_add(offset))?;
                self.function(unsigned(entry))
            }
            _ => self.function(address),
        }
    }

    fn instruction(&self, address: u64) -> Instruction {
        self.code.place(address).map_or(Instruction::Other, |place| Instruction::at(self.code, place))
    }

    fn function(&self, address: u64) -> Option<Function<'a>> {
        let place = self.code.place(address)?;
        let (entry, body) = self.code.function(place)?;
        Some(Function { entry: address.wrapping_sub(place.address.0 - entry.address.0), body })
    }
}
