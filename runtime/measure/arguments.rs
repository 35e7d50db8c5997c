//! The process's arguments. A brief process is gone before the recorder could read them in `/proc`.

use core::ffi::{CStr, c_char};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicUsize};

use crate::protocol::{Arguments, MAX_ARGUMENT_BYTES, kind};
use crate::state::ring::Record;
use crate::state::thread;
use crate::system::sys::SignalsBlocked;

/// A copy for the children of `fork`, since the program may change or free the real ones.
static TEXT: [AtomicU8; MAX_ARGUMENT_BYTES] = [const { AtomicU8::new(0) }; MAX_ARGUMENT_BYTES];
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// Keeps the words after the program's name, and sends them.
///
/// # Safety
/// `words` must be `count` valid strings.
pub unsafe fn keep(count: usize, words: *const *const c_char) {
    // SAFETY: the caller vouches for the strings.
    let word = |at| unsafe { CStr::from_ptr(*words.add(at)) }.to_bytes_with_nul();
    let mut bytes = 0;
    for (to, &byte) in TEXT.iter().zip((1..count).flat_map(word)) {
        to.store(byte, Relaxed);
        bytes += 1;
    }
    BYTES.store(bytes, Relaxed);
    send(&SignalsBlocked::new());
}

pub fn send(_: &SignalsBlocked) {
    let bytes = BYTES.load(Relaxed);
    let Some(thread) = thread::current().filter(|_| bytes > 0) else { return };
    if let Some(mut record) =
        Record::begin(thread, kind::ARGUMENTS, &Arguments { bytes: bytes as u64 }, bytes)
    {
        // SAFETY: `BYTES` is within `TEXT`, which is written only before the program starts.
        unsafe { record.push_memory(TEXT.as_ptr().cast(), bytes) };
        record.finish();
    }
}
