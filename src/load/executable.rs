//! Findings that need the executable itself. Those about a profile are stored in it as notes.

use std::borrow::Cow;
use std::path::Path;

use crate::analysis::diagnose::{self, ENOUGH_SAMPLES, Times};
use crate::profile::{Circumstance, Cure, Finding, Module, Origin, Platform, Profile};
use crate::symbols::findings::abandoned_dwarf;
use crate::symbols::{self, Image, hooks};

/// A stub is one jump, so where this much time shows in stubs, far more goes to what they call.
const STUB_PERCENT: f64 = 3.0;
/// What compilers link on their own, by the start of the file name.
const RUNTIME_LIBRARIES: [&str; 20] = [
    "libc.",
    "libm.",
    "libmvec.",
    "libdl.",
    "librt.",
    "libpthread.",
    "libutil.",
    "ld-",
    "ld.",
    "ld64.",
    "libgcc_s.",
    "libatomic.",
    "libstdc++.",
    "libc++",
    "libunwind.",
    "libgfortran.",
    "libquadmath.",
    "libgomp.",
    "libomp.",
    "libssp.",
];

fn name(image: &Image) -> Cow<'_, str> {
    image.path().file_name().unwrap_or_default().to_string_lossy()
}

/// What can be told before a run.
pub fn before_run(image: &Image) -> Vec<Finding> {
    let (facts, name, circumstances) = (image.facts(), name(image), circumstances(image));
    // Stripping a static program removes every sign of how it was built.
    let is_known = !(facts.is_static && image.is_stripped());
    let writes_gmon = facts.linked_with_pg && !image.holds_runtime();
    let findings = [
        (is_known && !facts.calls_hook).then(|| diagnose::not_compiled_with_pg(&name, &circumstances)),
        is_half_built(image).then(|| not_linked_with_pg(image)),
        image.is_stripped().then(|| diagnose::stripped_program(&name)),
        (image.is_optimised() == Some(false)).then(|| diagnose::unoptimised_build(&name)),
        (writes_gmon && facts.uses_threads && !image.is_pe()).then(|| threads_under_glibc(&name)),
        writes_gmon.then(|| own_libraries(image)).flatten().map(|evidence| unseen_libraries(&evidence)),
    ];
    findings.into_iter().flatten().map(|finding| finding.fitted(&circumstances)).collect()
}

/// As `Profile::circumstances`, for when there is no profile.
fn circumstances(image: &Image) -> Vec<Circumstance> {
    let path = image.path().canonicalize().unwrap_or_default().to_string_lossy().into_owned();
    let tests = [
        (Circumstance::Rust, image.is_rust()),
        (Circumstance::Static, image.needs_relinking()),
        (Circumstance::Go, image.is_go()),
        (Circumstance::Packaged, Module { path, ..Module::default() }.is_system()),
        (Circumstance::Unrecordable, image.platform() != Platform::Recordable),
        (Circumstance::Firmware, image.platform() == Platform::Firmware),
    ];
    tests.into_iter().filter_map(|(circumstance, holds)| holds.then_some(circumstance)).collect()
}

/// Compiled with -pg but linked without. A bare-metal image starts its profiler in its own way.
fn is_half_built(image: &Image) -> bool {
    let facts = image.facts();
    facts.is_executable
        && !facts.linked_with_pg
        && image.is_hosted()
        && image.refers_to(&hooks::IN_C_LIBRARY)
        && !image.holds_runtime()
}

fn not_linked_with_pg(image: &Image) -> Finding {
    let (evidence, cure) = why_half_built_writes_none(image);
    Finding::advice("not-linked-with-pg", evidence)
        .cure(Cure::by_recording(cure))
        .cure_for(Circumstance::Unrecordable, "Add -pg to the link step.")
}

fn why_half_built_writes_none(image: &Image) -> (String, &'static str) {
    let name = name(image);
    if image.is_rust() {
        (format!("{name} counts its calls, but writes no gmon.out by itself."), "Use `arcprof record`.")
    } else {
        (
            format!(
                "{name} was compiled with -pg but linked without it, so glibc silently writes no gmon.out."
            ),
            "Add -pg to the link step, or use `arcprof record`, which does not need it.",
        )
    }
}

fn threads_under_glibc(name: &str) -> Finding {
    let evidence = format!(
        "{name} can start threads, and glibc's profiler is not made for them: its gmon.out loses calls \
         and samples when threads run at once."
    );
    Finding::fault("gmon-threads", evidence)
        .cure(Cure::by_recording("`arcprof record` counts and samples each thread apart."))
        .cure_for(Circumstance::Unrecordable, "Profile a run in which one thread works at a time.")
}

fn own_libraries(image: &Image) -> Option<String> {
    let is_runtime = |library: &String| RUNTIME_LIBRARIES.iter().any(|start| library.starts_with(start));
    let own: Vec<_> = image.needed_libraries().into_iter().filter(|it| !is_runtime(it)).take(3).collect();
    match own[..] {
        [] => image.imports(&["dlopen"]).then(|| format!("{} loads libraries with dlopen", name(image))),
        _ => Some(format!("{} uses {}", name(image), own.join(", "))),
    }
}

fn unseen_libraries(sign: &str) -> Finding {
    let evidence = format!(
        "{sign}. A gmon file covers only the executable, so time in shared libraries is missing from it."
    );
    Finding::advice("libraries-unseen", evidence)
        .cure(Cure::by_recording("`arcprof record` sees every library."))
        .cure_for(Circumstance::Unrecordable, "Link it with -static to see them.")
}

