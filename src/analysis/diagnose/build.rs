//! Findings about how the code was built.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Times, heaviest};
use crate::profile::{Module, ModuleId, Note, Origin, Profile};

const UNOPTIMISED_PERCENT: f64 = 20.0;
const NAMELESS_PERCENT: f64 = 10.0;
/// Distributions strip their libraries, and the caller of a nameless routine usually tells enough.
const NAMELESS_SYSTEM_PERCENT: f64 = 50.0;
const SYSTEM_FOLDERS: [&str; 7] =
    ["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/libexec/", "/usr/bin/", "/bin/"];

pub fn findings(profile: &Profile, times: &Times) -> Vec<Note> {
    let checks = [not_instrumented, stripped, unoptimised, mixed_builds];
    checks.iter().filter_map(|check| check(profile, times)).collect()
}

pub fn not_compiled_with_pg(name: &str, is_rust: bool) -> Note {
    let (cause, cure) = if is_rust {
        ("calls no counting hook", "build it with nightly Rust's -Z instrument-mcount")
    } else {
        ("was compiled without -pg", "add -pg to the flags of every compile step")
    };
    let message = format!(
        "{name} {cause}, so its calls are not counted. `arcprof record` measures times and stacks \
         without it; for call counts, {cure}."
    );
    Note::new("not-compiled-with-pg", message)
}

pub fn stripped_program(name: &str) -> Note {
    let message = format!(
        "{name} has been stripped of its symbols, so its functions have offsets for names. Link it \
         without -s and do not run strip, or keep the symbols beside it with `objcopy --only-keep-debug` \
         and `--add-gnu-debuglink`."
    );
    Note::new("stripped", message)
}

pub fn unoptimised_build(name: &str) -> Note {
    let message = format!(
        "{name} was compiled without optimisation, so its time goes to code that a release build would \
         not have. Rebuild it with -O2 (for Rust, --release)."
    );
    Note::new("unoptimised", message)
}

fn is_system(module: &Module) -> bool {
    module.path.starts_with('[') || SYSTEM_FOLDERS.iter().any(|folder| module.path.starts_with(folder))
}

/// The executable whose processes took most time, or failing any time the last to start: the
/// program, as opposed to the shell or `make` that ran it.
pub fn main_program(profile: &Profile) -> Option<ModuleId> {
    let seconds = profile.seconds_by_executable();
    let executables = profile.processes.iter().rev().filter_map(|process| process.executable);
    heaviest(executables.map(|id| (id, seconds[id.index()]))).map(|(id, _)| id)
}

/// A recording is sound without call counts. It gets the finding only if the program looks like the
/// user's own build, for which a flag is all that is missing.
fn not_instrumented(profile: &Profile, _: &Times) -> Option<Note> {
    let program = &profile[main_program(profile)?];
    let could_rebuild = profile.origin == Origin::Gmon || !(program.stripped || is_system(program));
    let is_rust = || profile.functions.iter().any(|function| function.name.starts_with("std::rt::"));
    (could_rebuild && profile.calls.is_empty() && !program.instrumented)
        .then(|| not_compiled_with_pg(program.name(), is_rust()))
}

fn stripped(profile: &Profile, times: &Times) -> Option<Note> {
    if let Some(program) = main_program(profile).map(|id| &profile[id])
        && program.stripped
        && program.instrumented
    {
        return Some(stripped_program(program.name()));
    }
    let mut nameless = vec![0.0; profile.modules.len()];
    for (function, seconds) in times.by_function().filter(|&(id, _)| profile[id].nameless_offset().is_some())
    {
        nameless[profile[function].module.index()] += times.percent(seconds);
    }
    let is_material = |&(module, share): &(&Module, f64)| {
        let least = if is_system(module) { NAMELESS_SYSTEM_PERCENT } else { NAMELESS_PERCENT };
        module.stripped && !module.path.starts_with('[') && share > least
    };
    let (module, share) = heaviest(profile.modules.iter().zip(nameless).filter(is_material))?;
    if !is_system(module) {
        return Some(stripped_program(module.name()));
    }
    let message = format!(
        "{share:.0}% of the time is in functions of {} that have offsets for names, because it has been \
         stripped of its symbols. Install its debug package (on Debian, libc6-dbg or NAME-dbgsym; on \
         Fedora, `dnf debuginfo-install NAME`) and record again.",
        module.name()
    );
    (times.samples >= super::ENOUGH_SAMPLES).then(|| Note::new("stripped", message))
}

fn unoptimised(profile: &Profile, times: &Times) -> Option<Note> {
    let mut shares = vec![0.0; profile.modules.len()];
    for (function, seconds) in times.by_function() {
        shares[profile[function].module.index()] += times.percent(seconds);
    }
    if times.samples < super::ENOUGH_SAMPLES
        && let Some(program) = main_program(profile)
    {
        shares[program.index()] = 100.0;
    }
    let suspects = profile.modules.iter().zip(shares).filter(|(module, _)| module.optimised == Some(false));
    let (module, share) = heaviest(suspects)?;
    (share > UNOPTIMISED_PERCENT).then(|| unoptimised_build(module.name()))
}

/// Within one run, two builds at one path are a program's own doing, as in a `configure` script.
fn mixed_builds(profile: &Profile, _: &Times) -> Option<Note> {
    let program = profile[main_program(profile)?].name();
    let mut build_of_run = FxHashMap::default();
    for process in &profile.processes {
        if let Some(module) = process.executable.map(|id| &profile[id]).filter(|it| it.name() == program) {
            build_of_run.insert(process.run, &module.build_id);
        }
    }
    let builds: FxHashSet<_> = build_of_run.into_values().collect();
    (builds.len() > 1).then(|| {
        let message = format!(
            "The runs are of different builds of {program}, so a function can have a row for each. \
             Report each build apart, or set them side by side with `arcprof compare BASE NEW`."
        );
        Note::new("mixed-builds", message)
    })
}
