//! The recorder's view of the office at which programs ask for plans.

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::{MmapOptions, MmapRaw};

use crate::protocol::office::{OFFICE_BYTES, Office};

/// Made of atomics alone, so whatever a program writes there, reading it is sound.
pub struct SharedOffice(MmapRaw);

impl SharedOffice {
    /// Maps the start of `file`, which must be sealed against shrinking.
    pub fn map(file: &File) -> io::Result<Self> {
        if file.metadata()?.len() < OFFICE_BYTES as u64 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        MmapOptions::new().len(OFFICE_BYTES).map_raw(file).map(Self)
    }
}

impl Deref for SharedOffice {
    type Target = Office;

    fn deref(&self) -> &Office {
        // SAFETY: the mapping is large enough and aligned, and any bytes are valid atomics.
        unsafe { &*self.0.as_ptr().cast() }
    }
}
