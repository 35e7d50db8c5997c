//! The tables of a profile.

use super::Coverage;
use super::Finding;
use super::id::*;
use super::placement::{BinPart, Platform, Segment};
use super::timeline::Span;
use super::{Arguments, State};

/// Everything that is known about one or more runs of a program.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub origin: Origin,
    pub clock: Clock,
    /// What `Sample::seconds` counts. Only a gmon file can name anything but "seconds".
    pub unit: String,
    /// Whether a filter has divided the samples by call counts. A stored profile is never filtered.
    pub self_is_estimated: bool,
    /// The range of time that a filter has kept.
    pub period: Option<Period>,
    pub runs: Vec<Run>,
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    pub modules: Vec<Module>,
    pub files: Vec<SourceFile>,
    pub functions: Vec<Function>,
    pub locations: Vec<Location>,
    /// A prefix tree: a stack's parent always comes before it.
    pub stacks: Vec<Stack>,
    pub samples: Vec<Sample>,
    pub calls: Vec<Call>,
    /// When the samples were taken. It is sorted, and a span that no sample row owns means nothing.
    pub timeline: Vec<Span>,
}

/// A range of time in each run, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub from: f64,
    pub to: f64,
}

/// What wrote a profile. For what it holds, ask `has_stacks` and `has_counts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Recording,
    Gmon,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Cpu,
    Wall,
}

impl Clock {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Wall => "wall",
        }
    }
}

/// One execution of a command with all its descendants, or one gmon file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub command: Vec<String>,
    pub host: String,
    /// The host's distribution and those that it is like, as in `ubuntu debian`; empty if unknown.
    pub distribution: String,
    /// The model of the machine's processor; empty if unknown.
    pub processor: String,
    /// A number that it shares with the run of another command that `compare --run` made next to it.
    pub pair: Option<u64>,
    /// The rank in a parallel job. Ranks are parts of one job, not repetitions of it.
    pub rank: Option<u32>,
    /// Seconds since 1970; 0 if unknown.
    pub started: u64,
    pub wall_seconds: Option<f64>,
    /// CPU time of all processes as the kernel accounts it, whatever the profile's clock.
    pub cpu_seconds: Option<f64>,
    /// The part of the wall time in which no thread was running or ready, to within a few percent.
    pub idle_seconds: Option<f64>,
    pub ending: Option<Ending>,
    /// The process that the recorder attached to, if it did not start the command itself.
    pub attached_pid: Option<u32>,
    pub coverage: Coverage,
    /// Samples a second that the timer was set to give on each thread.
    pub rate: f64,
    /// Samples that were due but could not be stored.
    pub lost_samples: u64,
    /// Time on the profile's clock that is known to have passed but is in no sample.
    pub unsampled_seconds: f64,
    /// The microseconds to which its timeline was coarsened, or 0. `None` if it has no timeline.
    pub grain: Option<u64>,
    /// The time of the stacks that are cut because they go on past the part that is copied.
    pub too_deep_seconds: f64,
    /// For a gmon file, the parts of its bins that span functions, by address.
    pub bin_parts: Vec<BinPart>,
    /// The findings that only the reader or the recorder was in a position to make.
    pub notes: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
}

/// One program image: a process that calls `exec` becomes a second row with the same pid.
#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    pub run: RunId,
    /// 0 if unknown.
    pub pid: u32,
    pub name: String,
    pub executable: Option<ModuleId>,
    pub arguments: Arguments,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Thread {
    pub process: ProcessId,
    /// 0 if unknown, or if the row stands for many short threads.
    pub tid: u32,
    pub name: String,
}

/// An executable or a shared library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Module {
    /// A path, or a name in square brackets for code that has no file.
    pub path: String,
    pub build_id: Vec<u8>,
    /// Whether it is a program, not a library.
    pub is_executable: bool,
    /// Whether no full symbol table was found for it.
    pub stripped: bool,
    /// Whether its code calls a profiling hook.
    pub instrumented: bool,
    /// Whether `--count` patched its code. Each function that this did not cover then has a row that is
    /// marked `calls_are_lower_bound`, so any other that has no calls was not called.
    pub patched: bool,
    /// Whether the compiler optimised it; `None` if nothing tells.
    pub optimised: Option<bool>,
    /// Whether it is a static program that must be linked with arcprof's runtime to be recorded.
    pub needs_relinking: bool,
    pub platform: Platform,
    /// Whether it was written in Go, whose compiler takes none of gcc's flags.
    pub is_go: bool,
    /// Where its code lies; `None` if it is not an ELF file, or the profile does not say.
    pub code: Option<Segment>,
}

impl Module {
    /// The file name without its folder.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(&self.path)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceFile {
    pub path: String,
    /// CRC-32 of the text, without carriage returns, when the profile was made; `None` if unreadable.
    pub checksum: Option<u32>,
    /// Whether the file was already newer than the module built from it.
    pub newer_than_module: bool,
}

