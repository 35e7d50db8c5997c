//! Argument parsing and terminal output: the only code that prints or chooses an exit status.

mod annotate;
mod compare;
mod counting;
mod debug_files;
mod destination;
mod doctor;
mod ending;
mod filters;
mod generate;
mod gprof;
mod link_flags;
mod measuring;
mod merge;
mod output;
mod overwrite;
mod progress;
mod record;
mod recording_status;
mod report;
mod runs;
mod sources;
mod views;
mod when;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Result;

const BAD_USAGE: u8 = 2;
/// `record` passes on its program's status, so it fails as `env` does, with one that programs avoid.
const RECORD_FAILED: u8 = 125;

/// A call-graph profiler for native programs: exact call counts, measured times, no privileges
#[derive(Parser)]
#[command(name = "arcprof", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program, counting its calls and sampling its stacks
    Record(record::Arguments),
    /// Show where the time went, or write the profile for another tool
    Report(report::Arguments),
    /// Show a function's source with time and calls in the margin
    Annotate(annotate::Arguments),
    /// Show what changed between two profiles or commands, and whether it is more than noise
    Compare(compare::Arguments),
    /// Check a program, and a profile of it, for what would make the profile mislead
    Doctor(doctor::Arguments),
    /// Sum runs, ranks or gmon files into one profile
    Merge(merge::Arguments),
    /// Print the linker flags that build the runtime into a static program
    LinkFlags(link_flags::Arguments),
    /// Print GNU gprof's reports, with GNU gprof's options
    #[command(disable_help_flag = true)]
    Gprof {
        /// Options, executable and profiles, which `arcprof gprof --help` describes
        #[arg(allow_hyphen_values = true, trailing_var_arg = true, value_hint = clap::ValueHint::FilePath)]
        arguments: Vec<OsString>,
    },
    /// Print a script that completes arcprof's arguments in a shell
    Completions(generate::Completions),
    /// Print the manual page
    Man,
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Record(arguments) => record::run(arguments),
            Self::LinkFlags(arguments) => link_flags::run(arguments),
            Self::Report(arguments) => report::run(arguments),
            Self::Annotate(arguments) => annotate::run(arguments),
            Self::Compare(arguments) => compare::run(arguments),
            Self::Doctor(arguments) => doctor::run(arguments),
            Self::Merge(arguments) => merge::run(arguments),
            Self::Gprof { arguments } => gprof::run(&arguments),
            Self::Completions(arguments) => generate::completions(arguments),
            Self::Man => generate::man(),
        }
    }
}

pub fn run() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let classic = gprof::arguments_in(&words);
    let recording = classic.is_none() && words.get(1).is_some_and(|word| word == "record");
    // The recorder sees to its own signals, since its program must inherit them unchanged.
    let compares_runs =
        words.get(1).is_some_and(|word| word == "compare") && words.iter().any(|word| word == "--run");
    if !recording && !compares_runs {
        crate::sys::host::outlive_file_size_limit();
    }
    let (bad_usage, failed) = if recording { (RECORD_FAILED, RECORD_FAILED) } else { (BAD_USAGE, 1) };
    let outcome = match classic {
        Some(arguments) => gprof::run(arguments),
        None => match Arguments::try_parse_from(&words) {
            Ok(arguments) => arguments.command.run(),
            Err(refusal) if refusal.use_stderr() => {
                // There is nowhere left to report a failure to print.
                let _ = refusal.print();
                Ok(ExitCode::from(bad_usage))
            }
            Err(help) => output::written(help.print()).map(|()| ExitCode::SUCCESS),
        },
    };
    let status = outcome.unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::from(failed)
    });
    ending::die_if_interrupted();
    status
}

/// Rejects a combination of arguments that the parser cannot. `message` reads "cause; remedy".
fn bad_usage(message: impl std::fmt::Display) -> ExitCode {
    output::error(&message);
    ExitCode::from(BAD_USAGE)
}
