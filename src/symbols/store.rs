//! The places where a build's symbols may be kept, by its build id. Nothing here reaches the network.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::debug_file::{self, SYSTEM_FOLDER};
use super::image::Image;

/// A folder's files are searched up to this many, which is more than a large build tree has.
const MAX_FILES_SEARCHED: usize = 200_000;

/// A build id as file names and debuginfod spell it.
pub fn hexadecimal(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[derive(Default)]
pub struct Store {
    /// Those that the user named.
    folders: Vec<PathBuf>,
    /// debuginfod's.
    cache: Option<PathBuf>,
    /// The files with symbols that are anywhere in `folders`, best first. They are sought only if need be.
    contents: OnceCell<FxHashMap<Vec<u8>, PathBuf>>,
}

impl Store {
    pub fn new(folders: Vec<PathBuf>, cache: Option<PathBuf>) -> Self {
        Self { folders, cache, contents: OnceCell::new() }
    }

    /// A file of this build from the user's folders or from the cache.
    pub fn find(&self, id: &[u8]) -> Option<Image> {
        let name = hexadecimal(id);
        let cached = |root: &PathBuf| root.join(&name).join("debuginfo");
        let by_name = self.folders.iter().flat_map(|root| [by_build_id(root, &name), cached(root)]);
        let found = by_name.filter_map(|path| open_build(&path, id)).next();
        found
            .or_else(|| open_build(self.contents.get_or_init(|| search(&self.folders)).get(id)?, id))
            .or_else(|| open_build(&cached(self.cache.as_ref()?), id))
    }

    /// A file of this build from a debug package.
    pub fn find_installed(id: &[u8]) -> Option<Image> {
        open_build(&by_build_id(Path::new(SYSTEM_FOLDER), &hexadecimal(id)), id)
    }
}

fn by_build_id(root: &Path, name: &str) -> PathBuf {
    let (first, rest) = name.split_at(name.len().min(2));
    root.join(format!(".build-id/{first}/{rest}.debug"))
}

/// The file at `path`, if it is of this build and has something to tell.
pub fn open_build(path: &Path, id: &[u8]) -> Option<Image> {
    debug_file::open(path)
        .filter(|file| !id.is_empty() && file.build_id() == id && file.detail() > Detail::None)
}

/// How much a file itself says about its code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    None,
    Symbols,
    Lines,
}

impl Image {
    fn detail(&self) -> Detail {
        match (self.has_own_dwarf(), self.has_symbol_table()) {
            (true, _) => Detail::Lines,
            (false, true) => Detail::Symbols,
            (false, false) => Detail::None,
        }
    }
}

/// By build id, the most telling file at any depth. Links to folders are not followed, as they can loop.
fn search(folders: &[PathBuf]) -> FxHashMap<Vec<u8>, PathBuf> {
    let mut best = FxHashMap::<Vec<u8>, (Detail, PathBuf)>::default();
    let (mut pending, mut left) = (std::collections::VecDeque::from(folders.to_vec()), MAX_FILES_SEARCHED);
    while let Some(folder) = pending.pop_front() {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(left) {
            left -= 1;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push_back(entry.path());
            } else if let Some(file) =
                debug_file::open(&entry.path()).filter(|file| !file.build_id().is_empty())
            {
                let found = (file.detail(), entry.path());
                let known = best.entry(file.build_id().to_vec()).or_insert_with(|| found.clone());
                *known = found.max(known.clone());
            }
        }
    }
    best.into_iter().map(|(id, (_, path))| (id, path)).collect()
}
