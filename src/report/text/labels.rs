//! The names of functions in tables.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::profile::{FileId, FunctionId, Profile};
use crate::report::names::{self, width};

/// Remembers what it works out: a name can be a megabyte long, and in a million rows of a tree.
pub struct Labels<'a> {
    profile: &'a Profile,
    /// For each name, a source file that holds a function with it, and whether another does too.
    files: FxHashMap<&'a str, (FileId, bool)>,
    widths: RefCell<Vec<Option<Widths>>>,
    shortened: RefCell<FxHashMap<(FunctionId, usize), String>>,
}

#[derive(Clone, Copy)]
pub struct Widths {
    pub whole: usize,
    /// Enough for the part that mostly identifies it.
    pub fair: usize,
}

impl<'a> Labels<'a> {
    /// Those of the `shown` functions that share a name are told apart by their files.
    pub fn new(profile: &'a Profile, shown: &[FunctionId]) -> Self {
        let mut files = FxHashMap::default();
        for function in shown.iter().map(|&id| &profile[id]) {
            if let Some(start) = function.start {
                let (first, is_shared) = files.entry(function.name.as_str()).or_insert((start.file, false));
                *is_shared |= *first != start.file;
            }
        }
        let widths = RefCell::new(vec![None; profile.functions.len()]);
        Self { profile, files, widths, shortened: RefCell::default() }
    }

    pub fn widths(&self, id: FunctionId) -> Widths {
        *self.widths.borrow_mut()[id.index()].get_or_insert_with(|| Widths {
            whole: width(&self.make(id, usize::MAX)),
            fair: names::fair_width(&self.profile[id].name),
        })
    }

    /// Safe text in at most `room` columns.
    pub fn fitted(&self, id: FunctionId, room: usize) -> String {
        if self.profile[id].name.len() <= room {
            return self.make(id, room);
        }
        self.shortened.borrow_mut().entry((id, room)).or_insert_with(|| self.make(id, room)).clone()
    }

    fn make(&self, id: FunctionId, room: usize) -> String {
        let function = &self.profile[id];
        let has_namesake = self.files.get(function.name.as_str()).is_some_and(|&(_, is_shared)| is_shared);
        let file = function.start.filter(|_| has_namesake).map(|start| self.profile[start.file].name());
        let file = file.map(|file| format!(" ({})", names::safe(file)));
        let file = file.filter(|file| width(file) < room - room / 3).unwrap_or_default();
        names::shorten(&function.name, room - width(&file)) + &file
    }
}
