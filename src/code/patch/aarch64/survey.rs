//! Which words of each function are surely instructions, and where they branch.

use std::ops::Range;

use super::clues::{Clues, is_detour, sum_before};
use super::word::{BYTES, Kind, Word, words};
use crate::code::aarch64::returns_from_signal;
use crate::code::patch::Refusal;
use crate::code::patch::bounds::{Function, Nature};
use crate::code::patch::file::Module;
use crate::code::patch::marks::Marks;
use crate::code::patch::sites::{Branch, Target, Transfer};
use crate::protocol::aarch64::is_landing_mark;

/// What is known of one of the module's functions.
#[derive(Default)]
pub struct Facts {
    /// By address, each with whether it may be changed. One that may not is perhaps data.
    pub branches: Vec<(Branch, bool)>,
    pub has_indirect_calls: bool,
    /// The end of each indirect jump that is not plainly a `switch`.
    pub tail_jumps: Vec<u64>,
    /// The indirect jumps that may lead back to the entry, which is then no sign of a call.
    pub table_jumps: Vec<u64>,
    /// Whether entering it is a call. This is false for a cold part and for a veneer.
    pub is_callable: bool,
    /// Whether it may be a function all the same.
    pub may_be_called: bool,
    /// The instruction that a patch of its entry would replace, unless that is known to be unsafe.
    pub patch_point: Option<u64>,
}

struct Surveyor<'a> {
    module: &'a Module<'a>,
    clues: Clues,
    /// The instructions that direct branches lead to from the entries.
    reached: Marks,
}

/// The facts for each of the module's functions.
pub fn of(module: &Module, progress: &mut dyn FnMut(u64, u64)) -> Result<Vec<Facts>, Refusal> {
    let mut surveyor = Surveyor { module, clues: Clues::of(module), reached: Marks::new(&module.span) };
    let read = |function: &Function| {
        progress(function.addresses.start - module.span.start, module.span.end - module.span.start);
        surveyor.read(function)
    };
    module.bounds.functions.iter().map(read).collect()
}

