//! The line table of one unit.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::Stretches;
use super::sections::{Dwarf, Unit};
use crate::symbols::budget::Budget;
use crate::symbols::image::Image;
use crate::sys::host;

/// What the rows take in memory for each byte of the program that gives them.
const PROGRAM_GROWTH: usize = 8;

struct Row {
    address: u64,
    file: u32,
    line: u32,
}

#[derive(Default)]
pub struct LineTable {
    rows: Vec<Row>,
    /// The rows of each run of adjacent instructions.
    sequences: Stretches<Range<usize>>,
}

impl LineTable {
    pub fn read(unit: &Unit<'_>, image: &Image, budget: &Budget) -> Self {
        let Some(program) = unit.line_program.clone() else { return Self::default() };
        if budget.spend(PROGRAM_GROWTH * program.header().unit_length()).is_none() {
            return Self::default();
        }
        let (mut rows, mut sequences) = (Vec::<Row>::new(), Vec::new());
        let mut first = 0;
        let mut machine = program.rows();
        while let Ok(Some((_, state))) = machine.next_row() {
            let address = state.address();
            if state.end_sequence() {
                match rows.get(first).map(|row| row.address) {
                    Some(start) if start < address && image.code_section_at(start).is_some() => {
                        sequences.push((start..address, first..rows.len()));
                    }
                    _ => rows.truncate(first),
                }
                first = rows.len();
                continue;
            }
            // Of several rows for one address, the last describes the instruction.
            if rows[first..].last().is_some_and(|row| row.address == address) {
                rows.pop();
            }
            let (file, line) = (state.file_index() as u32, state.line().map_or(0, |line| line.get() as u32));
            if rows[first..].last().is_none_or(|row| (row.file, row.line) != (file, line)) {
                rows.push(Row { address, file, line });
            }
        }
        Self { rows, sequences: Stretches::new(sequences) }
    }

    /// The file number and the line.
    pub fn at(&self, address: u64) -> Option<(u32, u32)> {
        let rows = &self.rows[self.sequences.at(address)?.clone()];
        rows[..rows.partition_point(|row| row.address <= address)].last().map(|row| (row.file, row.line))
    }

    pub fn boundaries(&self) -> impl Iterator<Item = u64> {
        self.rows.iter().map(|row| row.address).chain(self.sequences.0.iter().map(|(range, _)| range.end))
    }
}

/// The paths of a unit's files, by their numbers.
pub fn files<'a>(dwarf: &Dwarf<'a>, unit: &Unit<'a>, budget: &Budget) -> Vec<Option<Arc<Path>>> {
    let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else { return Vec::new() };
    let text = |value| {
        let text = dwarf.attr_string(unit, value).ok()?.slice();
        budget.spend(text.len()).map(|()| text)
    };
    let path = |number| {
        // Files are numbered from 0 only since version 5.
        let file = header.file(number).filter(|_| number > 0 || header.version() >= 5)?;
        budget.spend(unit.comp_dir.map_or(0, |folder| folder.len()))?;
        let mut path = unit.comp_dir.map(|folder| folder.to_vec()).unwrap_or_default();
        // Folder 0 is the one that the compiler ran in.
        if file.directory_index() != 0 {
            append(&mut path, file.directory(header).and_then(text).unwrap_or_default());
        }
        append(&mut path, text(file.path_name())?);
        Some(host::path(&path).into())
    };
    (0..=header.file_names().len() as u64).map(path).collect()
}

/// Like `PathBuf::push`, but a program built on Windows has that system's absolute paths.
fn append(path: &mut Vec<u8>, tail: &[u8]) {
    if matches!(tail, [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]) {
        path.clear();
    } else if !path.is_empty() {
        path.push(b'/');
    }
    path.extend_from_slice(tail);
}
