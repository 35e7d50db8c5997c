//! Reading the kernel's list of this process's mappings.

use core::ffi::CStr;

use super::sys::{Errno, File, syscall};
use crate::protocol::MapsLine;

pub struct Maps(File);

/// Which mapping to ask for. The values are the kernel's flags.
#[derive(Clone, Copy)]
pub enum Query {
    CodeAt = 0x04,
    /// At the address or after it.
    CodeFrom = 0x14,
    FileCodeFrom = 0x34,
}

/// The kernel is older than 6.11, and can only list all mappings.
pub struct CannotQuery;

impl Maps {
    pub fn open() -> Option<Self> {
        // `self` would be empty once the main thread has ended.
        File::open(c"/proc/thread-self/maps", File::READ).map(Self)
    }

    /// Asks for one mapping. Its path goes into `buffer`, and is given once more as a C string.
    pub fn query<'a>(
        &self,
        query: Query,
        address: u64,
        buffer: &'a mut [u8],
    ) -> Result<Option<(MapsLine<'a>, &'a CStr)>, CannotQuery> {
        const PROCMAP_QUERY: usize = 0xc068_6611;
        let mut words = [0u64; 13];
        [words[0], words[1], words[2]] = [size_of_val(&words) as u64, query as u64, address];
        [words[10], words[11]] = [buffer.len() as u64, buffer.as_mut_ptr().expose_provenance() as u64];
        // SAFETY: `words` has the layout of a `procmap_query`, and the kernel writes within `buffer`.
        match unsafe { syscall!(IOCTL, self.0.0, PROCMAP_QUERY, &raw mut words) } {
            Ok(_) => {}
            Err(Errno::NOENT) => return Ok(None),
            Err(_) => return Err(CannotQuery),
        }
        let [_, _, _, start, end, _, _, offset, _, _, path_bytes, ..] = words;
        let path = buffer
            .get(..path_bytes as usize)
            .and_then(|path| CStr::from_bytes_until_nul(path).ok())
            .unwrap_or_default();
        Ok(Some((MapsLine { start, end, executable: true, offset, path: path.to_bytes() }, path)))
    }

    /// Shows `visit` the mappings that hold code, as `for_each` does. Where the kernel can pass over
    /// them, it leaves out all but the first few hundred that no file backs.
    pub fn for_each_with_code(&self, buffer: &mut [u8], mut visit: impl FnMut(&MapsLine, &CStr)) {
        const MOST_ANONYMOUS: usize = 512;
        let (mut address, mut anonymous) = (0, 0);
        loop {
            let query = if anonymous < MOST_ANONYMOUS { Query::CodeFrom } else { Query::FileCodeFrom };
            let Ok(answer) = self.query(query, address, buffer) else { break };
            let Some((line, path)) = answer else { return };
            visit(&line, path);
            (address, anonymous) = (line.end, anonymous + usize::from(path.is_empty()));
        }
        self.for_each(buffer, |line, path| {
            if line.executable && line.end > address {
                visit(line, path)
            }
        });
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
