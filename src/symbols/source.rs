//! The source files that debug information names.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use super::names;
use crate::profile::SourceFile;

/// Larger files are treated as unreadable. SQLite's amalgamation has 9 MB.
const MAX_SOURCE_BYTES: u64 = 256 << 20;

/// The contents of a source file. Debug information can name any path, so only regular files are read.
pub fn read_source(path: &Path) -> Option<Vec<u8>> {
    let size = path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)?.len();
    let mut text = Vec::with_capacity(size as usize);
    // Files in /proc claim a size of 0, and then may block or never end.
    File::open(path).ok()?.take(size).read_to_end(&mut text).ok()?;
    Some(text)
}

/// What `SourceFile::checksum` holds for this text.
pub fn checksum(text: &[u8]) -> u32 {
    if !text.contains(&b'\r') {
        return crc32fast::hash(text);
    }
    let mut hasher = crc32fast::Hasher::new();
    text.split(|&byte| byte == b'\r').for_each(|piece| hasher.update(piece));
    hasher.finalize()
}

pub(super) fn describe(path: &Path, module_built: Option<SystemTime>) -> SourceFile {
    let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
    SourceFile {
        path: names::text(path.as_os_str().as_encoded_bytes()).into_owned(),
        checksum: read_source(path).map(|text| checksum(&text)),
        newer_than_module: modified.zip(module_built).is_some_and(|(source, module)| source > module),
    }
}
