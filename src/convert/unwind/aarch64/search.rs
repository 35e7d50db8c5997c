//! Finding the callers of a blocked thread, of which the kernel shows neither x29 nor x30.
//!
//! A function that measures its frame from x29 has saved its return address, which a search finds.
//! A leaf has saved nothing, so its own return address is lost. The search then finds its caller's,
//! and the call before that address leads to the function in between.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{self, Callees, Function};
use super::record::{Base, FrameRule, ReturnAddress, through_record};
use super::{rule_at, rule_before, unsigned, with_exact_sp};
use crate::code::aarch64::{self, Instruction};
use crate::convert::address_space::Place;
use crate::convert::unwind::{CodeView, Registers, StackMemory};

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
    let entry = Function::holding(code, inside).map(|function| function.entry);
    // A stack with no proper root, such as some coroutines have, is taken only for want of another.
    [true, false].into_iter().find_map(|needs_root| {
        let mut search =
            Search { code, memory, needs_root, stale: FxHashSet::default(), callees: FxHashMap::default() };
        match rule_at(code, place) {
            Some(rule) if rule.base == Base::Fp => search.above_frame(entry?, rule, registers),
            // Code that has no tables and makes the system call itself is most likely a leaf too.
            rule => {
                let sp = registers.sp.checked_add_signed(rule.map_or(0, |rule| rule.frame_bytes))?;
                let (between, caller) = search.above_leaf(entry, sp)?;
                places.push(between);
                Some(caller)
            }
        }
    })
}

struct Search<'a, M> {
    code: CodeView<'a>,
    memory: &'a mut M,
    /// Whether frames that lead to something other than a return address count as stale.
    needs_root: bool,
    /// The stack pointer and return address of frames that were found to be remains of old calls.
    stale: FxHashSet<(u64, u64)>,
    /// By return address.
    callees: FxHashMap<u64, Callees<'a>>,
}

impl<'a, M: StackMemory> Search<'a, M> {
    /// The caller of the function at `entry`, whose `rule` needs the frame pointer.
    fn above_frame(&mut self, entry: u64, rule: FrameRule, registers: Registers) -> Option<Registers> {
        let above_fp = rule.return_address_above_base()?;
        self.find_return_address(registers.sp, |search, slot, pc| {
            let caller = rule.follow(search.memory, registers.with_fp(Some(slot.checked_sub(above_fp)?)))?;
            // Among its locals lie the remains of the function's own calls.
            let is_own = Function::holding(search.code, pc - 1).is_some_and(|owner| owner.entry == entry);
            let callees = search.callees(pc);
            let is_possible = if is_own { callees.include(entry) } else { !callees.exclude(entry) };
            (is_possible && search.is_live(caller)).then_some(caller)
        })
    }

    /// The place that called the leaf at `leaf` with `sp`, and the registers of that function's caller.
    fn above_leaf(&mut self, leaf: Option<u64>, sp: u64) -> Option<(Place, Registers)> {
        self.find_return_address(sp, |search, slot, pc| {
            let record = slot - 8;
            let recorded =
                through_record(search.memory, record).map(|caller| with_exact_sp(search.code, caller));
            if recorded.is_some_and(|caller| search.stale.contains(&(caller.sp, caller.pc))) {
                return None;
            }
            let Callees { known: mut suspects, is_complete } = search.callees(pc);
            if !is_complete {
                suspects.extend(search.earlier_owners(record, sp));
            }
            if let Some(found) =
                suspects.iter().find_map(|&suspect| search.call_to_leaf(suspect, leaf?, sp, slot))
            {
                return Some(found);
            }
            // The function in between cannot be told, but its callers still can.
            let is_possible = !is_complete
                || leaf.is_none()
                || suspects.iter().any(|suspect| suspect.has(Instruction::IndirectCall));
            recorded
                .filter(|&caller| is_possible && search.is_live(caller))
                .map(|caller| (Place::UNKNOWN, caller))
        })
    }

