//! Finding and opening the files whose code a process has mapped.

mod layout;
mod moved;
mod rebuilt;

use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use rustc_hash::FxHashMap;

use self::layout::{Layout, Line};
use super::preload::embedded;
use super::procfs::Task;
use crate::convert::Converter;
use crate::convert::event::RunAddr;
use crate::convert::objects::{FileVersion, ObjectId, Objects, Owner};
use crate::profile::GENERATED_CODE;
use crate::protocol::MapsLine;
use crate::symbols::Image;

/// Where events go.
pub struct Sink<'a, 'b> {
    pub converter: &'a mut Converter<'b>,
    pub files: &'a mut Files,
}

/// Which object each file has become, so that it is opened once.
pub struct Files {
    opened: FxHashMap<(Vec<u8>, FileVersion), ObjectId>,
    layout: Layout,
}

/// Code that process `pid` has mapped.
pub struct Mapped<'a> {
    pub pid: u32,
    pub addresses: Range<RunAddr>,
    pub offset: u64,
    /// As `maps` has it.
    pub path: &'a [u8],
    /// That of the file which was at that path at the time, or the default if there was none.
    pub version: FileVersion,
}

impl Files {
    pub fn new() -> Self {
        // `Code::was_overwritten` keeps what is then read out of the profile.
        crate::sys::recording::read_shrunk_files_as_zeros();
        Self { opened: FxHashMap::default(), layout: Layout::default() }
    }

    /// The file whose code this is, and the offset of that code in it.
    pub fn open(&mut self, objects: &mut Objects, mapped: &Mapped) -> (ObjectId, u64) {
        if mapped.path == super::preload::patching::PLANS_IN_MAPS {
            let add = || objects.add("[arcprof]".to_owned(), None, FileVersion::default(), Owner::Stubs);
            return (
                *self.opened.entry((mapped.path.to_owned(), FileVersion::default())).or_insert_with(add),
                mapped.offset,
            );
        }
        let object = self.open_file(objects, mapped);
        let original = objects[object].code.is_none().then(|| self.original_of(objects, mapped)).flatten();
        original.unwrap_or((object, mapped.offset))
    }

    fn open_file(&mut self, objects: &mut Objects, mapped: &Mapped) -> ObjectId {
        let &Mapped { pid, path, version, .. } = mapped;
        let is_runtime = path == embedded::LIBRARY_IN_MAPS;
        let Some(name) = path.strip_suffix(b" (deleted)").filter(|_| version.inode == 0 && !is_runtime)
        else {
            return self.open_named(objects, path, version);
        };
        let name = Path::new(OsStr::from_bytes(name));
        let lines =
            self.layout.around(pid, mapped.addresses.start.0, path).map_or(&[][..], |(lines, _)| lines);
        let inode = lines.last().map_or(0, |line| line.inode);
        // Our own mapping of a file keeps its inode from being used again.
        let as_it_was = self.opened.iter().filter(|&((path, version), &object)| {
            version.inode == inode && path == name.as_os_str().as_bytes() && objects[object].code.is_some()
        });
        if let Some(&object) = as_it_was.map(|(_, object)| object).max() {
            return object;
        }
        let file = find_deleted(path, pid, lines.last());
        // Any number of memfds can have one name.
        let version = FileVersion { inode, ..version };
        let version = file.as_ref().map_or(version, |(_, found)| *found);
        *self.opened.entry((path.to_owned(), version)).or_insert_with(|| {
            let image = match file {
                Some((file, _)) => Image::from_file(file, name).ok(),
                None => from_memory(pid, lines)
                    .and_then(|bytes| Image::from_bytes(&name.to_string_lossy(), bytes).ok()),
            };
            objects.add(name.to_string_lossy().into_owned(), image, version, Owner::Program)
        })
    }

    pub fn open_named(&mut self, objects: &mut Objects, path: &[u8], version: FileVersion) -> ObjectId {
        *self.opened.entry((path.to_owned(), version)).or_insert_with(|| {
            let (name, is_runtime) = (Path::new(OsStr::from_bytes(path)), path == embedded::LIBRARY_IN_MAPS);
            let image = match path {
                _ if is_runtime => Image::from_bytes("[arcprof]", embedded::LIBRARY.to_vec()).ok(),
                b"[vdso]" => own_vdso().and_then(|bytes| Image::from_bytes("[vdso]", bytes).ok()),
                _ => {
                    let file = open_regular(name).filter(|(_, found)| *found == version);
                    file.and_then(|(file, _)| Image::from_file(file, name).ok())
                }
            };
            let name =
                if path.is_empty() { GENERATED_CODE.to_owned() } else { name.to_string_lossy().into_owned() };
            objects.add(name, image, version, if is_runtime { Owner::Runtime } else { Owner::Program })
        })
    }

