//! Where a module's code runs and lies, and how a histogram's bins lie over it.

use super::LinkAddr;

/// What a module was built to run on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Platform {
    /// Linux on x86-64 or AArch64, where `record` works.
    #[default]
    Recordable,
    /// Linux or the like, on any other processor or with 32-bit addresses.
    OtherProcessor,
    Windows,
    /// No operating system at all.
    Firmware,
}

/// A part of a file that is loaded as one piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Segment {
    pub start: LinkAddr,
    pub bytes: u64,
    /// Where in the file it starts.
    pub offset: u64,
}

/// What one function was given of a histogram bin that spans several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BinPart {
    /// That of the location which got the samples.
    pub address: LinkAddr,
    /// The bin's first address.
    pub bin: LinkAddr,
    pub bin_bytes: u32,
    /// Above 0 and below 1.
    pub fraction: f64,
}
