//! The recorder on Linux: it chooses how to capture a program, runs it, and converts what was seen.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::SystemTime;

use super::attach::Running;
use super::budget::memory_budget;
use super::files::{Files, Sink};
use super::launch::{Family, Launcher, Outcome};
use super::preload::embedded::Library;
use super::preload::patching::Patcher;
use super::preload::{Collector, Session};
use super::program::{Method, Obstacle, Program};
use super::rate::Timing;
use super::static_counts::GmonFolder;
use super::watch::{Watch, Watched};
use super::{Failure, Interruption, Output, Recording, Settings, Status, Target, When};
use crate::convert::event::RunEnd;
use crate::convert::objects::Objects;
use crate::convert::{Converted, Converter};
use crate::error::{Error, Result};
use crate::profile::coarsen::Budget;
use crate::profile::{Clock, Ending, Run};
use crate::protocol;

/// What is recorded.
#[derive(Clone)]
enum Subject {
    /// With the command that starts it.
    Program(Program, Vec<OsString>),
    Running(Running),
}

impl Subject {
    /// The program's path, if `--count` can work on it.
    fn patchable(&self) -> Result<&std::path::Path> {
        let refuse = |why: &str| Err(Error::new(format_args!("--count {why}")));
        match self {
            Self::Running(_) => refuse(
                "must patch a program before it runs; start it under `arcprof record`, or leave --count out",
            ),
            Self::Program(program, _) => program.check_patchable().map(|()| &*program.path),
        }
    }
}

/// Records runs of one command, or one running process. It takes over the process's signals and children.
pub struct Recorder {
    settings: Settings,
    subject: Subject,
    timing: Timing,
    launcher: Launcher,
    library: Library,
    /// Under `--count`.
    patcher: Option<Rc<Patcher>>,
    budget: Budget,
    /// Kept from run to run, so that each file is parsed once.
    objects: Objects,
    files: Files,
    last_family: Option<Family>,
    /// Where standard input stood at first, if it is a file.
    input_start: Option<u64>,
}

type Listener<'a> = &'a mut dyn FnMut(Status);

impl Recorder {
    /// Fails if the program or process is missing, or of a kind that cannot be recorded.
    pub fn new(settings: Settings) -> Result<Self, Failure> {
        let launcher = Launcher::new(settings.when.toggle_signal);
        let subject = match &settings.target {
            Target::Command(words) => Subject::Program(Program::examine(&words[0])?, words.clone()),
            Target::Process(pid) => Subject::Running(Running::find(*pid)?),
        };
        let has_runtime =
            matches!(subject, Subject::Program(Program { method: Method::Runtime { .. }, .. }, _));
        if settings.when.waits_for_program() && !has_runtime {
            let cause = "nothing would end the pause, since perf events record this program and cannot hear moncontrol";
            return Err(
                Error::new(format_args!("{cause}; give --paused a --toggle-signal, such as USR2")).into()
            );
        }
        let (timing, library) = (Timing::choose(settings.rate), Library::new()?);
        let patcher = match &settings.counting {
            Some(counting) => Some(Rc::new(Patcher::new(counting, subject.patchable()?)?)),
            None => None,
        };
        let input_start = rustix::fs::tell(std::io::stdin()).ok();
        Ok(Self {
            settings,
            subject,
            timing,
            launcher,
            library,
            patcher,
            budget: memory_budget(),
            objects: Objects::new(),
            files: Files::new(),
            last_family: None,
            input_start,
        })
    }

    /// Runs the program once, or watches the process. `listener` hears how that goes.
    pub fn record(&mut self, mut listener: impl FnMut(Status)) -> Result<Recording, Failure> {
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let ((Converted { mut profile, moved_calls }, outcome), command, attached_pid) =
            match self.subject.clone() {
                Subject::Program(program, words) => {
                    let command = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
                    (self.run(&program, &words, &mut listener)?, command, None)
                }
                Subject::Running(process) => {
                    (self.attach(&process, &mut listener)?, process.command, Some(process.pid))
                }
            };
        let run = &mut profile.runs[0];
        *run = Run {
            command,
            attached_pid,
            host: host_name(),
            processor: processor().to_owned(),
            distribution: distribution(),
            rank: self.settings.rank,
            started,
            wall_seconds: Some(outcome.wall.as_secs_f64()),
            cpu_seconds: Some(outcome.cpu.as_secs_f64().max(run.cpu_seconds.unwrap_or(0.0))),
            idle_seconds: Some(outcome.idle.as_secs_f64()),
            ending: outcome.ending,
            ..std::mem::take(run)
        };
        Ok(Recording { profile, moved_calls, ending: outcome.ending, interruption: outcome.interruption })
    }

