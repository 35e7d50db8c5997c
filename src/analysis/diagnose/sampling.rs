//! Findings about what the samples cover.

use super::{Times, heaviest, mention, percent};
use crate::profile::{Clock, FunctionId, Note, Origin, Profile};

/// Below this, the interval of a large share is wider than 25 points.
pub const ENOUGH_SAMPLES: f64 = 50.0;
/// Less time than this goes to starting any program, or is lost to the last tick of any thread.
const NOTICEABLE_SECONDS: f64 = 0.1;
const MOSTLY_WAITING_PERCENT: f64 = 50.0;
const MISSED_PERCENT: f64 = 10.0;
const CUT_PERCENT: f64 = 5.0;
const OVERHEAD_PERCENT: f64 = 30.0;
/// About what glibc's hook takes for a call. A gmon file has no samples from inside it.
const GLIBC_HOOK_SECONDS: f64 = 5e-9;
/// Far more than any hook takes for a call.
const SLOWEST_HOOK_SECONDS: f64 = 500e-9;

pub fn findings(profile: &Profile, times: &Times) -> Vec<Note> {
    let checks = [mostly_waiting, few_samples, missed_samples, cut_stacks, overhead];
    checks.iter().filter_map(|check| check(profile, times)).collect()
}

fn few_samples(profile: &Profile, times: &Times) -> Option<Note> {
    let evidence = match times.samples.round() {
        ENOUGH_SAMPLES.. => return None,
        0.0 => "No samples were taken, so no time is known".to_owned(),
        1.0 => "Only 1 sample was taken, so the shares are mostly noise".to_owned(),
        count => format!("Only {count} samples were taken, so the shares are mostly noise"),
    };
    let cure = match profile.origin {
        Origin::Recording => {
            "Give the program more work, or use `arcprof record --repeat 20` or `--rate 2000`."
        }
        Origin::Gmon => {
            "If the program was brief, give it more work or use `arcprof record --repeat 20`. If it was \
             not, it may have waited, which `arcprof record --clock wall` shows."
        }
    };
    Some(Note::new("few-samples", format!("{evidence}; call counts are not affected. {cure}")))
}

fn mostly_waiting(profile: &Profile, _: &Times) -> Option<Note> {
    let (mut runs, mut wall, mut cpu, mut blocked) = (0.0, 0.0, 0.0, 0.0);
    for run in &profile.runs {
        let (Some(run_wall), Some(run_cpu)) = (run.wall_seconds, run.cpu_seconds) else { continue };
        (runs, wall, cpu) = (runs + 1.0, wall + run_wall, cpu + run_cpu);
        blocked += run.idle_seconds.unwrap_or(0.0).min(run_wall - run_cpu).max(0.0);
    }
    let is_material = blocked > runs * NOTICEABLE_SECONDS && percent(blocked, wall) > MOSTLY_WAITING_PERCENT;
    (profile.clock == Clock::Cpu && is_material).then(|| {
        let message = format!(
            "The program ran for {:.2} s but used {:.2} s of CPU time: it mostly waited, and the CPU \
             clock does not see waiting. Use `arcprof record --clock wall` to see where.",
            wall / runs,
            cpu / runs
        );
        Note::new("mostly-waiting", message)
    })
}

fn missed_samples(profile: &Profile, times: &Times) -> Option<Note> {
    let lost: f64 = profile.runs.iter().map(|run| run.lost_samples as f64).sum();
    let unsampled: f64 = profile.runs.iter().map(|run| run.unsampled_seconds).sum();
    let lost_percent = percent(lost, lost + times.samples);
    let unsampled_percent = percent(unsampled, unsampled + times.total + times.overhead);
    if lost_percent > MISSED_PERCENT {
        let message = format!(
            "{lost_percent:.0}% of the samples came faster than they could be stored and were lost, which \
             may skew the shares. Record with a lower --rate, or on a less busy machine."
        );
        return Some(Note::new("lost-samples", message));
    }
    let is_noticeable = unsampled > NOTICEABLE_SECONDS * profile.runs.len() as f64;
    (is_noticeable && unsampled_percent > MISSED_PERCENT).then(|| {
        let message = format!(
            "{unsampled_percent:.0}% of the time ({unsampled:.2} s) is in no sample. If threads or \
             processes were very brief, use `arcprof record --rate 2000`. If the command started a \
             static program, link that with the flags from `arcprof link-flags`."
        );
        Note::new("unsampled-time", message)
    })
}

fn cut_stacks(_: &Profile, times: &Times) -> Option<Note> {
    let share = times.percent(times.cut);
    // One cut sample among ten is over the threshold, yet is no evidence of anything.
    (share > CUT_PERCENT && share / 100.0 * times.samples >= 3.0).then(|| {
        let message = format!(
            "{share:.0}% of the time is in stacks whose outer frames are missing, so the totals of outer \
             functions are too low; self times are right. Either the stacks are very deep or belong to \
             coroutines, or some code cannot be unwound: build it with -fasynchronous-unwind-tables \
             -fno-omit-frame-pointer."
        );
        Note::new("cut-stacks", message)
    })
}

fn overhead(profile: &Profile, times: &Times) -> Option<Note> {
    let mut calls = vec![0.0; profile.functions.len()];
    profile.calls.iter().for_each(|call| calls[call.callee.index()] += call.count as f64);
    let all_calls: f64 = calls.iter().sum();
    let is_unseen = profile.origin == Origin::Gmon && times.overhead == 0.0 && profile.unit == "seconds";
    let overhead = if is_unseen { all_calls * GLIBC_HOOK_SECONDS } else { times.overhead };
    let share = percent(overhead, overhead + times.total);
    if share <= OVERHEAD_PERCENT || overhead <= NOTICEABLE_SECONDS / 2.0 || times.total == 0.0 {
        return None;
    }
    if profile.origin == Origin::Recording && overhead > all_calls * SLOWEST_HOOK_SECONDS {
        let message = format!(
            "The profiler's own work took {share:.0}% of the run, as happens with very large stacks, or \
             with very many threads, processes or unloaded libraries. That time is left out, but it \
             slows the program, which can change how its threads meet. Record with a lower --rate."
        );
        return Some(Note::new("runtime-overhead", message));
    }
    let (busiest, count) = heaviest(calls.into_iter().enumerate())?;
    let message = format!(
        "Counting calls took {}{share:.0}% of the run, and {} alone was called {count} times. That \
         time is left out, but functions this small still read slower than they are. Trust the \
         counts; for times, build without -pg and use `arcprof record`, or mark such functions \
         __attribute__((no_instrument_function)).",
        if is_unseen { "an estimated " } else { "" },
        mention(profile, FunctionId::new(busiest)),
    );
    Some(Note::new("hook-overhead", message))
}
