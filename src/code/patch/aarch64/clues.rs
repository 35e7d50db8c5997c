//! What a module as a whole says of each address in its code: where there is data, and who branches there.
//!
//! Every word is taken for an instruction here. Data that looks like one gives a false clue, and that only
//! makes the planner more careful.

use std::ops::Range;

use super::word::{BYTES, Kind, Word, words};
use crate::code::patch::file::Module;
use crate::code::patch::marks::Marks;

pub struct Clues {
    /// Where data may begin.
    pub data: Marks,
    pub called: Marks,
    /// Where other functions jump to.
    pub jumped_to: Marks,
    /// The veneers by which linkers work around errata.
    pub veneers: Marks,
}

/// Whether the jump at `address`, in `function`, stands for one instruction that the linker has moved to `target`.
pub fn is_detour(module: &Module, function: &Range<u64>, address: u64, target: u64) -> bool {
    let back = target.wrapping_add(BYTES);
    !function.contains(&target)
        && function.contains(&(address + BYTES))
        && !Word::at(module, target).is_branch()
        && Word::at(module, back).kind(back) == Kind::Jump(address + BYTES)
}

/// If the indirect jump at `address` goes to a sum, as that of a `switch` does, the address of the addition.
pub fn sum_before(module: &Module, address: u64) -> Option<u64> {
    const MOST_BETWEEN: u64 = 32;
    let register = Word::at(module, address).source();
    let earlier = (1..=MOST_BETWEEN).filter_map(|count| address.checked_sub(count * BYTES));
    let (found, last_write) = earlier
        .map(|address| (address, Word::at(module, address)))
        .take_while(|(_, word)| !word.is_branch())
        .find(|(_, word)| word.writes_destination() && word.destination() == register)?;
    last_write.adds_registers().then_some(found)
}

/// The address of the `adr` that names the case from which a `switch` measures the others.
fn base_of_switch(module: &Module, jump: u64) -> Option<u64> {
    let sum = sum_before(module, jump)?;
    let register = Word::at(module, sum).source();
    let earlier = [1, 2].into_iter().filter_map(|count| sum.checked_sub(count * BYTES));
    earlier
        .map(|address| (address, Word::at(module, address)))
        // Then the label is that of a table, in the code.
        .take_while(|(_, word)| !(word.is_load_or_store() && word.source() == register))
        .find(|&(address, word)| {
            matches!(word.kind(address), Kind::Address(_)) && word.destination() == register
        })
        .map(|(address, _)| address)
}

impl Clues {
    pub fn of(module: &Module) -> Self {
        let marks = || Marks::new(&module.span);
        let mut clues = Self { data: marks(), called: marks(), jumped_to: marks(), veneers: marks() };
        module.declared_data.iter().for_each(|&address| clues.data.insert(address & !(BYTES - 1)));
        let mut functions = module.bounds.functions.iter().map(|function| &function.addresses).peekable();
        for section in &module.text {
            let mut start = section.start;
            while let Some(function) = functions.next_if(|function| function.start < section.end) {
                clues.read(module, &(start.next_multiple_of(BYTES).min(function.start)..function.start));
                clues.read(module, function);
                start = function.end;
            }
            clues.read(module, &(start.next_multiple_of(BYTES).min(section.end)..section.end));
        }
        clues
    }

    /// `range` is a function, or the gap between two.
    fn read(&mut self, module: &Module, range: &Range<u64>) {
        // What `adrp` has put in each register, and the addresses computed, each after its instruction's.
        let (mut pages, mut labels) = ([None::<u64>; 32], Vec::new());
        for (address, word) in words(module, range) {
            let mut page = None;
            match word.kind(address) {
                Kind::Call(target) => {
                    self.called.insert(target);
                    pages[..=18].fill(None);
                    // A call within a function can be a way to learn the address of what follows it.
                    if range.contains(&target) && target > address + BYTES && !is_entry(module, target) {
                        labels.push((address, address + BYTES));
                    }
                }
                Kind::IndirectCall => pages[..=18].fill(None),
                Kind::Jump(target) if is_detour(module, range, address, target) => {
                    self.veneers.insert(target);
                }
                Kind::Jump(target) | Kind::Conditional(target) if !range.contains(&target) => {
                    self.jumped_to.insert(target);
                }
                Kind::IndirectJump => {
                    let base = base_of_switch(module, address);
                    labels.pop_if(|&mut (from, _)| Some(from) == base);
                }
                Kind::Page(target) => page = Some(target),
                // Another cure for an erratum turns an `adrp` at the end of a page into this.
                Kind::Address(target) if target & 0xfff == 0 && address & 0xfff >= 0xff8 => {
                    page = Some(target)
                }
                Kind::Address(target) => labels.push((address, target)),
                Kind::Literal(target) => self.data.insert(target),
                _ => {
                    let page_and_offset = pages[word.source() as usize].zip(word.offset_in_page());
                    match page_and_offset.map(|(page, offset)| page.wrapping_add(offset)) {
                        Some(target) if word.is_load_or_store() => self.data.insert(target & !(BYTES - 1)),
                        Some(target) if module.is_text(target) => labels.push((address, target)),
                        _ => {}
                    }
                }
            }
            if word.writes_destination() {
                pages[word.destination() as usize] = page;
            }
        }
        for (_, label) in labels.into_iter().filter(|&(_, label)| !is_entry(module, label)) {
            self.data.insert(label & !(BYTES - 1));
        }
    }
}

pub fn is_entry(module: &Module, address: u64) -> bool {
    module.bounds.starting_at(address).is_some()
        || module.bounds.inner_entries.binary_search(&address).is_ok()
}
