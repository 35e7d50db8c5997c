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

    /// Nothing limits its time or memory, so the caller must know the symbol to be harmless.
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
