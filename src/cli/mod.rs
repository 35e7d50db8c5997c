//! Argument parsing and terminal output: the only code that prints or chooses an exit status.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A call-graph profiler for native programs: exact call counts, measured times, no privileges
#[derive(Parser)]
#[command(name = "arcprof", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

pub fn run() -> ExitCode {
    Arguments::parse();
    ExitCode::SUCCESS
}
