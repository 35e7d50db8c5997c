//! How a profile was made, as labelled lines.

use crate::analysis::sampling::Sampling;
use crate::profile::{Origin, Profile, Run};
use crate::report::view::Subject;
use crate::report::{coverage, names, portions, titles, units};

pub fn of_report(subject: &Subject) -> Vec<(&'static str, String)> {
    let Subject { profile, summary, filters, unfiltered_seconds, .. } = *subject;
    let sampling = Sampling::of(profile);
    let source = if profile.origin == Origin::Gmon { ", from gmon data" } else { "" };
    let rate = sampling.rate.filter(|_| profile.unit == "seconds");
    let rate = rate.map(|rate| format!(" at {} Hz", units::count(rate.round() as u64)));
    let kept = format!("{}, of {} in all", filters.join(" "), titles::amount(profile, unfiltered_seconds));
    let facts = [
        ("Command", Some(titles::command(profile))),
        ("Recorded", coverage::describe(profile)),
        ("Counted", coverage::counted(profile)),
        ("Filters", (!filters.is_empty()).then_some(kept)),
        ("Range", portions::range(profile)),
        ("Idle", portions::idle(subject)),
        ("Sampled", Some(format!("{}{}{source}", titles::measure(profile), rate.unwrap_or_default()))),
        ("Runs", (summary.runs > 1).then(|| format!("{}, summed", summary.runs))),
        ("Elapsed", only_run(profile).and_then(|run| run.wall_seconds).map(units::duration)),
        ("Ended", only_run(profile).filter(|_| profile.origin == Origin::Recording).map(Run::how_it_ended)),
        ("Lost samples", (sampling.lost_samples > 0).then(|| units::count(sampling.lost_samples))),
        (
            "Not sampled",
            (sampling.unsampled_seconds > 0.0).then(|| titles::amount(profile, sampling.unsampled_seconds)),
        ),
    ];
    let known = |(label, value): (_, Option<String>)| Some((label, names::safe(&value?).into_owned()));
    facts.into_iter().filter_map(known).collect()
}

fn only_run(profile: &Profile) -> Option<&Run> {
    profile.runs.first().filter(|_| profile.runs.len() == 1)
}
