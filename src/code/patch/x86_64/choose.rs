//! Deciding which branches and entries are patched, and by which way each reaches its stub.

use std::ops::Range;

use iced_x86::{Code, FlowControl, Instruction, Register};

use super::flags::{self, FlagUse};
use super::scan::after_landing_mark;
use super::survey::Survey;
use crate::code::patch::file::Module;
use crate::code::patch::sites::{self, Branch, Gate, Role, Roles, Target, Transfer};

pub const LONG_JUMP_BYTES: u64 = 5;
pub const SHORT_JUMP_BYTES: u64 = 2;

/// How a branch or an entry gets to its stub.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// It has room for a 32-bit distance, if need be in the padding behind it.
    Direct,
    Island(u64),
    /// An entry's patch covers it, so only its copies run.
    Displaced,
}

pub struct Site {
    pub branch: Branch,
    pub role: Role,
    /// `None` if it stays as it is.
    pub way: Option<Way>,
}

impl Site {
    pub fn outline(&self) -> sites::Site {
        sites::Site { branch: self.branch, role: self.role, is_patched: self.way.is_some() }
    }
}

pub struct Entry {
    /// The instructions that the patch covers.
    pub displaced: Range<u64>,
    pub way: Way,
}

pub struct Choice {
    /// By address.
    pub sites: Vec<Site>,
    /// For each function: its part of `sites`, and its entry if that is patched.
    pub sites_of: Vec<Range<usize>>,
    pub entries: Vec<Option<Entry>>,
    /// For each function, whether some calls can reach it without passing a patched site.
    pub needs_entry: Vec<bool>,
    pub gates: Vec<Gate>,
}

impl Choice {
    pub fn of(module: &Module, survey: &mut Survey) -> Self {
        let needs_entry = survey.facts.iter().map(|facts| facts.escapes && facts.is_callable).collect();
        let entries = survey.facts.iter().map(|_| None).collect();
        let choice =
            Self { sites: Vec::new(), sites_of: Vec::new(), entries, needs_entry, gates: Vec::new() };
        let mut chooser = Chooser { module, survey, choice };
        chooser.find_sites();
        // Padding goes first to the function before it, which has no other to turn to.
        chooser.patch_entries(LONG_JUMP_BYTES);
        chooser.patch_entries(SHORT_JUMP_BYTES);
        chooser.patch_short_sites();
        chooser.patch_entries(LONG_JUMP_BYTES);
        chooser.patch_entries(SHORT_JUMP_BYTES);
        chooser.choice
    }

    pub fn site_at(&self, address: u64) -> Option<usize> {
        self.sites.binary_search_by_key(&address, |site| site.branch.address).ok()
    }

    pub fn role_at(&self, address: u64) -> Option<Role> {
        self.site_at(address).map(|site| self.sites[site].role)
    }

    /// Whether a copy of the instruction, elsewhere, can be made to do the same.
    pub fn can_move(&self, instruction: &Instruction) -> bool {
        let is_in_reach = !instruction.is_ip_rel_memory_operand()
            || instruction.memory_base() == Register::RIP
                && instruction.ip_rel_memory_address() <= u32::MAX.into();
        let is_counted =
            || matches!(self.role_at(instruction.ip()), Some(Role::Local(_) | Role::Gate(_) | Role::Hook));
        is_in_reach
            && match instruction.code() {
                Code::Retnq | Code::Jmp_rm64 => true,
                Code::Call_rel32_64 => is_counted(),
                // The copy pushes the return address before it reads its operand.
                Code::Call_rm64 => {
                    instruction.memory_base() != Register::RSP && instruction.op0_register() != Register::RSP
                }
                _ if instruction.is_jmp_short_or_near() || instruction.is_jcc_short_or_near() => {
                    instruction.near_branch_target() <= u32::MAX.into()
                }
                _ => instruction.flow_control() == FlowControl::Next && !instruction.is_privileged(),
            }
    }
}

/// The slot through which the linker's stub at `address` jumps. mold's stubs first put their
/// number in r11, for the loader.
fn slot_of_stub(module: &Module, address: u64) -> Option<u64> {
    let is_lead_in = |first: &Instruction| matches!(first.code(), Code::Endbr64 | Code::Mov_r32_imm32);
    let jump = module.decoder_from(address).into_iter().take(3).find(|first| !is_lead_in(first))?;
    let slot = jump.ip_rel_memory_address();
    (jump.code() == Code::Jmp_rm64 && jump.is_ip_rel_memory_operand() && module.slot(slot).is_some())
        .then_some(slot)
}

struct Chooser<'a> {
    module: &'a Module<'a>,
    survey: &'a mut Survey,
    choice: Choice,
}

