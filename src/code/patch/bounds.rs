//! Where a module's functions begin and end, by its unwind tables and its symbols.

use std::ops::Range;

use gimli::{AArch64, BaseAddresses, CfaRule, CieOrFde, EhFrame, EhFrameOffset, EndianSlice, LittleEndian};
use gimli::{RegisterRule, UnwindContext, UnwindSection, UnwindTableRow, Vendor, X86_64};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::file::{Elf, Machine, holder};

/// What the tables and symbols say of a stretch of code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// Its symbol says that it is a function.
    Named,
    /// It starts as a function does, but so does a cold part of one that has no frame.
    Nameless,
    /// It is a part of another function, by its name or because it does not start as a called one does.
    Part,
    /// Others depend on its very bytes.
    Untouchable,
}

pub struct Function {
    pub addresses: Range<u64>,
    pub nature: Nature,
    pub has_landing_pads: bool,
    pub unwind_entry: Option<EhFrameOffset>,
}

pub struct Bounds {
    /// Sorted and apart.
    pub functions: Vec<Function>,
    /// The functions that start within another one, sorted.
    pub inner_entries: Vec<u64>,
}

impl Bounds {
    /// The index of the function that holds `address`.
    pub fn holding(&self, address: u64) -> Option<usize> {
        let index =
            self.functions.partition_point(|function| function.addresses.start <= address).checked_sub(1)?;
        (address < self.functions[index].addresses.end).then_some(index)
    }

    pub fn starting_at(&self, address: u64) -> Option<usize> {
        self.holding(address).filter(|&index| self.functions[index].addresses.start == address)
    }
}

pub struct Unwinding<'a> {
    section: EhFrame<EndianSlice<'a, LittleEndian>>,
    bases: BaseAddresses,
    /// The rule of a function that has nothing of its own on the stack.
    frameless: CfaRule<usize>,
    machine: Machine,
}

impl<'a> Unwinding<'a> {
    pub fn of(file: &Elf<'a>, machine: Machine) -> Self {
        let found = file.section_by_name(".eh_frame");
        let bytes = found.as_ref().and_then(|section| section.data().ok()).unwrap_or_default();
        let mut section = EhFrame::new(bytes, LittleEndian);
        section.set_address_size(8);
        let (vendor, register, offset) = match machine {
            Machine::X86_64 => (Vendor::Default, X86_64::RSP, 8),
            Machine::Aarch64 => (Vendor::AArch64, AArch64::SP, 0),
        };
        section.set_vendor(vendor);
        Self {
            section,
            machine,
            frameless: CfaRule::RegisterAndOffset { register, offset },
            bases: BaseAddresses::default().set_eh_frame(found.map_or(0, |found| found.address())),
        }
    }

    fn is_frameless(&self, row: &UnwindTableRow<usize>) -> bool {
        *row.cfa() == self.frameless
    }

    /// On x86-64 an entry's stub reads the return address. Code that begins a thread has none, and the word
    /// where it would be can lie beyond the stack.
    fn is_as_when_called(&self, row: &UnwindTableRow<usize>) -> bool {
        let has_return_address = || row.register(X86_64::RA) == Some(RegisterRule::Offset(-8));
        self.is_frameless(row) && (!matches!(self.machine, Machine::X86_64) || has_return_address())
    }

    fn functions(&self) -> Vec<Function> {
        let (mut entries, mut context) = (self.section.entries(&self.bases), UnwindContext::new());
        let mut functions = Vec::new();
        while let Ok(Some(entry)) = entries.next() {
            let CieOrFde::Fde(partial) = entry else { continue };
            let Ok(entry) = partial.parse(EhFrame::cie_from_offset) else { continue };
            let starts_as_called =
                entry.rows(&self.section, &self.bases, &mut context).is_ok_and(|mut rows| {
                    rows.next_row().is_ok_and(|row| row.is_some_and(|row| self.is_as_when_called(row)))
                });
            let nature = match starts_as_called {
                _ if entry.is_signal_trampoline() => Nature::Untouchable,
                true => Nature::Nameless,
                false => Nature::Part,
            };
            functions.push(Function {
                addresses: entry.initial_address()..entry.initial_address().saturating_add(entry.len()),
                nature,
                has_landing_pads: entry.lsda().is_some(),
                unwind_entry: Some(EhFrameOffset(entry.offset())),
            });
        }
        functions
    }

    /// Where in a function a jump could be a tail call, sorted and apart.
    pub fn frameless_ranges(&self, function: &Function) -> Vec<Range<u64>> {
        let read = || {
            let entry =
                self.section.fde_from_offset(&self.bases, function.unwind_entry?, EhFrame::cie_from_offset);
            let (entry, mut context, mut ranges) = (entry.ok()?, UnwindContext::new(), Vec::new());
            let mut rows = entry.rows(&self.section, &self.bases, &mut context).ok()?;
            while let Some(row) = rows.next_row().ok()? {
                ranges.extend(self.is_frameless(row).then(|| row.start_address()..row.end_address()));
            }
            Some(ranges)
        };
        read().unwrap_or_else(|| vec![function.addresses.clone()])
    }
}

fn nature_by_name(name: &[u8]) -> Nature {
    // V8 copies these to other addresses, where a jump to a stub would lead astray.
    if name.starts_with(b"Builtins_") || name.starts_with(b"v8_Default_embedded_blob") {
        Nature::Untouchable
    } else if name.split(|&byte| byte == b'.').skip(1).any(|suffix| suffix == b"cold") {
        Nature::Part
    } else {
        Nature::Named
    }
}

/// `text` is sorted and apart.
pub fn of(file: &Elf, unwinding: &Unwinding, text: &[Range<u64>]) -> Bounds {
    let mut candidates = unwinding.functions();
    candidates.retain(|function| !function.addresses.is_empty());
    let symbols = file.symbols().chain(file.dynamic_symbols());
    candidates.extend(
        symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined()).map(|symbol| {
            Function {
                addresses: symbol.address()..symbol.address().saturating_add(symbol.size()),
                nature: nature_by_name(symbol.name_bytes().unwrap_or_default()),
                has_landing_pads: false,
                unwind_entry: None,
            }
        }),
    );
    candidates.retain(|function| holder(text, function.addresses.start).is_some());
    candidates.sort_by_key(|function| {
        (function.addresses.start, function.unwind_entry.is_none(), std::cmp::Reverse(function.addresses.end))
    });

    let mut bounds = Bounds { functions: Vec::new(), inner_entries: Vec::new() };
    for candidate in candidates {
        let start = candidate.addresses.start;
        match bounds.functions.last_mut() {
            Some(last) if last.addresses.start == start => {
                if last.nature == Nature::Nameless || candidate.nature == Nature::Untouchable {
                    last.nature = candidate.nature;
                }
            }
            // An unwind entry is better evidence than the size of a symbol.
            Some(last)
                if start < last.addresses.end
                    && (last.unwind_entry.is_some() || candidate.unwind_entry.is_none()) =>
            {
                bounds.inner_entries.push(start);
            }
            _ => bounds.functions.push(candidate),
        }
    }
    // A symbol without a size reaches as far as it can.
    let mut next_start = u64::MAX;
    for Function { addresses, .. } in bounds.functions.iter_mut().rev() {
        let limit =
            holder(text, addresses.start).map_or(addresses.start, |section| section.end).min(next_start);
        addresses.end = if addresses.is_empty() { limit } else { addresses.end.min(limit) };
        next_start = addresses.start;
    }
    bounds
}
