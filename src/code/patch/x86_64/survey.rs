//! How each function of a module is reached, and which of its bytes are what.

use std::ops::Range;

use super::flags::{self, FlagUse};
use super::scan::{Ending, Scan, Scanner, after_landing_mark};
use crate::code::patch::Refusal;
use crate::code::patch::bounds::Nature;
use crate::code::patch::file::Module;
use crate::code::patch::marks::Marks;
use crate::code::patch::sites::{Branch, Transfer, destination};

/// What is known of one of the module's functions.
#[derive(Default)]
pub struct Facts {
    pub scan: Scan,
    /// Whether it may hold data that cannot be told from its instructions. None of it is changed.
    pub is_opaque: bool,
    /// Whether entering it is a call, and counting that is safe. This is false for a cold part.
    pub is_callable: bool,
    /// Whether it can be entered other than by the branches of the functions that are understood.
    pub escapes: bool,
    /// Whether one of its own jump tables leads back to its entry, which is then no sign of a call.
    pub loops_by_table: bool,
    is_called: bool,
    is_jumped_to: bool,
}

pub struct Survey {
    /// For each of the module's functions.
    pub facts: Vec<Facts>,
    /// Where control can arrive other than from the instruction before.
    pub targets: Marks,
    /// The bytes that never run, and are free to use.
    pub padding: Marks,
}

struct Surveyor<'a> {
    module: &'a Module<'a>,
    scanner: Scanner<'a>,
    facts: Vec<Facts>,
    entries: Marks,
    padding: Marks,
}

impl Survey {
    pub fn of(module: &Module, progress: &mut dyn FnMut(u64, u64)) -> Result<Self, Refusal> {
        let marks = || Marks::new(&module.span);
        let mut surveyor = Surveyor {
            module,
            scanner: Scanner::new(module),
            facts: Vec::new(),
            entries: marks(),
            padding: marks(),
        };
        for function in &module.bounds.functions {
            progress(function.addresses.start - module.span.start, module.span.end - module.span.start);
            surveyor.entries.insert(function.addresses.start);
            let scan = surveyor.scanner.sweep(&function.addresses);
            surveyor.facts.push(Facts { scan, ..Facts::default() });
        }
        let data = surveyor.set_data_apart();
        if surveyor.facts.iter().any(|facts| facts.scan.sets_gs && !facts.is_opaque) {
            return Err(Refusal::TakesGs);
        }
        surveyor.read_gaps(&data);
        surveyor.read_pointers();
        surveyor.follow_branches();
        surveyor.read_jump_tables();
        surveyor.tell_parts_from_functions();
        Ok(surveyor.finish())
    }
}

