//! The one model between every reader and every report.

mod builder;
mod id;
mod model;
pub mod name;

pub use builder::Builder;
pub use id::*;
pub use model::*;
