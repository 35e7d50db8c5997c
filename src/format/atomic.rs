//! Output files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};
use crate::sys::host;

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// An output that is known to be writable. Dropped without a commit, it leaves nothing behind.
pub struct Pending {
    path: PathBuf,
    target: Target,
}

enum Target {
    /// A regular file, present or not, with any links to it resolved.
    Replace(PathBuf),
    /// A device, a pipe or an inherited descriptor, which a rename would destroy or miss.
    Stream(File),
}

impl Pending {
    /// Checks that `path` can be written, so that the user learns of it before the work starts.
    pub fn create(path: &Path) -> Result<Self> {
        let target = Target::open(path).map_err(|cause| Error::io(path, "write", &cause))?;
        Ok(Self { path: path.to_owned(), target })
    }

    pub fn is_terminal(&self) -> bool {
        matches!(&self.target, Target::Stream(file) if file.is_terminal())
    }

    pub fn commit(self, bytes: &[u8]) -> Result<()> {
        self.commit_with(|out| out.write_all(bytes))
    }

    /// Puts in place whatever `write` writes. If it fails, an existing file stays as it was.
    pub fn commit_with(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let outcome = match &self.target {
            Target::Stream(file) => match buffered(file, write) {
                // The reader has seen all that it wanted.
                Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
                outcome => outcome,
            },
            Target::Replace(path) => replace(path, write),
        };
        outcome.map_err(|cause| Error::io(&self.path, "write", &cause))
    }
}

impl Target {
    fn open(path: &Path) -> io::Result<Self> {
        let existing = match File::options().append(true).open(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let resolved = resolve_links(path)?;
        if let Some(file) = existing
            && (!file.metadata()?.is_file() || resolved.starts_with("/proc"))
        {
            return Ok(Self::Stream(file));
        }
        // The trial file goes at once: a profiled program could see it, and SIGKILL would strand it.
        temporary_beside(&resolved)?;
        Ok(Self::Replace(resolved))
    }
}

/// The absolute path that a write to `path` would reach, even through a dangling link.
/// It stops at /proc, where a link stands for an open descriptor and not for a name.
fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let ends_in_slash = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), ends_in_slash) else {
            return Err(ErrorKind::IsADirectory.into());
        };
        let folder = folder.canonicalize()?;
        path = folder.join(name);
        match path.read_link() {
            Ok(target) if !folder.starts_with("/proc") => path = folder.join(target),
            _ => break,
        }
    }
    Ok(path)
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".arcprof-")
        // Unlike `tempfile_in`, this obeys the umask and keeps the temporary name out of errors.
        .make_in(path.parent().unwrap_or(path), |name| File::create_new(name))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let temporary = temporary_beside(path)?;
    if let Ok(old) = path.metadata() {
        // Some file systems have no modes, which is no reason to lose the output.
        let _ = temporary.as_file().set_permissions(host::inherited_permissions(&old));
    }
    buffered(temporary.as_file(), write)?;
    temporary.persist(path)?;
    Ok(())
}

fn buffered(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    write(&mut out)?;
    out.flush()
}
