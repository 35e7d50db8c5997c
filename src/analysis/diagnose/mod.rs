//! The findings that a profile itself gives evidence for.
//!
//! Nearly every profile has a trace of each fault. A finding is made only when the fault is large
//! enough to mislead, so that a healthy profile has none and a user can afford to read them all.

mod bins;
mod build;
mod cut_stacks;
mod estimates;
mod generated;
mod openmp;
mod page_faults;
mod sampling;
mod stripped;
mod tail_calls;

use rustc_hash::FxHashSet;

use crate::profile::name::Parts;
use crate::profile::{Finding, FunctionId, Profile, State};
pub use build::{not_compiled_with_pg, unoptimised_build};
pub use sampling::ENOUGH_SAMPLES;
pub use stripped::stripped_program;
pub use tail_calls::tail_calls;

/// The findings for a profile as it was loaded: filters would hide the evidence. One per code, with
/// the stored ones first.
pub fn findings(profile: &Profile) -> Vec<Finding> {
    let times = Times::of(profile);
    let derived = [
        sampling::findings(profile, &times),
        build::findings(profile, &times),
        generated::findings(profile, &times),
        estimates::findings(profile),
        page_faults::finding(profile).into_iter().chain(openmp::finding(profile)).collect(),
    ];
    let mut found = stored(profile);
    let mut codes: FxHashSet<String> = found.iter().map(|finding| finding.code.clone()).collect();
    found.extend(derived.into_iter().flatten().filter(|finding| codes.insert(finding.code.clone())));
    let circumstances = profile.circumstances();
    found.into_iter().map(|finding| finding.fitted(&circumstances)).collect()
}

/// The findings that the recorder or the gmon reader left in a profile. One per code.
pub fn stored(profile: &Profile) -> Vec<Finding> {
    let mut codes = FxHashSet::default();
    profile.runs.iter().flat_map(|run| &run.notes).filter(|note| codes.insert(&note.code)).cloned().collect()
}

/// A line for each of the findings that no output may pass over in silence.
pub fn faults(findings: &[Finding]) -> impl Iterator<Item = String> {
    findings.iter().filter(|finding| finding.is_fault()).map(Finding::line)
}

/// The sums by which a fault is weighed.
#[derive(Default)]
pub struct Times {
    /// All the time but the overhead, and the observations behind it.
    total: f64,
    pub samples: f64,
    overhead: f64,
    cut: f64,
    /// Self time, by function.
    own: Vec<f64>,
}

impl Times {
    pub fn of(profile: &Profile) -> Self {
        let mut times = Self { own: vec![0.0; profile.functions.len()], ..Self::default() };
        for sample in &profile.samples {
            if sample.state == State::Overhead {
                times.overhead += sample.seconds;
                continue;
            }
            times.total += sample.seconds;
            times.samples += sample.count;
            times.cut += if sample.cut { sample.seconds } else { 0.0 };
            times.own[profile.function_of(sample.stack).index()] += sample.seconds;
        }
        times
    }

    pub fn percent(&self, seconds: f64) -> f64 {
        percent(seconds, self.total)
    }

    pub fn by_function(&self) -> impl Iterator<Item = (FunctionId, f64)> {
        self.own.iter().enumerate().map(|(at, &seconds)| (FunctionId::new(at), seconds))
    }
}

fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { 100.0 * part / whole } else { 0.0 }
}

/// The first of the items with the greatest weight.
fn heaviest<T>(items: impl IntoIterator<Item = (T, f64)>) -> Option<(T, f64)> {
    items.into_iter().reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// A function's name, short enough to stand in a sentence.
fn mention(profile: &Profile, function: FunctionId) -> String {
    Parts::of(&profile[function].name).bare()
}
