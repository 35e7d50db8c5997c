//! The quirks in what GNU gprof selects for its reports.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Policy::{self, Correct, GnuExact};
use crate::report::gnu::symspec::Set;
use crate::symbols::hooks;

impl Policy {
    /// GNU knows only raw names and one path for a file name.
    pub(in crate::report::gnu) fn reads_symspecs_freely(self) -> bool {
        self == Correct
    }

    /// The functions that are left out unless asked for. GNU's list lacks the newer hooks.
    pub(in crate::report::gnu) fn hook_names(self) -> &'static [&'static str] {
        if self == GnuExact { &hooks::IN_C_LIBRARY[..6] } else { &hooks::IN_C_LIBRARY }
    }

    /// GNU gives a cycle that nothing outside it calls no time and no entry.
    pub(in crate::report::gnu) fn counts_root_cycles(self) -> bool {
        self == Correct
    }

    /// All that some symspecs match; `None` if they restrict nothing. GNU ignores a symspec that matches
    /// nothing. It keeps the matches as runs of adjacent symbols, of which each ends any that overlaps it.
    pub(in crate::report::gnu) fn unite(self, sets: &[Set]) -> Option<Set> {
        let size = sets.first()?.len();
        if self == Correct {
            return Some((0..size).map(|symbol| sets.iter().any(|set| set[symbol])).collect());
        }
        let ends: BTreeMap<_, _> =
            sets.iter().flat_map(|set| runs(set)).map(|run| (run.start, run.end)).collect();
        let is_in = |symbol| ends.range(..=symbol).next_back().is_some_and(|(_, &end)| symbol < end);
        (!ends.is_empty()).then(|| (0..size).map(is_in).collect())
    }

    /// The sets of callers and callees that count. With GNU a later `FROM/TO` replaces one with the same `FROM`.
    pub(in crate::report::gnu) fn sift_arcs(self, mut arcs: Vec<(Set, Set)>) -> Vec<(Set, Set)> {
        if self == GnuExact {
            let mut starts = BTreeSet::new();
            for (callers, _) in arcs.iter_mut().rev() {
                for run in runs(callers).into_iter().filter(|run| !starts.insert(run.start)) {
                    callers[run].fill(false);
                }
            }
            arcs.retain(|(callers, _)| callers.contains(&true));
        }
        arcs
    }
}

/// The stretches of adjacent members.
fn runs(set: &[bool]) -> Vec<Range<usize>> {
    let mut end = 0;
    let run = |chunk: &[bool]| {
        end += chunk.len();
        chunk[0].then_some(end - chunk.len()..end)
    };
    set.chunk_by(|a, b| a == b).filter_map(run).collect()
}
