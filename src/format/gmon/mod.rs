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
