//! Finding out, before it runs, whether and how a program can be recorded.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};
use rustix::fs::{Access, StatVfsMountFlags, access, getxattr, statvfs};
use rustix::process::{getgid, getuid};

use crate::capture::Failure;
use crate::convert::unwind;
use crate::error::Error;
use crate::profile::Clock;
use crate::protocol;
use crate::symbols::Image;

pub const RELINK: &str = "link it again with `$(arcprof link-flags)` added to the command";
const USE_GMON: &str = "build it with -pg, run it by itself, then use `arcprof report PROGRAM gmon.out`";

pub struct Program {
    pub path: PathBuf,
    pub method: Method,
}

#[derive(Clone, Copy)]
pub enum Method {
    /// Preloaded, or linked into a static program.
    Runtime { has_address_sanitizer: bool },
    /// A static `-pg` program writes its own profile.
    GmonFile,
}

impl Program {
    pub fn examine(name: &OsStr, clock: Clock) -> Result<Self, Failure> {
        let path = find(name)?;
        // A script's interpreter is taken on trust, and so is a file that may be run but not read.
        let image = Image::open(&path).ok().filter(|image| !image.is_pe());
        let method = match &image {
            Some(image) => method(image, clock).map_err(|why| Error::in_file(&path, why))?,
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
fn method(image: &Image, clock: Clock) -> Result<Method, String> {
    if image.layout().word_size == 4 {
        return Err(format!(
            "it is a 32-bit program, and the runtime is 64-bit only; build it for 64 bits, or {USE_GMON}"
        ));
    }
    if image.machine() != unwind::MACHINE {
        return Err(format!(
            "it is for another processor ({:?}); record it on one, or {USE_GMON}",
            image.machine()
        ));
    }
    let file = object::File::parse(image.bytes())
        .map_err(|cause| format!("it is damaged ({cause}); build it again"))?;
    let holds = |section: &str, text: &str| {
        let bytes = file.section_by_name(section).and_then(|section| section.data().ok()).unwrap_or_default();
        bytes.windows(text.len()).any(|window| window == text.as_bytes())
    };
    if holds(".interp", "/ld-musl") {
        return Err(
            "it uses the musl C library, and the runtime needs glibc; build it against glibc".to_owned()
        );
    }
    // The dynamic loader looks static, but preloads like any other program when run by name.
    let is_loader = holds(".dynstr", "_rtld_global") && !holds(".interp", "/");
    if is_loader
        || !image.facts().is_static
        || holds(".rodata", "/proc/thread-self/maps") && holds(".rodata", protocol::SESSION_VARIABLE)
    {
        return Ok(Method::Runtime { has_address_sanitizer: holds(".dynstr", "libasan.so") });
    }
    if image.facts().linked_with_pg && clock == Clock::Cpu {
        return Ok(Method::GmonFile);
    }
    Err(format!(
        "it is statically linked, so the runtime cannot be preloaded; link it dynamically, or {RELINK} \
         (if it only starts other programs, record `env {}`)",
        image.path().display()
    ))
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