    fn callees(&mut self, return_address: u64) -> Callees<'a> {
        let find = || Callees::of(self.code, self.memory, return_address);
        self.callees.entry(return_address).or_insert_with(find).clone()
    }

    /// Offers `accept` each word above `sp` that a call can have left, with its address, nearest first.
    fn find_return_address<T>(
        &mut self,
        sp: u64,
        mut accept: impl FnMut(&mut Self, u64, u64) -> Option<T>,
    ) -> Option<T> {
        const FARTHEST_WORDS: usize = 1 << 17;
        for slot in (sp.max(8)..u64::MAX - 8).step_by(8).take(FARTHEST_WORDS) {
            let pc = unsigned(self.memory.word(slot)?);
            if self.code.check_return(pc).is_ok()
                && let Some(found) = accept(self, slot, pc)
            {
                return Some(found);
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
        let calls =
            suspect.instructions().filter(|(_, instruction)| matches!(instruction, Instruction::Call(_)));
        let returns: Vec<_> = calls
            .map(|(address, _)| address + aarch64::BYTES)
            .filter(|&after| self.callees(after).include(leaf))
            .collect();
        let rule = rule_before(self.code, *returns.first()?)?;
        if rule.base == Base::Sp && sp.checked_add(rule.return_address_above_base()?) != Some(slot) {
            return None;
        }
        let fp = rule.record_above_base().map(|_| slot - 8);
        let caller = rule.follow(self.memory, Registers::new(0, sp).with_fp(fp))?;
        let place = self.code.place(if let [only] = returns[..] { only - 1 } else { suspect.entry })?;
        self.is_live(caller).then_some((place, caller))
    }

    /// Functions that have had their frame record at `record`, as the remains of their earlier calls
    /// below `sp` show. Nothing else names a function that was called through a pointer.
    fn earlier_owners(&mut self, record: u64, sp: u64) -> Vec<Function<'a>> {
        const REMAINS_BYTES: u64 = 1024;
        let mut owners = Vec::new();
        for address in (sp.saturating_sub(REMAINS_BYTES) / 8..sp / 8).rev().map(|word| word * 8) {
            let old = through_record(self.memory, address).filter(|old| old.fp() == Some(record));
            let call = old.filter(|old| self.code.check_return(old.pc).is_ok());
            owners.extend(call.and_then(|old| Function::holding(self.code, old.pc - 1)));
        }
        owners
    }

    /// Whether a frame leads up the stack by calls that can have happened. The remains of old calls
    /// end at a frame that has been overwritten since.
    fn is_live(&mut self, mut frame: Registers) -> bool {
        const MOST_FRAMES: usize = 1 << 16;
        let mut visited = Vec::new();
        while visited.len() < MOST_FRAMES {
            visited.push((frame.sp, frame.pc));
            match self.check_frame(frame) {
                Verdict::CalledBy(caller) => frame = caller,
                Verdict::Outermost => break,
                Verdict::Stale => {
                    self.stale.extend(visited);
                    return false;
                }
            }
        }
        true
    }

    fn check_frame(&mut self, frame: Registers) -> Verdict {
        if self.stale.contains(&(frame.sp, frame.pc)) {
            return Verdict::Stale;
        }
        let can_follow = |rule: &FrameRule| {
            rule.lr != ReturnAddress::None && (rule.base == Base::Sp || frame.fp().is_some())
        };
        let Some(rule) = rule_before(self.code, frame.pc).filter(can_follow) else {
            return Verdict::Outermost;
        };
        let Some(caller) = rule.follow(self.memory, frame).filter(|caller| caller.sp > frame.sp) else {
            return Verdict::Stale;
        };
        match self.code.check_return(caller.pc) {
            Err(_) if self.needs_root && !self.is_entry(caller.pc) => Verdict::Stale,
            Err(_) => Verdict::Outermost,
            Ok(_) if self.cannot_lead(caller.pc, frame.pc) => Verdict::Stale,
            Ok(_) => Verdict::CalledBy(caller),
        }
    }

    /// `makecontext` has a coroutine return to the entry of a function.
    fn is_entry(&self, address: u64) -> bool {
        Function::holding(self.code, address).is_some_and(|function| function.entry == address)
    }

    /// Whether the call that left `outer` surely did not enter the function that `inner` returns to.
    fn cannot_lead(&mut self, outer: u64, inner: u64) -> bool {
        let Some(function) = Function::holding(self.code, inner.wrapping_sub(1)) else { return false };
        calls::called(self.code, self.memory, outer).is_some_and(|called| called.entry != function.entry)
            && self.callees(outer).exclude(function.entry)
    }
}

enum Verdict {
    CalledBy(Registers),
    /// The root, or as far as the tables reach.
    Outermost,
    Stale,
}
