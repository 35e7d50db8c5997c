//! Whether the compiler optimised, by the traces that it leaves in DWARF.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::DebugInfo;
use super::sections::UnitRef;
use crate::symbols::budget::Budget;

/// Only the largest units are asked, since each costs time.
const MAX_UNITS_TO_ASK: usize = 16;

impl DebugInfo<'_> {
    /// The verdict on most of the code; `None` if no unit tells.
    pub(in crate::symbols) fn is_optimised(&self) -> Option<bool> {
        let mut sizes: FxHashMap<_, _> = self.index.own_units().map(|unit| (unit, 0u64)).collect();
        for (range, unit) in self.index.code() {
            sizes.entry(*unit).and_modify(|size| *size = size.saturating_add(range.end - range.start));
        }
        let mut largest: Vec<_> = self.index.own_units().collect();
        largest.sort_by_key(|unit| Reverse(sizes[unit]));
        let votes = largest.into_iter().take(MAX_UNITS_TO_ASK).filter_map(|unit| {
            let is_optimised = verdict(self.open(unit)?.entries(self), self.budget())?;
            Some(i128::from(sizes[&unit]) * if is_optimised { 1 } else { -1 })
        });
        votes.reduce(|a, b| a + b).map(|balance| balance >= 0)
    }
}

fn verdict(unit: UnitRef<'_, '_>, budget: &Budget) -> Option<bool> {
    let mut entries = unit.entries();
    let producer = entries.next_dfs().ok()??.attr_value(gimli::DW_AT_producer)?;
    let producer = unit.attr_string(producer).ok()?.to_string_lossy();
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
