//! Which files `-o` may replace.

use std::path::Path;

use crate::error::{Error, Result};
use crate::format::atomic::Pending;
use crate::load::Kind;
use crate::sys::host;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writing {
    Profile,
    Report,
}

/// Starts the output file, unless that would destroy an executable, a gmon file, or a recording for
/// a report's sake. A script or a BSD gmon file has no magic, and is known by being among the `inputs`.
pub fn create(path: &Path, writing: Writing, inputs: &[impl AsRef<Path>]) -> Result<Pending> {
    if path == "-" {
        return Err(Error::in_file(path, "a profile needs a file; name one, or /dev/stdout for a pipe"));
    }
    let is_input = || {
        let output = host::file_identity(path);
        output.is_some() && inputs.iter().any(|input| host::file_identity(input.as_ref()) == output)
    };
    let what = match Kind::of_file(path) {
        Some(Kind::Executable) => "an executable",
        Some(Kind::Gmon) => "a gmon file",
        Some(Kind::Native) if writing == Writing::Report => "a profile",
        Some(Kind::Unknown) if is_input() => "one of the inputs",
        _ => return Pending::create(path),
    };
    Err(Error::in_file(
        path,
        format_args!("it is {what}, which the output would replace; give -o another name"),
    ))
}
