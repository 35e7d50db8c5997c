//! Finding the source files that a profile names.

use std::cell::Cell;
use std::path::{Component, Path, PathBuf};

use crate::profile::SourceFile;
use crate::report::source::{Found, Source};
use crate::symbols::{checksum, read_source};

/// What one command reads before it stops looking: a profile can name a large file any number of times.
const MAX_BYTES: usize = 512 << 20;
/// How many of a path's last parts are tried under a folder.
const MAX_TAIL: usize = 64;

pub struct Finder<'a> {
    /// Where files may have moved to.
    folders: &'a [PathBuf],
    bytes_left: Cell<usize>,
}

impl<'a> Finder<'a> {
    pub fn new(folders: &'a [PathBuf]) -> Self {
        Self { folders, bytes_left: Cell::new(MAX_BYTES) }
    }

    /// The copy that was recorded if there is one, else the first that can be read.
    pub fn find(&self, file: &SourceFile) -> Found {
        if self.bytes_left.get() == 0 {
            return Found::Skipped;
        }
        let mut first = None;
        for text in self.places(Path::new(&file.path)).filter_map(|path| read_source(&path)) {
            self.bytes_left.update(|left| left.saturating_sub(text.len()));
            if Some(checksum(&text)) == file.checksum {
                return Found::Recorded(Source::new(&text));
            }
            first.get_or_insert(text);
        }
        first.map_or(Found::Missing, |text| Found::Different(Source::new(&text)))
    }

    /// Each folder with ever less of the recorded path, and then that path itself.
    fn places(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
        let names: Vec<Component> = names.rev().take(MAX_TAIL).collect();
        let tails: Vec<PathBuf> =
            (1..=names.len()).rev().map(|length| names[..length].iter().rev().collect()).collect();
        let moved: Vec<PathBuf> =
            self.folders.iter().flat_map(|folder| tails.iter().map(|tail| folder.join(tail))).collect();
        moved.into_iter().chain([path.to_owned()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_tail_is_tried_first_and_only_so_many() {
        let folders = ["new".into()];
        let places = |path: &str| Vec::from_iter(Finder::new(&folders).places(Path::new(path)));
        assert_eq!(places("/src/a.c"), ["new/src/a.c", "new/a.c", "/src/a.c"].map(PathBuf::from));
        assert_eq!(places(&"a/".repeat(100_000)).len(), MAX_TAIL + 1);
    }

    #[test]
    fn reading_stops_at_its_limit() {
        let file = SourceFile { path: file!().to_owned(), ..SourceFile::default() };
        let finder = Finder { bytes_left: Cell::new(10), ..Finder::new(&[]) };
        assert!(matches!(finder.find(&file), Found::Different(_)));
        assert!(matches!(finder.find(&file), Found::Skipped));
    }
}
