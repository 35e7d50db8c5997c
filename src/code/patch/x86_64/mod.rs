//! Planning for x86-64.
//!
//! A stub adds one to a counter at `gs`. An entry is patched only if its function can be reached other than
//! by a patched site. A branch that is too short to reach a stub goes by way of an *island*: five bytes of
//! padding.
//!
//! `scan` decodes the functions, `survey` works out how each is reached, `choose` decides what can be changed
//! safely, and `stubs` writes the result.

mod choose;
mod flags;
mod scan;
#[cfg(any(test, fuzzing))]
pub mod soundness;
mod stubs;
mod survey;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;

use super::Refusal;
use super::file::Module;

pub fn plan(module: &Module, progress: &mut dyn FnMut(u64, u64)) -> Result<Vec<u8>, Refusal> {
    let mut survey = survey::Survey::of(module, progress)?;
    let choice = choose::Choice::of(module, &mut survey);
    stubs::write(module, &survey, &choice)
}
