//! What a file may cost its reader. Deflate packs a thousand bytes into one, and a row of a few bytes
//! takes hundreds to analyse, so the limits on rows alone would let a small file fill the memory.
//!
//! A cost is roughly the bytes of memory that a report takes, or as much time. Raising one would
//! lock out stored files, so they can only ever be lowered.

use super::schema;
use crate::profile::{Call, Function, Location, Profile, SourceLine, Stack};

/// What a file of any size may cost.
const FREE: u64 = 512 << 20;
/// What each stored byte adds to that.
const PER_STORED_BYTE: u64 = 128;
/// The cost of a row allows for names of this length.
const USUAL_NAME_BYTES: usize = 512;

/// The size that a file of this cost must have, without its header.
pub fn least_stored_bytes(cost: u64) -> u64 {
    cost.saturating_sub(FREE).div_ceil(PER_STORED_BYTE)
}

/// What the header tells.
pub fn of_body(bytes: u64) -> u64 {
    bytes.saturating_mul(4)
}

/// What the tables tell before any row is built.
pub fn of_rows(message: &schema::Profile) -> u64 {
    let tables = [
        (message.functions.rows, 1024),
        (message.runs.rows, 512),
        (message.processes.rows, 256),
        (message.threads.rows, 512),
        (message.modules.rows, 512),
        (message.files.rows, 256),
        (message.locations.rows, 256),
        (message.notes.rows, 256),
        (message.stacks.rows, 256),
        (message.aliases.rows, 256),
        (message.inlined.rows, 128),
        (message.samples.rows, 64),
        (message.spans.rows, 64),
        (message.calls.rows, 64),
        (message.arguments.rows, 64),
    ];
    tables.into_iter().fold(0, |sum, (rows, each)| rows.saturating_mul(each).saturating_add(sum))
}

/// What the rows of a valid profile multiply to. Counting may stop once it is past `most`.
pub fn of_references(profile: &Profile, most: u64) -> u64 {
    of_repeats(profile).saturating_add(of_visits(profile, most))
}

/// Reports repeat a name, or a chain of inlined frames, for each row that refers to it.
fn of_repeats(profile: &Profile) -> u64 {
    let text = |text: &str| 2 * text.len().saturating_sub(USUAL_NAME_BYTES) as u64;
    let line = |line: Option<SourceLine>| line.map_or(0, |line| text(&profile[line.file].path));
    let function = |row: &Function| text(&row.name) + text(&profile[row.module].path) + line(row.start);
    let functions: Vec<u64> = profile.functions.iter().map(function).collect();
    let location = |row: &Location| {
        let inlined =
            row.inlined.iter().map(|frame| 256 + functions[frame.function.index()] + line(frame.line));
        functions[row.function.index()] + line(row.line) + inlined.sum::<u64>()
    };
    let locations: Vec<u64> = profile.locations.iter().map(location).collect();
    let stack = |row: &Stack| {
        let caller = row.parent.map_or(0, |parent| functions[profile.function_of(parent).index()]);
        caller + locations[row.location.index()]
    };
    let call = |row: &Call| {
        let caller = row.site.map_or(0, |site| functions[profile[site].function.index()]);
        caller + functions[row.callee.index()]
    };
    (functions.iter().chain(&locations).copied())
        .chain(profile.stacks.iter().map(stack))
        .chain(profile.calls.iter().map(call))
        .chain(
            profile
                .threads
                .iter()
                .map(|row| &profile[row.process])
                .map(|row| text(&row.name) + text(&row.arguments.0)),
        )
        .fold(0, u64::saturating_add)
}

/// The variation between runs takes a visit to each stack that each run reaches.
fn of_visits(profile: &Profile, most: u64) -> u64 {
    let mut cost = 0;
    let mut leaves: Vec<_> =
        profile.samples.iter().map(|row| (profile.run_of(row.thread), row.stack)).collect();
    leaves.sort_by_key(|&(run, _)| run);
    let mut last_visitor = vec![None; profile.stacks.len()];
    for (run, leaf) in leaves {
        let mut next = Some(leaf);
        while let Some(stack) = next.filter(|stack| last_visitor[stack.index()].replace(run) != Some(run)) {
            cost += 16;
            next = profile[stack].parent;
        }
        if cost > most {
            break;
        }
    }
    cost
}

/// What a file of this size, without its header, may cost.
pub fn allowed(stored_bytes: u64) -> u64 {
    FREE + stored_bytes * PER_STORED_BYTE
}