impl Surveyor<'_> {
    /// Marks what can be reached from the entry, and from wherever other code branches into `range`.
    fn follow(&mut self, range: &Range<u64>) {
        let is_way_in = |&address: &u64| {
            address == range.start
                || self.clues.called.contains(address)
                || self.clues.jumped_to.contains(address)
        };
        let mut pending: Vec<u64> = words(self.module, range).map(|it| it.0).filter(is_way_in).collect();
        while let Some(start) = pending.pop() {
            for (address, word) in words(self.module, &(start..range.end)) {
                let kind = word.kind(address);
                if self.reached.contains(address)
                    || self.clues.data.contains(address)
                    || kind == Kind::Undefined
                {
                    break;
                }
                self.reached.insert(address);
                if let Kind::Jump(target) | Kind::Conditional(target) = kind {
                    pending.extend(range.contains(&target).then_some(target));
                }
                // A veneer's jump back is a way in of its own.
                if matches!(kind, Kind::Jump(_) | Kind::IndirectJump | Kind::Return) {
                    break;
                }
            }
        }
    }

    fn read(&mut self, function: &Function) -> Result<Facts, Refusal> {
        let (module, range) = (self.module, &function.addresses);
        let is_untouchable =
            function.nature == Nature::Untouchable || returns_from_signal(module.bytes(range));
        if !is_untouchable {
            self.follow(range);
        }
        let (mut has_hidden_words, mut may_hold_data) = (false, is_untouchable);
        let (mut jumps_indirectly, mut has_exclusives) = (false, false);
        for (address, word) in words(module, range) {
            let (kind, is_reached) = (word.kind(address), self.reached.contains(address));
            if is_reached && word.sets_thread_pointer() {
                return Err(Refusal::TakesThreadPointer);
            }
            has_hidden_words |= !is_reached && !word.is_filler();
            may_hold_data |=
                self.clues.data.contains(address) || kind == Kind::Undefined && !word.is_filler();
            jumps_indirectly |= is_reached && kind == Kind::IndirectJump;
            has_exclusives |= word.is_exclusive();
        }
        // What no direct branch leads to is code if it can be a case or a landing pad, and nothing hints at data.
        let is_all_code = !may_hold_data && (jumps_indirectly || function.has_landing_pads);
        let is_code = |address| is_all_code || self.reached.contains(address);

        let point = range.start + if is_landing_mark(Word::at(module, range.start).0) { BYTES } else { 0 };
        let (mut facts, mut switches) = (Facts::default(), Vec::new());
        for (address, word) in words(module, range) {
            let (transfer, target) = match word.kind(address) {
                Kind::Call(target) => (Transfer::Call, target),
                Kind::Jump(target) if is_detour(module, range, address, target) => {
                    continue;
                }
                Kind::Jump(target) => (Transfer::Jump, target),
                Kind::Conditional(target) => (Transfer::Conditional, target),
                kind => {
                    facts.has_indirect_calls |= kind == Kind::IndirectCall;
                    match (kind == Kind::IndirectJump).then(|| sum_before(module, address)) {
                        Some(Some(_)) => switches.push(address),
                        Some(None) => facts.tail_jumps.push(address + BYTES),
                        None => {}
                    }
                    continue;
                }
            };
            if transfer == Transfer::Call || !range.contains(&target) || target <= point {
                // More branches between an exclusive load and its store could keep the store from ever succeeding.
                let may_change = is_code(address) && !(has_exclusives && transfer == Transfer::Conditional);
                let branch = Branch { address, length: BYTES as u8, transfer, target: Target::Code(target) };
                facts.branches.push((branch, may_change));
            }
        }
        if !opens_frame_at_once(module, range) {
            // With no other reason for code that nothing leads to, the jumps are those of a computed `goto`.
            let has_labels = switches.is_empty() && has_hidden_words && !function.has_landing_pads;
            facts.table_jumps =
                if has_labels { facts.tail_jumps.iter().map(|end| end - BYTES).collect() } else { switches };
        }

        let is_part = function.nature == Nature::Part || self.clues.veneers.contains(range.start);
        facts.may_be_called = !is_part;
        facts.is_callable = !(is_part || function.nature == Nature::Nameless && self.rejoins(range, &facts));
        let is_joined_past_mark = point != range.start
            && (self.clues.called.contains(point)
                || self.clues.jumped_to.contains(point)
                || module.bounds.inner_entries.binary_search(&point).is_ok());
        let is_safe = facts.is_callable
            && range.contains(&point)
            && self.reached.contains(range.start)
            && self.reached.contains(point)
            && !is_joined_past_mark
            && facts.table_jumps.iter().all(|&jump| is_code(jump));
        facts.patch_point = is_safe.then_some(point);
        Ok(facts)
    }

    /// Whether the code is only jumped to, and jumps into the middle of another function, as a cold part does.
    fn rejoins(&self, range: &Range<u64>, facts: &Facts) -> bool {
        let bounds = &self.module.bounds;
        let goes_back = |(branch, _): &(Branch, bool)| {
            let Target::Code(target) = branch.target else { return false };
            let other = bounds.holding(target).map(|index| &bounds.functions[index]);
            branch.transfer != Transfer::Call
                && other.is_some_and(|other| {
                    other.addresses != *range
                        && other.addresses.start != target
                        && other.nature != Nature::Part
                })
        };
        self.clues.jumped_to.contains(range.start)
            && !self.clues.called.contains(range.start)
            && facts.branches.iter().any(goes_back)
    }
}

/// If so, no case of a `switch` can be the entry, since the stack is not the same there.
fn opens_frame_at_once(module: &Module, range: &Range<u64>) -> bool {
    words(module, range)
        .take_while(|(_, word)| !word.is_branch())
        .any(|(_, word)| word.lowers_stack_pointer())
}
