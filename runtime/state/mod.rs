//! The second floor: what the runtime keeps for each thread, and for the process.

pub mod accounts;
pub mod budget;
#[cfg_attr(static_link, path = "no_counters.rs")]
pub mod counters;
pub mod keys;
pub mod process;
pub mod recent;
pub mod ring;
pub mod stacks;
pub mod table;
pub mod thread;
pub mod timer;
pub mod wishes;
