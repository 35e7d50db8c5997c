//! `arcprof merge`: many profiles into one file.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{output, progress};
use crate::error::{Error, Result};
use crate::format::atomic::Pending;
use crate::format::input::Kind;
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
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let path = &arguments.output;
    if matches!(Kind::of_file(path), Some(Kind::Executable | Kind::Gmon)) {
        let message = "it is an executable or a gmon file, which the sum would replace; give -o another name";
        return Err(Error::in_file(path, message));
    }
    let pending = Pending::create(path)?;
    if pending.is_terminal() {
        return Err(Error::in_file(path, "a profile is not text for a terminal; give -o the name of a file"));
    }
    let profile = progress::load(&arguments.operands)?;
    let bytes = native::encode(&profile);
    // A file that could not be read back must not replace one that can.
    native::check_header(&bytes).map_err(|cause| Error::in_file(path, format_args!("the sum {cause}")))?;
    pending.commit(&bytes)?;
    output::note(&format!(
        "arcprof: merged {}; next: arcprof report {}\n",
        units::counted(profile.runs.len() as u64, "run"),
        names::quoted(&path.to_string_lossy())
    ));
    Ok(ExitCode::SUCCESS)
}
