//! Helpers for building and recording programs.

use std::process::Command;

use crate::support::{ARCPROF, Scratch, project};

/// A command for arcprof that runs as `nobody`, if we are root, with perf events and ptrace denied.
pub fn confined_arcprof(scratch: &Scratch) -> Command {
    // The build folder may be closed to that user.
    std::fs::copy(project("tests/programs/confine.c"), scratch.path("confine.c")).unwrap();
    scratch.sh(r#"gcc confine.c -o confine && cp "$ARCPROF" arcprof && chmod -R a+rwX ."#).ok();
    let mut command = scratch.command("./confine");
    command.arg("./arcprof");
    command
}

pub fn arcprof(scratch: &Scratch) -> Command {
    scratch.command(ARCPROF)
}
