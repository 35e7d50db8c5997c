//! All that a process has mapped, for the few pieces of code that their own path does not explain.

use std::ops::Range;

use crate::capture::procfs::Task;
use crate::protocol::MapsLine;

#[derive(Clone)]
pub struct Line {
    pub addresses: Range<u64>,
    pub offset: u64,
    pub is_code: bool,
    pub inode: u64,
    pub path: Vec<u8>,
}

impl Line {
    fn parse(text: &mut [u8]) -> Option<Self> {
        let length = MapsLine::unescape(text);
        let MapsLine { start, end, executable, offset, path } = MapsLine::parse(&text[..length])?;
        let inode = str::from_utf8(text.split(|&byte| byte == b' ').nth(4)?).ok()?.parse().ok()?;
        Some(Self { addresses: start..end, offset, is_code: executable, inode, path: path.to_owned() })
    }
}

/// The lines of one process's `maps`, as they were when last read.
#[derive(Default)]
pub struct Layout {
    pid: u32,
    lines: Vec<Line>,
}

impl Layout {
    /// The lines up to the one that holds `address` and has this `path`, and those after it. They are
    /// read anew unless they show that already: a compiler at run time announces its code piece by piece.
    pub fn around(&mut self, pid: u32, address: u64, path: &[u8]) -> Option<(&[Line], &[Line])> {
        let find = |lines: &[Line]| {
            let index = lines.partition_point(|line| line.addresses.end <= address);
            lines
                .get(index)
                .filter(|line| line.addresses.start <= address && line.path == path)
                .map(|_| index)
        };
        // A file without a name of its own may have given way to another.
        if self.pid != pid || path.starts_with(b"/") || find(&self.lines).is_none() {
            let mut text = std::fs::read(Task::process(pid).file("maps")).unwrap_or_default();
            *self =
                Self { pid, lines: text.split_mut(|&byte| byte == b'\n').filter_map(Line::parse).collect() };
        }
        Some(self.lines.split_at(find(&self.lines)? + 1))
    }
}
