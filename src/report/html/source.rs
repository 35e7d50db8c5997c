//! The source of the profiled functions. Whole files would make a page many times larger.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;

use crate::analysis::lines::Line;
use crate::analysis::summary::Summary;
use crate::profile::{FileId, FunctionId, Profile, SourceFile};
use crate::report::names;
use crate::symbols::checksum;

/// Gives the contents of each file that could be this one.
pub type Reader<'a> = &'a dyn Fn(&SourceFile) -> Vec<Vec<u8>>;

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
type Loaded = Result<Vec<String>, &'static str>;

pub fn excerpts(profile: &Profile, summary: &Summary, lines: &[Line], read: Reader) -> Sources {
    let mut wanted: Vec<BTreeMap<FileId, Vec<u32>>> = vec![BTreeMap::new(); profile.functions.len()];
    let mut ranked = summary.ranked(profile);
    ranked.sort_by(|&a, &b| summary[b].total.seconds.total_cmp(&summary[a].total.seconds));
    let starts = ranked.iter().map(|&id| (id, profile[id].start));
    for (id, line) in starts.chain(lines.iter().map(|row| (row.function, row.line))) {
        if let Some(at) = line {
            wanted[id.index()].entry(at.file).or_default().push(at.line);
        }
    }

    let mut sources = Sources::default();
    let mut loaded: BTreeMap<FileId, Loaded> = BTreeMap::new();
    let mut bytes = 0;
    for id in ranked {
        for (&file, numbers) in &mut wanted[id.index()] {
            if bytes > MAX_SOURCE_BYTES {
                return sources;
            }
            match loaded.entry(file).or_insert_with(|| load(&profile[file], read)) {
                Ok(text) => bytes += sources.add(profile, id, file, numbers, text),
                Err(reason) => sources.files.entry(file.0).or_default().note = Some(reason),
            }
        }
    }
    sources
}

/// Only the very text that was profiled is taken. Other text would put times on the wrong lines,
/// and a profile from elsewhere could name any file of this machine.
fn load(file: &SourceFile, read: Reader) -> Loaded {
    let expected = file.checksum.ok_or("This file could not be read when the profile was made.")?;
    let copies = read(file);
    let bytes = copies.iter().find(|copy| checksum(copy) == expected).ok_or(if copies.is_empty() {
        "This file could not be read. If it has moved, make the page with --source-dir."
    } else {
        "This file has changed since the recording, so its text is left out."
    })?;
    Ok(String::from_utf8_lossy(bytes).lines().map(str::to_owned).collect())
}

impl Sources {
    /// Adds the text around the `numbers` of a function's lines, and returns how many bytes are new.
    fn add(
        &mut self,
        profile: &Profile,
        id: FunctionId,
        file: FileId,
        numbers: &mut Vec<u32>,
        text: &[String],
    ) -> usize {
        let source = self.files.entry(file.0).or_default();
        if profile[file].newer_than_module {
            source.note = Some(
                "This file was changed after the program was built, so times may be on the wrong lines.",
            );
        }
        let start = profile[id].start.filter(|start| start.file == file).map(|start| start.line);
        numbers.retain(|&number| (1..=text.len()).contains(&(number as usize)));
        numbers.sort_unstable();
        let mut bytes = 0;
        for near in numbers.chunk_by(|a, b| b - a <= MAX_GAP) {
            let (first, last) = (near[0], near[near.len() - 1]);
            let last = last_line(text, start.filter(|&start| start <= last), last);
            self.ranges.entry(id.0).or_default().push((file.0, first, last));
            bytes += source.add(text, first..=last);
        }
        bytes
    }
}

impl SourceText {
    fn add(&mut self, text: &[String], numbers: RangeInclusive<u32>) -> usize {
        let mut bytes = 0;
        for number in numbers {
            self.lines.entry(number).or_insert_with(|| {
                let pieces: Vec<_> = text[number as usize - 1].split('\t').map(names::safe).collect();
                let line = names::clip(&pieces.join("\t"), MAX_LINE_COLUMNS);
                bytes += line.len() + 1;
                line
            });
        }
        bytes
    }
}

/// Where the function that begins at `start` seems to end, at or after line `from`: debug information
/// does not say. It is the line that closes all its braces, or else the next `}` or Fortran `end` that
/// is indented like its first line.
fn last_line(text: &[String], start: Option<u32>, from: u32) -> u32 {
    let line = |number: u32| text.get((number as usize).checked_sub(1)?).map(String::as_str);
    let end = start.and_then(|start| {
        let opening = line(start)?;
        let braces =
            |brace| (start..=from).filter_map(line).map(|text| text.matches(brace).count()).sum::<usize>();
        if from - start <= MAX_GAP && line(from)?.trim_end().ends_with('}') && braces('{') == braces('}') {
            return Some(from);
        }
        let indent = &opening[..opening.len() - opening.trim_start().len()];
        let closes = |rest: &str| rest.starts_with('}') || rest.to_lowercase().starts_with("end ");
        (from..from + MAX_GAP)
            .find(|&number| line(number).and_then(|text| text.strip_prefix(indent)).is_some_and(closes))
    });
    end.unwrap_or(from + TRAILING_LINES).min(text.len() as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_ends_with_its_function() {
        let end =
            |source: &str, from| last_line(&Vec::from_iter(source.lines().map(str::to_owned)), Some(1), from);
        assert_eq!(end("f() { g(); }\nh() {\n}", 1), 1);
        assert_eq!(end("  size()\n  { return n; }\n  h() {\n  }", 2), 2);
        assert_eq!(end("f() {\n  if (a) { g(); }\n  {\n  }\n}\nint x;", 2), 5);
        assert_eq!(end("subroutine f\n  do\n  end do\n  x = 1\nEND SUBROUTINE\n!", 2), 5);
        assert_eq!(end("f:\n nop\n nop\n nop\n ret", 2), 4);
    }
}
