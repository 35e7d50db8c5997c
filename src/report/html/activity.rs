//! The timeline in a page: strips that show what each thread did when, and the samples from which the
//! script works out a range of time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::document::Document;
use super::version::Version;
use crate::analysis::summary::Summary;
use crate::error::Result;
use crate::profile::{Period, Profile, State, ThreadId};
use crate::report::{names, titles, units};

/// The lighter threads past these get no strip of their own.
const MOST_STRIPS: usize = 200;
/// What waiting counts for in that choice, so that threads that ran come first.
const WAITING_WEIGHT: f64 = 0.001;
const MOST_COLUMNS: f64 = 400.0;
/// Narrower columns would show the sampler's rhythm, not the program's.
const LEAST_COLUMN_SECONDS: f64 = 0.008;
/// With more stacks, sample rows and spans than this, a page cannot show a range.
const MOST_ROWS: usize = 4_000_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    from: f64,
    to: f64,
    grain: f64,
    threads: Vec<Strip>,
    omitted_threads: usize,
    /// Empty unless some threads share a name.
    names: Vec<Strip>,
    has_samples: bool,
}

#[derive(Serialize)]
struct Strip {
    label: String,
    threads: Vec<u32>,
    /// By `layer` and then by column, in percent of the strip's height.
    layers: [Vec<u8>; LAYERS],
}

const LAYERS: usize = 4;

/// The place of a state in `KINDS` of web/timeline.js and in the script's table of samples.
fn layer(state: State) -> usize {
    match state {
        State::Running | State::User => 0,
        State::Kernel | State::Fault => 1,
        State::Ready => 2,
        State::Waiting | State::Blocked => 3,
        State::Overhead => LAYERS,
    }
}

/// Adds each version's block of samples, and gives the strips. `None` if the profile has no timeline.
pub fn add(document: &mut Document, versions: &[Version]) -> Result<Option<Activity>> {
    let profile = versions[0].profile;
    let Some(grain) = profile.grain().filter(|_| !profile.timeline.is_empty()) else { return Ok(None) };
    let has_samples = profile.stacks.len() + profile.samples.len() + profile.timeline.len() <= MOST_ROWS;
    for Version { prefix, profile, summary, .. } in versions.iter().filter(|_| has_samples) {
        document.add(&format!("{prefix}samples"), &Samples::of(profile, summary))?;
    }
    let period = profile.period.unwrap_or(Period { from: 0.0, to: profile.elapsed_seconds() });
    let mut seconds = vec![0.0; profile.threads.len()];
    for sample in &profile.samples {
        seconds[sample.thread.index()] +=
            sample.seconds * if sample.state.is_waiting() { WAITING_WEIGHT } else { 1.0 };
    }
    let timed: Vec<ThreadId> =
        (0..seconds.len()).filter(|&at| seconds[at] > 0.0).map(ThreadId::new).collect();

    let alone = timed.iter().map(|&id| (titles::thread(profile, id), vec![id])).collect();
    let mut named = BTreeMap::<&str, Vec<ThreadId>>::new();
    timed.iter().for_each(|&id| named.entry(&profile[id].name).or_default().push(id));
    let label =
        |name, count: usize| format!("{}: {}", names::safe(name), units::counted(count as u64, "thread"));
    let has_namesakes = named.len() < timed.len();
    let together =
        named.into_iter().filter(|_| has_namesakes).map(|(name, ids)| (label(name, ids.len()), ids));
    Ok(Some(Activity {
        from: period.from,
        to: period.to,
        grain: grain as f64 / 1e6,
        threads: strips(profile, period, heaviest(alone, &seconds)),
        omitted_threads: timed.len().saturating_sub(MOST_STRIPS),
        names: strips(profile, period, heaviest(together.collect(), &seconds)),
        has_samples,
    }))
}

/// A label, and the threads that it stands for.
type Group = (String, Vec<ThreadId>);

/// Those that get a strip, in the order of their first threads. `seconds` is by thread.
fn heaviest(mut groups: Vec<Group>, seconds: &[f64]) -> Vec<Group> {
    let time = |(_, threads): &Group| threads.iter().map(|id| seconds[id.index()]).sum::<f64>();
    // The bits of times, which are never negative, are in the same order as the times.
    groups.sort_by_cached_key(|group| Reverse(time(group).to_bits()));
    groups.truncate(MOST_STRIPS);
    groups.sort_by_key(|(_, threads)| threads[0]);
    groups
}

