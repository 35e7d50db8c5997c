//! Telling the user and the shell how a recorded program ended.

use super::output;
use crate::capture::{Interruption, Recorder};
use crate::profile::{Ending, Finding, Profile};

pub const SIGINT: i32 = 2;

/// What has become of the runs of one `record` command.
#[derive(Default)]
pub struct Fate {
    /// Of the first run that failed, or else of the last.
    pub ending: Option<Ending>,
    pub interruption: Option<Interruption>,
    /// Whether a program that we started has outlived its recording.
    pub is_running: bool,
}

impl Fate {
    /// Takes in how the latest run ended, or that it has not.
    pub fn take(&mut self, ending: Option<Ending>, interruption: Option<Interruption>) {
        let is_abandoned = ending.is_none() && interruption.is_some();
        if self.ending.is_none_or(|earlier| earlier == Ending::Exit(0)) || is_abandoned {
            self.ending = ending;
        }
        (self.interruption, self.is_running) = (interruption, ending.is_none());
    }

    pub fn wait_for_program(&mut self, recorder: &mut Recorder) {
        let (ending, interruption) = recorder.wait_for_program();
        self.take(ending, self.interruption.or(interruption));
    }
}

/// Says what a shell would have said of the first run that died of a signal.
pub fn mention_death(profile: &Profile) {
    if let Some(death) = profile.runs.iter().find_map(|run| run.ending?.death()) {
        output::note(&format!("arcprof: the program {death}\n"));
    }
}

/// Arranges for `die_if_interrupted` to take effect, if the status is to say that Ctrl-C ended the program.
pub fn pass_on(interruption: Option<Interruption>, ending: Option<Ending>) {
    let is_by_interrupt =
        [None, Some(Ending::Signal(SIGINT)), Some(Ending::Exit(128 + SIGINT))].contains(&ending);
    if is_by_interrupt && interruption.is_some_and(|interruption| interruption.signal == SIGINT) {
        #[cfg(not(analyzer_only))]
        crate::sys::recording::job_control::interrupt_self();
    }
}

/// To be called last. It also heeds a Ctrl-C that came while no program ran.
pub fn die_if_interrupted() {
    #[cfg(not(analyzer_only))]
    crate::sys::recording::job_control::die_if_interrupted();
}

/// The finding for a recording that had to end before its program did.
pub fn cut_short(interruption: Option<Interruption>, ending: Option<Ending>) -> Option<Finding> {
    (ending.is_none() && interruption?.is_cpu_limit()).then(|| {
        let evidence = "The recorder was about to reach its own limit on CPU time, so it stopped, and the rest of \
                        the run is missing.";
        Finding::fault("recording-cut-short", evidence).cure("Raise `ulimit -t`, or use a lower --rate.")
    })
}
