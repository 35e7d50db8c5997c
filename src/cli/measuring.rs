//! The flags that say how each run is made and measured, which `record` and `compare --run` share.

use clap::{Args, ValueEnum, ValueHint, value_parser};

use super::counting::CountingArguments;
use super::ending;
use crate::analysis::diagnose;
use crate::capture::{Failure, Output, Recorder, Recording, Settings, Status, Target, When};
use crate::profile::Clock;

#[derive(Args)]
pub struct Measuring {
    /// Which time to measure
    #[arg(long, value_enum, default_value = "cpu")]
    clock: ClockName,

    /// Samples a second on each thread, up to 20000 [default: the kernel's tick; 2000 for compare]
    #[arg(long, value_name = "HZ", value_parser = value_parser!(u32).range(1..=20_000))]
    rate: Option<u32>,

    #[command(flatten)]
    counting: CountingArguments,

    /// Make this many runs first and discard them, to fill caches
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub warmup: u32,

    /// A shell command to run, unrecorded, before every run
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString)]
    prepare: Option<String>,

    /// Go on repeating when the program fails
    #[arg(short, long)]
    pub ignore_failure: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ClockName {
    /// Time on a CPU, in the program and in the kernel
    Cpu,
    /// Also time spent waiting, for I/O, locks, sleeps or a CPU
    Wall,
}

impl Measuring {
    pub fn settings(&self, target: Target) -> Settings {
        let clock = match self.clock {
            ClockName::Cpu => Clock::Cpu,
            ClockName::Wall => Clock::Wall,
        };
        Settings {
            target,
            when: When::default(),
            clock,
            rate: self.rate,
            rank: None,
            counting: self.counting.counting(),
            output: Output::Shown,
        }
    }

    pub fn run_once(
        &self,
        recorder: &mut Recorder,
        listener: impl FnMut(Status),
    ) -> Result<Recording, Failure> {
        if let Some(script) = &self.prepare {
            recorder.prepare(script)?;
        }
        let mut recording = recorder.record(listener)?;
        let tail_calls = diagnose::tail_calls(&recording.profile, &recording.moved_calls);
        let cut_short = ending::cut_short(recording.interruption, recording.ending);
        recording.profile.runs[0].notes.extend(tail_calls.into_iter().chain(cut_short));
        Ok(recording)
    }
}
