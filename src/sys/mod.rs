//! Safe wrappers for system facilities: the only `unsafe` code outside the runtime.

pub mod demangle;
pub mod map;
#[cfg(can_record)]
pub mod recording;
