//! Findings about what the samples cover.

use super::{Times, heaviest, mention, percent};
use crate::profile::{Circumstance, Clock, Coverage, Cure, Finding, FunctionId, Origin, Profile, Run, State};

/// Below this, the interval of a large share is wider than 25 points.
pub const ENOUGH_SAMPLES: f64 = 50.0;
/// Less time than this goes to starting any program, or is lost to the last tick of any thread.
const NOTICEABLE_SECONDS: f64 = 0.1;
const MOSTLY_WAITING_PERCENT: f64 = 50.0;
const MISSED_PERCENT: f64 = 10.0;
const OVERHEAD_PERCENT: f64 = 30.0;
/// About what glibc's hook takes for a call. A gmon file has no samples from inside it.
const GLIBC_HOOK_SECONDS: f64 = 5e-9;
/// Far more than any hook takes for a call.
const SLOWEST_HOOK_SECONDS: f64 = 500e-9;

pub fn findings(profile: &Profile, times: &Times) -> Vec<Finding> {
    let checks = [
        mostly_waiting,
        few_samples,
        super::bins::coarse_bins,
        missed_samples,
        super::cut_stacks::finding,
        overhead,
    ];
    checks.iter().filter_map(|check| check(profile, times)).collect()
}

fn few_samples(profile: &Profile, times: &Times) -> Option<Finding> {
    let never_began = |run: &Run| match &run.coverage {
        Coverage::Whole => false,
        Coverage::Stretches(stretches) => stretches.is_empty(),
        Coverage::ChosenByProgram => times.samples == 0.0 && !profile.has_counts(),
    };
    if !profile.runs.is_empty() && profile.runs.iter().all(never_began) {
        let finding =
            Finding::fault("nothing-recorded", "The recording was paused from the run's start to its end.");
        return Some(finding.cure(
            "Shorten --delay; or, with --paused, send arcprof its --toggle-signal, or give none and have the \
             program call moncontrol(1).",
        ));
    }
    let evidence = match times.samples.round() {
        ENOUGH_SAMPLES.. => return None,
        0.0 => "No samples were taken, so no time is known".to_owned(),
        1.0 => "Only 1 sample was taken, so the shares are mostly noise".to_owned(),
        count => format!("Only {count} samples were taken, so the shares are mostly noise"),
    };
    let for_recording = "Give the program more work, or use `arcprof record --repeat 20` or `--rate 2000`.";
    let for_gmon = "If the program was brief, give it more work or use `arcprof record --repeat 20`. If it \
                    was not, it may have waited, which `arcprof record --clock wall` shows.";
    let for_firmware = "Check that the port starts its sampling timer, that the timer's interrupt is enabled and \
                        reaches the sampler, and that the histogram covers the code. Then run it for longer.";
    let finding = Finding::advice("few-samples", format!("{evidence}; call counts are not affected."));
    Some(
        finding
            .cure(Cure::by_recording(for_recording))
            .cure_for(Circumstance::Firmware, for_firmware)
            .cure_for(
                Circumstance::Unrecordable,
                "Give the program more work, or sum the files of several runs.",
            )
            .cure_for(Circumstance::Gmon, Cure::by_recording(for_gmon)),
    )
}

fn mostly_waiting(profile: &Profile, _: &Times) -> Option<Finding> {
    let (mut runs, mut wall, mut cpu, mut blocked) = (0.0, 0.0, 0.0, 0.0);
    for run in &profile.runs {
        let (Some(run_wall), Some(run_cpu)) = (run.wall_seconds, run.cpu_seconds) else { continue };
        (runs, wall, cpu) = (runs + 1.0, wall + run_wall, cpu + run_cpu);
        blocked += run.idle_seconds.unwrap_or(0.0).min(run_wall - run_cpu).max(0.0);
    }
    let is_material = blocked > runs * NOTICEABLE_SECONDS && percent(blocked, wall) > MOSTLY_WAITING_PERCENT;
    (profile.clock == Clock::Cpu && is_material).then(|| {
        let evidence = format!(
            "The program ran for {:.2} s but used {:.2} s of CPU time: it mostly waited, and the CPU \
             clock does not see waiting.",
            wall / runs,
            cpu / runs
        );
        Finding::advice("mostly-waiting", evidence)
            .cure(Cure::by_recording("Use `arcprof record --clock wall` to see where."))
    })
}

