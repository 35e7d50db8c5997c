//! Whether a process can be recorded without harm. One that cannot is left alone, and counted.

use core::sync::atomic::AtomicU32;

use crate::system::environ::{self, Strings};
use crate::system::imports;
use crate::system::session::Session;
use crate::system::sys::File;

/// If the process must be left alone, the counter in the header that says why.
///
/// # Safety
/// `environment` must be valid, and there must be no other thread.
pub unsafe fn obstacle(session: &Session, environment: Strings) -> Option<&'static AtomicU32> {
    // SAFETY: the caller's promises are the same.
    unsafe {
        if !imports::has_glibc() || bypasses_glibc() {
            Some(&session.header.programs_missed)
        } else if is_under_valgrind(environment) || tracer().is_some_and(|id| id != 0 && id != session.tracer)
        {
            Some(&session.header.programs_debugged)
        } else {
            None
        }
    }
}

/// Valgrind would report our reading of whole stacks as the program's errors.
unsafe fn is_under_valgrind(environment: Strings) -> bool {
    const ITS_LIBRARY: &[u8] = b"/vgpreload_core-";
    // SAFETY: the caller vouches for the environment.
    let preload = unsafe { environ::value(environment, "LD_PRELOAD") }.unwrap_or_default();
    preload.to_bytes().windows(ITS_LIBRARY.len()).any(|text| text == ITS_LIBRARY)
}

/// The id of the process that traces this one, or 0. A debugger would stop at every sample.
#[inline(never)]
fn tracer() -> Option<u64> {
    // The field is the eighth, and those before it are short.
    let mut status = [0; 256];
    File::open(c"/proc/self/status", File::READ)?.read_at(&mut status, 0);
    let field = status.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"TracerPid:\t"))?;
    field.iter().try_fold(0, |id: u64, &digit| Some(id * 10 + u64::from((digit as char).to_digit(10)?)))
}

#[cfg(static_link)]
unsafe fn bypasses_glibc() -> bool {
    false
}

/// Whether the executable manages signals and threads by system calls of its own, as Go does without
/// cgo. It would replace our handler, and then die of our signal.
#[cfg(not(static_link))]
unsafe fn bypasses_glibc() -> bool {
    // SAFETY: there is no other thread to unload a library.
    unsafe { crate::system::libraries::all() }.next().is_some_and(|executable| {
        !executable.needs_libraries()
            || (has_go_note(executable.bias()) && !executable.mentions(c"sigaction"))
    })
}

#[cfg(not(static_link))]
fn has_go_note(bias: usize) -> bool {
    const HEADERS: u64 = 3;
    const HEADER_COUNT: u64 = 5;
    const NOTE: u32 = 4;
    /// Where a note's name starts.
    const NAME: usize = 12;
    // SAFETY: the executable's program headers are mapped, and so are the notes that they point at.
    unsafe {
        let first = imports::getauxval(HEADERS) as *const [usize; 7];
        (0..imports::getauxval(HEADER_COUNT) as usize).map(|index| *first.add(index)).any(|header| {
            let [kind, _, address, _, _, bytes, _] = header;
            let name = (address.wrapping_add(bias) + NAME) as *const [u8; 4];
            kind as u32 == NOTE && bytes >= NAME + 4 && *name == *b"Go\0\0"
        })
    }
}
