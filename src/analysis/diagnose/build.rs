//! Findings about how the code was built.

use rustc_hash::{FxHashMap, FxHashSet};

use super::stripped::stripped;
use super::{Times, heaviest};
use crate::profile::{Circumstance, Cure, Finding, Origin, Profile};

const UNOPTIMISED_PERCENT: f64 = 20.0;

pub fn findings(profile: &Profile, times: &Times) -> Vec<Finding> {
    let checks = [not_instrumented, stripped, unoptimised, mixed_builds];
    checks.iter().filter_map(|check| check(profile, times)).collect()
}

pub fn not_compiled_with_pg(name: &str, circumstances: &[Circumstance]) -> Finding {
    let lacks_flag = [Circumstance::Rust, Circumstance::Go].iter().any(|it| circumstances.contains(it));
    let cause = if lacks_flag { "calls no counting hook" } else { "was compiled without -pg" };
    let can_patch = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"))
        && !circumstances.contains(&Circumstance::Static);
    let (or_else, alone) = if can_patch {
        ("use `arcprof record --count`, or ", "; for call counts, add --count")
    } else {
        ("", "")
    };
    let for_counts = |step: &str| {
        Cure::by_recording(format!(
            "`arcprof record` measures times and stacks without it; for call counts, {or_else}{step}."
        ))
    };
    Finding::advice("not-compiled-with-pg", format!("{name} {cause}, so its calls are not counted."))
        .cure(for_counts("add -pg to the flags of every compile step"))
        .cure_for(
            Circumstance::Go,
            "Go has no such hook; `arcprof record` measures times and stacks without it.",
        )
        .cure_for(Circumstance::Unrecordable, "For call counts, add -pg to the flags of every compile step.")
        .cure_for(
            Circumstance::Packaged,
            Cure::by_recording(format!("`arcprof record` measures times and stacks without it{alone}.")),
        )
        .cure_for(Circumstance::Rust, for_counts("build it with nightly Rust's -Z instrument-mcount"))
}

pub fn unoptimised_build(name: &str) -> Finding {
    let evidence = format!(
        "{name} was compiled without optimisation, so its time goes to code that a release build would not have."
    );
    Finding::advice("unoptimised", evidence)
        .cure("Rebuild it with -O2 (for Rust, --release).")
        .cure_for(Circumstance::Go, "Rebuild it without -gcflags=-N.")
        .cure_for(
            Circumstance::Packaged,
            "It came with the system, so look for a package that is not a debug build.",
        )
}

/// A recording is sound without call counts. It gets the finding only if the program looks like the
/// user's own build, for which a flag is all that is missing.
fn not_instrumented(profile: &Profile, _: &Times) -> Option<Finding> {
    let program = &profile[profile.main_program()?];
    let could_rebuild =
        profile.origin == Origin::Gmon || !(program.stripped || program.is_system() || program.is_go);
    // It has a finding of its own, which says why `--count` did not help.
    let was_refused = profile.runs.iter().flat_map(|run| &run.notes).any(|note| note.code == "not-counted");
    // Nothing counts the calls of a process that was attached to, and musl has no hook.
    let could_count = profile.runs.iter().any(|run| run.attached_pid.is_none())
        && !profile
            .modules
            .iter()
            .any(|module| module.name().starts_with("ld-musl") || module.path.contains("-musl/"));
    (could_rebuild && could_count && !profile.has_counts() && !program.instrumented && !was_refused)
        .then(|| not_compiled_with_pg(program.name(), &profile.circumstances()))
}

fn unoptimised(profile: &Profile, times: &Times) -> Option<Finding> {
    let mut shares = vec![0.0; profile.modules.len()];
    for (function, seconds) in times.by_function() {
        shares[profile[function].module.index()] += times.percent(seconds);
    }
    if times.samples < super::ENOUGH_SAMPLES
        && let Some(program) = profile.main_program()
    {
        shares[program.index()] = 100.0;
    }
    let suspects = profile.modules.iter().zip(shares).filter(|(module, _)| module.optimised == Some(false));
    let (module, share) = heaviest(suspects)?;
    let finding = (share > UNOPTIMISED_PERCENT).then(|| unoptimised_build(module.name()))?;
    Some(finding.fitted(&module.circumstances()))
}

/// Within one run, two builds at one path are a program's own doing, as in a `configure` script.
fn mixed_builds(profile: &Profile, _: &Times) -> Option<Finding> {
    let program = profile[profile.main_program()?].name();
    let mut build_of_run = FxHashMap::default();
    for process in &profile.processes {
        if let Some(module) = process.executable.map(|id| &profile[id]).filter(|it| it.name() == program) {
            build_of_run.insert(process.run, &module.build_id);
        }
    }
    let builds: FxHashSet<_> = build_of_run.into_values().collect();
    (builds.len() > 1).then(|| {
        let evidence =
            format!("The runs are of different builds of {program}, so a function can have a row for each.");
        Finding::fault("mixed-builds", evidence)
            .cure("Report each build apart, or set them side by side with `arcprof compare BASE NEW`.")
    })
}
