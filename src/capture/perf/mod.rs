//! Capture through perf events, from outside: for a process that is running already, and for programs
//! that can have nothing preloaded. It never stops or signals the program, and counts no calls.
//!
//! The `collector` hands the kernel's records, from `events`, to the `tracker`. That follows each
//! `process` and `thread`, including those that `adopt` found running. A thread's `timers` find the
//! time that left no sample.

mod adopt;
mod collector;
mod events;
mod process;
mod refusal;
mod registers;
mod shortfalls;
mod thread;
mod timers;
mod tracker;

pub use collector::Collector;
pub use refusal::Refusal;
