//! The quirks in what GNU gprof selects for its reports.

use std::collections::{BTreeMap, BTreeSet};

use super::Policy::{self, Correct, GnuExact};
use crate::gprof::symspec::Set;
use crate::symbols::hooks;

impl Policy {
    /// GNU knows only raw names and one path for a file name.
    pub(in crate::gprof) fn reads_symspecs_freely(self) -> bool {
        self == Correct
    }

    /// The functions that are left out unless asked for. GNU's list lacks the newer hooks.
    pub(in crate::gprof) fn hook_names(self) -> &'static [&'static str] {
        if self == GnuExact { &hooks::IN_C_LIBRARY[..6] } else { &hooks::IN_C_LIBRARY }
    }

    /// GNU gives a cycle that nothing outside it calls no time and no entry.
    pub(in crate::gprof) fn counts_root_cycles(self) -> bool {
        self == Correct
    }

    /// For each of `size` symbols, whether some symspecs match it; `None` if they restrict nothing. GNU
    /// ignores a symspec that matches nothing, and lets each run of symbols end any that overlaps it.
    pub(in crate::gprof) fn unite(self, sets: &[Set], size: usize) -> Option<Vec<bool>> {
        let runs = sets.iter().flat_map(|set| &set.runs);
        if self == Correct {
            let mut members = vec![false; size];
            runs.for_each(|run| members[run.clone()].fill(true));
            return (!sets.is_empty()).then_some(members);
        }
        let ends: BTreeMap<_, _> = runs.map(|run| (run.start, run.end)).collect();
        let is_in = |symbol| ends.range(..=symbol).next_back().is_some_and(|(_, &end)| symbol < end);
        (!ends.is_empty()).then(|| (0..size).map(is_in).collect())
    }

    /// The sets of callers and callees that count. With GNU a later `FROM/TO` replaces one with the same `FROM`.
    pub(in crate::gprof) fn sift_arcs(self, mut arcs: Vec<(Set, Set)>) -> Vec<(Set, Set)> {
        if self == GnuExact {
            let mut starts = BTreeSet::new();
            for (callers, _) in arcs.iter_mut().rev() {
                callers.runs.retain(|run| starts.insert(run.start));
            }
            arcs.retain(|(callers, _)| !callers.runs.is_empty());
        }
        arcs
    }
}
