//! Whether the program that is about to be started could load the runtime.
//!
//! A loader that cannot says so on the program's standard error, so this is worked out beforehand.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::AtomicU32;

use super::environment::{self, Writer};
use crate::system::environ::{self, Strings};
use crate::system::session::Session;
use crate::system::sys::{self, File, FileStatus, syscall};
use crate::system::{arch, rights};

/// How a call names the program to start.
#[derive(Clone, Copy)]
pub enum Target {
    Path(*const c_char),
    /// To be searched for along `PATH`, unless it has a slash.
    Name(*const c_char),
    Descriptor(c_int),
    Shell,
}

/// If the program must be started without the runtime, the counter in the header that says why.
///
/// # Safety
/// The target's name must be null or valid, and so must `variables`.
pub unsafe fn obstacle(session: &Session, target: Target, variables: Strings) -> Option<&'static AtomicU32> {
    // SAFETY: the caller vouches for both.
    unsafe {
        // Valgrind's launcher sets this for the tool, which would pass the runtime on to its client.
        if environ::value(variables, "VALGRIND_LAUNCHER").is_some() {
            return Some(&session.header.programs_debugged);
        }
        let can_load = refuses_runtime(target) != Some(true) && can_open_library(session);
        (!can_load).then_some(&session.header.programs_missed)
    }
}

/// The library is one of the recorder's descriptors, which only a process that could debug the
/// recorder may open. `setpriv` and its like keep the right to do so until the very `exec`.
fn can_open_library(session: &Session) -> bool {
    let path = session.library_path();
    sys::status(path).is_some_and(|file| file.inode == session.library_inode)
        && rights::real_user_can_read(path)
        && !rights::runs_as_another()
        && (rights::survives_exec(rights::DEBUG_ANY_PROCESS)
            || (0..64).filter(|bit| session.capabilities >> bit & 1 != 0).all(rights::survives_exec))
}

/// `None` if there is no such file.
unsafe fn refuses_runtime(target: Target) -> Option<bool> {
    // SAFETY: the caller vouches for the name, and libc for its environment.
    unsafe {
        match target {
            Target::Name(name) if !name.is_null() && !CStr::from_ptr(name).to_bytes().contains(&b'/') => {
                let folders = environ::value(environ::current(), "PATH").unwrap_or(c"/bin:/usr/bin");
                let mut folders = folders.to_bytes().split(|&byte| byte == b':');
                folders.find_map(|folder| refuses_in(folder, CStr::from_ptr(name)))
            }
            Target::Name(path) | Target::Path(path) if !path.is_null() => refuses_at(CStr::from_ptr(path)),
            Target::Descriptor(descriptor) => {
                let mut start = [0; START_BYTES];
                syscall!(PREAD, descriptor, &raw mut start, START_BYTES, 0).ok()?;
                Some(is_foreign(&start))
            }
            _ => None,
        }
    }
}

fn refuses_in(folder: &[u8], name: &CStr) -> Option<bool> {
    let parts = [if folder.is_empty() { b"." } else { folder }, b"/", name.to_bytes_with_nul()];
    environment::with_buffer(parts.iter().map(|part| part.len()).sum(), |buffer| {
        Writer(buffer).put(&parts);
        refuses_at(CStr::from_bytes_until_nul(buffer).ok()?)
    })
}

/// Enough for the name of the loader, which comes just after the program headers.
const START_BYTES: usize = 1024;

#[inline(never)]
fn refuses_at(path: &CStr) -> Option<bool> {
    let (mut file, mut start) = read_start(path)?;
    if let Some(line) = start.strip_prefix(b"#!") {
        let interpreter = line.trim_ascii_start().split(u8::is_ascii_whitespace).next()?;
        let mut name = [0; 256];
        Writer(&mut name).put(&[interpreter]);
        (file, start) = read_start(CStr::from_bytes_until_nul(&name).ok()?)?;
    }
    Some(is_foreign(&start) || rights::would_raise(file))
}

fn read_start(path: &CStr) -> Option<(FileStatus, [u8; START_BYTES])> {
    let mut start = [0; START_BYTES];
    let status = sys::status(path).filter(FileStatus::is_regular)?;
    File::open(path, File::READ).map(|file| file.read_at(&mut start, 0));
    Some((status, start))
}

/// Whether the program is for another processor, word size or C library.
fn is_foreign(start: &[u8; START_BYTES]) -> bool {
    const BITS_64: u8 = 2;
    let is_native = start[4] == BITS_64 && start[18..20] == [arch::ELF_MACHINE, 0];
    start.starts_with(b"\x7fELF") && (!is_native || start.windows(8).any(|text| text == b"/ld-musl"))
}
