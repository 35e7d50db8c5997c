//! The third floor: counting calls and taking samples.

mod arch;
pub mod arcs;
pub mod arguments;
mod fitness;
pub mod life;
pub mod mappings;
mod pacing;
#[cfg_attr(static_link, path = "no_patch.rs")]
pub mod patch;
mod restart;
pub mod resume;
pub mod sampler;
mod stack;