    fn run(
        &mut self,
        program: &Program,
        words: &[OsString],
        listener: Listener,
    ) -> Result<(Converted, Outcome), Failure> {
        if self.last_family.is_none() {
            listener(Status::Starting);
        }
        if let Some(start) = self.input_start {
            // Every run gets the same input.
            let _ = rustix::fs::seek(std::io::stdin(), rustix::fs::SeekFrom::Start(start));
        }
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        if self.settings.output == Output::Discarded {
            command.stdout(Stdio::null());
        }
        match program.method {
            Method::Runtime { has_address_sanitizer } => {
                if has_address_sanitizer {
                    // The runtime sets this as a default too, but the program may have its own.
                    command.env(
                        "ASAN_OPTIONS",
                        joined("verify_asan_link_order=0".into(), "ASAN_OPTIONS", |_| true),
                    );
                }
                self.run_with_runtime(program, command, listener)
            }
            Method::PerfEvents { obstacle, writes_gmon } => {
                let gmon = writes_gmon.then(|| GmonFolder::for_command(&mut command)).transpose()?;
                self.run_with_perf_events(program, obstacle, gmon, command, listener)
            }
        }
    }

    fn run_with_runtime(
        &mut self,
        program: &Program,
        mut command: Command,
        listener: Listener,
    ) -> Result<(Converted, Outcome), Failure> {
        let session =
            Session::create(&self.timing, &self.library, &self.settings.when, self.patcher.clone())?;
        // An outer recorder's runtime would count each call again.
        let preload =
            joined(self.library.path().into(), "LD_PRELOAD", |library| !Library::is_runtime(library));
        command.env("LD_PRELOAD", preload).env(protocol::SESSION_VARIABLE, session.path());

        let (settings, timing) = (&self.settings, &self.timing);
        let mut converter = Converter::new(&mut self.objects, settings.clock).within(self.budget);
        let sink = Sink { converter: &mut converter, files: &mut self.files };
        let mut watch = Watch::new(settings, timing.perf_period_ns(), sink, listener);
        watch.use_runtime(Collector::new(&session, settings.clock, timing, watch.origin_ns()));
        let family = self.last_family.insert(self.launcher.start(command)?);
        let mut outcome = family.follow(&self.launcher, &mut watch);
        let mut watched = watch.finish();
        if let Some(patcher) = self.patcher.as_ref().filter(|_| converter.has_seen_threads()) {
            watched.notes.extend(patcher.end_run(&session, converter.objects(), outcome.ending));
            outcome.idle = outcome.idle.saturating_sub(patcher.take_waiting_time());
        }
        drop(session);
        if !converter.has_seen_threads() && watched.notes.is_empty() && outcome.ending.is_some() {
            let error = |why| Error::in_file(&program.path, format_args!("nothing was recorded: {why}"));
            return Err(match outcome.ending.filter(|&ending| ending != Ending::Exit(0)) {
                Some(ending) => Failure::NeverStarted(error("it failed as it was being loaded; make sure that it runs by itself"), ending),
                None => error("the runtime did not start in it; if it was linked with `arcprof link-flags`, link it again").into(),
            });
        }
        let program = self.files.open_program(converter.objects(), &program.path);
        Ok((
            convert(converter, watched, RunEnd { program, ..run_end(timing, timing.period_ns, &outcome) }),
            outcome,
        ))
    }

    /// `gmon` is where the program will write its own count of calls.
    fn run_with_perf_events(
        &mut self,
        program: &Program,
        obstacle: Obstacle,
        gmon: Option<GmonFolder>,
        command: Command,
        listener: Listener,
    ) -> Result<(Converted, Outcome), Failure> {
        let (settings, timing) = (&self.settings, &self.timing);
        let mut converter = Converter::new(&mut self.objects, settings.clock).within(self.budget);
        let sink = Sink { converter: &mut converter, files: &mut self.files };
        let mut watch = Watch::new(settings, timing.perf_period_ns(), sink, listener);
        let watching = watch.await_program();
        let gmon_will_do = gmon.is_some() && settings.clock == Clock::Cpu && settings.when == When::default();
        if let (Err(refusal), false) = (&watching, gmon_will_do) {
            let (cause, remedy) = (obstacle.cause(), obstacle.remedy());
            let why = format_args!(
                "it {cause}, so recording it takes perf events, but {refusal}\nwithout them, {remedy}"
            );
            return Err(Error::in_file(&program.path, why).into());
        }
        let family = self.last_family.insert(self.launcher.start(command)?);
        let outcome = family.follow(&self.launcher, &mut watch);
        let (watched, pid) = (watch.finish(), family.program_pid());
        if let (Err(_), Some(gmon)) = (watching, &gmon) {
            return Ok((
                Converted { profile: gmon.profile(&program.path, pid)?, moved_calls: Vec::new() },
                outcome,
            ));
        }
        let executable = self.files.open_program(converter.objects(), &program.path);
        let end = RunEnd { program: executable, ..run_end(timing, timing.perf_period_ns(), &outcome) };
        let mut converted = convert(converter, watched, end);
        converted.profile.runs[0]
            .notes
            .extend(self.patcher.as_ref().and_then(|_| Patcher::go_left_alone(&program.path)));
        if let Some(gmon) = gmon {
            converted.profile = gmon.add_calls(converted.profile, &program.path, pid);
        }
        Ok((converted, outcome))
    }

