//! Following the program into the programs that it starts.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::Ordering::Relaxed;

use super::environment::{self, Environment, Writer};
use crate::measure::life;
use crate::state::process;
use crate::system::arch;
use crate::system::environ::{self, Strings};
use crate::system::session::{self, Session};
use crate::system::sys::{self, File};

/// How a call names the program to start.
#[derive(Clone, Copy)]
enum Target {
    Path(*const c_char),
    /// To be searched for along `PATH`, unless it has a slash.
    Name(*const c_char),
    Unknown,
}

wrappers! {
    fn execve(path: *const c_char, arguments: Strings, variables: Strings) -> c_int {
        replace(Target::Path(path), variables, |variables| real::execve(path, arguments, variables))
    }

    fn execv(path: *const c_char, arguments: Strings) -> c_int {
        execve(path, arguments, environ::current())
    }

    fn execvpe(name: *const c_char, arguments: Strings, variables: Strings) -> c_int {
        replace(Target::Name(name), variables, |variables| real::execvpe(name, arguments, variables))
    }

    fn execvp(name: *const c_char, arguments: Strings) -> c_int {
        execvpe(name, arguments, environ::current())
    }

    fn fexecve(descriptor: c_int, arguments: Strings, variables: Strings) -> c_int {
        replace(Target::Unknown, variables, |variables| real::fexecve(descriptor, arguments, variables))
    }

    fn posix_spawn(pid: usize, path: *const c_char, actions: usize, attributes: usize, arguments: Strings, variables: Strings) -> c_int {
        launch(Target::Path(path), variables, |variables| real::posix_spawn(pid, path, actions, attributes, arguments, variables))
    }

    fn posix_spawnp(pid: usize, name: *const c_char, actions: usize, attributes: usize, arguments: Strings, variables: Strings) -> c_int {
        launch(Target::Name(name), variables, |variables| real::posix_spawnp(pid, name, actions, attributes, arguments, variables))
    }

    fn system(command: *const c_char) -> c_int {
        launch_shell(command, |command| real::system(command))
    }

    fn popen(command: *const c_char, mode: *const c_char) -> usize {
        launch_shell(command, |command| real::popen(command, mode))
    }
}

/// Declares the forms of `exec` that list their arguments, in terms of those that take an array.
macro_rules! listing_forms {
    ($($name:ident => $target:path),*) => {$(
        #[unsafe(naked)]
        #[cfg_attr(static_link, unsafe(export_name = concat!("__wrap_", stringify!($name))))]
        #[cfg_attr(not(static_link), unsafe(no_mangle))]
        unsafe extern "C" fn $name() {
            super::arch::gather_arguments!($target)
        }
    )*};
}

listing_forms!(execl => execv, execlp => execvp, execle => execv_with_trailing_environment);

unsafe extern "C" fn execv_with_trailing_environment(path: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: by the contract of `execle`, the environment follows the arguments' null pointer.
    unsafe { execve(path, arguments, *arguments.add(environ::entries(arguments).count() + 1).cast()) }
}

/// `launch`, for a program that takes this one's place.
unsafe fn replace(target: Target, variables: Strings, real: impl FnOnce(Strings) -> c_int) -> c_int {
    // SAFETY: the caller's promises are the same.
    life::replacing(|| unsafe { launch(target, variables, real) })
}

/// Calls `real` with the environment that the next program should have.
///
/// # Safety
/// The target's name and `variables` must be valid.
unsafe fn launch(target: Target, variables: Strings, real: impl FnOnce(Strings) -> c_int) -> c_int {
    let Some(session) = session::get() else { return real(variables) };
    // SAFETY: the caller vouches for both.
    let (environment, recorded) =
        unsafe { (Environment::new(session, variables), can_record(session, target)) };
    if environment.needs_change(recorded) { environment.with_change(recorded, real) } else { real(variables) }
}

/// # Safety
/// `command` must be null or valid.
unsafe fn launch_shell<T>(command: *const c_char, real: impl FnOnce(*const c_char) -> T) -> T {
    let Some(session) = session::get().filter(|_| !command.is_null()) else { return real(command) };
    // SAFETY: libc keeps its environment valid, and the caller vouches for the command.
    unsafe {
        let environment = Environment::new(session, environ::current());
        let recorded = can_record(session, Target::Unknown);
        if environment.needs_change(recorded) {
            environment.with_shell_change(recorded, CStr::from_ptr(command), real)
        } else {
            real(command)
        }
    }
}

/// # Safety
/// The target's name must be null or valid.
unsafe fn can_record(session: &Session, target: Target) -> bool {
    if process::recording().is_none() {
        return false;
    }
    // SAFETY: the caller vouches for the name, and libc for its environment.
    let is_foreign = unsafe {
        match target {
            Target::Name(name) if !name.is_null() && !CStr::from_ptr(name).to_bytes().contains(&b'/') => {
                let folders = environ::value(environ::current(), "PATH").unwrap_or(c"/bin:/usr/bin");
                folders
                    .to_bytes()
                    .split(|&byte| byte == b':')
                    .find_map(|folder| is_foreign_in(folder, CStr::from_ptr(name)))
            }
            Target::Name(path) | Target::Path(path) if !path.is_null() => is_foreign(CStr::from_ptr(path)),
            _ => None,
        }
    };
    let possible = is_foreign != Some(true) && session.can_reach_library();
    if !possible {
        session.header.programs_missed.fetch_add(1, Relaxed);
    }
    possible
}

fn is_foreign_in(folder: &[u8], name: &CStr) -> Option<bool> {
    let parts = [if folder.is_empty() { b"." } else { folder }, b"/", name.to_bytes_with_nul()];
    environment::with_buffer(parts.iter().map(|part| part.len()).sum(), |buffer| {
        Writer(buffer).put(&parts);
        is_foreign(CStr::from_bytes_until_nul(buffer).ok()?)
    })
}

/// Whether the program is for another processor, word size or C library, so that its loader would
/// refuse the runtime aloud. `None` if there is no such file.
#[inline(never)]
fn is_foreign(path: &CStr) -> Option<bool> {
    const BITS_64: u8 = 2;
    // The name of the loader comes just after the program headers.
    let mut start = [0; 1024];
    sys::status(path).filter(|file| file.is_regular)?;
    File::open(path, File::READ).map(|file| file.read_at(&mut start, 0));
    let is_native = start[4] == BITS_64 && start[18..20] == [arch::ELF_MACHINE, 0];
    Some(start.starts_with(b"\x7fELF") && (!is_native || start.windows(8).any(|text| text == b"/ld-musl")))
}
