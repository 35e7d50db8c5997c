//! The first floor: system calls, and the memory that is shared with the recorder.

pub mod arch;
pub mod environ;
pub mod session;
pub mod sys;
