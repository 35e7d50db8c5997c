//! In words, which part of its runs a profile holds, and of its calls.

use super::{names, units};
use crate::profile::{Coverage, Profile, Run};

/// The modules that `--count` patched, if any.
pub fn counted(profile: &Profile) -> Option<String> {
    const MOST_NAMED: usize = 8;
    let mut modules = profile.patched_modules();
    // Copies of a program in two folders, as git has, are one to the reader.
    modules.dedup_by(|a, b| a.name() == b.name());
    let mut list: Vec<_> =
        modules.iter().take(MOST_NAMED).map(|module| names::safe(module.name()).to_string()).collect();
    list.extend((modules.len() > MOST_NAMED).then(|| format!("and {} more", modules.len() - MOST_NAMED)));
    (!list.is_empty()).then(|| format!("calls in and from {}", list.join(", ")))
}

/// `None` if every run was recorded from its start to its end.
pub fn describe(profile: &Profile) -> Option<String> {
    let partial: Vec<_> = profile.runs.iter().filter_map(of_run).collect();
    let (first, all) = (partial.first()?, profile.runs.len());
    Some(match partial.len() {
        _ if all == 1 => first.clone(),
        count if count == all && partial.iter().all(|text| text == first) => format!("in each run, {first}"),
        count if count == all => format!("a part of each run; in the first, {first}"),
        count => format!("a part of {count} of the runs; in the first of those, {first}"),
    })
}

fn of_run(run: &Run) -> Option<String> {
    const LISTED: usize = 3;
    let origin = run.attached_pid.map_or("the start".to_owned(), |pid| format!("attaching to pid {pid}"));
    Some(match &run.coverage {
        Coverage::Whole => {
            run.attached_pid?;
            format!("the {} after {origin}", units::duration(run.wall_seconds.unwrap_or(0.0)))
        }
        Coverage::ChosenByProgram => {
            "only while the program had resumed profiling with moncontrol(1)".to_owned()
        }
        Coverage::Stretches(stretches) => {
            let bounds = |at: &std::ops::Range<f64>| format!("{:.2}s to {:.2}s", at.start, at.end);
            let sum = units::duration(stretches.iter().map(|at| at.end - at.start).sum());
            let listed: Vec<_> = stretches.iter().take(LISTED).map(bounds).collect();
            match stretches.len() {
                0 => "nothing: the recording never began".to_owned(),
                1 => format!("from {} after {origin}", listed[0]),
                count => {
                    let more = if count > LISTED { ", and later" } else { "" };
                    format!("{sum} in {count} stretches after {origin}: {}{more}", listed.join(", "))
                }
            }
        }
    })
}
