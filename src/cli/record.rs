//! `arcprof record`: run a program once or several times, or attach to one, and store its profile.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueHint, value_parser};

use super::debug_files::DebugFlags;
use super::ending::Fate;
use super::measuring::Measuring;
use super::overwrite::{self, Writing};
use super::recording_status::Narrator;
use super::runs::Runs;
use super::when;
use super::{ending, output, progress};
use crate::analysis::stats;
use crate::capture::destination::{self, Identity};
use crate::capture::{Failure, Interruption, Recorder, Recording, Settings, Target};
use crate::error::{Error, Result};
use crate::format::atomic::Pending;
use crate::format::native;
use crate::load::SymbolSources;
use crate::profile::{Ending, Profile};
use crate::report::{names, text};

const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;
/// With fewer runs than this, the variation between them is mostly guessed.
const FEWEST_RUNS_FOR_A_TARGET: u32 = 3;

#[derive(Args)]
pub struct Arguments {
    /// Where to store the profile; %p, %r and %h stand for pid, rank and host [default: profile.arcprof]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Attach to this running process, until Ctrl-C, --duration or its end
    #[arg(short, long, value_name = "PID", value_parser = value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    #[arg(conflicts_with_all = ["command", "repeat", "until_error", "warmup", "prepare", "ignore_failure"])]
    pid: Option<u32>,

    #[command(flatten)]
    measuring: Measuring,

    /// Store this many runs; with --until-error, at least this many
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    repeat: Option<u32>,

    /// Repeat until the top functions' 95% intervals are at most this many percentage points wide
    #[arg(long, value_name = "POINTS", value_parser = positive_points)]
    until_error: Option<f64>,

    /// The most runs that --until-error may make
    #[arg(long, value_name = "N", default_value_t = 100, requires = "until_error")]
    #[arg(value_parser = value_parser!(u32).range(1..=100_000))]
    max_runs: u32,

    /// Do not print the summary
    #[arg(short, long)]
    quiet: bool,

    /// The program and its arguments
    #[arg(required_unless_present = "pid", trailing_var_arg = true, value_name = "CMD", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,

    #[command(flatten)]
    when: when::Flags,

    #[command(flatten)]
    debug_files: DebugFlags,
}

fn positive_points(text: &str) -> Result<f64, &'static str> {
    let points = text.parse().ok().filter(|points| *points > 0.0 && *points <= 100.0);
    points.ok_or("give a number above 0 and at most 100, such as 2")
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (error, status) = match record(&arguments) {
        Ok(status) => return Ok(ExitCode::from(status)),
        Err(Failure::Other(error)) => return Err(error),
        Err(Failure::NotRunnable(error)) => (error, NOT_RUNNABLE),
        Err(Failure::NotFound(error)) => (error, NOT_FOUND),
        Err(Failure::NeverStarted(error, ending)) => (error, status_of(ending)),
    };
    output::error(&error);
    Ok(ExitCode::from(status))
}

fn status_of(ending: Ending) -> u8 {
    match ending {
        Ending::Exit(status) => status as u8,
        Ending::Signal(signal) => 128 + signal as u8,
    }
}

fn record(arguments: &Arguments) -> Result<u8, Failure> {
    let identity =
        Identity::new(std::process::id(), crate::capture::host_name(), |name| std::env::var(name).ok());
    let target = arguments.pid.map_or_else(|| Target::Command(arguments.command.clone()), Target::Process);
    let settings = arguments.measuring.settings(target);
    let mut recorder =
        Recorder::new(Settings { when: arguments.when.when(), rank: identity.rank, ..settings })?;
    let path = destination::path(
        arguments.output.as_deref(),
        std::env::var_os("GMON_OUT_PREFIX").as_deref(),
        &identity,
    )?;
    let mut symbols = arguments.debug_files.sources()?;
    let file = create_output(&path, arguments.command.get(..1).unwrap_or_default())?;

    let runs = Runs::new(recorder.budget());
    let mut series = Series { arguments, recorder: &mut recorder, runs, fate: Fate::default() };
    let outcome = series.run();
    let Series { runs, mut fate, .. } = series;
    if let Some(profile) = runs.finish()? {
        let profile = store_named(profile, &mut symbols, file, &path)?;
        if !arguments.quiet {
            summarise(&profile, &path, &identity);
        }
    }
    outcome?;
    if fate.is_running && fate.interruption.is_none_or(Interruption::leaves_program_alone) {
        if fate.interruption.is_some() || !arguments.quiet {
            output::note("arcprof: the recording has ended; waiting for the program, which still runs\n");
        }
        fate.wait_for_program(&mut recorder);
    }
    let Fate { ending, mut interruption, .. } = fate;
    // With no duration, Ctrl-C is the very way to finish with a process that we attached to.
    if arguments.pid.is_some() && arguments.when.when().duration.is_none() {
        interruption = interruption.filter(|interruption| interruption.signal != ending::SIGINT);
    }
    ending::pass_on(interruption, ending);
    Ok(ending.or(interruption.map(|interruption| Ending::Signal(interruption.signal))).map_or(0, status_of))
}