fn missed_samples(profile: &Profile, times: &Times) -> Option<Finding> {
    let lost: f64 = profile.runs.iter().map(|run| run.lost_samples as f64).sum();
    let unsampled: f64 = profile.runs.iter().map(|run| run.unsampled_seconds).sum();
    let lost_percent = percent(lost, lost + times.samples);
    let unsampled_percent = percent(unsampled, unsampled + times.total + times.overhead);
    if lost_percent > MISSED_PERCENT {
        let evidence = format!(
            "{lost_percent:.0}% of the samples came faster than they could be stored and were lost, which \
             may skew the shares."
        );
        let cure = "Record with a lower --rate, or on a less busy machine.";
        return Some(Finding::fault("lost-samples", evidence).cure(cure));
    }
    let is_noticeable = unsampled > NOTICEABLE_SECONDS * profile.runs.len() as f64;
    (is_noticeable && unsampled_percent > MISSED_PERCENT).then(|| {
        let evidence = format!("{unsampled_percent:.0}% of the time ({unsampled:.2} s) is in no sample.");
        Finding::fault("unsampled-time", evidence).cure(
            "If threads or processes were very brief, use `arcprof record --rate 2000`. If the command started brief \
 static programs, link those with the flags from `arcprof link-flags`.",
        )
    })
}

/// The time that `--count` took to patch modules. That is done once, within the loader, and bends no share.
fn patching(profile: &Profile) -> f64 {
    if profile.patched_modules().is_empty() {
        return 0.0;
    }
    let is_loader: Vec<_> = profile.modules.iter().map(|module| module.name().starts_with("ld-")).collect();
    let overhead = profile.samples.iter().filter(|sample| sample.state == State::Overhead);
    let in_loader =
        overhead.filter(|sample| is_loader[profile[profile.function_of(sample.stack)].module.index()]);
    in_loader.map(|sample| sample.seconds).sum()
}

fn overhead(profile: &Profile, times: &Times) -> Option<Finding> {
    let mut calls = vec![0.0; profile.functions.len()];
    profile.calls.iter().for_each(|call| calls[call.callee.index()] += call.count as f64);
    let all_calls: f64 = calls.iter().sum();
    let is_unseen = profile.origin == Origin::Gmon && times.overhead == 0.0 && profile.unit == "seconds";
    let overhead =
        if is_unseen { all_calls * GLIBC_HOOK_SECONDS } else { times.overhead - patching(profile) };
    let share = percent(overhead, overhead + times.total);
    if share <= OVERHEAD_PERCENT || overhead <= NOTICEABLE_SECONDS / 2.0 || times.total == 0.0 {
        return None;
    }
    if profile.origin == Origin::Recording && overhead > all_calls * SLOWEST_HOOK_SECONDS {
        let evidence = format!(
            "The profiler's own work took {share:.0}% of the run, as happens with very large stacks, or \
             with very many threads, processes or unloaded libraries. That time is left out, but it \
             slows the program, which can change how its threads meet."
        );
        return Some(Finding::advice("runtime-overhead", evidence).cure("Record with a lower --rate."));
    }
    let (busiest, count) = heaviest(calls.into_iter().enumerate())?;
    let evidence = format!(
        "Counting calls took {}{share:.0}% of the run, and {} alone was called {count} times. That \
         time is left out, but functions this small still read slower than they are.",
        if is_unseen { "an estimated " } else { "" },
        mention(profile, FunctionId::new(busiest)),
    );
    if !profile.patched_modules().is_empty() {
        return Some(
            Finding::advice("hook-overhead", evidence)
                .cure("Trust the counts; for times, record without --count."),
        );
    }
    Some(Finding::advice("hook-overhead", evidence).cure(Cure::by_recording(
        "Trust the counts; for times, build without -pg and use `arcprof record`, or mark such functions \
         __attribute__((no_instrument_function)).",
    )).cure_for(
        Circumstance::Unrecordable,
        "Trust the counts; for times, compile without -pg but keep the sampler, or mark such functions \
         __attribute__((no_instrument_function)).",
    ))
}
