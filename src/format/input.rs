//! From a command's operands to one profile. Operands are told apart by content, not by name.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::native;
use crate::error::{Error, Result};
use crate::profile::Profile;
use crate::profile::merge::Merger;

pub const DEFAULT_PROFILE: &str = "profile.arcprof";

/// Reads the operands and sums them. `progress` is told how many profiles are done, and of how many.
pub fn load(operands: &[PathBuf], mut progress: impl FnMut(usize, usize)) -> Result<Profile> {
    let operands =
        if operands.is_empty() { Cow::Owned(vec![DEFAULT_PROFILE.into()]) } else { operands.into() };
    let first = read(&operands[0])?;
    if operands.len() == 1 {
        return Ok(first);
    }
    let mut merger = Merger::new(first.origin, first.clock);
    merger.add(first).map_err(|cause| Error::in_file(&operands[0], cause))?;
    for (done, path) in operands.iter().enumerate().skip(1) {
        progress(done, operands.len());
        merger.add(read(path)?).map_err(|cause| Error::in_file(path, cause))?;
    }
    Ok(merger.finish())
}

fn read(path: &Path) -> Result<Profile> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(2 * native::MAX_BYTES).read_to_end(&mut bytes));
    read.map_err(|cause| Error::io(path, "read", &cause))?;
    native::decode(&bytes).map_err(|cause| Error::in_file(path, cause))
}
