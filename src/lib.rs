//! A call-graph profiler for native programs.

mod analysis;
mod cli;
mod error;
mod format;
mod profile;
mod record;
mod report;
mod symbols;
#[allow(unsafe_code)]
mod sys;

/// The entry point of the `arcprof` binary. Not part of the stable API.
#[doc(hidden)]
pub fn run_command_line() -> std::process::ExitCode {
    cli::run()
}
