//! `gmon.out` files: reading them, checking them against their executable, summing and writing them.

mod fit;
mod histogram;
mod parse;
mod profile;
mod sum;
mod write;

pub use fit::Fitter;
pub use histogram::{Bin, Histogram, Unit};
pub use parse::{Arc, Block, Dialect, Format, Gmon, has_magic, load, parse};
pub use profile::Reader;
pub use sum::Sum;
pub use write::write;

/// The functions in which the C library counts calls and writes the file.
pub const HOOK_NAMES: [&str; 9] = [
    "mcount",
    "_mcount",
    "__mcount",
    "__mcount_internal",
    "_gprof_mcount",
    "__mcleanup",
    "__fentry__",
    "__gnu_mcount_nc",
    "_mcount_private",
];
