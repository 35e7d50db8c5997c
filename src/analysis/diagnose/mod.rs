//! Findings: what is wrong with a profile, the evidence, and the cure. docs/findings.md lists them.
//!
//! Nearly every profile has a trace of each fault. A finding is made only when the fault is large
//! enough to mislead, so that a healthy profile has none and a user can afford to read them all.

mod build;
mod estimates;
mod executable;
mod sampling;
mod tail_calls;

use rustc_hash::FxHashSet;

use crate::profile::name::Parts;
use crate::profile::{FunctionId, Note, Profile, State};
pub use executable::{abandoned_dwarf, add_notes_from_executable, before_run, no_gmon};
pub use sampling::ENOUGH_SAMPLES;
pub use tail_calls::tail_calls;

/// The findings that mean that figures are wrong or missing, and not only rough or open to misreading.
const FAULTS: [&str; 17] = [
    "other-build",
    "mixed-builds",
    "cut-off-file",
    "saturated-bins",
    "zero-rate",
    "gmon-threads",
    "lost-samples",
    "unsampled-time",
    "cut-stacks",
    "threads-unsampled",
    "threads-missed",
    "calls-lost",
    "calls-unnamed",
    "programs-missed",
    "blocked-threads-hidden",
    "module-unreadable",
    "recording-damaged",
];

/// The findings for a profile as it was loaded: filters would hide the evidence. One per code, with
/// the stored ones first.
pub fn findings(profile: &Profile) -> Vec<Note> {
    let times = Times::of(profile);
    let mut found = stored(profile);
    let mut codes: FxHashSet<String> = found.iter().map(|note| note.code.clone()).collect();
    let derived =
        [sampling::findings(profile, &times), build::findings(profile, &times), estimates::findings(profile)];
    found.extend(derived.into_iter().flatten().filter(|note| codes.insert(note.code.clone())));
    if build::main_program(profile).is_some_and(|program| profile[program].needs_relinking) {
        found.iter_mut().for_each(advise_relinking);
    }
    found
}

/// The findings that the recorder or the gmon reader left in a profile. One per code.
pub fn stored(profile: &Profile) -> Vec<Note> {
    let mut codes = FxHashSet::default();
    profile.runs.iter().flat_map(|run| &run.notes).filter(|note| codes.insert(&note.code)).cloned().collect()
}

pub fn is_fault(note: &Note) -> bool {
    FAULTS.contains(&note.code.as_str())
}

/// A line for each of the findings that no output may pass over in silence.
pub fn faults(findings: &[Note]) -> impl Iterator<Item = String> {
    findings.iter().filter(|note| is_fault(note)).map(|note| format!("{}: {}", note.code, note.message))
}

/// For a static program, any cure that rests on `record` needs one step more.
fn advise_relinking(note: &mut Note) {
    if note.message.contains("`arcprof record") && !note.message.contains("link-flags") {
        note.message += " The program is static, so before you record it, link it again with \
                         `$(arcprof link-flags)` added to the command.";
    }
}

/// The sums by which a fault is weighed.
#[derive(Default)]
struct Times {
    /// All the time but the overhead, and the observations behind it.
    total: f64,
    samples: f64,
    overhead: f64,
    cut: f64,
    /// Self time, by function.
    own: Vec<f64>,
}

impl Times {
    fn of(profile: &Profile) -> Self {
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

    fn percent(&self, seconds: f64) -> f64 {
        percent(seconds, self.total)
    }

    fn by_function(&self) -> impl Iterator<Item = (FunctionId, f64)> {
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