    fn attach(&mut self, process: &Running, listener: Listener) -> Result<(Converted, Outcome)> {
        let (Running { pid, name, .. }, timing) = (process, &self.timing);
        let mut converter = Converter::new(&mut self.objects, self.settings.clock).within(self.budget);
        let sink = Sink { converter: &mut converter, files: &mut self.files };
        let mut watch = Watch::new(&self.settings, timing.perf_period_ns(), sink, listener);
        watch
            .attach(*pid)
            .map_err(|refusal| Error::new(format_args!("cannot attach to {name} (pid {pid}): {refusal}")))?;
        watch.tell(Status::Attached { pid: *pid, name });
        watch.tell(Status::Starting);
        let outcome = process.follow(&self.launcher, &mut watch);
        let watched = watch.finish();
        Ok((convert(converter, watched, run_end(timing, timing.perf_period_ns(), &outcome)), outcome))
    }

    /// The memory that it may use.
    pub fn budget(&self) -> Budget {
        self.budget
    }

    /// Runs a shell command that is not recorded.
    pub fn prepare(&self, script: &str) -> Result<()> {
        self.launcher.run_aside(script)
    }

    /// Waits for a program that outlived its recording. It has no ending if a signal told us to go first.
    pub fn wait_for_program(&mut self) -> (Option<Ending>, Option<Interruption>) {
        self.last_family.as_mut().map_or((None, None), |family| family.wait_for_program(&self.launcher))
    }
}

/// The `ID` and `ID_LIKE` of os-release(5).
fn distribution() -> String {
    let text =
        ["/etc/os-release", "/usr/lib/os-release"].iter().find_map(|path| std::fs::read_to_string(path).ok());
    let value = |key: &str| text.as_deref()?.lines().find_map(|line| line.strip_prefix(key));
    let values = ["ID=", "ID_LIKE="].into_iter().filter_map(value);
    values.map(|value| value.trim_matches(['"', '\''])).collect::<Vec<_>>().join(" ")
}

/// It lacks the program, and what the captures missed.
fn run_end(timing: &Timing, period_ns: u64, outcome: &Outcome) -> RunEnd {
    RunEnd {
        program: None,
        cpu_seconds: outcome.cpu.as_secs_f64(),
        period_ns,
        tick_ns: timing.tick_ns,
        sees_queueing: super::blocked::sees_queueing(),
        lost_samples: 0,
        notes: Vec::from_iter(timing.note.clone()),
    }
}

fn convert(
    converter: Converter,
    Watched { coverage, notes, lost_samples }: Watched,
    end: RunEnd,
) -> Converted {
    let mut converted = converter.finish(RunEnd { notes: [notes, end.notes].concat(), lost_samples, ..end });
    converted.profile.runs[0].coverage = coverage;
    converted
}

/// The model of the first processor. AArch64 gives no name, only the numbers of its maker and design.
fn processor() -> &'static str {
    static MODEL: LazyLock<String> = LazyLock::new(|| {
        let Ok(file) = File::open("/proc/cpuinfo") else { return String::new() };
        let lines = BufReader::new(file).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let value = |line: String| {
            let (key, value) = line.split_once(':')?;
            ["model name", "CPU implementer", "CPU part"]
                .contains(&key.trim())
                .then(|| value.trim().to_owned())
        };
        lines.filter_map(value).collect::<Vec<_>>().join(" ")
    });
    &MODEL
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// `first`, followed by the colon-separated items of a variable that `keep` accepts.
fn joined(mut first: OsString, variable: &str, keep: impl Fn(&std::path::Path) -> bool) -> OsString {
    let value = std::env::var_os(variable).unwrap_or_default();
    for item in std::env::split_paths(&value).filter(|item| !item.as_os_str().is_empty() && keep(item)) {
        first.push(":");
        first.push(item);
    }
    first
}
