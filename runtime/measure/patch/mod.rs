//! Counting the calls of code that has no hooks, by the plans that the recorder makes.
//!
//! `loader` notices each module before any of its code has run, `ask` gets its plan, and `apply` maps the
//! stubs and changes the code. From then on the stubs count by themselves, and come to `misses`, by way
//! of the routines in `arch`, only with what they have not seen before. `faults` hides them from signal
//! handlers.

mod apply;
mod arch;
mod ask;
mod faults;
mod loader;
mod misses;
mod patched;

pub use faults::{handler_of_fault, must_see};
pub use loader::start;
pub use misses::settle;
pub use patched::is_added_code;
