//! Deciding which branches and entries are patched.

use std::ops::Range;

use super::survey::Facts;
use super::word::{BYTES, Kind, LINK_REGISTER, Word};
use crate::code::aarch64::stub_slot;
use crate::code::patch::file::Module;
use crate::code::patch::sites::{Gate, Role, Roles, Site};
use crate::protocol::aarch64::is_bti;

/// The stubs are up to 128 MB from the code, and must still be able to name what it names.
const MOST_DISTANCE: u64 = 1 << 30;

pub struct Choice {
    /// By address.
    pub sites: Vec<Site>,
    /// For each function: its part of `sites`, and the instruction that the patch of its entry replaces.
    pub sites_of: Vec<Range<usize>>,
    pub entries: Vec<Option<u64>>,
    pub gates: Vec<Gate>,
}

impl Choice {
    pub fn of(module: &Module, facts: &[Facts]) -> Self {
        let mut roles = Roles::new(module, slot_of_stub);
        let (mut sites, mut sites_of, mut entries) = (Vec::<Site>::new(), Vec::new(), Vec::new());
        for (function, own) in facts.iter().enumerate() {
            let first = sites.len();
            sites.extend(own.branches.iter().map(|&(branch, may_change)| {
                let role = roles.of(
                    function,
                    &branch,
                    |callee| facts[callee].is_callable,
                    |address| address.is_multiple_of(BYTES),
                );
                Site {
                    branch,
                    role,
                    is_patched: may_change && !matches!(role, Role::Uncounted | Role::Other),
                }
            }));
            // Whatever leads back to the entry must go past the counting.
            let mut loops: Vec<_> =
                sites[first..].iter_mut().filter(|site| site.role == Role::Loop).collect();
            let entry = own.patch_point.filter(|&point| {
                can_move(module, point)
                    && loops.iter().all(|site| site.is_patched)
                    && own.table_jumps.iter().all(|&jump| can_guard(Word::at(module, jump)))
            });
            loops.iter_mut().for_each(|site| site.is_patched = entry.is_some());
            entries.push(entry);
            sites_of.push(first..sites.len());
        }
        Self { sites, sites_of, entries, gates: roles.gates }
    }
}

/// Whether a copy of the instruction, elsewhere, can be made to do the same.
fn can_move(module: &Module, address: u64) -> bool {
    let word = Word::at(module, address);
    match word.kind(address) {
        Kind::Jump(target) | Kind::Conditional(target) => {
            module.is_text(target) || module.is_linker_stub(target)
        }
        // To an `add`, the number of the zero register is that of the stack pointer.
        Kind::Page(target) | Kind::Address(target) => {
            target.abs_diff(address) < MOST_DISTANCE && word.destination() != 31
        }
        Kind::IndirectJump | Kind::Return => true,
        // The callee would see a return address that has no unwind table.
        Kind::Call(_) | Kind::IndirectCall => false,
        Kind::Literal(_) | Kind::Undefined => false,
        Kind::Other => word.stands_alone(),
    }
}

/// Whether a stub can compare the target of an indirect jump with the entry.
fn can_guard(jump: Word) -> bool {
    jump.is_plain_indirect_jump() && jump.source() < LINK_REGISTER
}

/// The slot through which the linker's stub at `address` jumps, if it does no more than that. Some check a
/// signature first.
fn slot_of_stub(module: &Module, address: u64) -> Option<u64> {
    const JUMP_TO_X17: Word = Word(0xd61f_0220);
    let start = address + if is_bti(Word::at(module, address).0) { BYTES } else { 0 };
    let slot = stub_slot(module.bytes_from(start), start)?;
    let [third, fourth] = [2, 3].map(|index| Word::at(module, start + index * BYTES));
    // The address of the slot is for the loader, which the stub itself goes on leading to.
    let names_slot =
        !third.is_load_or_store() && third.offset_in_page().is_some() && third.destination() == 16;
    let is_plain = third == JUMP_TO_X17 || names_slot && fourth == JUMP_TO_X17;
    (is_plain && module.slot(slot).is_some() && slot.abs_diff(address) < MOST_DISTANCE).then_some(slot)
}
