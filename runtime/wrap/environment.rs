//! The environment that the next program gets: with the runtime in it while that can work, even if
//! the program has cleared it, and without once the loader could only complain.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;

use crate::protocol::SESSION_VARIABLE;
use crate::system::environ::{Strings, entries, value, value_in};
use crate::system::session::Session;
use crate::system::sys;

const PRELOAD_VARIABLE: &str = "LD_PRELOAD";

/// An environment, with what it says about us.
pub struct Environment<'a> {
    session: &'a Session,
    strings: Strings,
    preload: &'a [u8],
    session_path: Option<&'a CStr>,
}

impl<'a> Environment<'a> {
    /// # Safety
    /// As for `entries`.
    pub unsafe fn new(session: &'a Session, strings: Strings) -> Self {
        // SAFETY: the caller vouches for the strings.
        let (preload, session_path) =
            unsafe { (value(strings, PRELOAD_VARIABLE), value(strings, SESSION_VARIABLE)) };
        Self { session, strings, preload: preload.unwrap_or_default().to_bytes(), session_path }
    }

    fn libraries(&self) -> impl Iterator<Item = &'a [u8]> {
        self.preload.split(|byte| b" :".contains(byte)).filter(|library| !library.is_empty())
    }

    fn our_library(&self) -> Option<&'a [u8]> {
        self.libraries().find(|&library| library == self.session.library_path().to_bytes())
    }

    /// Whether it must change for the next program to be `recorded`, or not to be.
    pub fn needs_change(&self, recorded: bool) -> bool {
        match self.session_path {
            // Another recorder, started under ours, has taken over.
            Some(path) if path != self.session.path() => false,
            path if recorded => path.is_none() || self.our_library().is_none(),
            _ => self.our_library().is_some(),
        }
    }

    /// Calls `run` with a changed copy.
    pub fn with_change<T>(&self, recorded: bool, run: impl FnOnce(Strings) -> T) -> T {
        const OUR_TEXT_BYTES: usize = 256;
        // SAFETY: `new` was promised valid strings.
        let all = || unsafe { entries(self.strings) };
        let array_bytes = (all().count() + 3) * size_of::<usize>();
        with_buffer(array_bytes + self.preload.len() + OUR_TEXT_BYTES, |buffer| {
            let Some((array, text)) = buffer.split_at_mut_checked(array_bytes) else {
                return run(self.strings);
            };
            let (mut array, mut text) = (Writer(array), Writer(text));
            let mut add = |entry: *const c_char| array.put(&[&entry.expose_provenance().to_ne_bytes()]);
            for entry in all().filter(|entry| {
                value_in(entry, PRELOAD_VARIABLE).or(value_in(entry, SESSION_VARIABLE)).is_none()
            }) {
                add(entry.as_ptr());
            }
            let ours = self.session.library_path().to_bytes();
            let mut libraries = recorded
                .then_some(ours)
                .into_iter()
                .chain(self.libraries().filter(|&library| library != ours));
            if let Some(first) = libraries.next() {
                add(text.put(&[PRELOAD_VARIABLE.as_bytes(), b"=", first]));
                for library in libraries {
                    text.put(&[b":", library]);
                }
                text.put(&[b"\0"]);
            }
            if recorded {
                add(text.put(&[SESSION_VARIABLE.as_bytes(), b"=", self.session.path().to_bytes_with_nul()]));
            }
            add(core::ptr::null());
            run(buffer.as_ptr().cast())
        })
    }

    /// Calls `run` with a shell command that makes the change itself, for `system` and `popen`,
    /// which take no environment.
    ///
    /// # Safety
    /// This must be the process's own environment.
    pub unsafe fn with_shell_change<T>(
        &self,
        recorded: bool,
        command: &CStr,
        run: impl FnOnce(*const c_char) -> T,
    ) -> T {
        if !recorded {
            if let Some(ours) = self.our_library() {
                // SAFETY: our path cannot be a constant of the program's, so it is writable.
                // Spaces separate libraries, and so stand for none.
                unsafe { (ours.as_ptr().addr() as *mut u8).write_bytes(b' ', ours.len()) };
            }
            return run(command.as_ptr());
        }
        let parts = [
            b"export LD_PRELOAD=\"",
            self.session.library_path().to_bytes(),
            b"${LD_PRELOAD:+:$LD_PRELOAD}\" ",
            SESSION_VARIABLE.as_bytes(),
            b"=",
            self.session.path().to_bytes(),
            b"; ",
            command.to_bytes_with_nul(),
        ];
        with_buffer(parts.iter().map(|part| part.len()).sum(), |buffer| {
            run(if buffer.is_empty() { command.as_ptr() } else { Writer(buffer).put(&parts) })
        })
    }
}

/// Fills a buffer from its start.
pub struct Writer<'a>(pub &'a mut [u8]);

impl Writer<'_> {
    /// Appends what fits, and returns where it begins.
    pub fn put(&mut self, parts: &[&[u8]]) -> *const c_char {
        let start = self.0.as_ptr().cast();
        for part in parts {
            if let Some(space) = self.0.split_off_mut(..part.len()) {
                space.iter_mut().zip(*part).for_each(|(to, byte)| *to = *byte);
            }
        }
        start
    }
}

/// Calls `run` with zeroed, aligned memory, which is empty if there is none to be had. The stack is
/// preferred, since a `vfork` child that calls `exec` would leave a mapping behind in its parent.
#[inline(never)]
pub fn with_buffer<T>(bytes: usize, run: impl FnOnce(&mut [u8]) -> T) -> T {
    let mut small = MaybeUninit::<[usize; 512]>::zeroed();
    let mapped = (bytes > size_of_val(&small)).then(|| sys::map_private(bytes));
    let start = match mapped {
        None => small.as_mut_ptr().cast(),
        Some(Some(start)) => start.as_ptr(),
        Some(None) => return run(&mut []),
    };
    // SAFETY: the memory is zeroed, large enough and ours alone.
    let result = run(unsafe { core::slice::from_raw_parts_mut(start, bytes) });
    if mapped.is_some() {
        // SAFETY: `run` could not keep the slice.
        unsafe { sys::unmap(start.addr(), bytes) };
    }
    result
}
