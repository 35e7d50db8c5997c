//! Keeping some threads, processes or ranks.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use wildmatch::WildMatch;

use crate::error::{Error, Result};
use crate::profile::{Arguments, ProcessId, Profile, RunId, ThreadId};

/// How many of the choices an error lists.
const CHOICES_SHOWN: usize = 8;

/// A rank, or a range such as `4-7`.
#[derive(Clone, Debug)]
pub struct Ranks(RangeInclusive<u32>);

impl FromStr for Ranks {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self(first..=last)),
            _ => Err("give a rank or a rising range, such as 3 or 0-7"),
        }
    }
}

impl fmt::Display for Ranks {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.0.start(), self.0.end()) {
            (first, last) if first == last => write!(out, "{first}"),
            (first, last) => write!(out, "{first}-{last}"),
        }
    }
}

/// A thread is kept if it matches one entry of each list that has any.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    /// Ids, names or patterns.
    pub threads: &'a [String],
    pub processes: &'a [String],
    pub ranks: &'a [Ranks],
}

impl Selection<'_> {
    pub fn apply(self, mut profile: Profile) -> Result<Profile> {
        if self.threads.is_empty() && self.processes.is_empty() && self.ranks.is_empty() {
            return Ok(profile);
        }
        let all = (0..profile.threads.len()).map(ThreadId::new).collect();
        let kept = by_rank(&profile, all, self.ranks)?;
        let kept = by_identity(kept, self.processes, "process", |thread| {
            let process = &profile[profile[thread].process];
            (process.pid, &process.name, Some(&process.arguments))
        })?;
        let kept =
            by_identity(kept, self.threads, "thread", |id| (profile[id].tid, &profile[id].name, None))?;
        keep_threads(&mut profile, &kept);
        Ok(profile)
    }
}

fn by_rank(profile: &Profile, mut threads: Vec<ThreadId>, wanted: &[Ranks]) -> Result<Vec<ThreadId>> {
    let present: BTreeSet<u32> = profile.runs.iter().filter_map(|run| run.rank).collect();
    if let Some(missing) = wanted.iter().find(|ranks| present.range(ranks.0.clone()).next().is_none()) {
        return Err(Error::new(match present.first().zip(present.last()) {
            Some((first, last)) => {
                format!("the profile has no rank {missing}; its ranks are between {first} and {last}")
            }
            None => "the profile has no ranks; leave out --rank, or record under mpirun or srun".to_owned(),
        }));
    }
    let is_wanted = |rank: u32| wanted.iter().any(|ranks| ranks.0.contains(&rank));
    threads
        .retain(|&thread| wanted.is_empty() || profile[profile.run_of(thread)].rank.is_some_and(is_wanted));
    Ok(threads)
}

fn by_identity<'a>(
    threads: Vec<ThreadId>,
    wanted: &[String],
    kind: &str,
    identity: impl Fn(ThreadId) -> (u32, &'a String, Option<&'a Arguments>),
) -> Result<Vec<ThreadId>> {
    let mut kept = vec![wanted.is_empty(); threads.len()];
    for word in wanted {
        let (pattern, number) = (WildMatch::new(word), word.trim().parse::<u32>().ok());
        let mut found = false;
        for (&thread, kept) in threads.iter().zip(&mut kept) {
            let (id, name, arguments) = identity(thread);
            let command =
                |arguments: &Arguments| arguments.words().fold(name.clone(), |line, word| line + " " + word);
            if number == Some(id)
                || pattern.matches(name)
                || arguments.is_some_and(|it| pattern.matches(&command(it)))
            {
                (*kept, found) = (true, true);
            }
        }
        if !found {
            let present = threads.iter().map(|&thread| identity(thread)).map(|(id, name, _)| (id, name));
            return Err(no_such(kind, word, present.collect()));
        }
    }
    Ok(threads.into_iter().zip(kept).filter_map(|(thread, kept)| kept.then_some(thread)).collect())
}

fn no_such(kind: &str, word: &str, present: BTreeSet<(u32, &String)>) -> Error {
    let mut choices: Vec<String> = present
        .iter()
        .take(CHOICES_SHOWN)
        .map(|(id, name)| format!("{} ({id})", name.escape_debug()))
        .collect();
    if present.len() > CHOICES_SHOWN {
        choices.push(format!("and others that `--by {kind} --all` lists"));
    }
    Error::new(format!("no {kind} matches '{word}'; choose by name or id from: {}", choices.join(", ")))
}

/// Drops the other threads, and the processes and runs that are left with none.
pub(super) fn keep_threads(profile: &mut Profile, kept: &[ThreadId]) {
    let threads = keep_rows(&mut profile.threads, kept.iter().map(|thread| thread.index()));
    let processes = keep_rows(&mut profile.processes, profile.threads.iter().map(|row| row.process.index()));
    let runs = keep_rows(&mut profile.runs, profile.processes.iter().map(|row| row.run.index()));
    let renumber =
        |thread: &mut ThreadId| threads[thread.index()].map(|at| *thread = ThreadId::new(at)).is_some();
    profile.samples.retain_mut(|sample| renumber(&mut sample.thread));
    profile.timeline.retain_mut(|span| renumber(&mut span.of.thread));
    profile.calls.retain_mut(|call| renumber(&mut call.thread));
    for thread in &mut profile.threads {
        thread.process = processes[thread.process.index()].map_or(thread.process, ProcessId::new);
    }
    for process in &mut profile.processes {
        process.run = runs[process.run.index()].map_or(process.run, RunId::new);
    }
    super::drop_unreached_stacks(profile);
}

/// Keeps the rows at `used`, in their order, and tells where each row went.
fn keep_rows<Row>(table: &mut Vec<Row>, used: impl Iterator<Item = usize>) -> Vec<Option<usize>> {
    let mut moved = vec![None; table.len()];
    used.for_each(|at| moved[at] = Some(at));
    for (next, place) in moved.iter_mut().flatten().enumerate() {
        *place = next;
    }
    let mut places = moved.iter();
    table.retain(|_| places.next().is_some_and(Option::is_some));
    moved
}
