//! The error that reaches the user: a file, a cause and a remedy.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why something could not be done. Its text names the file, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{}{message}", .path.as_ref().map(|path| format!("{}: ", path.display())).unwrap_or_default())]
pub struct Error {
    path: Option<PathBuf>,
    message: String,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// A failure that concerns no one file. `message` reads "cause; remedy".
    pub(crate) fn new(message: impl Display) -> Self {
        Self { path: None, message: message.to_string() }
    }

    /// A failure that concerns the file at `path`. `message` reads "cause; remedy".
    pub(crate) fn in_file(path: &Path, message: impl Display) -> Self {
        Self { path: Some(path.to_owned()), message: message.to_string() }
    }

    /// The system refused to `action` (a verb, such as "read") the file at `path`.
    pub(crate) fn io(path: &Path, action: &str, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        let remedy = match cause.kind() {
            NotFound | NotADirectory => "check the path",
            PermissionDenied => "check its permissions and its folder's",
            IsADirectory => "name a file, not a folder",
            ReadOnlyFilesystem => "choose a place that can be written to",
            StorageFull | QuotaExceeded => "free some space or choose another disk",
            FileTooLarge => "raise the limit with `ulimit -f` or choose another disk",
            _ => "check the file and its disk",
        };
        Self::in_file(path, format_args!("cannot {action} it: {cause}; {remedy}"))
    }
}