impl SourceFile {
    /// The file name without its folder.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(&self.path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    pub file: FileId,
    /// From 1.
    pub line: u32,
}

/// A function of the source, with the compiler's clones folded into it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// Demangled. Not unique: static functions and constructor variants can share a name.
    pub name: String,
    /// As the linker knows it, without a clone suffix.
    pub symbol: String,
    /// The names of the other functions whose code this is too, since identical ones can be folded.
    pub aliases: Vec<String>,
    pub module: ModuleId,
    /// Its entry; `None` if it exists only inlined, or stands for no code.
    pub address: Option<LinkAddr>,
    pub start: Option<SourceLine>,
    /// Whether some calls to it can have gone uncounted: callers inlined its first part, its entry could
    /// not be patched, or it is outside the counted modules.
    pub calls_are_lower_bound: bool,
}

impl Function {
    /// For a function with no symbol, which is called `module+0x1f40`, the part from the plus sign.
    pub fn nameless_offset(&self) -> Option<&str> {
        let at = self.name.rfind('+')?;
        let digits = self.name[at..].strip_prefix("+0x")?;
        (u64::from_str_radix(digits, 16).ok() == Some(self.address?.0)).then(|| &self.name[at..])
    }
}

/// One instruction. For a caller's frame it lies within the call, not after it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub address: LinkAddr,
    /// The function whose machine code holds the address.
    pub function: FunctionId,
    /// The line in `function` itself: within inlined code, the line of the outermost inlined call.
    pub line: Option<SourceLine>,
    /// The functions inlined here, outermost first.
    pub inlined: Vec<Inlined>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inlined {
    pub function: FunctionId,
    pub line: Option<SourceLine>,
}

/// A call stack: its innermost frame, and the stack of its callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stack {
    pub parent: Option<StackId>,
    pub location: LocationId,
}

/// All the samples of one thread with one stack and state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub thread: ThreadId,
    pub stack: StackId,
    pub state: State,
    /// Whether the stack's outer frames are missing.
    pub cut: bool,
    /// The number of observations. It is 0 for time that the kernel measured, such as waiting for a
    /// CPU, and a fraction where a gmon bin spans two functions.
    pub count: f64,
    /// The time that they stand for. Observations need not weigh the same.
    pub seconds: f64,
}

/// All the counted calls by one thread from one place to one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub thread: ThreadId,
    /// `None` if the caller is unknown.
    pub site: Option<LocationId>,
    pub callee: FunctionId,
    pub count: u64,
    /// For what a report should say of the row, ask `Profile::certainty`.
    pub certainty: super::Certainty,
}

/// Calls that are counted as made by `apparent_caller`, though `jumper` made them as tail calls.
#[derive(Clone, Copy, Debug)]
pub struct MovedCalls {
    pub apparent_caller: FunctionId,
    pub jumper: FunctionId,
    pub callee: FunctionId,
    pub count: f64,
}

impl Profile {
    /// For each module, whether its file name begins in one of these ways.
    pub fn modules_named(&self, starts: &[&str]) -> Vec<bool> {
        self.modules
            .iter()
            .map(|module| starts.iter().any(|start| module.name().starts_with(start)))
            .collect()
    }

    pub fn new(origin: Origin, clock: Clock) -> Self {
        Self {
            origin,
            clock,
            unit: "seconds".to_owned(),
            self_is_estimated: false,
            period: None,
            runs: Vec::new(),
            processes: Vec::new(),
            threads: Vec::new(),
            modules: Vec::new(),
            files: Vec::new(),
            functions: Vec::new(),
            locations: Vec::new(),
            stacks: Vec::new(),
            samples: Vec::new(),
            calls: Vec::new(),
            timeline: Vec::new(),
        }
    }

    /// The frames of a stack, innermost first.
    pub fn frames(&self, stack: StackId) -> impl Iterator<Item = LocationId> {
        std::iter::successors(Some(stack), |&id| self[id].parent).map(|id| self[id].location)
    }

    /// The function of a stack's innermost frame.
    pub fn function_of(&self, stack: StackId) -> FunctionId {
        self[self[stack].location].function
    }

    /// All sampled time but the overhead.
    pub fn total_seconds(&self) -> f64 {
        let counted = self.samples.iter().filter(|sample| sample.state != State::Overhead);
        counted.fold(0.0, |seconds, sample| seconds + sample.seconds)
    }

    /// By module, the time of the processes that it is the executable of.
    pub fn seconds_by_executable(&self) -> Vec<f64> {
        let mut seconds = vec![0.0; self.modules.len()];
        for sample in &self.samples {
            if let Some(executable) = self[self[sample.thread].process].executable {
                seconds[executable.index()] += sample.seconds;
            }
        }
        seconds
    }

    pub fn run_of(&self, thread: ThreadId) -> RunId {
        self[self[thread].process].run
    }
}
