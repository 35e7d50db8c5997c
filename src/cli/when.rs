//! The flags of `record` that choose which part of a run is recorded.

use std::time::Duration;

use clap::Args;

use crate::capture::When;
use crate::profile::signal_number;

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "When to record")]
pub struct Flags {
    /// Begin this long after the program starts, or after attaching
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "paused")]
    delay: Option<Duration>,

    /// Write the profile once this much has been recorded; the program runs on
    #[arg(long, value_name = "SECONDS", value_parser = some_seconds)]
    duration: Option<Duration>,

    /// Begin only at the first --toggle-signal or, without that, when the program calls moncontrol(1)
    #[arg(long)]
    paused: bool,

    /// Pause or resume whenever arcprof gets this signal, such as USR2
    #[arg(long, value_name = "SIGNAL", value_parser = signal)]
    toggle_signal: Option<i32>,
}

impl Flags {
    pub fn when(&self) -> When {
        let Self { delay, duration, paused, toggle_signal } = *self;
        When { delay, duration, paused, toggle_signal }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    /// About three years.
    const LONGEST: f64 = 1e8;
    let seconds = text.trim().parse().ok().filter(|seconds| (0.0..=LONGEST).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds with no unit, such as 10 or 0.5")
}

fn some_seconds(text: &str) -> Result<Duration, &'static str> {
    Some(seconds(text)?).filter(|seconds| !seconds.is_zero()).ok_or("give more than 0 seconds")
}

/// The others stop the recorder, cannot be caught, or come from the system unasked.
fn signal(text: &str) -> Result<i32, &'static str> {
    const USABLE: [&str; 7] = ["USR1", "USR2", "HUP", "QUIT", "ALRM", "PROF", "VTALRM"];
    /// As glibc and the shells number them.
    const REAL_TIME: std::ops::RangeInclusive<i32> = 34..=64;
    let upper = text.trim().to_ascii_uppercase();
    let name = upper.strip_prefix("SIG").unwrap_or(&upper);
    let number = match name.strip_prefix("RTMIN") {
        Some("") => Some(*REAL_TIME.start()),
        Some(offset) => offset
            .strip_prefix('+')
            .and_then(|offset| offset.parse::<u8>().ok())
            .map(|offset| REAL_TIME.start() + i32::from(offset)),
        None => name.parse().ok().or_else(|| signal_number(name)),
    };
    let is_usable = |number: &i32| {
        REAL_TIME.contains(number) || USABLE.iter().any(|name| signal_number(name) == Some(*number))
    };
    number
        .filter(is_usable)
        .ok_or("give USR1, USR2, HUP, QUIT, ALRM, PROF, VTALRM or RTMIN+N, by name or number")
}
