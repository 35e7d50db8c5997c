//! Planning for AArch64.
//!
//! Every patch replaces one instruction by a branch, so each entry has room, and all are patched: nothing
//! needs to be known of who takes a function's address. A stub saves two registers, and has a routine of the
//! runtime do the counting. It leaves every register and flag as it found it.
//!
//! `word` decodes and encodes instructions, `clues` gathers what the module as a whole says of each address,
//! `survey` reads the functions, `choose` decides what can be changed safely, and `stubs` writes the result
//! by way of `emitter`.

mod choose;
mod clues;
mod emitter;
#[cfg(any(test, fuzzing))]
pub mod soundness;
mod stubs;
mod survey;
#[cfg(test)]
mod tests;
mod word;

use super::Refusal;
use super::file::Module;

pub fn plan(module: &Module, progress: &mut dyn FnMut(u64, u64)) -> Result<Vec<u8>, Refusal> {
    let facts = survey::of(module, progress)?;
    stubs::write(module, &facts, &choose::Choice::of(module, &facts))
}
