//! Planning how to count the calls of a module that was built without hooks.
//!
//! A plan is a pure function of the file's bytes, and no stub uses a register that it does not restore.
//!
//! - A direct call or tail jump is a *site*. It is sent to a stub of its own, which adds one to a
//!   counter and goes on to the callee. The return address stays the original.
//! - A site that calls through the global offset table goes on through a *gate*, which notes where
//!   the slot leads, and skips the counting at that function's entry.
//! - A function that can be reached in other ways has its *entry* patched. That stub counts by
//!   return address, in the table that the `-pg` hooks use, and then runs the displaced instructions.
//!
//! `file` and `bounds` find the functions. The processor's folder reads them, asks `sites` what each branch
//! means, and writes the stubs with `assembler`. `plan` puts the result together.

mod aarch64;
mod assembler;
mod bounds;
mod file;
mod marks;
mod plan;
mod sites;
#[cfg(any(test, fuzzing))]
pub mod soundness;
#[cfg(test)]
mod testing;
mod x86_64;

pub use file::{identity, sets_gs_by_import};
pub use plan::{Callee, Counted, Plan, Site};

/// Why a module is left alone. The text follows the module's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("is not a sound ELF file for x86-64 or AArch64")]
    Unreadable,
    #[error("has no unwind tables or symbols to find its functions by")]
    NoFunctions,
    #[error("holds Go code, whose runtime depends on its exact instructions")]
    Go,
    #[error("sets the gs register, which the counters need")]
    TakesGs,
    #[error("sets the thread pointer, which the counters need")]
    TakesThreadPointer,
    #[error("checks its own code for changes")]
    ChecksItself,
    #[error("has code that is changed as it loads or runs")]
    ChangesItself,
    #[error("is the dynamic loader")]
    Loader,
    #[error("spans too many addresses for a jump to reach its stubs")]
    TooLarge,
}

/// The bytes of a [`Plan`] for the module in `bytes`. `progress` is told how many bytes of code have
/// been read, and of how many.
pub fn plan(bytes: &[u8], progress: &mut dyn FnMut(u64, u64)) -> Result<Vec<u8>, Refusal> {
    let module = file::Module::read(bytes)?;
    match module.machine {
        file::Machine::X86_64 => x86_64::plan(&module, progress),
        file::Machine::Aarch64 => aarch64::plan(&module, progress),
    }
}
