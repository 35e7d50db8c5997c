//! A profile in the formats of other tools. docs/exports.md tells what each one holds.
//!
//! Every name goes through `names::safe` first, whatever the format could carry, because the tools
//! that read these files print names to terminals.

pub mod callgrind;
pub mod csv;
pub mod dot;
pub mod drawing;
pub mod firefox;
pub mod flame;
pub mod folded;
mod order;
pub mod pprof;
pub mod speedscope;
mod stacks;
pub mod svg;
#[cfg(test)]
mod tests;

const CREATOR: &str = concat!("arcprof ", env!("CARGO_PKG_VERSION"));

/// What an export of a gmon file says about itself.
const ESTIMATE_NOTE: &str =
    "Total times are estimated from call counts; so are self times under --hide or --focus";

/// For formats that want whole numbers. A microsecond is far finer than any sampler's period.
fn millionths(seconds: f64) -> u64 {
    (seconds * 1e6).round() as u64
}
