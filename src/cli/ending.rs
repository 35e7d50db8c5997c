//! Telling the user and the shell how a recorded program ended.

use super::output;
use crate::capture::Interruption;
use crate::profile::{Ending, Finding, Profile};

const SIGINT: i32 = 2;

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