fn strips(profile: &Profile, period: Period, groups: Vec<Group>) -> Vec<Strip> {
    let length = period.to - period.from;
    let columns = (length / LEAST_COLUMN_SECONDS).clamp(1.0, MOST_COLUMNS) as usize;
    let mut strip_of = vec![None; profile.threads.len()];
    for (strip, (_, threads)) in groups.iter().enumerate() {
        threads.iter().for_each(|id| strip_of[id.index()] = Some(strip));
    }
    // The mean number of threads in each state, by strip, column and layer.
    let mut loads = vec![vec![[0.0; LAYERS]; columns]; groups.len()];
    let place = |time: u64| (time as f64 / 1e6 - period.from) / length * columns as f64;
    for sample in profile.samples.iter().filter(|sample| sample.state != State::Overhead) {
        let Some(strip) = strip_of[sample.thread.index()] else { continue };
        for (span, seconds) in profile.seconds_by_span(sample) {
            let (left, right) = (place(span.start), place(span.end));
            let load = seconds * 1e6 / (span.end - span.start) as f64;
            let covered = loads[strip].iter_mut().enumerate().take(right.ceil() as usize).skip(left as usize);
            for (column, layers) in covered {
                layers[layer(sample.state)] +=
                    load * (right.min(column as f64 + 1.0) - left.max(column as f64));
            }
        }
    }
    let strip = |((label, threads), loads): (Group, Vec<[f64; LAYERS]>)| {
        let is_one = matches!(threads[..], [only] if profile[only].tid != 0);
        let sum = |layers: &[f64; LAYERS]| layers.iter().sum::<f64>();
        // The full height is one thread or, for several, their busiest moment.
        let full = if is_one { 1.0 } else { loads.iter().map(sum).fold(1.0, f64::max) };
        let height =
            |layers: &[f64; LAYERS], at: usize| (100.0 * layers[at] / full.max(sum(layers))).round() as u8;
        let layers = std::array::from_fn(|at| loads.iter().map(|layers| height(layers, at)).collect());
        Strip { label, threads: threads.iter().map(|id| id.0).collect(), layers }
    };
    groups.into_iter().zip(loads).map(strip).collect()
}

/// The tables that a range is worked out from, by column. `Samples` in web/types.d.ts describes them.
#[derive(Default, Serialize)]
struct Samples {
    runs: usize,
    ranks: Vec<Option<u32>>,
    locations: Vec<(u32, Option<(u32, u32)>)>,
    parent: Vec<u32>,
    location: Vec<u32>,
    thread: Vec<u32>,
    stack: Vec<u32>,
    kind: Vec<u8>,
    count: Vec<f64>,
    seconds: Vec<f64>,
    spans: Vec<u32>,
    delay: Vec<u64>,
    weight: Vec<u64>,
    slack: Vec<i64>,
}

impl Samples {
    fn of(profile: &Profile, summary: &Summary) -> Self {
        let mut table = Self {
            runs: summary.runs,
            ranks: profile.threads.iter().map(|row| profile[profile[row.process].run].rank).collect(),
            locations: (profile.locations.iter())
                .map(|row| (row.function.0, row.line.map(|at| (at.file.0, at.line))))
                .collect(),
            parent: (profile.stacks.iter().zip(0..))
                .map(|(row, at)| row.parent.map_or(0, |parent| at - parent.0))
                .collect(),
            location: profile.stacks.iter().map(|row| row.location.0).collect(),
            ..Self::default()
        };
        for sample in &profile.samples {
            let spans = profile.spans_of(sample);
            table.thread.push(sample.thread.0);
            table.stack.push(sample.stack.0);
            table.kind.push(layer(sample.state) as u8);
            table.count.push(sample.count);
            table.seconds.push(sample.seconds);
            table.spans.push(spans.len() as u32);
            let mut previous = 0;
            for span in spans {
                table.delay.push(span.start - std::mem::replace(&mut previous, span.start));
                table.weight.push(span.weight);
                table.slack.push((span.end - span.start) as i64 - span.weight as i64);
            }
        }
        table
    }
}
