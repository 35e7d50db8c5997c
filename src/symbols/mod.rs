//! Names and source lines for addresses: object files, DWARF and demangling.

mod budget;
mod calls;
pub mod clones;
mod debug_file;
pub mod demangle;
mod dwarf;
pub mod findings;
mod frames;
mod functions;
pub mod hooks;
mod image;
mod implementations;
mod jumps;
mod linkage;
mod mini_debug_info;
mod names;
mod naming;
mod optimisation;
mod overlong_tables;
mod pe_labels;
mod plt;
mod regions;
mod resolver;
mod source;
mod table;
mod tail_calls;
mod unwinding;

pub use calls::{CallSite, Callee, CountedCall, add_calls};
pub use dwarf::{DebugInfo, Instance, LineProgram, Position};
pub use image::{Image, Layout};
pub use resolver::Resolver;
pub use source::{checksum, read_source};
pub use table::{Binding, Kind, Symbol};
pub use tail_calls::moved_calls;
