//! Reading an environment without the C library, which may not have started yet.

use core::ffi::{CStr, c_char};

/// An array of C strings that ends in a null pointer, or null for an empty one.
pub type Strings = *const *const c_char;

/// The process's own environment; null until the C library has started.
pub fn current() -> Strings {
    // SAFETY: null, or the address of `environ`.
    unsafe { (super::imports::__environ() as *const Strings).as_ref() }.copied().unwrap_or_default()
}

/// # Safety
/// `strings` must be valid, and stay so while the result is in use.
pub unsafe fn entries<'a>(strings: Strings) -> impl Iterator<Item = &'a CStr> {
    // SAFETY: the caller vouches for every entry up to the null pointer.
    (0..).map_while(move |index| unsafe {
        (!strings.is_null() && !(*strings.add(index)).is_null()).then(|| CStr::from_ptr(*strings.add(index)))
    })
}

pub fn value_in<'a>(entry: &'a CStr, name: &str) -> Option<&'a CStr> {
    CStr::from_bytes_until_nul(entry.to_bytes_with_nul().strip_prefix(name.as_bytes())?.strip_prefix(b"=")?)
        .ok()
}

/// # Safety
/// As for `entries`.
pub unsafe fn value<'a>(strings: Strings, name: &str) -> Option<&'a CStr> {
    // SAFETY: the caller vouches for the strings.
    unsafe { entries(strings) }.find_map(|entry| value_in(entry, name))
}
