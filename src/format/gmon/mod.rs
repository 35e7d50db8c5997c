//! `gmon.out` files: reading them, checking them against their executable, summing and writing them.

mod callers;
mod decoder;
mod fit;
mod histogram;
mod parse;
mod profile;
mod sum;
mod write;

pub use decoder::Decoder;
pub use histogram::{Bin, Histogram, Unit};
#[cfg(fuzzing)]
pub use parse::parse;
pub use parse::{Arc, Block, Dialect, Format, Gmon, has_magic, load};
pub use profile::Reader;
pub use sum::Sum;
pub use write::write;
