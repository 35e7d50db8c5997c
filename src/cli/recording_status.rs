//! What `record` says on standard error while it records.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output;
use crate::capture::{Status, Straggler, When};
use crate::profile::signal_name;
use crate::report::{names, units};

pub struct Narrator {
    when: When,
    is_quiet: bool,
    /// A line that a terminal keeps up to date. A program that we start has the terminal to itself.
    progress: Option<ProgressBar>,
}

impl Narrator {
    pub fn new(when: When, is_quiet: bool) -> Self {
        Self { when, is_quiet, progress: None }
    }

    fn say(&self, text: &str) {
        let say = || output::note(&format!("arcprof: {text}\n"));
        match &self.progress {
            _ if self.is_quiet => {}
            Some(progress) => progress.suspend(say),
            None => say(),
        }
    }

    pub fn hear(&mut self, status: Status) {
        match status {
            Status::Attached { pid, name } => {
                self.say(&format!(
                    "attached to {} (pid {pid}). Ctrl-C ends the recording.",
                    names::safe(name)
                ));
                let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
                let line = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
                self.progress = Some(line).filter(|line| !self.is_quiet && !line.is_hidden());
            }
            Status::Starting => {
                if let Some(signal) = self.when.toggle_signal {
                    let (name, pid) = (signal_name(signal), std::process::id());
                    let name = name.trim_start_matches("SIG").trim_start_matches("signal ");
                    let effect = if self.when.paused { "starts and pauses" } else { "pauses and resumes" };
                    self.say(&format!("`kill -{name} {pid}` {effect} the recording"));
                }
            }
            Status::Resumed(at) => self.say(&format!("recording at {:.2} s", at.as_secs_f64())),
            Status::Paused(at) => self.say(&format!("paused at {:.2} s", at.as_secs_f64())),
            Status::Progress { recorded, samples, is_paused } => self
                .progress
                .iter()
                .for_each(|line| line.set_message(self.progress_text(recorded, samples, is_paused))),
            Status::Waiting(stragglers) => announce(stragglers),
        }
    }

    fn progress_text(&self, recorded: Duration, samples: u64, is_paused: bool) -> String {
        let state = if is_paused { "paused" } else { "recording" };
        let goal = self
            .when
            .duration
            .map(|duration| format!(" of {} s", duration.as_secs_f64()))
            .unwrap_or_default();
        format!("{state}: {:.1} s{goal}, {}", recorded.as_secs_f64(), units::counted(samples, "sample"))
    }
}

fn announce(stragglers: &[Straggler]) {
    const MOST_NAMED: usize = 8;
    let name = |process: &Straggler| format!("{} (pid {})", names::safe(&process.name), process.pid);
    let mut list: Vec<_> = stragglers.iter().take(MOST_NAMED).map(name).collect();
    match stragglers.len() {
        0 => list.push("its descendants".to_owned()),
        count if count > MOST_NAMED => list.push(format!("{} more", count - MOST_NAMED)),
        _ => {}
    }
    output::note(&format!(
        "arcprof: the program has ended; waiting for {}. Ctrl-C ends the recording.\n",
        list.join(", ")
    ));
}
