//! Mapping a file that is only read.

use std::fs::File;
use std::io;

pub use memmap2::Mmap;

/// The whole of `file`, paged in as it is read.
pub fn read_only(file: &File) -> io::Result<Mmap> {
    // SAFETY: the mapping is never written through, and every parser checks what it reads from it.
    // Linkers and package managers replace object files instead of rewriting them in place, which
    // leaves a mapping of the old file intact.
    unsafe { Mmap::map(file) }
}
