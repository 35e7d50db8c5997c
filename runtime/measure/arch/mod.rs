//! The hooks, which are written for each processor.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod native;

#[cfg(all(not(static_link), target_arch = "aarch64"))]
pub(crate) use native::count_in_table;
#[cfg(all(static_link, target_arch = "x86_64"))]
pub use native::find_local_block;
