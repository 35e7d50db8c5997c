//! The third floor: counting calls and taking samples.

mod arch;
pub mod arcs;
pub mod arguments;
mod fitness;
pub mod life;
pub mod mappings;
mod restart;
pub mod sampler;
mod stack;
