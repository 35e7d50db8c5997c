//! The source files that a unit's line table lists.

use std::path::Path;
use std::sync::Arc;

use super::DebugInfo;
use super::index::UnitId;
use super::sections::UnitRef;
use crate::symbols::budget::Budget;
use crate::sys::host;

impl<'a> DebugInfo<'a> {
    /// The paths of a unit's files, by their numbers.
    pub(super) fn files(&self, id: UnitId) -> &'a [Option<Arc<Path>>] {
        let read = || self.open(id).map(|unit| paths(unit.linked(), self.budget())).unwrap_or_default();
        self.index.unit(id).files.get_or_init(read)
    }
}

fn paths(unit: UnitRef<'_, '_>, budget: &Budget) -> Vec<Option<Arc<Path>>> {
    let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else { return Vec::new() };
    let text = |value| {
        let text = unit.attr_string(value).ok()?.slice();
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
