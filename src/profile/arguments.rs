//! A process's arguments, which tell it from others of the same program.

/// The words after the program's name, as far as they are kept. Each ends with a NUL.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arguments(pub String);

impl Arguments {
    /// A compiler's command line can be a hundred times as long, and a build runs thousands.
    const KEPT_BYTES: usize = 1024;

    /// From words that each end with a NUL, as in `/proc/PID/cmdline`. A cut is marked with `…`.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let kept = &bytes[..bytes.len().min(Self::KEPT_BYTES)];
        let is_cut = kept.len() < bytes.len() || kept.last().is_some_and(|&last| last != 0);
        Self(String::from_utf8_lossy(kept).into_owned() + if is_cut { "…\0" } else { "" })
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('\0')
    }
}
