//! Names and source lines for addresses: object files, DWARF and demangling.

mod budget;
mod calls;
pub mod clones;
mod debug_file;
pub mod demangle;
mod dwarf;
mod facts;
mod frames;
mod functions;
pub mod hooks;
mod image;
mod names;
mod plt;
mod resolver;
mod signs;
mod soundness;
mod source;
mod table;

pub use calls::{CallSite, Callee, CountedCall, add_calls};
pub use dwarf::{DebugInfo, Instance, Position};
pub use image::{Image, Layout};
pub use resolver::Resolver;
pub use source::{checksum, read_source};
pub use table::{Binding, Kind, Symbol};
