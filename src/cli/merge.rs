//! `arcprof merge`: many profiles into one file.

use std::path::PathBuf;
use std::process::ExitCode;

use super::debug_files::DebugFlags;
use super::overwrite::{self, Writing};
use super::{output, progress};
use crate::analysis::diagnose;
use crate::error::{Error, Result};
use crate::format::native;
use crate::report::{names, units};

#[derive(clap::Args)]
#[command(override_usage = "arcprof merge -o <FILE> [EXECUTABLE] <PROFILE>...")]
pub struct Arguments {
    /// Write the sum to FILE, which may be one of the profiles
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: PathBuf,

    /// Recordings, or gmon files and the executable that wrote them
    #[arg(value_name = "PROFILE", required = true, value_hint = clap::ValueHint::FilePath)]
    operands: Vec<PathBuf>,

    #[command(flatten)]
    debug_files: DebugFlags,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let path = &arguments.output;
    let pending = overwrite::create(path, Writing::Profile, &arguments.operands)?;
    if pending.is_terminal() {
        return Err(Error::in_file(path, "a profile is not text for a terminal; give -o the name of a file"));
    }
    let profile = progress::load_with(&arguments.operands, &arguments.debug_files)?;
    let bytes = native::encode(&profile);
    // A file that could not be read back must not replace one that can.
    native::check_header(&bytes).map_err(|cause| Error::in_file(path, format_args!("the sum {cause}")))?;
    pending.commit(&bytes)?;
    output::faults(&diagnose::findings(&profile));
    output::note(&format!(
        "arcprof: merged {}; next: arcprof report {}\n",
        units::counted(profile.runs.len() as u64, "run"),
        names::quoted(&path.to_string_lossy())
    ));
    Ok(ExitCode::SUCCESS)
}
