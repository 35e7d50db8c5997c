//! One program image while it lives: its mappings, and the files behind them.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::capture::files::{self, Sink};
use crate::capture::procfs::Task;
use crate::capture::root::Root;
use crate::convert::event::{Mapping, Moment, ProcessKey, RunAddr};
use crate::convert::objects::{self, FileVersion, ObjectId};
use crate::convert::unwind::Abi;
use crate::protocol::MapsLine;

/// A range of code, as a record or a line of `maps` gives it.
pub struct Mapped<'a> {
    pub addresses: Range<u64>,
    pub offset: u64,
    pub inode: u64,
    pub path: &'a [u8],
}

pub struct LiveProcess {
    pub key: ProcessKey,
    pub pid: u32,
    /// When the image began; 0 if that was before we attached.
    pub started_ns: u64,
    pub threads: usize,
    /// `None` until its executable is known.
    executable: Option<(RunAddr, Abi)>,
    /// Its `mem` in `/proc`, once a blocked thread has needed it.
    pub memory: Option<File>,
    /// Its own or its parent's, for when it is gone before its records are read.
    pub root: Root,
}

impl LiveProcess {
    pub fn new(key: ProcessKey, pid: u32, started_ns: u64, root: Root) -> Self {
        Self { key, pid, started_ns, threads: 0, executable: None, memory: None, root }
    }

    pub fn abi(&self) -> Abi {
        self.executable.map_or(Abi::Native, |(_, abi)| abi)
    }

    /// Makes this a copy of the process that forked it.
    pub fn inherit(&mut self, parent: &Self, sink: &mut Sink) {
        self.executable = parent.executable;
        sink.converter.copy_code(parent.key, self.key);
    }

    /// Takes in what thread `tid` has mapped. After `exec`, the first file is the executable.
    pub fn map(&mut self, tid: u32, mapped: &Mapped, sink: &mut Sink) {
        let (object, offset) = self.object(&Task::thread(self.pid, tid), mapped, sink);
        let addresses = RunAddr(mapped.addresses.start)..RunAddr(mapped.addresses.end);
        if self.executable.is_none() && mapped.inode != 0 {
            let code = sink.converter.objects()[object].code.as_ref();
            let is_narrow = code.is_some_and(|code| code.image.layout().word_size == 4);
            self.executable = Some((addresses.start, if is_narrow { Abi::I386 } else { Abi::Native }));
            sink.converter.locate_executable(self.key, addresses.start);
        }
        let mapping = Mapping { addresses, offset, object, moment: Moment::Now, id: None };
        sink.converter.map(self.key, &mapping);
    }

    /// Takes in all the code that the process has now, as thread `tid` sees it.
    pub fn read_maps(&mut self, tid: u32, sink: &mut Sink) {
        let task = Task::thread(self.pid, tid);
        let mut maps = std::fs::read(task.file("maps")).unwrap_or_default();
        let mut all: Vec<_> = maps.split_mut(|&byte| byte == b'\n').filter_map(parse_code_line).collect();
        let start_of_code = task.start_of_code().unwrap_or(0);
        all.sort_by_key(|mapped| !mapped.addresses.contains(&start_of_code));
        all.iter().for_each(|mapped| self.map(tid, mapped, sink));
    }

    /// The file whose code this is, and the offset of that code in it.
    fn object(&self, task: &Task, mapped: &Mapped, sink: &mut Sink) -> (ObjectId, u64) {
        let (files, objects, offset) = (&mut *sink.files, sink.converter.objects(), mapped.offset);
        let path = if mapped.path == b"//anon" { b"" } else { mapped.path };
        if path == b"[vdso]" && self.abi() == Abi::I386 {
            return (
                files.narrow_vdso(objects, || read(task, &mapped.addresses)).unwrap_or(objects::UNKNOWN),
                offset,
            );
        }
        if let Some((found, version)) = self.find_file(task, mapped) {
            return (files.open_elsewhere(objects, path, &found, version), offset);
        }
        // No file has this version, so whatever is at that path in our own view is not taken for it.
        let version =
            FileVersion { inode: if path.ends_with(DELETED) { 0 } else { mapped.inode }, modified_ns: 0 };
        let addresses = RunAddr(mapped.addresses.start)..RunAddr(mapped.addresses.end);
        files.open(objects, &files::Mapped { pid: self.pid, addresses, offset, path, version })
    }

    /// Our way to the very file that is mapped.
    fn find_file(&self, task: &Task, mapped: &Mapped) -> Option<(PathBuf, FileVersion)> {
        let path = Path::new(OsStr::from_bytes(mapped.path));
        let below_root = path
            .strip_prefix("/")
            .ok()
            .filter(|_| mapped.inode != 0 && !mapped.path.starts_with(b"/memfd:"))?;
        let Range { start, end } = mapped.addresses;
        let in_own_view = task.file("root").join(below_root);
        let candidates = [
            in_own_view.clone(),
            self.root.join(path),
            // Under `chroot`, `maps` gives a path from our root.
            path.to_owned(),
            task.file("exe"),
            // This reaches a library that has been deleted or upgraded, but only for root.
            task.file(format!("map_files/{start:x}-{end:x}")),
        ];
        let file = |path: PathBuf| Some((path.metadata().ok().filter(|file| file.is_file())?, path));
        let same = candidates.into_iter().filter_map(file).find(|(file, _)| file.ino() == mapped.inode);
        let (file, path) = same.or_else(|| file(in_own_view).filter(|(_, path)| is_overlay(path)))?;
        Some((path, FileVersion::of(&file)))
    }
}

const DELETED: &[u8] = b" (deleted)";

/// A mapping there can show the inode of the layer below, which is not the one that `stat` gives.
fn is_overlay(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|system| system.f_type == libc::OVERLAYFS_SUPER_MAGIC)
}

fn parse_code_line(text: &mut [u8]) -> Option<Mapped<'_>> {
    let length = MapsLine::unescape(text);
    let line = MapsLine::parse(&text[..length]).filter(|line| line.executable)?;
    let inode = str::from_utf8(text.split(|&byte| byte == b' ').nth(4)?).ok()?.parse().ok()?;
    Some(Mapped { addresses: line.start..line.end, offset: line.offset, inode, path: line.path })
}

fn read(task: &Task, addresses: &Range<u64>) -> Option<Vec<u8>> {
    let mut bytes = vec![0; (addresses.end - addresses.start) as usize];
    File::open(task.file("mem")).ok()?.read_exact_at(&mut bytes, addresses.start).ok()?;
    Some(bytes)
}
