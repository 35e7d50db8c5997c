//! What was run, how it was sampled and how it ended.

use std::collections::BTreeMap;

use super::page::Page;
use crate::analysis::sampling::Sampling;
use crate::profile::{Clock, Origin, Profile, Run};
use crate::report::{coverage, names, portions, titles, units};

/// The most commands or endings that the header lists.
const LISTED: usize = 3;

pub fn write(page: &mut Page) {
    let sampling = Sampling::of(page.profile);
    commands(page);
    coverage::describe(page.profile).inspect(|part| page.field("Recorded", part));
    page.field("Clock", &clock(page, &sampling));
    page.field("Total", &total(page));
    for (label, text) in portions::kinds_of_time(page.subject) {
        page.field(label, &text);
    }
    filters(page);
    let optional = [
        ("Range", portions::range(page.profile)),
        ("Idle", portions::idle(page.subject)),
        ("Counted", coverage::counted(page.profile)),
        ("Overhead", overhead(page)),
        ("Missing", missing(page, &sampling)),
        ("Ended", endings(page.profile)),
        ("Note", estimates(page)),
    ];
    for (label, text) in optional {
        text.inspect(|text| page.field(label, text));
    }
}

fn estimates(page: &Page) -> Option<String> {
    let which =
        if page.profile.self_is_estimated { "with these filters both self and total" } else { "total" };
    let note = || format!("a gmon file has no stacks, so {which} times are estimated from call counts");
    page.summary.estimated.then(note)
}

/// "1.20s of CPU time in 300 samples"
pub fn in_brief(page: &Page) -> String {
    let runs =
        if page.summary.runs > 1 { format!(" over {} runs", page.summary.runs) } else { String::new() };
    format!(
        "{} of {} in {}{runs}",
        page.time(page.summary.total_seconds),
        titles::measure(page.profile),
        samples(page)
    )
}

fn samples(page: &Page) -> String {
    units::counted(page.summary.samples.round() as u64, "sample")
}

/// The distinct values with how often each occurs, commonest first.
fn tallied<T: Ord>(values: impl Iterator<Item = T>) -> Vec<(T, u64)> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}

fn commands(page: &mut Page) {
    let commands =
        tallied(page.profile.runs.iter().map(|run| &run.command).filter(|words| !words.is_empty()));
    let room = if page.options.full_names { usize::MAX } else { page.field_width() };
    for (at, (words, _)) in commands.iter().take(LISTED).enumerate() {
        page.field(if at == 0 { "Command" } else { "" }, &names::clip(&titles::typed(words), room));
    }
    if commands.len() > LISTED {
        page.field("", &format!("and {}", units::counted((commands.len() - LISTED) as u64, "other")));
    }
}

fn clock(page: &Page, sampling: &Sampling) -> String {
    let mut text = format!("{}, {}", titles::measure(page.profile), samples(page));
    if let Some(rate) = sampling.rate.filter(|_| page.profile.unit == "seconds") {
        text += &format!(" at {} Hz", units::count(rate.round() as u64));
        if let Some(requested) = sampling.requested_rate.filter(|requested| rate < 0.9 * requested) {
            text += &format!(" (the timer was set to {} Hz)", units::count(requested.round() as u64));
        }
    }
    text
}

fn total(page: &Page) -> String {
    let (profile, summary) = (page.profile, page.summary);
    let mut text = page.time(summary.total_seconds);
    if profile.clock == Clock::Wall {
        let running = page.time((summary.total_seconds - summary.waiting_seconds).max(0.0));
        text += &format!(" ({running} running, {} waiting)", page.time(summary.waiting_seconds));
    }
    let ranks = tallied(profile.runs.iter().filter_map(|run| run.rank)).len();
    // A process that calls exec has a row for each program, with the same ids.
    let processes = tallied(profile.processes.iter().map(|process| (process.run, process.pid))).len();
    let threads = tallied(
        profile.threads.iter().map(|row| (profile[row.process].run, profile[row.process].pid, row.tid)),
    );
    // One row may stand for many short threads.
    let at_least = if profile.threads.iter().any(|thread| thread.tid == 0) { "at least " } else { "" };
    let parts = [
        (threads.len() > processes)
            .then(|| format!("{at_least}{} threads", units::count(threads.len() as u64))),
        (processes > profile.runs.len()).then(|| units::counted(processes as u64, "process")),
        (ranks > 1).then(|| units::counted(ranks as u64, "rank")),
        (summary.runs > 1).then(|| {
            let each = page.time(summary.total_seconds / summary.runs as f64);
            format!("{} ({each} a run)", units::counted(summary.runs as u64, "run"))
        }),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() { text } else { format!("{text}, summed over {}", parts.join(", ")) }
}

pub fn filters(page: &mut Page) {
    let (flags, whole) = (page.subject.filters.join(" "), page.subject.unfiltered_seconds);
    let kept = 100.0 * page.summary.total_seconds / whole;
    match (flags.is_empty(), kept < 100.0 - 1e-6) {
        (true, _) => {}
        (false, false) => page.field("Filters", &flags),
        (false, true) => page.field(
            "Filters",
            &format!(
                "{flags}: {}% of the whole {}; shares below are of this part",
                units::percent(kept),
                page.time(whole)
            ),
        ),
    }
}

fn overhead(page: &Page) -> Option<String> {
    let seconds = page.summary.overhead_seconds;
    (seconds > 0.0).then(|| format!("{} of profiler overhead, left out of every figure", page.time(seconds)))
}

fn missing(page: &Page, sampling: &Sampling) -> Option<String> {
    let parts = [
        (sampling.lost_samples > 0)
            .then(|| format!("{} lost", units::counted(sampling.lost_samples, "sample"))),
        // Less is left by rounding.
        (sampling.unsampled_seconds >= 1e-6)
            .then(|| format!("{} unsampled", page.time(sampling.unsampled_seconds))),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn endings(profile: &Profile) -> Option<String> {
    match &profile.runs[..] {
        _ if profile.origin == Origin::Gmon => None,
        [] => None,
        // The header has said already when the recording stopped.
        runs if runs.iter().all(Run::was_left_running) => None,
        [run] => {
            let after = run.wall_seconds.map(|seconds| format!(" after {}", units::duration(seconds)));
            Some(run.how_it_ended() + &after.unwrap_or_default())
        }
        runs => {
            let endings = tallied(runs.iter().map(Run::how_it_ended));
            let noun = if runs.iter().any(|run| run.rank.is_some()) { "process" } else { "run" };
            let listed = |(text, count): &(String, u64)| format!("{text} ({})", units::counted(*count, noun));
            let others = if endings.len() > LISTED { ", and in other ways" } else { "" };
            Some(endings.iter().take(LISTED).map(listed).collect::<Vec<_>>().join(", ") + others)
        }
    }
}
