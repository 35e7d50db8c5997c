//! Starting a program and watching it. What is seen goes to `convert` as events.

#[cfg(not(analyzer_only))]
mod blocked;
#[cfg(not(analyzer_only))]
mod budget;
pub mod destination;
#[cfg(not(analyzer_only))]
mod files;
#[cfg(not(analyzer_only))]
mod idle;
#[cfg(not(analyzer_only))]
mod kernel;
#[cfg(not(analyzer_only))]
mod launch;
#[cfg(not(analyzer_only))]
mod maps;
#[cfg(not(analyzer_only))]
mod preload;
#[cfg(not(analyzer_only))]
mod procfs;
#[cfg(not(analyzer_only))]
mod program;
#[cfg(not(analyzer_only))]
mod rate;
#[cfg(not(analyzer_only))]
mod recorder;
#[cfg(not(analyzer_only))]
mod remote;
#[cfg(not(analyzer_only))]
mod terminal;
#[cfg(analyzer_only)]
mod unsupported;
#[cfg(not(analyzer_only))]
mod waits;

use std::ffi::OsString;

#[cfg(not(analyzer_only))]
pub use preload::embedded::static_runtime;
#[cfg(not(analyzer_only))]
pub use recorder::{Recorder, host_name};
#[cfg(analyzer_only)]
pub use unsupported::{Recorder, host_name, static_runtime};

use crate::error::Error;
use crate::profile::{Clock, Ending, MovedCalls, Profile};

pub struct Settings {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    pub clock: Clock,
    /// Samples a second; `None` for the kernel's tick.
    pub rate: Option<u32>,
    pub rank: Option<u32>,
}

/// One run of the program.
pub struct Recording {
    pub profile: Profile,
    pub moved_calls: Vec<MovedCalls>,
    /// `None` if the program was still running when the recording ended.
    pub ending: Option<Ending>,
    pub interruption: Option<Interruption>,
}

/// A signal that asked the recorder to stop.
#[derive(Clone, Copy)]
pub struct Interruption {
    pub signal: i32,
    /// Whether it came from the terminal, where the program may be using it as a key.
    pub from_terminal: bool,
}

impl Interruption {
    /// Whether it is the kernel's warning that the recorder's own CPU time is running out. A SIGXCPU
    /// from anyone else is passed on, and interrupts nothing.
    pub fn is_cpu_limit(self) -> bool {
        const SIGXCPU: i32 = 24;
        self.signal == SIGXCPU
    }

    /// Whether the program is to run on to its own end.
    pub fn leaves_program_alone(self) -> bool {
        self.from_terminal || self.is_cpu_limit()
    }
}

/// A process that outlived the program.
pub struct Straggler {
    pub pid: u32,
    pub name: String,
}

/// Why there is no recording.
pub enum Failure {
    NotFound(Error),
    NotRunnable(Error),
    /// The program failed before the runtime could start.
    NeverStarted(Error, Ending),
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// The runtime as an archive for static programs.
pub struct StaticRuntime {
    pub archive: &'static [u8],
    /// The functions that the linker must route through it.
    pub wrapped: Vec<String>,
}
