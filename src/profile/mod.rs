//! The one model between every reader and every report.

#[cfg(test)]
pub mod arbitrary;
mod arguments;
mod builder;
mod certainty;
mod circumstance;
pub mod coarsen;
mod coverage;
mod ending;
mod finding;
mod id;
pub mod merge;
mod model;
pub mod name;
mod placement;
pub mod rust_name;
#[cfg(test)]
pub mod simulation;
#[cfg(test)]
pub mod sketch;
mod state;
pub mod timeline;
mod validate;

pub use arguments::Arguments;
pub use builder::Builder;
pub use certainty::Certainty;
pub use circumstance::Circumstance;
pub use coverage::Coverage;
pub use ending::{signal_name, signal_number};
pub use finding::{Cure, Finding, Severity};
pub use id::*;
pub use model::*;
pub use placement::{BinPart, Platform, Segment};
pub use state::State;
pub use validate::{Invalid, limits};

/// The module of code that a process made itself, and the function for what has no name there.
pub const GENERATED_CODE: &str = "[generated code]";