fn create_output(path: &Path, program: &[OsString]) -> Result<Pending> {
    let file = overwrite::create(path, Writing::Profile, program)?;
    if file.is_terminal() {
        return Err(Error::in_file(path, "it is a terminal, and a profile is binary; name a file"));
    }
    Ok(file)
}

/// The runs of one `record` command.
struct Series<'a> {
    arguments: &'a Arguments,
    recorder: &'a mut Recorder,
    runs: Runs,
    fate: Fate,
}

impl Series<'_> {
    /// After an error, the runs made until then are still there.
    fn run(&mut self) -> Result<(), Failure> {
        let Arguments {
            repeat,
            until_error,
            max_runs,
            measuring: Measuring { warmup, ignore_failure, .. },
            ..
        } = *self.arguments;
        let fewest =
            repeat.unwrap_or(if until_error.is_some() { FEWEST_RUNS_FOR_A_TARGET.min(max_runs) } else { 1 });
        let most = if until_error.is_some() { max_runs.max(fewest) } else { fewest };
        let steps = u64::from(warmup) + u64::from(most);
        let bar = if steps > 1 && !self.arguments.quiet {
            progress::bar("runs", steps)
        } else {
            indicatif::ProgressBar::hidden()
        };
        for step in 0..steps {
            bar.set_position(step);
            let profile = self.run_once()?;
            if step >= warmup.into() {
                self.runs.add(profile)?;
            }
            // After --duration, the last run's profile is written without waiting for the program.
            if self.fate.is_running && self.fate.interruption.is_none() && step + 1 < steps {
                self.fate.wait_for_program(self.recorder);
            }
            if self.fate.interruption.is_some() {
                break;
            }
            if self.fate.ending.is_some_and(|ending| ending != Ending::Exit(0)) && !ignore_failure {
                if step + 1 < steps {
                    bar.suspend(|| output::warning(&"the program failed, so it is not run again; --ignore-failure goes on regardless"));
                }
                break;
            }
            if self.runs.is_full() && step + 1 < steps {
                bar.suspend(|| output::warning(&"the runs so far fill the recorder's memory, so no more are made; record the rest into another file"));
                break;
            }
            let Some(target) = until_error.filter(|_| step + 1 >= u64::from(warmup) + u64::from(fewest))
            else {
                continue;
            };
            let widest = self.runs.sum()?.map_or(100.0, stats::widest_interval);
            if widest <= target {
                break;
            }
            bar.set_message(format!("widest interval {widest:.1} points, aiming for {target}"));
            if step + 1 == steps {
                bar.suspend(|| {
                    output::warning(&format_args!(
                        "after {most} runs the widest interval is still {widest:.1} points, not {target}; raise --max-runs or --rate"
                    ))
                });
            }
        }
        Ok(())
    }

    fn run_once(&mut self) -> Result<Profile, Failure> {
        let mut narrator = Narrator::new(self.arguments.when.when(), self.arguments.quiet);
        let Recording { profile, ending, interruption, .. } =
            self.arguments.measuring.run_once(self.recorder, |status| narrator.hear(status))?;
        self.fate.take(ending, interruption);
        self.fate.is_running &= self.arguments.pid.is_none();
        Ok(profile)
    }
}

/// Stores the profile with the symbols that can be found for it.
fn store_named(profile: Profile, symbols: &mut SymbolSources, file: Pending, path: &Path) -> Result<Profile> {
    let mut file = Some(file);
    // A download can take long, so the recording is made safe first, and Ctrl-C may then end the wait.
    if let Some(file) = file.take_if(|_| symbols.download.is_some() && (path.is_file() || !path.exists())) {
        store(&profile, file, path)?;
        ending::die_if_interrupted();
    }
    let profile = symbols.apply(profile, &[]);
    store(&profile, file.map_or_else(|| Pending::create(path), Ok)?, path)?;
    Ok(profile)
}

/// A recording can have taken days, so if its own place fails it, another is tried.
fn store(profile: &Profile, file: Pending, path: &Path) -> Result<()> {
    let bytes = native::encode(profile);
    file.commit(&bytes).map_err(|error| {
        let spare = tempfile::Builder::new().prefix("rescued-").suffix(".arcprof").tempfile();
        let saved = spare
            .ok()
            .filter(|spare| std::fs::write(spare, &bytes).is_ok())
            .and_then(|spare| spare.keep().ok());
        match saved {
            Some((_, spare)) => Error::new(format_args!(
                "{error}\nthe profile meant for {} is in {}",
                path.display(),
                spare.display()
            )),
            None => error,
        }
    })
}

/// Ranks share a terminal, so all but the first keep to one line.
fn summarise(profile: &Profile, path: &Path, identity: &Identity) {
    ending::mention_death(profile);
    if identity.rank.is_none_or(|rank| rank == 0) {
        output::note(&text::brief(profile, path, output::stderr_width()));
    }
    if let Some(rank) = identity.rank.filter(|_| !identity.is_alone) {
        let hint = if rank == 0 {
            "; give `arcprof report` the files of all ranks to see the whole job"
        } else {
            ""
        };
        output::note(&format!("arcprof: rank {rank} wrote {}{hint}\n", names::safe(&path.to_string_lossy())));
    }
}
