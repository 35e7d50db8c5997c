//! The demangler of the system's C++ library, which spells names as the compiler and binutils do.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null_mut;
use std::sync::OnceLock;

type CxaDemangle = unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;

const LIBRARIES: [&CStr; 3] = [c"libstdc++.so.6", c"libc++abi.so.1", c"libc++abi.dylib"];

/// `__cxa_demangle`.
#[derive(Clone, Copy)]
pub struct Demangler(CxaDemangle);

impl Demangler {
    /// Loads the library on first use, so that C programs neither need it nor pay for it.
    pub fn system() -> Option<Self> {
        static LOADED: OnceLock<Option<Demangler>> = OnceLock::new();
        *LOADED.get_or_init(|| LIBRARIES.into_iter().find_map(Self::load))
    }

    #[cfg(not(unix))]
    fn load(_: &CStr) -> Option<Self> {
        None
    }

    #[cfg(unix)]
    fn load(library: &CStr) -> Option<Self> {
        // SAFETY: the name ends in a NUL, and a C++ runtime may be loaded into any process.
        let handle = unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) };
        if handle.is_null() {
            return None;
        }
        // SAFETY: the handle is open, and stays so for ever.
        let entry = unsafe { libc::dlsym(handle, c"__cxa_demangle".as_ptr()) };
        // SAFETY: the Itanium C++ ABI gives this symbol this signature.
        (!entry.is_null())
            .then(|| Self(unsafe { std::mem::transmute::<*mut libc::c_void, CxaDemangle>(entry) }))
    }

    #[cfg(not(unix))]
    pub fn is_quick_on(self, _: &str) -> bool {
        false
    }

    /// Whether `demangle` would soon return. Only a process can be stopped, so a child tries it.
    #[cfg(unix)]
    pub fn is_quick_on(self, symbol: &str) -> bool {
        use std::io::{Read, Write};
        use std::sync::atomic::{AtomicUsize, Ordering};

        /// A file with this many slow names was made to waste time, and gets no more trials.
        const MAX_FAILURES: usize = 16;
        static FAILURES: AtomicUsize = AtomicUsize::new(0);

        if FAILURES.load(Ordering::Relaxed) >= MAX_FAILURES {
            return false;
        }
        let Ok((mut reader, mut writer)) = std::io::pipe() else { return false };
        // SAFETY: the child takes no lock but the allocator's, which the C library frees in a fork.
        let child = unsafe { libc::fork() };
        if child == 0 {
            die_if_slow();
            self.demangle(symbol);
            let _ = writer.write(&[1]);
            // SAFETY: this ends the child without running what the parent set up for its own exit.
            unsafe { libc::_exit(0) }
        }
        drop(writer);
        // The exit status would be lost if SIGCHLD were ignored.
        let is_quick = reader.read_exact(&mut [0]).is_ok();
        if child > 0 {
            // SAFETY: the status may be null.
            unsafe { libc::waitpid(child, null_mut(), 0) };
        }
        FAILURES.fetch_add(usize::from(!is_quick), Ordering::Relaxed);
        is_quick
    }

    pub fn demangle(self, symbol: &str) -> Option<String> {
        let symbol = CString::new(symbol).ok()?;
        let mut status = 0;
        // SAFETY: the name ends in a NUL; given no buffer, the function allocates one.
        let text = unsafe { (self.0)(symbol.as_ptr(), null_mut(), null_mut(), &mut status) };
        if text.is_null() {
            return None;
        }
        // SAFETY: a result is a C string from `malloc` that we own; it is copied before it is freed.
        unsafe {
            let name = CStr::from_ptr(text).to_string_lossy().into_owned();
            libc::free(text.cast());
            Some(name)
        }
    }
}

/// Has this process killed after 50 ms of its own work, which a busy machine does not add to.
#[cfg(unix)]
fn die_if_slow() {
    let time = |tv_usec| libc::timeval { tv_sec: 0, tv_usec };
    let timer = libc::itimerval { it_interval: time(0), it_value: time(50_000) };
    let mut none = std::mem::MaybeUninit::uninit();
    // SAFETY: the set is filled before it is read, and the old values may be null.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), null_mut());
        libc::signal(libc::SIGVTALRM, libc::SIG_DFL);
        libc::setitimer(libc::ITIMER_VIRTUAL, &timer, null_mut());
    }
}
