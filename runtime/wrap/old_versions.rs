//! The wrapped functions that glibc also keeps in an older form, for programs linked long ago.
//!
//! Before 2.15, `posix_spawn` ran a file that is not a program with the shell. `runtime/versions.map`
//! gives the present forms their version. On AArch64, glibc began later than that.

use core::ffi::{c_char, c_int};

use super::exec;
use super::next_program::Target;
use crate::system::environ::Strings;
use crate::system::imports::Next;
use crate::system::libraries::Version;

type Spawn = unsafe extern "C" fn(usize, *const c_char, usize, usize, Strings, Strings) -> c_int;

macro_rules! first_versions {
    ($($name:ident: $target:path),*) => {
        $(mod $name {
            use super::*;

            pub static NEXT: Next = Next::of_version(concat!(stringify!($name), "\0"), Version::First);

            // A version can be given only to a name that is global, and that this assembly defines.
            core::arch::global_asm!(
                concat!(".globl arcprof_first_", stringify!($name)),
                concat!(".type arcprof_first_", stringify!($name), ", @function"),
                concat!("arcprof_first_", stringify!($name), ": jmp {wrapper}"),
                concat!(".symver arcprof_first_", stringify!($name), ", ", stringify!($name), "@GLIBC_2.2.5, remove"),
                wrapper = sym wrapper,
            );

            unsafe extern "C" fn wrapper(pid: usize, name: *const c_char, actions: usize, attributes: usize, arguments: Strings, variables: Strings) -> c_int {
                // SAFETY: the program calls this under the contract of the function that it replaces.
                unsafe {
                    let real = core::mem::transmute::<usize, Spawn>(NEXT.or_failure());
                    exec::launch($target(name), variables, |variables| real(pid, name, actions, attributes, arguments, variables))
                }
            }
        })*

        pub fn find() {
            $($name::NEXT.get();)*
        }
    };
}

first_versions!(posix_spawn: Target::Path, posix_spawnp: Target::Name);
