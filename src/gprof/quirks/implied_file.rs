//! The code that GNU gprof 2.40 puts in the wrong file.
//!
//! Each run of instructions in a line table is in file 1 until the table names another. In DWARF 5,
//! where the numbers start at 0, GNU takes file 0 for that first stretch.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use crate::symbols::{DebugInfo, LineProgram};

struct Run {
    end: u64,
    file_named_at: u64,
}

/// The runs of the line tables that have been needed so far, by their start.
#[derive(Default)]
pub struct ImpliedFiles(RefCell<BTreeMap<u64, Run>>);

impl ImpliedFiles {
    /// The file that GNU takes in place of the `right` one at `address`.
    pub fn mistake_at<'a>(&self, debug_info: &DebugInfo<'a>, address: u64, right: &Path) -> Option<&'a Path> {
        let taken = debug_info.unit_file(address).filter(|file| file.as_os_str() != right.as_os_str())?;
        let until = self.file_named_at(address).or_else(|| {
            self.read(debug_info.line_program(address)?);
            self.file_named_at(address)
        })?;
        (address < until).then_some(taken)
    }

    fn file_named_at(&self, address: u64) -> Option<u64> {
        let runs = self.0.borrow();
        let (_, run) = runs.range(..=address).next_back()?;
        (address < run.end).then_some(run.file_named_at)
    }

    fn read(&self, program: LineProgram<'_>) {
        let (mut rows, mut start, mut file_named_at) = (program.rows(), None, None);
        while let Ok(Some((_, row))) = rows.next_row() {
            let (first, end) = (*start.get_or_insert(row.address()), row.address());
            if row.end_sequence() {
                if first < end {
                    self.0
                        .borrow_mut()
                        .insert(first, Run { end, file_named_at: file_named_at.unwrap_or(end) });
                }
                (start, file_named_at) = (None, None);
            } else if row.file_index() != 1 {
                file_named_at.get_or_insert(row.address());
            }
        }
    }
}
