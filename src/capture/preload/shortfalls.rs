//! What the recording missed, and how the user can get it.

use std::sync::atomic::Ordering::Relaxed;

use super::session::Session;
use crate::capture::rate::Timing;
use crate::profile::Finding;
use crate::protocol::{MAX_SLOTS, Slot, flag};

#[derive(Default)]
pub struct Shortfalls {
    pub lost_samples: u64,
    /// Whether the system hid a blocked thread from us.
    pub hidden: bool,
    threads_losing_calls: u32,
    threads_without_timer: u32,
    threads_without_perf: u32,
}

impl Shortfalls {
    pub fn take_from(&mut self, slot: &Slot, timing: &Timing) {
        let has = |flag| slot.flags.load(Relaxed) & flag != 0;
        self.lost_samples += u64::from(slot.lost_samples.load(Relaxed));
        self.threads_losing_calls += u32::from(has(flag::LOST_CALLS));
        self.threads_without_timer += u32::from(has(flag::NO_TIMER));
        self.threads_without_perf += u32::from(timing.uses_perf() && !has(flag::PERF));
    }

    pub fn notes(&self, session: &Session) -> Vec<Finding> {
        const MORE_MEMORY: &str = "Free some memory, and raise `ulimit -f` and `ulimit -v`";
        let header = session.header();
        let (threads, programs) = (header.threads_missed.load(Relaxed), header.programs_missed.load(Relaxed));
        let Self { threads_losing_calls, threads_without_timer, threads_without_perf, .. } = self;
        let mut notes = Vec::new();
        if session.is_damaged() {
            let evidence = "The program wrote over the memory that it shares with the recorder, so counts and \
                            times may be wrong or missing.";
            let cure = "Find the wild pointer with -fsanitize=address.";
            notes.push(Finding::fault("recording-damaged", evidence).cure(cure));
        }
        if *threads_losing_calls > 0 {
            let evidence = format!(
                "Shared memory ran out in {threads_losing_calls} of the threads, so their call counts are too low."
            );
            notes.push(Finding::fault("calls-lost", evidence).cure(format!("{MORE_MEMORY}.")));
        }
        if threads > 0 {
            let evidence = format!(
                "There was no shared memory for {threads} of the threads, so their calls and time are missing."
            );
            let cure = format!("{MORE_MEMORY}, or run fewer than {MAX_SLOTS} threads at once.");
            notes.push(Finding::fault("threads-missed", evidence).cure(cure));
        }
        if *threads_without_timer > 0 {
            let evidence = format!(
                "The system refused a timer to {threads_without_timer} of the threads, so their time is missing."
            );
            notes.push(Finding::fault("threads-unsampled", evidence).cure("Raise `ulimit -i`."));
        }
        if *threads_without_perf > 0 {
            let evidence = format!(
                "The system refused a perf event to {threads_without_perf} of the threads, which were sampled at \
                 the kernel's tick."
            );
            let cure = "Raise `ulimit -l` or kernel.perf_event_mlock_kb.";
            notes.push(Finding::advice("rate-limited", evidence).cure(cure));
        }
        if programs > 0 {
            let evidence = format!(
                "{programs} of the programs ran unrecorded: they are 32-bit, setuid or without glibc (as with musl \
                 or Go), or were started as another user, with fewer capabilities, under another root folder or in \
                 another pid namespace."
            );
            let cure = "Start `arcprof record` after the change of user, rights, root or namespace.";
            notes.push(Finding::fault("programs-missed", evidence).cure(cure));
        }
        if let debugged @ 1.. = header.programs_debugged.load(Relaxed) {
            let evidence = format!(
                "{debugged} of the programs ran under a debugger, a tracer or Valgrind, which samples would have \
                 disturbed. They ran unrecorded, and so did the programs that they started."
            );
            notes.push(Finding::fault("programs-debugged", evidence).cure("Record them without that tool."));
        }
        if self.hidden {
            let evidence =
                "The system hid blocked threads from the recorder, so their waiting time is in no function.";
            let cure = "Set kernel.yama.ptrace_scope to 0 or 1, and keep the program from changing user or \
                        calling prctl(PR_SET_DUMPABLE, 0).";
            notes.push(Finding::fault("blocked-threads-hidden", evidence).cure(cure));
        }
        notes
    }
}
