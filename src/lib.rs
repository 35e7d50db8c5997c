//! A call-graph profiler for native programs: exact call counts, measured times, no privileges.
//!
//! Most people want the `arcprof` command. This library opens the profiles that it records, and
//! gmon files, for programs that ask their own questions of them.
//!
//! ```
//! let profile = arcprof::Profile::open("tests/fixtures/format-1.arcprof")?;
//! for function in profile.functions().take(3) {
//!     println!("{:6.3} s  {}", function.self_seconds(), function.name());
//! }
//!
//! let checksum = profile.function("checksum").expect("it was called");
//! let heaviest = checksum.callers().next().expect("it has a caller");
//! assert_eq!(heaviest.caller().name(), "verify");
//! assert_eq!(heaviest.calls(), Some(2));
//! # Ok::<(), arcprof::Error>(())
//! ```

// What only the recorder uses is left over on a host that cannot record.
#![cfg_attr(analyzer_only, allow(dead_code, unused_imports))]

mod analysis;
mod api;
mod capture;
mod cli;
mod code;
#[cfg(not(analyzer_only))]
mod convert;
mod error;
mod format;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod gprof;
mod load;
mod profile;
#[cfg(not(analyzer_only))]
#[allow(dead_code)] // Some of it serves the runtime alone.
#[path = "../runtime/protocol/mod.rs"]
mod protocol;
mod report;
mod symbols;
#[allow(unsafe_code)]
mod sys;

pub use api::{Clock, Edge, Finding, Function, Profile};
pub use error::Error;

/// The entry point of the `arcprof` binary. Not part of the stable API.
#[doc(hidden)]
pub fn run_command_line() -> std::process::ExitCode {
    cli::run()
}
