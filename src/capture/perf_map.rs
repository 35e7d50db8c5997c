//! Following `/tmp/perf-PID.map`, in which a runtime names the code that it generates.

use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::procfs::Task;
use super::root::Root;
use crate::convert::Converter;
use crate::profile::Finding;

/// What is known of one process's map. The process may be gone before the map is written.
struct PerfMap {
    /// The converter's number for the process.
    process: usize,
    pid: u32,
    /// As the process sees it, with the pid that it has in its own namespace.
    path: PathBuf,
    root: Root,
    owners: Vec<u32>,
    /// A map from before this is that of an earlier process with the same pid.
    born: SystemTime,
    file: Option<File>,
    /// Where the next line starts, and the line before it, by which a rewritten file is noticed.
    offset: u64,
    last_line: Vec<u8>,
    /// Why the file that is there is not used.
    objection: Option<String>,
}

/// The maps of all the processes that were seen to run generated code.
pub struct PerfMaps {
    started: SystemTime,
    running: Vec<PerfMap>,
    /// When to look again for the maps that are missing, and for the processes that have ended.
    next_search: Instant,
    objection: Option<String>,
}

impl PerfMaps {
    pub fn new() -> Self {
        Self { started: SystemTime::now(), running: Vec::new(), next_search: Instant::now(), objection: None }
    }

    /// Gives the converter the lines that are new.
    pub fn update(&mut self, converter: &mut Converter) {
        const SEARCH_INTERVAL: Duration = Duration::from_millis(200);
        let known = self.running.len();
        let generators = converter.take_generators().into_iter();
        self.running.extend(generators.map(|(process, pid)| PerfMap::new(process, pid, self.started)));
        let is_search_due = Instant::now() >= self.next_search || self.running.len() > known;
        if is_search_due {
            self.next_search = Instant::now() + SEARCH_INTERVAL;
        }
        self.running.retain_mut(|map| {
            let has_ended = is_search_due && !Task::process(map.pid).is_alive();
            if is_search_due {
                map.find();
            }
            map.read(converter);
            if has_ended {
                self.objection = self.objection.take().or(map.objection.take());
            }
            !has_ended
        });
    }

    pub fn finish(mut self, converter: &mut Converter) -> Option<Finding> {
        self.next_search = Instant::now();
        self.update(converter);
        let objection = self.objection.or_else(|| self.running.into_iter().find_map(|map| map.objection))?;
        Some(
            Finding::advice("perf-map-ignored", objection)
                .cure("Remove the file, and start the program again."),
        )
    }
}

impl PerfMap {
    /// `started` is when the recording began. A process that is gone already is taken to be one of ours.
    fn new(process: usize, pid: u32, started: SystemTime) -> Self {
        /// A file's time is coarse, and so is a process's.
        const SLACK: Duration = Duration::from_millis(100);
        let task = Task::process(pid);
        let age = task.age().or(started.elapsed().ok()).unwrap_or_default();
        Self {
            process,
            pid,
            path: format!("/tmp/perf-{}.map", task.pid_in_own_namespace().unwrap_or(pid)).into(),
            root: Root::of(&task).unwrap_or_default(),
            owners: vec![0, task.user().unwrap_or(rustix::process::geteuid().as_raw())],
            born: SystemTime::now() - age - SLACK,
            file: None,
            offset: 0,
            last_line: Vec::new(),
            objection: None,
        }
    }

    /// Opens the file, if there is one and it is not the one that is open.
    fn find(&mut self) {
        let path = self.root.join(&self.path);
        let Ok(found) = path.symlink_metadata() else { return };
        if self
            .file
            .as_ref()
            .and_then(|file| file.metadata().ok())
            .is_some_and(|open| open.ino() == found.ino())
        {
            return;
        }
        let opened = self.check(&found).and_then(|()| self.open(&path));
        self.objection = opened
            .as_ref()
            .err()
            .map(|why| format!("{} {why}, so generated code has no names.", self.path.display()));
        (self.file, self.offset, self.last_line) = (opened.ok(), 0, Vec::new());
    }

    fn open(&self, path: &Path) -> Result<File, String> {
        let unreadable = |cause| format!("cannot be read ({cause})");
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(path).map_err(unreadable)?;
        // The folder is everyone's, so the file may have been replaced since it was checked.
        self.check(&file.metadata().map_err(unreadable)?).map(|()| file)
    }

    fn check(&self, file: &Metadata) -> Result<(), String> {
        if !file.is_file() {
            Err("is not a regular file".to_owned())
        } else if !self.owners.contains(&file.uid()) {
            Err(format!("belongs to user {}, who is neither root nor the program's user", file.uid()))
        } else if file.modified().is_ok_and(|modified| modified < self.born) {
            Err("is older than the process, and was left by another with the same pid".to_owned())
        } else {
            Ok(())
        }
    }

    fn read(&mut self, converter: &mut Converter) {
        /// No line is as long, and one that is ends the reading.
        const PIECE_BYTES: usize = 1 << 20;
        /// Ten times the map of a large Node.js server.
        const MOST_BYTES: u64 = 512 << 20;
        let Some(file) = &self.file else { return };
        let length = file.metadata().map_or(0, |file| file.len());
        let mut there = vec![0; self.last_line.len()];
        if file.read_exact_at(&mut there, self.offset - self.last_line.len() as u64).is_err()
            || there != self.last_line
        {
            (self.offset, self.last_line) = (0, Vec::new());
        }
        if length > MOST_BYTES {
            let path = self.path.display();
            self.objection =
                Some(format!("{path} is over 512 MB, so the code that its later lines list has no names."));
        }
        while self.offset < length.min(MOST_BYTES) {
            let mut piece = vec![0; PIECE_BYTES.min((length - self.offset) as usize)];
            let read = file.read_at(&mut piece, self.offset).unwrap_or(0);
            // The last line may be half written.
            let Some(end) = piece[..read].iter().rposition(|&byte| byte == b'\n') else { return };
            converter.name_generated_code(self.process, &piece[..=end]);
            let start = piece[..end].iter().rposition(|&byte| byte == b'\n').map_or(0, |before| before + 1);
            (self.offset, self.last_line) = (self.offset + end as u64 + 1, piece[start..=end].to_vec());
        }
    }
}
