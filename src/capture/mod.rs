//! Starting a program or attaching to one, and watching it. What is seen goes to `convert` as events.

#[cfg(not(analyzer_only))]
mod attach;
#[cfg(not(analyzer_only))]
mod blocked;
#[cfg(not(analyzer_only))]
mod budget;
pub mod destination;
#[cfg(not(analyzer_only))]
mod files;
#[cfg(not(analyzer_only))]
mod gate;
#[cfg(not(analyzer_only))]
mod idle;
#[cfg(not(analyzer_only))]
mod kernel;
#[cfg(not(analyzer_only))]
mod launch;
#[cfg(not(analyzer_only))]
mod maps;
#[cfg(not(analyzer_only))]
mod perf;
#[cfg(not(analyzer_only))]
mod perf_map;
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
mod root;
#[cfg(not(analyzer_only))]
mod static_counts;
#[cfg(not(analyzer_only))]
mod strays;
#[cfg(not(analyzer_only))]
mod terminal;
#[cfg(analyzer_only)]
mod unsupported;
#[cfg(not(analyzer_only))]
mod waits;
#[cfg(not(analyzer_only))]
mod watch;

use std::ffi::OsString;
use std::time::Duration;

#[cfg(not(analyzer_only))]
pub use preload::embedded::static_runtime;
#[cfg(not(analyzer_only))]
pub use recorder::{Recorder, host_name};
#[cfg(analyzer_only)]
pub use unsupported::{Recorder, host_name, static_runtime};

use crate::error::Error;
use crate::profile::{Clock, Ending, MovedCalls, Profile};

pub struct Settings {
    pub target: Target,
    pub when: When,
    pub clock: Clock,
    /// Samples a second; `None` for the kernel's tick.
    pub rate: Option<u32>,
    pub rank: Option<u32>,
    /// `None` unless calls are to be counted by patching.
    pub counting: Option<Counting>,
    pub output: Output,
}

pub enum Target {
    /// A program to start, and its arguments.
    Command(Vec<OsString>),
    /// The pid of a process that is running.
    Process(u32),
}

/// Which part of each run to record. The default is all of it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct When {
    pub delay: Option<Duration>,
    /// How much to record, without the pauses.
    pub duration: Option<Duration>,
    pub paused: bool,
    /// The signal to the recorder that pauses and resumes.
    pub toggle_signal: Option<i32>,
}

impl When {
    /// Whether nothing but the program's own `moncontrol(1)` can begin the recording.
    pub fn waits_for_program(&self) -> bool {
        self.paused && self.toggle_signal.is_none()
    }
}

/// News of a recording that is under way. Times count from the program's start, or from attaching.
pub enum Status<'a> {
    Attached {
        pid: u32,
        name: &'a str,
    },
    /// The first run is about to begin.
    Starting,
    Resumed(Duration),
    Paused(Duration),
    Progress {
        recorded: Duration,
        samples: u64,
        is_paused: bool,
    },
    /// The program has ended, and these descendants keep the recording going.
    Waiting(&'a [Straggler]),
}

/// Where `--count` applies, beside the program and the modules outside the system's folders.
#[derive(Clone)]
pub struct Counting {
    /// Patterns for the names or paths of modules.
    pub added: Vec<String>,
    pub left_out: Vec<String>,
    /// Called before each module is planned.
    pub progress: fn() -> PlanningProgress,
}

/// Is told a module's name, how many bytes of its code have been read, and of how many.
pub type PlanningProgress = Box<dyn FnMut(&str, u64, u64)>;

/// What becomes of the program's standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Shown,
    Discarded,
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

impl Failure {
    pub fn into_error(self) -> Error {
        match self {
            Self::NotFound(error)
            | Self::NotRunnable(error)
            | Self::NeverStarted(error, _)
            | Self::Other(error) => error,
        }
    }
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