    /// The file of which this code is a copy, if it lies where that file's own code was loaded.
    fn original_of(&mut self, objects: &mut Objects, copy: &Mapped) -> Option<(ObjectId, u64)> {
        let (before, after) = self.layout.around(copy.pid, copy.addresses.start.0, copy.path)?;
        let next = after.iter().find(|line| line.path.starts_with(b"/") && line.path != copy.path);
        // The first mapping of a file is never after its code. In a small file, later ones have offset 0 too.
        let next = next
            .filter(|line| line.offset > 0 || before.iter().any(|other| other.path == line.path))?
            .clone();
        let version = std::fs::metadata(OsStr::from_bytes(&next.path)).map(|file| FileVersion::of(&file));
        let addresses = RunAddr(next.addresses.start)..RunAddr(next.addresses.end);
        let rest = Mapped {
            addresses,
            offset: next.offset,
            path: &next.path,
            version: version.unwrap_or_default(),
            ..*copy
        };
        let object = self.open_file(objects, &rest);
        let file = objects[object].code.as_ref()?.image.bytes();
        Some((object, moved::offset_in(file, &next, &(copy.addresses.start.0..copy.addresses.end.0))?))
    }

    /// The file that a process knows as `path`, and that we reach as `found`.
    pub fn open_elsewhere(
        &mut self,
        objects: &mut Objects,
        path: &[u8],
        found: &Path,
        version: FileVersion,
    ) -> ObjectId {
        *self.opened.entry((path.to_owned(), version)).or_insert_with(|| {
            let name = Path::new(OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)));
            let file = open_regular(found).filter(|(_, opened)| *opened == version);
            let image = file.and_then(|(file, _)| Image::from_file(file, name).ok());
            objects.add(name.to_string_lossy().into_owned(), image, version, Owner::Program)
        })
    }

    /// The vDSO of 32-bit processes, which is not ours. `read` is asked for it until one gives it.
    pub fn narrow_vdso(
        &mut self,
        objects: &mut Objects,
        read: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Option<ObjectId> {
        Some(match self.opened.entry((b"[32-bit vdso]".to_vec(), FileVersion::default())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let image = Image::from_bytes("[vdso]", read()?).ok()?;
                *new.insert(objects.add(
                    "[vdso]".to_owned(),
                    Some(image),
                    FileVersion::default(),
                    Owner::Program,
                ))
            }
        })
    }

    /// The program that the user named, if it is an executable and not a script.
    pub fn open_program(&mut self, objects: &mut Objects, path: &Path) -> Option<ObjectId> {
        let version = FileVersion::of(&path.metadata().ok()?);
        let id = self.open_named(objects, path.canonicalize().ok()?.as_os_str().as_bytes(), version);
        objects[id].code.is_some().then_some(id)
    }
}

pub fn open_regular(path: &Path) -> Option<(File, FileVersion)> {
    path.metadata().ok().filter(Metadata::is_file)?;
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let version = FileVersion::of(&file.metadata().ok()?);
    Some((file, version))
}

/// A deleted file can still be opened if it is the process's executable or is open in it, and by root
/// through its mapping, `line`.
fn find_deleted(path: &[u8], pid: u32, line: Option<&Line>) -> Option<(File, FileVersion)> {
    let process = Task::process(pid);
    let mapping = line
        .map(|line| process.file(format!("map_files/{:x}-{:x}", line.addresses.start, line.addresses.end)));
    let descriptors = process.file("fd").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let links = mapping.into_iter().chain([process.file("exe")]).chain(descriptors);
    let mut files = links
        .filter(|link| link.read_link().is_ok_and(|target| target.as_os_str().as_bytes() == path))
        .filter_map(|link| open_regular(&link));
    // Only a memfd is sure to have the same inode in `maps`: an overlay has two for each file.
    let inode = line.filter(|_| path.starts_with(b"/memfd:")).map(|line| line.inode);
    files.find(|(_, version)| inode.is_none_or(|inode| inode == version.inode))
}

/// What can be had of the file of the last of `lines`, of which an earlier one has the start.
fn from_memory(pid: u32, lines: &[Line]) -> Option<Vec<u8>> {
    let inode = lines.last()?.inode;
    let first =
        lines.iter().rev().filter(|line| line.inode != 0).take_while(|line| line.inode == inode).last()?;
    rebuilt::file_at(&File::open(Task::process(pid).file("mem")).ok()?, first.addresses.start)
}

/// The kernel gives every 64-bit process the same one.
fn own_vdso() -> Option<Vec<u8>> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let line =
        maps.split(|&byte| byte == b'\n').filter_map(MapsLine::parse).find(|line| line.path == b"[vdso]")?;
    let mut bytes = vec![0; (line.end - line.start) as usize];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, line.start).ok()?;
    Some(bytes)
}