impl Surveyor<'_> {
    fn range(&self, index: usize) -> Range<u64> {
        self.module.bounds.functions[index].addresses.clone()
    }

    /// Reads the functions that may hold data again, with more care. Returns where data begins.
    fn set_data_apart(&mut self) -> Marks {
        let (module, mut data) = (self.module, Marks::new(&self.module.span));
        let mut holds_data = vec![false; self.facts.len()];
        for facts in &self.facts {
            // A label is code if something jumps to it, unless it is a table of distances from itself.
            let is_data = |&&label: &&u64| {
                let distance = module.bytes_from(label).first_chunk().map(|&bytes| i32::from_le_bytes(bytes));
                let first_case = distance.map(|distance| label.wrapping_add_signed(distance.into()));
                let holder = module.bounds.holding(label);
                let is_table = first_case.is_some_and(|case| module.bounds.holding(case) == holder);
                !self.entries.contains(label)
                    && module.bounds.inner_entries.binary_search(&label).is_err()
                    && (!facts.scan.jumps_indirectly() || is_table || !self.scanner.starts.contains(label))
            };
            for &address in facts.scan.labels.iter().filter(is_data).chain(&facts.scan.data) {
                data.insert(address);
                module.bounds.holding(address).inspect(|&index| holds_data[index] = true);
            }
        }
        for (index, function) in module.bounds.functions.iter().enumerate() {
            let is_untouchable = function.nature == Nature::Untouchable
                || crate::code::x86::returns_from_signal(module.bytes(&function.addresses));
            if is_untouchable || holds_data[index] || !self.facts[index].scan.is_sound {
                let can_follow = !is_untouchable && !function.has_landing_pads;
                match can_follow.then(|| self.scanner.follow(&function.addresses, &data)).flatten() {
                    Some(scan) => self.facts[index].scan = scan,
                    None => self.facts[index].is_opaque = true,
                }
                self.suspect_everything_in(&function.addresses);
            }
        }
        data
    }

    /// In bytes that are not understood, any four may be the distance to a function, or its address.
    fn suspect_everything_in(&mut self, range: &Range<u64>) {
        for (end, bytes) in (range.start + 4..).zip(self.module.bytes(range).array_windows()) {
            let relative = end.wrapping_add_signed(i32::from_le_bytes(*bytes).into());
            for address in [relative, u32::from_le_bytes(*bytes).into()] {
                if self.entries.contains(address) {
                    self.scanner.taken.insert(address);
                }
            }
        }
    }

    /// What lies between functions is padding, or code of which nothing is known.
    fn read_gaps(&mut self, data: &Marks) {
        let mut next = 0;
        for section in &self.module.text {
            let (mut start, mut before) = (section.start, Ending::Closed);
            loop {
                let function =
                    (next < self.facts.len()).then(|| self.range(next)).filter(|it| it.start < section.end);
                let gap = start..function.as_ref().map_or(section.end, |function| function.start);
                let scan = self.scanner.sweep(&gap);
                if scan.ending == Ending::Blank && before == Ending::Closed && !data.any_in(gap.clone()) {
                    gap.clone().for_each(|address| self.padding.insert(address));
                } else if scan.ending != Ending::Blank {
                    self.suspect_everything_in(&gap);
                    self.take_targets_of(&scan.branches);
                    // Some linkers fill with zeros, which decode as an addition.
                    let is_filler = self.module.bytes(&gap).iter().all(|&byte| byte == 0);
                    before = if is_filler { before } else { scan.ending };
                }
                let Some(function) = function else { break };
                self.facts[next].escapes |= before == Ending::FallsThrough;
                let facts = &self.facts[next];
                before = if facts.is_opaque { Ending::Call } else { facts.scan.ending };
                (start, next) = (function.end, next + 1);
            }
        }
    }

    fn take_targets_of(&mut self, branches: &[Branch]) {
        for address in branches.iter().filter_map(|branch| destination(self.module, branch)) {
            self.scanner.taken.insert(address);
        }
    }

    /// Every word of data may be a pointer. That covers the relocations and the dynamic symbols too.
    fn read_pointers(&mut self) {
        let module = self.module;
        let mut read = |address: u64, bytes: &[u8]| {
            let aligned = bytes.get((address.wrapping_neg() % 8) as usize..).unwrap_or_default();
            aligned
                .as_chunks()
                .0
                .iter()
                .for_each(|&word| self.scanner.taken.insert(u64::from_le_bytes(word)));
            // Where pointers need no relocation, nothing shows those in a packed struct.
            for &bytes in bytes.array_windows().take_while(|_| module.is_fixed) {
                if self.entries.contains(u32::from_le_bytes(bytes).into()) {
                    self.scanner.taken.insert(u32::from_le_bytes(bytes).into());
                }
            }
        };
        // Some linkers put constants in the executable segment.
        for segment in &module.segments {
            let (mut start, end) = (segment.address, segment.addresses().end);
            let code = module.text.iter().filter(|section| segment.addresses().contains(&section.start));
            for section in code.cloned().chain(std::iter::once(end..end)) {
                read(start, module.bytes(&(start..section.start.max(start))));
                start = section.end;
            }
        }
    }

    fn follow_branches(&mut self) {
        for index in 0..self.facts.len() {
            let branches = std::mem::take(&mut self.facts[index].scan.branches);
            if self.facts[index].is_opaque {
                self.take_targets_of(&branches);
                continue;
            }
            for branch in &branches {
                let address =
                    destination(self.module, branch).filter(|&address| self.entries.contains(address));
                if let Some(callee) = address.and_then(|address| self.module.bounds.starting_at(address)) {
                    self.facts[callee].is_called |= branch.transfer == Transfer::Call;
                    self.facts[callee].is_jumped_to |= branch.transfer != Transfer::Call && callee != index;
                }
            }
            self.facts[index].scan.branches = branches;
        }
        for index in 0..self.facts.len() {
            self.facts[index].escapes |= self.scanner.taken.contains(self.range(index).start);
        }
    }

    /// A table is read for as long as its entries lead to instructions of the function, or of what may
    /// be a part of it. That can find too many cases, which costs only the chance of a patch.
    fn read_jump_tables(&mut self) {
        let module = self.module;
        let mut budget: usize = module.segments.iter().map(|segment| segment.bytes.len()).sum();
        for index in 0..self.facts.len() {
            let (range, tables) = (self.range(index), std::mem::take(&mut self.facts[index].scan.tables));
            let head = range.start..=after_landing_mark(module, range.start);
            for table in
                tables.into_iter().filter(|_| self.facts[index].scan.jumps_indirectly()).collect::<Vec<_>>()
            {
                let bytes = module.bytes_from(table);
                let is_case = |&case: &u64| {
                    let may_be_part =
                        |other: usize| !self.facts[other].is_called && !self.facts[other].escapes;
                    self.scanner.starts.contains(case)
                        && (range.contains(&case) || module.bounds.holding(case).is_some_and(may_be_part))
                };
                let distances = bytes.as_chunks().0.iter().map(|&distance| i32::from_le_bytes(distance));
                let relative = distances.map(|distance| table.wrapping_add_signed(distance.into()));
                let absolute = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
                let cases: Vec<u64> =
                    relative.take_while(is_case).chain(absolute.take_while(is_case)).take(budget).collect();
                budget -= cases.len();
                // A table that holds nothing but entries is one of functions.
                if cases.iter().all(|&case| self.entries.contains(case)) {
                    continue;
                }
                for case in cases {
                    self.scanner.targets.insert(case);
                    self.facts[index].loops_by_table |= head.contains(&case);
                }
            }
        }
    }

    fn tell_parts_from_functions(&mut self) {
        let (module, bounds) = (self.module, &self.module.bounds);
        for (index, function) in bounds.functions.iter().enumerate() {
            let facts = &self.facts[index];
            let rejoins = |branch: &Branch| {
                let address = destination(module, branch).filter(|&address| !self.entries.contains(address));
                let other =
                    address.and_then(|address| bounds.holding(address)).filter(|&other| other != index);
                other.is_some_and(|other| bounds.functions[other].nature != Nature::Part)
            };
            let is_part = match function.nature {
                Nature::Part => true,
                Nature::Nameless => {
                    !facts.is_called && !facts.escapes && facts.scan.branches.iter().any(rejoins)
                }
                Nature::Named | Nature::Untouchable => false,
            };
            self.facts[index].is_callable =
                !is_part && flags::used_from(module, function.addresses.start) != FlagUse::Reads;
        }
        // Assembly may keep flags across a call of a function that it knows to leave them alone.
        let keeps_flags: Vec<bool> = (bounds.functions.iter().zip(&self.facts))
            .map(|(it, facts)| {
                facts.is_called && flags::used_from(module, it.addresses.start) == FlagUse::Keeps
            })
            .collect();
        let calls = self
            .facts
            .iter()
            .flat_map(|facts| &facts.scan.branches)
            .filter(|it| it.transfer == Transfer::Call);
        let relied_on: Vec<usize> = calls
            .filter_map(|call| {
                let callee =
                    bounds.starting_at(destination(module, call)?).filter(|&callee| keeps_flags[callee])?;
                (flags::used_from(module, call.end()) == FlagUse::Reads).then_some(callee)
            })
            .collect();
        relied_on.into_iter().for_each(|callee| self.facts[callee].is_callable = false);
    }

    fn finish(mut self) -> Survey {
        let Scanner { starts, mut targets, taken, .. } = self.scanner;
        self.module.bounds.inner_entries.iter().for_each(|&entry| targets.insert(entry));
        for (function, facts) in self.module.bounds.functions.iter().zip(&mut self.facts) {
            // Nothing is known to lead here, so whatever does is unknown.
            facts.escapes |= !facts.is_called && !facts.is_jumped_to;
            // A computed `goto` can lead to any instruction whose address is taken. The patch of an entry
            // is all that this matters to.
            const PATCHED_BYTES: u64 = 9;
            let head = function.addresses.start..function.addresses.start + PATCHED_BYTES;
            for label in head.filter(|&address| starts.contains(address) && taken.contains(address)) {
                targets.insert(label);
            }
            // Elsewhere, a case or a landing pad may begin with what looks like padding.
            let is_plain = !facts.is_opaque && !facts.scan.jumps_indirectly() && !function.has_landing_pads;
            for run in std::mem::take(&mut facts.scan.padding) {
                if is_plain && facts.is_callable && !targets.any_in(run.clone()) && !taken.any_in(run.clone())
                {
                    run.for_each(|address| self.padding.insert(address));
                }
            }
        }
        // Some compilers let a branch lead into the padding before a function.
        for function in &self.module.bounds.functions {
            let before =
                (0..function.addresses.start).rev().take_while(|&address| self.padding.contains(address));
            if let Some(first) = before.filter(|&address| targets.contains(address)).last() {
                (first..function.addresses.start).for_each(|address| self.padding.remove(address));
            }
        }
        Survey { facts: self.facts, targets, padding: self.padding }
    }
}
