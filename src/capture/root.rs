//! A process's view of the files, which in a container or under `chroot` is not ours.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustix::fs::{Mode, OFlags};

use super::procfs::Task;

/// Its root folder, held open so that it outlasts the process. The default is our own.
#[derive(Clone, Default)]
pub struct Root(Option<Rc<OwnedFd>>);

impl Root {
    pub fn of(task: &Task) -> Option<Self> {
        let folder =
            rustix::fs::open(task.file("root"), OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
        Some(Self(Some(Rc::new(folder))))
    }

    /// Our way to the file that the process knows by an absolute path.
    pub fn join(&self, path: &Path) -> PathBuf {
        match (&self.0, path.strip_prefix("/")) {
            (Some(folder), Ok(below)) => {
                Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(below)
            }
            _ => path.to_owned(),
        }
    }
}
