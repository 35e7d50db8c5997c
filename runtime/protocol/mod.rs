//! What the runtime and the recorder agree on. Both compile this folder.
//!
//! They share one sparse memory file. It begins with a [`Header`] and the [`Slot`]s, and goes on
//! with one region per slot. A thread claims a slot, and keeps its arc tables and its rings of
//! records in that slot's region. Only the thread maps the region; the recorder reads the file.

pub mod aarch64;
mod budget;
mod control;
mod maps_line;
pub mod office;
mod perf;
pub mod plan;
mod records;
mod region;
mod tables;
mod words;

pub use budget::*;
pub use control::*;
pub use maps_line::*;
pub use perf::*;
pub use records::*;
pub use region::*;
pub use tables::*;
pub use words::Words;

/// The environment variable that holds the path of the memory file.
pub const SESSION_VARIABLE: &str = "ARCPROF_SESSION";

/// A hash of the code in this folder, which `build.rs` makes. A static program can hold an older
/// runtime, which must not join a session that is laid out otherwise.
pub const MAGIC: u64 = match u64::from_str_radix(env!("ARCPROF_LAYOUT"), 16) {
    Ok(hash) => hash,
    Err(_) => panic!("ARCPROF_LAYOUT is not a hexadecimal number"),
};

/// The sampling signal, SIGSTKFLT. Linux never sends it and programs have no use for it. Unlike a
/// real-time signal it does not queue, so a thread that blocks it cannot run out of queue space.
pub const SIGNAL: i32 = 16;

const _: () = assert!(size_of::<Header>() <= SLOTS_OFFSET);
const _: () = assert!(ring_bytes(RING_LEVELS - 1) >= 4 * MAX_STACK_BYTES);
const _: () = assert!(table_offset(TABLE_LEVELS) as u64 + office::MAX_COUNTER_BYTES <= REGION_BYTES);
