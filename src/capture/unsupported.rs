//! The recorder on a host that has no runtime.

use super::{Failure, Interruption, Recording, Settings, StaticRuntime, Status};
use crate::error::{Error, Result};
use crate::profile::Ending;
use crate::profile::coarsen::Budget;

fn unsupported() -> Error {
    Error::new(
        "recording is not supported on this system, only on x86-64 and AArch64 Linux with glibc; \
         build with -pg, run the program, then use `arcprof report PROGRAM gmon.out`",
    )
}

pub enum Recorder {}

impl Recorder {
    pub fn new(_: Settings) -> Result<Self, Failure> {
        Err(unsupported().into())
    }

    pub fn record(&mut self, _: impl FnMut(Status)) -> Result<Recording, Failure> {
        match *self {}
    }

    pub fn budget(&self) -> Budget {
        match *self {}
    }

    pub fn prepare(&self, _: &str) -> Result<()> {
        match *self {}
    }

    pub fn wait_for_program(&mut self) -> (Option<Ending>, Option<Interruption>) {
        match *self {}
    }
}

pub fn static_runtime() -> Result<StaticRuntime> {
    Err(unsupported())
}

pub fn host_name() -> String {
    String::new()
}
