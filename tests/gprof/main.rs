//! `arcprof gprof`, the gmon reader and the naming of addresses.

mod boards;
mod command_line;
mod corrections;
mod damaged;
mod differential;
mod made_up;
mod naming;
mod program;
mod recordings;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod targets;
