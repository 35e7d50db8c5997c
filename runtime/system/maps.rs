//! Reading the kernel's list of this process's mappings.

use core::ffi::CStr;

use super::sys::File;
use crate::protocol::MapsLine;

pub struct Maps(File);

impl Maps {
    pub fn open() -> Option<Self> {
        // `self` would be empty once the main thread has ended.
        File::open(c"/proc/thread-self/maps", File::READ).map(Self)
    }

    /// Shows `visit` every mapping. Its path has a NUL after it, and so is given once more as a C
    /// string. This stops early at a line that is longer than the buffer.
    pub fn for_each(&self, buffer: &mut [u8], mut visit: impl FnMut(&MapsLine, &CStr)) -> Option<()> {
        let (mut offset, mut kept) = (0, 0);
        loop {
            let read = self.0.read_at(buffer.get_mut(kept..)?, offset);
            if read == 0 {
                return Some(());
            }
            offset += read;
            let (filled, mut start) = (kept + read, 0);
            while let Some(length) = buffer.get(start..filled)?.iter().position(|&byte| byte == b'\n') {
                let end = start + MapsLine::unescape(buffer.get_mut(start..start + length)?);
                *buffer.get_mut(end)? = 0;
                if let Some(line) = MapsLine::parse(buffer.get(start..end)?) {
                    visit(&line, CStr::from_bytes_until_nul(buffer.get(end - line.path.len()..)?).ok()?);
                }
                start += length + 1;
            }
            kept = filled - start;
            for index in 0..kept {
                *buffer.get_mut(index)? = *buffer.get(start + index)?;
            }
        }
    }
}
