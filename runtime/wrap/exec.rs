//! Following the program into the programs that it starts.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::Ordering::Relaxed;

use super::environment::Environment;
use super::next_program::{self, Target};
use crate::measure::life;
use crate::state::process;
use crate::system::environ::{self, Strings};
use crate::system::session;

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
        replace(Target::Descriptor(descriptor), variables, |variables| real::fexecve(descriptor, arguments, variables))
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
pub unsafe fn launch(target: Target, variables: Strings, real: impl FnOnce(Strings) -> c_int) -> c_int {
    let Some(session) = session::known() else { return real(variables) };
    let is_recording = process::recording().is_some();
    // SAFETY: the caller vouches for both.
    let (environment, left_alone) = unsafe {
        (
            Environment::new(session, variables),
            is_recording.then(|| next_program::obstacle(session, target, variables)).flatten(),
        )
    };
    // It is counted beforehand, since an `exec` that succeeds does not return.
    left_alone.inspect(|count| _ = count.fetch_add(1, Relaxed));
    let recorded = is_recording && left_alone.is_none();
    let result = if environment.needs_change(recorded) {
        environment.with_change(recorded, real)
    } else {
        real(variables)
    };
    left_alone.filter(|_| result != 0).inspect(|count| _ = count.fetch_sub(1, Relaxed));
    result
}

/// # Safety
/// `command` must be null or valid.
unsafe fn launch_shell<T>(command: *const c_char, real: impl FnOnce(*const c_char) -> T) -> T {
    let Some(session) = session::known().filter(|_| !command.is_null()) else { return real(command) };
    // SAFETY: libc keeps its environment valid, and the caller vouches for the command.
    unsafe {
        let environment = Environment::new(session, environ::current());
        let left_alone = || next_program::obstacle(session, Target::Shell, environ::current());
        let recorded = process::recording().is_some()
            && left_alone().inspect(|count| _ = count.fetch_add(1, Relaxed)).is_none();
        if environment.needs_change(recorded) {
            environment.with_shell_change(recorded, CStr::from_ptr(command), real)
        } else {
            real(command)
        }
    }
}