impl Chooser<'_> {
    fn find_sites(&mut self) {
        let mut roles = Roles::new(self.module, slot_of_stub);
        let ignores_flags = |address| flags::used_from(self.module, address) == FlagUse::Ignores;
        for function in 0..self.survey.facts.len() {
            let first = self.choice.sites.len();
            for branch in std::mem::take(&mut self.survey.facts[function].scan.branches) {
                let role = roles.of(
                    function,
                    &branch,
                    |callee| self.survey.facts[callee].is_callable,
                    ignores_flags,
                );
                let is_wanted = matches!(role, Role::Local(_) | Role::Gate(_) | Role::Hook);
                let is_whole = !self.survey.targets.any_in(branch.address + 1..branch.end());
                let way = (is_wanted && is_whole && branch.is_long() && self.is_plain(&branch))
                    .then_some(Way::Direct);
                self.choice.sites.push(Site { branch, role, way });
            }
            self.choice.sites_of.push(first..self.choice.sites.len());
        }
        self.choice.gates = roles.gates;
    }

    /// Whether it is one of the branches that compilers write, and not such as `xbegin` or `loop`.
    fn is_plain(&self, branch: &Branch) -> bool {
        let instruction = self.module.decoder_from(branch.address).decode();
        let is_short = instruction.is_jmp_short() || instruction.is_jcc_short();
        let is_near = instruction.is_jmp_near() || instruction.is_jcc_near() || instruction.is_call_near();
        is_near
            || is_short && u64::from(branch.length) == SHORT_JUMP_BYTES
            || matches!(branch.target, Target::Slot(_))
    }

    /// Takes `range` if all of it is padding.
    fn take_padding(&mut self, range: Range<u64>) -> bool {
        let is_free = self.survey.padding.all_in(range.clone());
        range.filter(|_| is_free).for_each(|address| self.survey.padding.remove(address));
        is_free
    }

    /// Takes five bytes of padding that a short jump at `address` can reach.
    fn take_island(&mut self, address: u64) -> Option<Way> {
        let from = address + SHORT_JUMP_BYTES;
        // From the end of a run, since the function before it may need the start.
        let mut reach = (from.saturating_sub(128)..=from + 127).rev();
        reach.find(|&island| self.take_padding(island..island + LONG_JUMP_BYTES)).map(Way::Island)
    }

    fn way_for_short(&mut self, branch: Branch) -> Option<Way> {
        if !self.is_plain(&branch) || branch.is_long() || self.survey.targets.contains(branch.address + 1) {
            return None;
        }
        if branch.transfer == Transfer::Jump
            && self.take_padding(branch.end()..branch.address + LONG_JUMP_BYTES)
        {
            return Some(Way::Direct);
        }
        self.take_island(branch.address)
    }

    fn patch_short_sites(&mut self) {
        for index in 0..self.choice.sites.len() {
            let Site { branch, role: role @ (Role::Local(_) | Role::Gate(_)), way: None } =
                self.choice.sites[index]
            else {
                continue;
            };
            self.choice.sites[index].way = self.way_for_short(branch);
            if let (Role::Local(address), None) = (role, self.choice.sites[index].way) {
                self.module
                    .bounds
                    .starting_at(address)
                    .inspect(|&callee| self.choice.needs_entry[callee] = true);
            }
        }
    }

    /// Patches the entries that still need it, with a jump of `jump_bytes`.
    fn patch_entries(&mut self, jump_bytes: u64) {
        for function in 0..self.choice.entries.len() {
            let facts = &self.survey.facts[function];
            let is_possible = !facts.is_opaque && !facts.loops_by_table;
            if is_possible && self.choice.needs_entry[function] && self.choice.entries[function].is_none() {
                self.choice.entries[function] = self.patch_entry(function, jump_bytes);
            }
        }
    }

    /// The instructions that a jump of `jump_bytes` at the entry covers, if they can run elsewhere.
    fn displaceable(&self, function: usize, jump_bytes: u64) -> Option<Range<u64>> {
        let addresses = &self.module.bounds.functions[function].addresses;
        let start = after_landing_mark(self.module, addresses.start).min(addresses.end);
        let patch_end = start + jump_bytes;
        if self.survey.targets.any_in(start + 1..patch_end) {
            return None;
        }
        for instruction in self.module.decoder(&(start..addresses.end)) {
            if !self.choice.can_move(&instruction) {
                return None;
            }
            let is_last = instruction.next_ip() >= patch_end;
            match instruction.flow_control() {
                _ if is_last => return Some(start..instruction.next_ip()),
                FlowControl::Return | FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
                    return self
                        .survey
                        .padding
                        .all_in(instruction.next_ip()..patch_end)
                        .then(|| start..instruction.next_ip());
                }
                // It would return into the patch.
                FlowControl::Call | FlowControl::IndirectCall => return None,
                _ => {}
            }
        }
        None
    }

    fn patch_entry(&mut self, function: usize, jump_bytes: u64) -> Option<Entry> {
        let displaced = self.displaceable(function, jump_bytes)?;
        self.take_padding(displaced.end..displaced.start + jump_bytes);
        let way =
            if jump_bytes == LONG_JUMP_BYTES { Way::Direct } else { self.take_island(displaced.start)? };
        // A loop back to the entry must go past the counting.
        let mut ways = Vec::new();
        for index in self.choice.sites_of[function].clone() {
            let Site { branch, role, .. } = self.choice.sites[index];
            match role {
                Role::Local(_) | Role::Gate(_) | Role::Hook | Role::Loop
                    if displaced.contains(&branch.address) =>
                {
                    ways.push((index, Way::Displaced));
                }
                Role::Loop if branch.is_long() && self.is_plain(&branch) => ways.push((index, Way::Direct)),
                Role::Loop => ways.push((index, self.way_for_short(branch)?)),
                _ => {}
            }
        }
        ways.into_iter().for_each(|(index, way)| self.choice.sites[index].way = Some(way));
        Some(Entry { displaced, way })
    }
}