/// A gmon file does not say how long the program ran, so missing time shows only by its traces.
fn library_evidence(profile: &Profile, image: &Image) -> Option<String> {
    if image.needed_libraries().is_empty() {
        return None;
    }
    let times = Times::of(profile);
    let is_stub = |name: &str| name.ends_with("@plt") || name.starts_with(".plt");
    let stubs = times.by_function().filter(|&(id, _)| is_stub(&profile[id].name));
    let share = times.percent(stubs.map(|(_, seconds)| seconds).sum());
    if share > STUB_PERCENT && share / 100.0 * times.samples >= 3.0 {
        return Some(format!("{share:.0}% of the samples are in the stubs that call shared libraries"));
    }
    let is_sparse = times.samples.round() < ENOUGH_SAMPLES;
    let sparse =
        || format!("Few samples fell in {}, so its time may have gone to the C library", name(image));
    own_libraries(image).or_else(|| is_sparse.then(sparse))
}

/// For a gmon file that should be at `path` and is not: why a run may have left none, and what to do.
pub fn no_gmon(path: &Path, image: &Image) -> Finding {
    let (why, cure) = why_no_gmon(image);
    Finding::advice("no-gmon", format!("{}: there is no such file. {why}", path.display()))
        .cure(Cure::by_recording(cure))
        .cure_for(
            Circumstance::Firmware,
            "Have the port write it, or take it with the debugger, and copy it here.",
        )
        .cure_for(
            Circumstance::Unrecordable,
            "Compile and link it with -pg, run it to its end, and copy the file here.",
        )
        .cure_for(Circumstance::Packaged, Cure::by_recording("Run it with `arcprof record`."))
        .fitted(&circumstances(image))
}

/// The likely cause, and its cure.
fn why_no_gmon(image: &Image) -> (String, &'static str) {
    const RECORD_IT: &str = "Run it with `arcprof record`.";
    let (facts, name) = (image.facts(), name(image));
    if image.holds_runtime() {
        let why = format!(
            "{name} was linked with arcprof's runtime, which takes the place of the C library's profiler \
             and writes no gmon.out."
        );
        return (why, RECORD_IT);
    }
    if image.platform() == Platform::Firmware {
        return (format!("{name} is firmware, which has no file system to write it to."), RECORD_IT);
    }
    if image.is_go() {
        return (format!("{name} is a Go program, which writes no gmon.out."), RECORD_IT);
    }
    if image.is_rust() && !facts.calls_hook {
        return (format!("{name} is a Rust program, which writes no gmon.out."), RECORD_IT);
    }
    if is_half_built(image) {
        return why_half_built_writes_none(image);
    }
    if image.is_hosted() && !facts.linked_with_pg && !(facts.is_static && image.is_stripped()) {
        return (
            format!("{name} was not built with -pg, so it writes no gmon.out."),
            "Add -pg to every compile and link step, or use `arcprof record`, which measures times without it.",
        );
    }
    let why = format!(
        "A -pg program writes gmon.out only when it exits normally, in the folder that it is then in. \
         Perhaps {name} has not been run or is still running; ended by a signal, _exit, abort or exec; \
         changed folder; could not write there; or had GMON_OUT_PREFIX set, which renames the file."
    );
    (why, "`arcprof record` works in all of these cases.")
}

/// Stores in a profile what only the executable that was named with it can tell.
pub fn add_notes(profile: &mut Profile, image: &Image) {
    let build_id = image.build_id();
    let is_this_build = |module: &Module| module.build_id == build_id;
    // A program that took no sample and made no counted call may have no module to compare with.
    let can_tell = !build_id.is_empty() && profile.modules.iter().any(|module| module.is_executable);
    let notes = if profile.origin == Origin::Gmon && image.holds_runtime() {
        // This says more than the addresses can.
        profile.runs.iter_mut().for_each(|run| run.notes.retain(|note| note.code != "other-build"));
        let (why, cure) = why_no_gmon(image);
        let evidence = format!("The profile is not of this build. {why}");
        vec![Finding::fault("other-build", evidence).cure(Cure::by_recording(cure))]
    } else if can_tell && !profile.modules.iter().any(is_this_build) {
        let evidence = format!(
            "The profile is not of this build of {}: their build ids differ. It still describes the \
             build that it was made from.",
            name(image)
        );
        let cure = Cure::by_recording("To profile this one, run `arcprof record` on it.");
        vec![Finding::fault("other-build", evidence).cure(cure).fitted(&circumstances(image))]
    } else if profile.origin == Origin::Gmon {
        let moved = symbols::moved_calls(profile, |module| is_this_build(&profile[module]).then_some(image));
        let findings = [
            (image.facts().uses_threads && !image.is_pe()).then(|| threads_under_glibc(&name(image))),
            library_evidence(profile, image).map(|evidence| unseen_libraries(&evidence)),
            diagnose::tail_calls(profile, &moved),
            abandoned_dwarf(image),
        ];
        findings.into_iter().flatten().map(|finding| finding.fitted(&circumstances(image))).collect()
    } else {
        Vec::new()
    };
    if let Some(run) = profile.runs.first_mut() {
        run.notes.extend(notes);
    }
}
