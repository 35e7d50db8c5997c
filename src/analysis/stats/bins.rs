//! The doubt that is left where a bin of a gmon histogram spans several functions.
//!
//! The reader divides such a bin by its bytes, but all its samples may belong to any one function.

use rustc_hash::FxHashMap;

use crate::profile::{Profile, Sample, State};

/// How many seconds fewer or more a group may have had, with the very same histograms.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubt {
    pub fewer: f64,
    pub more: f64,
    /// The width in bytes of the widest bin that it shares.
    pub widest_bin: u32,
}

/// By group, where a sample counts toward the one that `row` names. Groups with no doubt are absent.
pub fn doubts(profile: &Profile, row: impl Fn(&Sample) -> Option<usize>) -> FxHashMap<usize, Doubt> {
    let mut doubts = FxHashMap::<usize, Doubt>::default();
    if profile.runs.iter().all(|run| run.bin_parts.is_empty()) {
        return doubts;
    }
    // By group, run and bin: the seconds that the group was given, and what part of the bin that is.
    let mut held = FxHashMap::<_, (f64, f64)>::default();
    for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
        let run = profile.run_of(sample.thread);
        let (parts, address) = (&profile[run].bin_parts, profile[profile[sample.stack].location].address);
        let found = parts.binary_search_by_key(&address, |part| part.address).ok().map(|at| parts[at]);
        if let Some((part, row)) = found.zip(row(sample)) {
            let (seconds, fraction) = held.entry((row, run, part.bin, part.bin_bytes)).or_default();
            (*seconds, *fraction) = (*seconds + sample.seconds, *fraction + part.fraction);
        }
    }
    // A group that has the whole bin, such as a module, is in no doubt.
    for ((row, _, _, bytes), (seconds, fraction)) in held.into_iter().filter(|(_, held)| held.1 < 1.0 - 1e-9)
    {
        let doubt = doubts.entry(row).or_default();
        doubt.fewer += seconds;
        doubt.more += seconds / fraction - seconds;
        doubt.widest_bin = doubt.widest_bin.max(bytes);
    }
    doubts
}
