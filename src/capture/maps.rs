//! Reading the code that a process has mapped now, from `/proc`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use super::files::{Files, Mapped};
use super::procfs::Task;
use crate::convert::event::{Mapping, Moment, RunAddr};
use crate::convert::objects::{FileVersion, Objects};
use crate::protocol::MapsLine;

/// Reads one process's mappings, though never often: reading holds up the program's own `mmap`.
pub struct MapsReader {
    pid: u32,
    next_look: Instant,
}

impl MapsReader {
    pub fn new(pid: u32) -> Self {
        Self { pid, next_look: Instant::now() }
    }

    /// The mappings as thread `tid` sees them; none if they were read just now.
    pub fn look(&mut self, tid: u32, files: &mut Files, objects: &mut Objects) -> Vec<Mapping> {
        /// The pause after a look, as a multiple of the time that it took.
        const PAUSE_PER_LOOK: u32 = 20;
        let start = Instant::now();
        if start < self.next_look {
            return Vec::new();
        }
        let mut maps = std::fs::read(Task::thread(self.pid, tid).file("maps")).unwrap_or_default();
        self.next_look = start + Duration::from_millis(2).max(start.elapsed() * PAUSE_PER_LOOK);
        let mapping = |text: &mut [u8]| {
            let length = MapsLine::unescape(text);
            let line = MapsLine::parse(&text[..length]).filter(|line| line.executable)?;
            let file =
                line.path.starts_with(b"/").then(|| std::fs::metadata(OsStr::from_bytes(line.path)).ok());
            let version = file.flatten().as_ref().map(FileVersion::of).unwrap_or_default();
            let addresses = RunAddr(line.start)..RunAddr(line.end);
            let mapped = Mapped { pid: self.pid, addresses, offset: line.offset, path: line.path, version };
            let (object, offset) = files.open(objects, &mapped);
            Some(Mapping { addresses: mapped.addresses, offset, object, moment: Moment::Now, id: None })
        };
        maps.split_mut(|&byte| byte == b'\n').filter_map(mapping).collect()
    }
}
