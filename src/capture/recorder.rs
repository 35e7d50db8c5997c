//! The recorder on Linux: it chooses how to capture a program, runs it, and converts what was seen.

use std::ffi::OsString;
use std::process::Command;
use std::time::{Duration, SystemTime};

use super::budget::memory_budget;
use super::files::Files;
use super::launch::{Family, Launcher, Outcome};
use super::preload::embedded::Library;
use super::preload::{Collector, Session};
use super::program::{self, Method, Program};
use super::rate::Timing;
use super::{Failure, Recording, Settings, Straggler};
use crate::convert::event::RunEnd;
use crate::convert::objects::Objects;
use crate::convert::{Converted, Converter};
use crate::error::{Error, Result};
use crate::load;
use crate::profile::coarsen::Budget;
use crate::profile::{Ending, Finding, Run};
use crate::protocol;

/// Records runs of one command. It takes over the process's signals and children.
pub struct Recorder {
    settings: Settings,
    program: Program,
    timing: Timing,
    budget: Budget,
    launcher: Launcher,
    library: Library,
    /// Kept from run to run, so that each file is parsed once.
    objects: Objects,
    files: Files,
    last_family: Option<Family>,
    /// Where standard input stood at first, if it is a file.
    input_start: Option<u64>,
}

impl Recorder {
    /// Fails if the program is missing, or of a kind that cannot be recorded.
    pub fn new(settings: Settings) -> Result<Self, Failure> {
        let launcher = Launcher::new();
        let program = Program::examine(&settings.command[0], settings.clock)?;
        let (timing, library) = (Timing::choose(settings.rate), Library::new()?);
        let input_start = rustix::fs::tell(std::io::stdin()).ok();
        Ok(Self {
            settings,
            program,
            timing,
            budget: memory_budget(),
            launcher,
            library,
            objects: Objects::new(),
            files: Files::new(),
            last_family: None,
            input_start,
        })
    }

    /// Runs the program once. `on_wait` is told which descendants keep the recording going after it.
    pub fn record(&mut self, on_wait: impl FnMut(&[Straggler])) -> Result<Recording, Failure> {
        if let Some(start) = self.input_start.filter(|_| self.last_family.is_some()) {
            // Every run gets the same input.
            let _ = rustix::fs::seek(std::io::stdin(), rustix::fs::SeekFrom::Start(start));
        }
        let mut command = Command::new(&self.settings.command[0]);
        command.args(&self.settings.command[1..]);
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let (Converted { mut profile, moved_calls }, outcome) = match self.program.method {
            Method::Runtime { has_address_sanitizer } => {
                if has_address_sanitizer {
                    // The runtime sets this as a default too, but the program may have its own.
                    command.env(
                        "ASAN_OPTIONS",
                        joined("verify_asan_link_order=0".into(), "ASAN_OPTIONS", |_| true),
                    );
                }
                self.record_with_runtime(command, on_wait)?
            }
            Method::GmonFile => self.record_through_gmon(command, on_wait)?,
        };
        let run = &mut profile.runs[0];
        *run = Run {
            command: self.settings.command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            host: host_name(),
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

    fn record_with_runtime(
        &mut self,
        mut command: Command,
        on_wait: impl FnMut(&[Straggler]),
    ) -> Result<(Converted, Outcome), Failure> {
        let session = Session::create(&self.timing, &self.library)?;
        // An outer recorder's runtime would count each call again.
        let preload =
            joined(self.library.path().into(), "LD_PRELOAD", |library| !Library::is_runtime(library));
        command.env("LD_PRELOAD", preload).env(protocol::SESSION_VARIABLE, session.path());

        let mut converter = Converter::new(&mut self.objects, self.settings.clock).within(self.budget);
        let mut collector =
            Collector::new(&session, &mut converter, &mut self.files, self.settings.clock, &self.timing);
        let family = self.last_family.insert(self.launcher.start(command)?);
        let outcome = family.follow(&self.launcher, || collector.collect(), on_wait);
        let (mut notes, lost_samples) = collector.finish();
        drop(session);
        if !converter.has_seen_threads() && notes.is_empty() {
            let error = |why| Error::in_file(&self.program.path, format_args!("nothing was recorded: {why}"));
            return Err(match outcome.ending.filter(|&ending| ending != Ending::Exit(0)) {
                Some(ending) => Failure::NeverStarted(error("it failed as it was being loaded; make sure that it runs by itself"), ending),
                None => error("the runtime did not start in it; if it was linked with `arcprof link-flags`, link it again").into(),
            });
        }

        notes.extend(self.timing.note.clone());
        let end = RunEnd {
            program: self.files.open_program(converter.objects(), &self.program.path),
            cpu_seconds: outcome.cpu.as_secs_f64(),
            period_ns: self.timing.period_ns,
            tick_ns: self.timing.tick_ns,
            sees_queueing: super::blocked::sees_queueing(),
            lost_samples,
            notes,
        };
        Ok((converter.finish(end), outcome))
    }

    fn record_through_gmon(
        &mut self,
        mut command: Command,
        on_wait: impl FnMut(&[Straggler]),
    ) -> Result<(Converted, Outcome), Failure> {
        let folder =
            tempfile::tempdir().map_err(|cause| Error::io(&std::env::temp_dir(), "write", &cause))?;
        command.env("GMON_OUT_PREFIX", folder.path().join("gmon"));
        let family = self.last_family.insert(self.launcher.start(command)?);
        let outcome = family.follow(&self.launcher, || Duration::from_millis(100), on_wait);

        // A forked child's file repeats all that came before the fork, so only the first is used.
        let gmon = folder.path().join(format!("gmon.{}", family.program_pid()));
        if !gmon.exists() {
            let cause = "this static program did not reach `exit`, so it wrote no gmon.out";
            return Err(
                Error::in_file(&self.program.path, format_args!("{cause}; {}", program::RELINK)).into()
            );
        }
        let mut profile = load::load(&[self.program.path.clone(), gmon], |_, _| {})?;
        let evidence = "The program is static and lacks arcprof's runtime, so this profile comes from the \
                        gmon.out that its first process wrote, and totals are estimates.";
        let cure = format!("For measured ones, {}.", program::RELINK);
        profile.runs[0].notes.push(Finding::advice("static-gmon-fallback", evidence).cure(cure));
        Ok((Converted { profile, moved_calls: Vec::new() }, outcome))
    }

    /// The memory that it may use.
    pub fn budget(&self) -> Budget {
        self.budget
    }

    /// Runs a shell command that is not recorded.
    pub fn prepare(&self, script: &str) -> Result<()> {
        self.launcher.run_aside(script)
    }

    /// Waits for a program that outlived its recording. `None` if another signal came first.
    pub fn wait_for_program(&mut self) -> Option<Ending> {
        self.last_family.as_mut()?.wait_for_program(&self.launcher)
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
