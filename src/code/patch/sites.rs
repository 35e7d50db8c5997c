//! What a branch means for counting, whichever processor it is for.

use rustc_hash::FxHashMap;

use super::file::{Module, Slot};

/// The hooks of `-pg`, whose calls are removed since the stubs count the same calls for less.
const PG_HOOKS: [&[u8]; 3] = [b"mcount", b"_mcount", b"__fentry__"];
/// Those of `-finstrument-functions`, which stay: they also see inlined calls, and may be the program's.
const OTHER_HOOKS: [&[u8]; 2] = [b"__cyg_profile_func_enter", b"__cyg_profile_func_exit"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Call,
    Jump,
    Conditional,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Code(u64),
    /// Whatever this slot of the global offset table holds.
    Slot(u64),
}

/// A call, a jump out of its function, or a jump back to the start of it.
#[derive(Clone, Copy)]
pub struct Branch {
    pub address: u64,
    pub length: u8,
    pub transfer: Transfer,
    pub target: Target,
}

impl Branch {
    pub fn end(&self) -> u64 {
        self.address + u64::from(self.length)
    }
}

/// The address that a branch leads to, if that is known and in this module.
pub fn destination(module: &Module, branch: &Branch) -> Option<u64> {
    match branch.target {
        Target::Code(address) => Some(address),
        Target::Slot(slot) => match module.slot(slot)? {
            Slot::Local(address) => Some(address),
            _ => None,
        },
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It calls the code at this address.
    Local(u64),
    /// It calls through the gate of this index.
    Gate(usize),
    /// It goes back to the entry of its own function.
    Loop,
    Hook,
    /// It calls something, but cannot be counted.
    Uncounted,
    /// It is no call.
    Other,
}

/// A branch, and what is to become of it.
#[derive(Clone, Copy)]
pub struct Site {
    pub branch: Branch,
    pub role: Role,
    pub is_patched: bool,
}

impl Site {
    pub fn is_counted(&self) -> bool {
        self.is_patched && matches!(self.role, Role::Local(_) | Role::Gate(_))
    }
}

pub struct Gate {
    pub slot: u64,
    /// The linker's stub, which knows how to have the slot bound.
    pub stub: Option<u64>,
}

/// Tells the roles of a module's branches, and gathers the gates that they need.
pub struct Roles<'a> {
    module: &'a Module<'a>,
    /// The slot through which the linker's stub at an address jumps.
    slot_of_stub: fn(&Module, u64) -> Option<u64>,
    pub gates: Vec<Gate>,
    gate_of_slot: FxHashMap<u64, usize>,
}

impl<'a> Roles<'a> {
    pub fn new(module: &'a Module<'a>, slot_of_stub: fn(&Module, u64) -> Option<u64>) -> Self {
        Self { module, slot_of_stub, gates: Vec::new(), gate_of_slot: FxHashMap::default() }
    }

    /// Of a branch in the function at the index `function`. `is_callable` says whether the calls of a function
    /// may be counted, and `may_count_at` the same of an address at which none is known to start.
    pub fn of(
        &mut self,
        function: usize,
        branch: &Branch,
        is_callable: impl FnOnce(usize) -> bool,
        may_count_at: impl FnOnce(u64) -> bool,
    ) -> Role {
        let (module, is_call) = (self.module, branch.transfer == Transfer::Call);
        let Some(address) = destination(module, branch) else {
            let Target::Slot(slot) = branch.target else { return Role::Other };
            return self.through_slot(slot, None, branch);
        };
        if module.is_linker_stub(address) {
            let slot = (self.slot_of_stub)(module, address);
            return slot.map_or(Role::Uncounted, |slot| self.through_slot(slot, Some(address), branch));
        }
        let holder = module.bounds.holding(address);
        if holder == Some(function) && !is_call && matches!(branch.target, Target::Code(_)) {
            return Role::Loop;
        }
        let is_countable = match module.bounds.starting_at(address) {
            Some(callee) => is_callable(callee),
            None => {
                let is_entry =
                    holder.is_none() || module.bounds.inner_entries.binary_search(&address).is_ok();
                is_call && is_entry && module.is_text(address) && may_count_at(address)
            }
        };
        match (is_countable, is_call) {
            (true, _) => Role::Local(address),
            (false, true) => Role::Uncounted,
            (false, false) => Role::Other,
        }
    }

    fn through_slot(&mut self, slot: u64, stub: Option<u64>, branch: &Branch) -> Role {
        match self.module.slot(slot) {
            Some(Slot::Named(name)) if PG_HOOKS.contains(&name) && branch.transfer == Transfer::Call => {
                return Role::Hook;
            }
            Some(Slot::Named(name)) if PG_HOOKS.contains(&name) || OTHER_HOOKS.contains(&name) => {
                return Role::Other;
            }
            _ => {}
        }
        let gates = &mut self.gates;
        let index = *self.gate_of_slot.entry(slot).or_insert_with(|| {
            gates.push(Gate { slot, stub });
            gates.len() - 1
        });
        gates[index].stub = gates[index].stub.or(stub);
        Role::Gate(index)
    }
}
