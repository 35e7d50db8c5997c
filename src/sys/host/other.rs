//! The functions of `unix.rs` for Windows, whose paths are text.

use std::borrow::Cow;
use std::fs::{FileType, Metadata, Permissions};
use std::path::{Path, PathBuf};

pub fn path(bytes: &[u8]) -> Cow<'_, Path> {
    PathBuf::from(&*String::from_utf8_lossy(bytes)).into()
}

pub fn file_identity(path: &Path) -> Option<impl PartialEq + use<>> {
    path.canonicalize().ok().filter(|path| path.is_file())
}

/// The standard library cannot tell one from a device there.
pub fn is_pipe(_: FileType) -> bool {
    false
}

pub fn inherited_permissions(old: &Metadata) -> Permissions {
    old.permissions()
}

/// There is no such limit there.
pub fn outlive_file_size_limit() {}
