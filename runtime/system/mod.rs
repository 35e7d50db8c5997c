//! The first floor: system calls, and the memory that is shared with the recorder.

pub mod arch;
pub mod environ;
pub mod imports;
#[cfg(not(static_link))]
pub mod libraries;
pub mod maps;
pub mod rights;
pub mod session;
pub mod sys;
