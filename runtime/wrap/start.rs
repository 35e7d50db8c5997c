//! The constructor and destructor, through which the loader starts and ends the runtime.

use core::ffi::{c_char, c_int, c_ulong};

use crate::measure::{arguments, life};
use crate::state::{process, thread};
use crate::system::environ::{self, Strings};
use crate::system::{imports, session};

/// The library is linked with `-z initfirst`, so this precedes the constructors of all others.
#[used]
#[cfg_attr(static_link, unsafe(link_section = ".preinit_array"))]
#[cfg_attr(not(static_link), unsafe(link_section = ".init_array"))]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char, Strings) = construct;

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = life::prepare_to_end;

unsafe extern "C" fn construct(count: c_int, words: *const *const c_char, environment: Strings) {
    const PROGRAM_ENTRY: c_ulong = 9;
    super::find_real_functions();
    // SAFETY: the call has no preconditions.
    process::set_entry(unsafe { imports::getauxval(PROGRAM_ENTRY) });
    // glibc may not have set `environ` yet, and musl gives constructors no arguments.
    let environment = Some(environ::current()).filter(|current| !current.is_null()).unwrap_or(environment);
    // SAFETY: the loader passes the program's environment.
    unsafe { life::start(environment) };
    if session::get().is_some() {
        // SAFETY: the handler is never unloaded.
        unsafe { imports::__register_atfork(0, 0, life::after_fork, 0) };
        #[cfg(not(static_link))]
        // SAFETY: a thread could have been made only by a constructor that came before ours after all,
        // and such a one has no library to unload yet.
        unsafe {
            super::back_door::guard()
        };
        // SAFETY: the loader passes the program's arguments.
        unsafe { arguments::keep(count as usize, words) };
        if let Some(thread) = thread::current() {
            thread.claim().inspect(|claim| process::describe(claim.slot));
            super::threads::watch_for_end(thread);
        }
        crate::measure::patch::start();
    }
}
