//! Safe wrappers for system facilities: the only `unsafe` code outside the runtime.

pub mod demangle;
#[cfg_attr(unix, path = "host/unix.rs")]
#[cfg_attr(not(unix), path = "host/other.rs")]
pub mod host;
pub mod map;
#[cfg(not(analyzer_only))]
pub mod recording;
