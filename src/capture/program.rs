//! Finding out, before it runs, whether and how a program can be recorded.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::{Architecture, Object, ObjectSection};
use rustix::fs::{Access, StatVfsMountFlags, access, getxattr, statvfs};
use rustix::process::{getgid, getuid};

use crate::capture::Failure;
use crate::convert::unwind;
use crate::error::Error;
use crate::protocol;
use crate::symbols::Image;

pub const RELINK: &str = "link it again with `$(arcprof link-flags)` added to the command";
const USE_GMON: &str = "build it with -pg, run it by itself, then use `arcprof report PROGRAM gmon.out`";

#[derive(Clone)]
pub struct Program {
    pub path: PathBuf,
    pub method: Method,
}

#[derive(Clone, Copy)]
pub enum Method {
    /// Preloaded, or linked into a static program.
    Runtime { has_address_sanitizer: bool },
    /// With `writes_gmon`, it is a `-pg` program, whose C library counts its calls.
    PerfEvents { obstacle: Obstacle, writes_gmon: bool },
}

/// Why the runtime cannot be in a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Narrow,
    Musl,
    Static,
    /// It has a loader, but manages signals and threads by itself, as Go does without cgo.
    BypassesLibc,
}

impl Obstacle {
    pub fn of(image: &Image) -> Option<Self> {
        let has_loader = holds(image, ".interp", "/");
        if image.layout().word_size == 4 {
            Some(Self::Narrow)
        } else if holds(image, ".interp", "/ld-musl") {
            Some(Self::Musl)
        } else if has_loader {
            let bypasses =
                image.needed_libraries().is_empty() || image.is_go() && !image.imports(&["sigaction"]);
            bypasses.then_some(Self::BypassesLibc)
        } else {
            // The dynamic loader looks static, but preloads like any other program when run by name.
            let has_runtime = holds(image, ".dynstr", "_rtld_global")
                || holds(image, ".rodata", "/proc/thread-self/maps")
                    && holds(image, ".rodata", protocol::SESSION_VARIABLE);
            (!has_runtime && image.facts().is_static).then_some(Self::Static)
        }
    }

    /// What follows "it".
    pub fn cause(self) -> &'static str {
        match self {
            Self::Narrow => "is a 32-bit program",
            Self::Musl => "uses the musl C library",
            Self::Static => "is statically linked",
            Self::BypassesLibc => "does not use the C library",
        }
    }

    /// How to do without perf events.
    pub fn remedy(self) -> String {
        match self {
            Self::Narrow => format!("build it for 64 bits, or {USE_GMON}"),
            Self::Musl => "build it against glibc".to_owned(),
            Self::Static => format!("link it dynamically, or {RELINK}"),
            Self::BypassesLibc => {
                "link it against glibc (for Go, with -ldflags=-linkmode=external)".to_owned()
            }
        }
    }
}

fn holds(image: &Image, section: &str, text: &str) -> bool {
    let file = object::File::parse(image.bytes()).ok();
    let bytes = file.and_then(|file| file.section_by_name(section)?.data().ok()).unwrap_or_default();
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

impl Program {
    /// Refuses a program that the preloaded runtime cannot be in, unless it is Go's. That would be left
    /// alone in any case, and a finding says so.
    pub fn check_patchable(&self) -> Result<(), Error> {
        let image = Image::open(&self.path).ok();
        let cause = match self.method {
            _ if image.as_ref().is_some_and(Image::is_go) => return Ok(()),
            Method::PerfEvents { obstacle, .. } => obstacle.cause(),
            Method::Runtime { .. }
                if image.is_some_and(|image| image.facts().is_static && image.holds_runtime()) =>
            {
                "is statically linked"
            }
            Method::Runtime { .. } => return Ok(()),
        };
        let remedy =
            "link it dynamically against glibc for 64 bits, or build it with -pg and leave --count out";
        Err(Error::in_file(&self.path, format_args!("it {cause}, so --count cannot patch it; {remedy}")))
    }

    pub fn examine(name: &OsStr) -> Result<Self, Failure> {
        let path = find(name)?;
        // A script's interpreter is taken on trust, and so is a file that may be run but not read.
        let image = Image::open(&path).ok().filter(|image| !image.is_pe());
        let method = match &image {
            Some(image) => method(image).map_err(|why| Error::in_file(&path, why))?,
            None => Method::Runtime { has_address_sanitizer: false },
        };
        if let Some(privilege) = privilege(&path) {
            let cause = format!("it {privilege}, so the loader would refuse to preload the runtime");
            let remedy = "record a copy of it made with `cp`, as the user whose rights it needs";
            return Err(Error::in_file(&path, format_args!("{cause}; {remedy}")).into());
        }
        Ok(Self { path, method })
    }
}

/// The file that `execvp` will run.
fn find(name: &OsStr) -> Result<PathBuf, Failure> {
    let name = Path::new(name);
    let has_folder = name.as_os_str().as_encoded_bytes().contains(&b'/');
    let folders = std::env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    let candidates: Vec<_> = if has_folder {
        vec![name.into()]
    } else {
        std::env::split_paths(&folders).map(|folder| folder.join(name)).collect()
    };
    if let Some(path) =
        candidates.iter().find(|path| path.is_file() && access(*path, Access::EXEC_OK).is_ok())
    {
        return Ok(path.clone());
    }
    if let Some(path) = candidates.iter().find(|path| path.is_file() || has_folder && path.exists()) {
        let why = if path.is_dir() {
            "it is a folder; name the program in it"
        } else {
            "it is not executable; run `chmod +x` on it, or name its interpreter first"
        };
        return Err(Failure::NotRunnable(Error::in_file(path, why)));
    }
    let why = match (has_folder, name.is_file()) {
        (true, _) => "no such program; check the path, or build it first".to_owned(),
        (false, true) => {
            format!("no such program in PATH; for the one in this folder, write ./{}", name.display())
        }
        (false, false) => "no such program in PATH; check the name, or give its path".to_owned(),
    };
    Err(Failure::NotFound(Error::in_file(name, why)))
}

/// The error reads "cause; remedy".
fn method(image: &Image) -> Result<Method, String> {
    let is_narrow_twin = (unwind::MACHINE, image.machine()) == (Architecture::X86_64, Architecture::I386);
    if image.machine() != unwind::MACHINE && !is_narrow_twin {
        return Err(format!(
            "it is for another processor ({:?}); record it on one, or {USE_GMON}",
            image.machine()
        ));
    }
    Ok(match Obstacle::of(image) {
        Some(obstacle) => Method::PerfEvents { obstacle, writes_gmon: image.facts().linked_with_pg },
        None => Method::Runtime { has_address_sanitizer: holds(image, ".dynstr", "libasan.so") },
    })
}

/// What would put the loader in its secure mode, for this user.
fn privilege(path: &Path) -> Option<&'static str> {
    const SET_USER: u32 = 0o4000;
    const SET_GROUP: u32 = 0o2010;
    let file = path.metadata().ok()?;
    let is_honoured = !statvfs(path).ok()?.f_flag.contains(StatVfsMountFlags::NOSUID)
        && !rustix::thread::no_new_privs().unwrap_or(false);
    if !is_honoured {
        None
    } else if file.mode() & SET_USER != 0 && file.uid() != getuid().as_raw() {
        Some("is setuid")
    } else if file.mode() & SET_GROUP == SET_GROUP && file.gid() != getgid().as_raw() {
        Some("is setgid")
    } else if !getuid().is_root() && getxattr(path, "security.capability", &mut [0; 64]).is_ok() {
        Some("has file capabilities")
    } else {
        None
    }
}
