//! What the analyzer needs of a Unix host beyond the portable standard library.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::{FileType, Metadata, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::Path;

/// The path that these bytes, read from a file, stand for.
pub fn path(bytes: &[u8]) -> Cow<'_, Path> {
    Path::new(OsStr::from_bytes(bytes)).into()
}

/// A value that is equal for all names of one regular file.
pub fn file_identity(path: &Path) -> Option<impl PartialEq + use<>> {
    path.metadata().ok().filter(Metadata::is_file).map(|file| (file.dev(), file.ino()))
}

pub fn is_pipe(kind: FileType) -> bool {
    kind.is_fifo()
}

/// The permissions for a file that replaces this one: its own, without setuid and the like.
pub fn inherited_permissions(old: &Metadata) -> Permissions {
    Permissions::from_mode(old.mode() & 0o777)
}

/// Makes a write past `ulimit -f` an error that can be reported, and not the end of the process.
pub fn outlive_file_size_limit() {
    // SAFETY: ignoring a signal needs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}
