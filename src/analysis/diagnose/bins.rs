//! The finding about histogram bins that are too wide to tell functions apart.

use super::{Times, heaviest, mention};
use crate::analysis::stats::bins;
use crate::profile::{Circumstance, Cure, Finding, FunctionId, Profile};

/// How many points of a share must be in doubt.
const DOUBTFUL_POINTS: f64 = 5.0;
/// Bins this narrow cannot span functions that are aligned as compilers align them for speed.
const NARROW_BIN_BYTES: u32 = 8;

pub fn coarse_bins(profile: &Profile, times: &Times) -> Option<Finding> {
    let mut doubts =
        Vec::from_iter(bins::doubts(profile, |sample| Some(profile.function_of(sample.stack).index())));
    doubts.sort_unstable_by_key(|&(function, _)| function);
    let spans = doubts.iter().map(|entry| (entry, times.percent(entry.1.fewer + entry.1.more)));
    let (&(function, doubt), points) = heaviest(spans)?;
    // A few samples in a shared bin are no worse than the noise.
    if points <= DOUBTFUL_POINTS || points / 100.0 * times.samples < 10.0 {
        return None;
    }
    let [least, most] =
        [-doubt.fewer, doubt.more].map(|shift| times.percent(times.own[function] + shift).clamp(0.0, 100.0));
    let evidence = format!(
        "The histogram's bins are {} bytes wide, and some span several functions, whose samples cannot be told \
         apart. They were divided by size, so {} may have anything from {least:.0}% to {most:.0}% of the time. \
         The intervals cover that.",
        doubt.widest_bin,
        mention(profile, FunctionId::new(function)),
    );
    let finding = Finding::fault("coarse-bins", evidence);
    Some(if doubt.widest_bin <= NARROW_BIN_BYTES {
        finding
            .cure(Cure::by_recording("Use `arcprof record`, which keeps each sample's address."))
            .cure_for(Circumstance::Unrecordable, "Build with -falign-functions=16 and without -Os.")
    } else {
        finding.cure(
            "Have the port or debugger that writes the file use more bins, or cover only the addresses of the \
             code in question.",
        )
    })
}
