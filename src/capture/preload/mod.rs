//! Capture through the runtime, which runs inside the program and shares a `session` with us.
//!
//! `collector` follows each `process` and `thread` that appears there, and turns the runtime's
//! records into events. No wire type of the protocol goes further than this folder.

mod collector;
pub mod embedded;
mod holes;
pub mod patching;
mod process;
mod session;
mod shortfalls;
mod tally;
mod thread;

pub use collector::Collector;
pub use session::Session;
