//! The source of the profiled functions. Whole files would make a page many times larger.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::version::Version;
use crate::profile::{FileId, FunctionId, Profile, SourceFile};
use crate::report::names;
use crate::report::source::{Found, Reader, Source};

/// The text of the functions with the most time, up to this much, goes into a page.
const MAX_SOURCE_BYTES: usize = 4 << 20;
const MAX_LINE_COLUMNS: usize = 400;
/// Lines with costs that lie further apart are shown as separate excerpts.
const MAX_GAP: u32 = 300;
/// Lines shown after the last that has a cost, where the function's end is not found.
const TRAILING_LINES: u32 = 2;

#[derive(Default, Serialize)]
pub struct Sources {
    files: BTreeMap<u32, SourceText>,
    /// By function: file, first line and last line.
    ranges: BTreeMap<u32, Vec<(u32, u32, u32)>>,
}

#[derive(Default, Serialize)]
struct SourceText {
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
    lines: BTreeMap<u32, String>,
}

/// A file's lines, or why they cannot be shown.
type Loaded = Result<Source, &'static str>;

/// The versions share one set of excerpts, which has the lines of both.
pub fn excerpts(versions: &[Version], read: Reader) -> Sources {
    let profile = versions[versions.len() - 1].profile;
    let mut wanted: Vec<BTreeMap<FileId, Vec<u32>>> = vec![BTreeMap::new(); profile.functions.len()];
    let mut totals = Vec::new();
    for Version { profile, summary, .. } in versions {
        totals.extend(summary.ranked(profile).into_iter().map(|id| (id, summary[id].total.seconds)));
    }
    totals.sort_by(|a, b| b.1.total_cmp(&a.1));
    let ranked: Vec<FunctionId> = totals.into_iter().map(|(id, _)| id).collect();
    let starts = ranked.iter().map(|&id| (id, profile[id].start));
    let lines = versions.iter().flat_map(|version| &version.lines);
    for (id, line) in starts.chain(lines.map(|row| (row.function, row.line))) {
        if let Some(at) = line {
            wanted[id.index()].entry(at.file).or_default().push(at.line);
        }
    }

    let mut sources = Sources::default();
    let mut loaded: BTreeMap<FileId, Loaded> = BTreeMap::new();
    let mut bytes = 0;
    for id in ranked {
        // A function of both versions comes twice, and then has nothing left.
        for (file, mut numbers) in std::mem::take(&mut wanted[id.index()]) {
            if bytes > MAX_SOURCE_BYTES {
                return sources;
            }
            match loaded.entry(file).or_insert_with(|| load(&profile[file], read)) {
                Ok(text) => bytes += sources.add(profile, id, file, &mut numbers, text),
                Err(reason) => sources.files.entry(file.0).or_default().note = Some(reason),
            }
        }
    }
    sources
}

/// Only the very text that was profiled is taken. Other text would put times on the wrong lines,
/// and a profile from elsewhere could name any file of this machine.
fn load(file: &SourceFile, read: Reader) -> Loaded {
    file.checksum.ok_or("This file could not be read when the profile was made.")?;
    match read(file) {
        Found::Recorded(source) => Ok(source),
        Found::Different(_) => Err("This file has changed since the recording, so its text is left out."),
        Found::Missing => {
            Err("This file could not be read. If it has moved, make the page with --source-dir.")
        }
        Found::Skipped => Err("This function's source is not in the page."),
    }
}

impl Sources {
    /// Adds the text around the `numbers` of a function's lines, and returns how many bytes are new.
    fn add(
        &mut self,
        profile: &Profile,
        id: FunctionId,
        file: FileId,
        numbers: &mut Vec<u32>,
        text: &Source,
    ) -> usize {
        let source = self.files.entry(file.0).or_default();
        if profile[file].newer_than_module {
            source.note = Some(
                "This file was changed after the program was built, so times may be on the wrong lines.",
            );
        }
        let start = profile[id].start.filter(|start| start.file == file).map(|start| start.line);
        numbers.retain(|&number| (1..=text.line_count()).contains(&number));
        numbers.sort_unstable();
        let mut bytes = 0;
        for near in numbers.chunk_by(|a, b| b - a <= MAX_GAP) {
            let (first, last) = (near[0], near[near.len() - 1]);
            let end = start.and_then(|start| text.end_of_function(start, last));
            let last = end.unwrap_or(last + TRAILING_LINES).min(text.line_count());
            self.ranges.entry(id.0).or_default().push((file.0, first, last));
            bytes += source.add(text, first..=last);
        }
        bytes
    }
}

impl SourceText {
    fn add(&mut self, text: &Source, numbers: RangeInclusive<u32>) -> usize {
        let mut bytes = 0;
        for number in numbers {
            self.lines.entry(number).or_insert_with(|| {
                let line = text.line(number).unwrap_or_default();
                let pieces: Vec<_> = line.split('\t').map(names::safe).collect();
                let line = names::truncate(&pieces.join("\t"), MAX_LINE_COLUMNS);
                bytes += line.len() + 1;
                line
            });
        }
        bytes
    }
}
