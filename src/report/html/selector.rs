//! The ranks, processes and threads that a page's selector offers.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::profile::{Profile, State, ThreadId};
use crate::report::{names, titles, units};

pub struct Candidate {
    /// Names it in the page's URL.
    pub key: String,
    pub kind: &'static str,
    pub label: String,
    /// In rising order.
    pub threads: Vec<ThreadId>,
    pub seconds: f64,
    /// The part of `seconds` spent waiting.
    pub waiting: f64,
    /// Its place in the selector.
    pub order: usize,
}

/// All that differ from the whole. The heaviest of each kind come first, then the second heaviest,
/// so that a page that must stop early still has some of each.
pub fn candidates(profile: &Profile) -> Vec<Candidate> {
    let seconds = seconds_by_thread(profile, |state| state != State::Overhead);
    let waiting = seconds_by_thread(profile, |state| state.is_waiting());
    let mut seen = FxHashSet::from_iter([all_threads(profile).collect::<Vec<_>>()]);
    let mut chosen: Vec<(usize, Candidate)> = Vec::new();
    for (kind, groups) in kinds(profile) {
        // A kind that only repeats others, as when each rank is one process, would add nothing.
        if groups.iter().all(|(_, threads)| seen.contains(threads)) {
            continue;
        }
        seen.extend(groups.iter().map(|(_, threads)| threads.clone()));
        let mut of_kind: Vec<Candidate> = (groups.into_iter().zip(chosen.len()..).zip(1..))
            .map(|(((label, threads), order), number)| Candidate {
                key: format!("{}-{number}", kind.replace(' ', "-")),
                kind,
                label,
                seconds: threads.iter().map(|thread| seconds[thread.index()]).sum(),
                waiting: threads.iter().map(|thread| waiting[thread.index()]).sum(),
                threads,
                order,
            })
            .collect();
        of_kind.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        chosen.extend(of_kind.into_iter().enumerate());
    }
    chosen.sort_by_key(|&(place, _)| place);
    chosen.into_iter().map(|(_, candidate)| candidate).collect()
}

fn seconds_by_thread(profile: &Profile, counts: impl Fn(State) -> bool) -> Vec<f64> {
    let mut seconds = vec![0.0; profile.threads.len()];
    for sample in profile.samples.iter().filter(|sample| counts(sample.state)) {
        seconds[sample.thread.index()] += sample.seconds;
    }
    seconds
}

/// A label, and the threads that it stands for.
type Group = (String, Vec<ThreadId>);

fn kinds(profile: &Profile) -> [(&'static str, Vec<Group>); 5] {
    let process = |thread: ThreadId| &profile[profile[thread].process];
    let rank = |thread| profile[process(thread).run].rank;
    let ranks = group(profile, rank, |rank, _| format!("rank {rank}"));
    // A process that calls exec has several rows. The last one tells what it became.
    let processes = group(
        profile,
        |thread| Some((process(thread).run, process(thread).pid)),
        |_, threads| titles::process(profile, profile[threads[threads.len() - 1]].process),
    );
    let threads = group(profile, Some, |&thread, _| titles::thread(profile, thread));
    let named = |name: &&String, threads: &[ThreadId]| {
        format!("{}: {}", names::safe(name), units::counted(threads.len() as u64, "thread"))
    };
    let process_names = group(profile, |thread| Some(&process(thread).name), named);
    let thread_names = group(profile, |thread| Some(&profile[thread].name), named);
    let if_fewer =
        |by_name: Vec<Group>, each: &[Group]| if by_name.len() < each.len() { by_name } else { Vec::new() };
    let (process_names, thread_names) =
        (if_fewer(process_names, &processes), if_fewer(thread_names, &threads));
    [
        ("rank", ranks),
        ("process name", process_names),
        ("process", processes),
        ("thread name", thread_names),
        ("thread", threads),
    ]
}

fn all_threads(profile: &Profile) -> impl Iterator<Item = ThreadId> {
    (0..profile.threads.len()).map(ThreadId::new)
}

fn group<Key: Ord>(
    profile: &Profile,
    key: impl Fn(ThreadId) -> Option<Key>,
    label: impl Fn(&Key, &[ThreadId]) -> String,
) -> Vec<Group> {
    let mut groups: BTreeMap<Key, Vec<ThreadId>> = BTreeMap::new();
    for (key, thread) in all_threads(profile).filter_map(|thread| Some((key(thread)?, thread))) {
        groups.entry(key).or_default().push(thread);
    }
    groups.into_iter().map(|(key, threads)| (label(&key, &threads), threads)).collect()
}
