//! Sentences on which time a report holds, for the header of the text and for the page.

use super::view::Subject;
use super::{names, titles, units};
use crate::profile::Profile;

/// How running and waiting divide, each with its label, as far as the profile can tell.
pub fn kinds_of_time(
    &Subject { profile, summary, .. }: &Subject,
) -> impl Iterator<Item = (&'static str, String)> {
    let divided = |whole: f64, part: Option<f64>, [rest_is, part_is]: [&str; 2]| {
        let part = part.filter(|_| whole > 0.0)?;
        let [rest, part] = [(whole - part).max(0.0), part].map(|seconds| titles::amount(profile, seconds));
        Some(format!("{rest} {rest_is}, {part} {part_is}"))
    };
    let running = summary.total_seconds - summary.waiting_seconds;
    let kinds = [
        ("Running", divided(running, summary.kernel_seconds, ["in user code", "in the kernel"])),
        ("Waiting", divided(summary.waiting_seconds, summary.ready_seconds, ["blocked", "ready for a CPU"])),
    ];
    kinds.into_iter().filter_map(|(label, text)| Some((label, text?)))
}

/// The range of time that a filter has kept.
pub fn range(profile: &Profile) -> Option<String> {
    let period = profile.period?;
    let seconds = |time: f64| (time * 1e3).round() / 1e3;
    let each = if profile.runs.len() > 1 { " of each run" } else { "" };
    let grain = profile.grain().filter(|&grain| grain > 0);
    let blur = grain.map(|grain| format!(", to within {}", units::duration(grain as f64 / 1e6)));
    Some(format!(
        "from {}s to {}s{each}{}; calls are unknown in a range",
        seconds(period.from),
        seconds(period.to),
        blur.unwrap_or_default()
    ))
}

/// The threads that were left out.
pub fn idle(subject: &Subject) -> Option<String> {
    const NAME_COLUMNS: usize = 40;
    let idle = subject.idle?;
    Some(format!(
        "left out {} ({}, mostly in {}); `report --idle` shows all",
        units::counted(idle.threads.len() as u64, "idle thread"),
        titles::amount(subject.profile, idle.seconds),
        names::shorten(&subject.profile[idle.function].name, NAME_COLUMNS),
    ))
}
