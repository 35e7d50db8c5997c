//! `compare --run`: recording two commands in turn, so that each pair of runs meets the same machine.

use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use clap::{Arg, Args, Command, ValueHint, value_parser};
use indicatif::ProgressBar;

use crate::analysis::compare::order_in_pair;
use crate::capture::{Failure, Output, Recorder, Recording, Settings, Target, When};
use crate::cli::measuring::Measuring;
use crate::cli::overwrite::{self, Writing};
use crate::cli::recording_status::Narrator;
use crate::cli::runs::Runs;
use crate::cli::{ending, output, progress};
use crate::error::{Error, Result};
use crate::format::atomic::Pending;
use crate::format::native;
use crate::profile::coarsen::Budget;
use crate::profile::{Ending, Profile};

/// At the kernel's tick, the noise of sampling would hide most changes in a brief function.
const DEFAULT_RATE: u32 = 2000;
/// A log gets at most this many lines of progress.
const PROGRESS_LINES: u64 = 10;

#[derive(Args)]
#[group(id = "Pairs")]
#[command(next_help_heading = "Recording both sides")]
pub struct Arguments {
    /// Take BASE and NEW as commands: record them in turn, and compare the runs in pairs. Their
    /// standard output is discarded, and --rate is 2000 unless given
    #[arg(long)]
    pub run: bool,

    /// Make this many runs of each command
    #[arg(long, value_name = "N", default_value_t = 10, requires = "run")]
    #[arg(value_parser = value_parser!(u32).range(1..=100_000))]
    repeat: u32,

    /// Store the profiles in this folder, as base.arcprof and new.arcprof
    #[arg(long, value_name = "DIR", requires = "run", value_hint = ValueHint::DirPath)]
    keep: Option<PathBuf>,

    /// Do not show progress
    #[arg(short, long, requires = "run")]
    quiet: bool,

    #[command(flatten)]
    measuring: Measuring,
}

/// Makes the flags that come from `record` an error without `--run`.
pub fn only_with_run(flag: Arg) -> Arg {
    let shared = Measuring::augment_args(Command::new("record"));
    if shared.get_arguments().any(|it| it.get_id() == flag.get_id()) { flag.requires("run") } else { flag }
}

/// One of the two commands, and its runs so far.
struct Side<'a> {
    command: &'a OsStr,
    recorder: Recorder,
    runs: Runs,
    file: Option<Pending>,
}

/// The profiles of the base and of the new command.
pub fn record(arguments: &Arguments, [base, new]: [&OsStr; 2]) -> Result<[Profile; 2]> {
    let mut sides = [Side::new(arguments, base, "base.arcprof")?, Side::new(arguments, new, "new.arcprof")?];
    let outcome = record_pairs(arguments, &mut sides);
    // The whole pairs are kept even if a later run failed.
    let [base, new] = sides.map(Side::finish);
    outcome?;
    let [base, new] = [base?, new?].map(|profile| profile.ok_or_else(|| Error::new("no run was recorded")));
    Ok([base?, new?])
}

fn record_pairs(arguments: &Arguments, sides: &mut [Side; 2]) -> Result<()> {
    let (warmup, pairs) = (u64::from(arguments.measuring.warmup), u64::from(arguments.repeat));
    let bar =
        if arguments.quiet { ProgressBar::hidden() } else { progress::bar("runs", 2 * (warmup + pairs)) };
    // No other comparison's runs may pass for partners of these.
    let first_mark = RandomState::new().hash_one(());
    for step in 0..warmup + pairs {
        let pair = step.checked_sub(warmup);
        let mut made = Vec::new();
        for at in order_in_pair(pair.unwrap_or(step)) {
            made.push((at, sides[at].run_once(&arguments.measuring)?));
            bar.inc(1);
        }
        let Some(pair) = pair else { continue };
        for (at, mut profile) in made {
            profile.runs[0].pair = Some(first_mark.wrapping_add(pair));
            sides[at].runs.add(profile)?;
        }
        let done = pair + 1;
        if !arguments.quiet && bar.is_hidden() && done.is_multiple_of(pairs.div_ceil(PROGRESS_LINES)) {
            output::note(&format!("arcprof: recorded pair {done} of {pairs}\n"));
        }
        if done < pairs && sides.iter().any(|side| side.runs.is_full()) {
            bar.suspend(|| {
                output::warning(&format!("{done} pairs fill the recorder's memory, so no more are made"))
            });
            break;
        }
    }
    Ok(())
}

impl<'a> Side<'a> {
    fn new(arguments: &Arguments, command: &'a OsStr, file_name: &str) -> Result<Self> {
        let settings = arguments.measuring.settings(Target::Command(words(command)?));
        let settings =
            Settings { rate: settings.rate.or(Some(DEFAULT_RATE)), output: Output::Discarded, ..settings };
        let recorder = Recorder::new(settings).map_err(Failure::into_error)?;
        let create = |folder: &Path| {
            std::fs::create_dir_all(folder).map_err(|cause| Error::io(folder, "create", &cause))?;
            overwrite::create(&folder.join(file_name), Writing::Profile, &[command])
        };
        let file = arguments.keep.as_deref().map(create).transpose()?;
        Ok(Self { command, recorder, runs: Runs::new(Budget::USUAL), file })
    }

    fn run_once(&mut self, measuring: &Measuring) -> Result<Profile> {
        let mut narrator = Narrator::new(When::default(), true);
        let Recording { profile, ending, interruption, .. } = measuring
            .run_once(&mut self.recorder, |status| narrator.hear(status))
            .map_err(Failure::into_error)?;
        let error = |message: &str| Error::in_file(self.command.as_ref(), message);
        if interruption.is_some() {
            ending::pass_on(interruption, ending);
            return Err(error("the recording was interrupted, so nothing is compared"));
        }
        if ending != Some(Ending::Exit(0)) && !measuring.ignore_failure {
            let how = profile.runs[0].how_it_ended();
            return Err(error(&format!(
                "it failed ({how}); mend it, or go on regardless with --ignore-failure"
            )));
        }
        Ok(profile)
    }

    fn finish(self) -> Result<Option<Profile>> {
        let profile = self.runs.finish()?;
        if let (Some(profile), Some(file)) = (&profile, self.file) {
            file.commit(&native::encode(profile))?;
        }
        Ok(profile)
    }
}

/// A command of plain words is run as it is, so that no shell is in its profile. Any other needs one.
fn words(command: &OsStr) -> Result<Vec<OsString>> {
    let is_plain = |letter: char| letter.is_alphanumeric() || " \t_-+=.,:/@%".contains(letter);
    let plain = command.to_str().map(str::trim).filter(|text| text.chars().all(is_plain));
    match plain.map(|text| text.split_whitespace().collect::<Vec<_>>()).as_deref() {
        Some([]) => {
            Err(Error::new("a command is empty; give each side as one quoted word, such as './old input'"))
        }
        Some(words @ [program, ..]) if !program.contains('=') && *program != "exec" => {
            Ok(words.iter().map(OsString::from).collect())
        }
        _ => Ok(vec!["sh".into(), "-c".into(), command.into()]),
    }
}
