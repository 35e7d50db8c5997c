//! The kernel's list of mappings, which both sides read.

/// A line of `/proc/PID/maps`.
pub struct MapsLine<'a> {
    pub start: u64,
    pub end: u64,
    pub executable: bool,
    pub offset: u64,
    pub path: &'a [u8],
}

impl<'a> MapsLine<'a> {
    /// Puts back the newlines in a path, which the kernel writes as `\012`. Returns the new length.
    pub fn unescape(line: &mut [u8]) -> usize {
        const ESCAPE: &[u8] = br"\012";
        let (mut read, mut written) = (0, 0);
        while let Some(rest @ &[first, ..]) = line.get(read..) {
            let (byte, length) = if rest.starts_with(ESCAPE) { (b'\n', ESCAPE.len()) } else { (first, 1) };
            if let Some(place) = line.get_mut(written) {
                *place = byte;
            }
            (read, written) = (read + length, written + 1);
        }
        written
    }

    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let hex = |digits: &[u8]| {
            digits
                .iter()
                .try_fold(0, |value: u64, &digit| Some(value << 4 | u64::from((digit as char).to_digit(16)?)))
        };
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut range = fields.next()?.split(|&byte| byte == b'-');
        Some(Self {
            start: hex(range.next()?)?,
            end: hex(range.next()?)?,
            executable: *fields.next()?.get(2)? == b'x',
            offset: hex(fields.next()?)?,
            path: fields.nth(2).unwrap_or_default().trim_ascii_start(),
        })
    }
}
