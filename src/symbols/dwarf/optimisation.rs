//! Whether the compiler optimised, by the traces that it leaves in DWARF.

use std::cmp::Reverse;

use super::DebugInfo;
use super::sections::{Dwarf, Unit};
use crate::symbols::budget::Budget;

/// Only the largest units are asked, since each costs time.
const MAX_UNITS_TO_ASK: usize = 16;

impl DebugInfo<'_> {
    /// The verdict on most of the code; `None` if no unit tells.
    pub(in crate::symbols) fn is_optimised(self) -> Option<bool> {
        let mut sizes: Vec<_> = self.index.units.iter().map(|unit| (0u64, unit)).collect();
        for (range, unit) in &self.index.by_address.0 {
            sizes[*unit].0 = sizes[*unit].0.saturating_add(range.end - range.start);
        }
        sizes.sort_by_key(|&(size, _)| Reverse(size));
        let votes = sizes.into_iter().take(MAX_UNITS_TO_ASK).filter_map(|(size, unit)| {
            self.read(unit, |dwarf, unit| verdict(dwarf, unit, self.budget()))
                .map(|is_optimised| i128::from(size) * if is_optimised { 1 } else { -1 })
        });
        votes.reduce(|a, b| a + b).map(|balance| balance >= 0)
    }
}

fn verdict<'a>(dwarf: &Dwarf<'a>, unit: &Unit<'a>, budget: &Budget) -> Option<bool> {
    let mut entries = unit.entries();
    let producer = entries.next_dfs().ok()??.attr_value(gimli::DW_AT_producer)?;
    let producer = dwarf.attr_string(unit, producer).ok()?.to_string_lossy();
    if producer.starts_with("GNU ") {
        // gcc lists its options, of which the last -O counts.
        let level = producer.split(' ').rfind(|word| word.starts_with("-O"));
        return producer.contains(" -").then_some(level.is_some_and(|level| level != "-O0"));
    }
    if !producer.contains("clang version") || unit.header.version() < 4 {
        return None;
    }
    // clang lists none, but describes call sites only in optimised functions.
    while let Some(entry) = entries.next_dfs().ok()? {
        budget.spend(entry.attrs.len())?;
        if entry.tag() == gimli::DW_TAG_subprogram && entry.has_attr(gimli::DW_AT_low_pc) {
            return Some(
                entry.has_attr(gimli::DW_AT_call_all_calls)
                    || entry.has_attr(gimli::DW_AT_GNU_all_call_sites),
            );
        }
    }
    None
}
