//! Finding and opening the files whose code a process has mapped.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use rustc_hash::FxHashMap;

use super::preload::embedded;
use super::procfs::Task;
use crate::convert::objects::{FileVersion, ObjectId, Objects, Owner};
use crate::protocol::MapsLine;
use crate::symbols::Image;

/// Which object each file has become, so that it is opened once.
pub struct Files(FxHashMap<(Vec<u8>, FileVersion), ObjectId>);

impl Files {
    pub fn new() -> Self {
        // `Code::was_overwritten` keeps what is then read out of the profile.
        crate::sys::recording::read_shrunk_files_as_zeros();
        Self(FxHashMap::default())
    }

    /// The file of a mapping in process `pid`, whose `maps` calls it `path`. `version` is that of the
    /// file which was at that path at the time, or the default if there was none.
    pub fn open(&mut self, objects: &mut Objects, path: &[u8], version: FileVersion, pid: u32) -> ObjectId {
        let is_runtime = path == embedded::LIBRARY_IN_MAPS;
        let deleted = path.strip_suffix(b" (deleted)").filter(|_| version.inode == 0 && !is_runtime);
        let open_deleted = deleted.and_then(|_| find_deleted(path, pid));
        let expected = open_deleted.as_ref().map_or(version, |(_, found)| *found);
        *self.0.entry((path.to_owned(), expected)).or_insert_with(|| {
            let name = Path::new(OsStr::from_bytes(deleted.unwrap_or(path)));
            let image = match path {
                _ if is_runtime => Image::from_bytes("[arcprof]", embedded::LIBRARY.to_vec()).ok(),
                b"[vdso]" => own_vdso().and_then(|bytes| Image::from_bytes("[vdso]", bytes).ok()),
                _ => {
                    let file =
                        open_deleted.or_else(|| open_regular(name)).filter(|(_, found)| *found == expected);
                    file.and_then(|(file, _)| Image::from_file(file, name).ok())
                }
            };
            let name = if path.is_empty() {
                "[generated code]".to_owned()
            } else {
                name.to_string_lossy().into_owned()
            };
            objects.add(name, image, expected, if is_runtime { Owner::Runtime } else { Owner::Program })
        })
    }

    /// The program that the user named, if it is an executable and not a script.
    pub fn open_program(&mut self, objects: &mut Objects, path: &Path) -> Option<ObjectId> {
        let version = FileVersion::of(&path.metadata().ok()?);
        let id = self.open(objects, path.canonicalize().ok()?.as_os_str().as_bytes(), version, 0);
        objects[id].code.is_some().then_some(id)
    }
}

fn open_regular(path: &Path) -> Option<(File, FileVersion)> {
    path.metadata().ok().filter(Metadata::is_file)?;
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let version = FileVersion::of(&file.metadata().ok()?);
    Some((file, version))
}

/// A deleted file can still be opened if it is the process's executable, or open in it.
fn find_deleted(path: &[u8], pid: u32) -> Option<(File, FileVersion)> {
    let process = Task::process(pid);
    let descriptors = process.file("fd").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut links = std::iter::once(process.file("exe")).chain(descriptors);
    open_regular(
        &links.find(|link| link.read_link().is_ok_and(|target| target.as_os_str().as_bytes() == path))?,
    )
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
