//! The compiled runtime, which the binary carries within it.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use object::{Object, ObjectSymbol};
use rustix::fs::{MemfdFlags, Mode, SealFlags, fchmod, fcntl_add_seals, memfd_create};

use crate::capture::StaticRuntime;
use crate::error::{Error, Result};

pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.so"));
const OBJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/arcprof_runtime.o"));
const ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.a"));

const LIBRARY_NAME: &str = "arcprof-runtime";
/// How the kernel lists it.
pub const LIBRARY_IN_MAPS: &[u8] = b"/memfd:arcprof-runtime (deleted)";

/// A file that exists in memory only. Other processes reach it through this one's descriptor in
/// `/proc`, which is closed to other users and is on no mount that could forbid execution.
pub struct MemoryFile {
    pub file: File,
    pub path: String,
}

impl MemoryFile {
    /// `fill` gives it its contents, after which `seals` fix them.
    pub fn create(name: &str, seals: SealFlags, fill: impl FnOnce(&File) -> io::Result<()>) -> Result<Self> {
        let create = || -> io::Result<File> {
            let file = File::from(memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
            fchmod(&file, Mode::RUSR | Mode::WUSR)?;
            fill(&file)?;
            fcntl_add_seals(&file, seals | SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
            Ok(file)
        };
        let file = create().map_err(no_shared_memory)?;
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        let inode = |found: io::Result<std::fs::Metadata>| found.ok().map(|found| found.ino());
        if inode(std::fs::metadata(&path)) != inode(file.metadata()) {
            return Err(Error::in_file(
                path.as_ref(),
                "it does not lead to this process; mount a /proc for this pid namespace",
            ));
        }
        Ok(Self { file, path })
    }
}

pub fn no_shared_memory(cause: io::Error) -> Error {
    Error::new(format_args!(
        "cannot set up shared memory for the recording: {cause}; free some memory, and check `ulimit -f` and `ulimit -v`"
    ))
}

/// The library to preload, sealed so that no one can change it.
pub struct Library(MemoryFile);

impl Library {
    pub fn new() -> Result<Self> {
        MemoryFile::create(LIBRARY_NAME, SealFlags::WRITE, |mut file| file.write_all(LIBRARY)).map(Self)
    }

    pub fn path(&self) -> &str {
        &self.0.path
    }

    pub fn inode(&self) -> u64 {
        self.0.file.metadata().map_or(0, |metadata| metadata.ino())
    }

    /// Whether `path` is some recorder's library.
    pub fn is_runtime(path: &Path) -> bool {
        path.read_link().is_ok_and(|target| target.as_os_str().as_encoded_bytes() == LIBRARY_IN_MAPS)
    }
}

pub fn static_runtime() -> Result<StaticRuntime> {
    let object = object::File::parse(OBJECT)
        .map_err(|cause| Error::new(format_args!("this arcprof is damaged ({cause}); install it again")))?;
    let mut wrapped: Vec<_> = object
        .symbols()
        .filter_map(|symbol| Some(symbol.name().ok()?.strip_prefix("__wrap_")?.to_owned()))
        .collect();
    wrapped.sort();
    Ok(StaticRuntime { archive: ARCHIVE, wrapped })
}
