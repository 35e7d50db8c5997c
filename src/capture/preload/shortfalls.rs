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
    threads_kept_to_user_time: u32,
    samples_due: u64,
    samples_skipped: u64,
}

impl Shortfalls {
    pub fn take_from(&mut self, slot: &Slot, timing: &Timing) {
        let has = |flag| slot.flags.load(Relaxed) & flag != 0;
        self.lost_samples += u64::from(slot.lost_samples.load(Relaxed));
        self.threads_losing_calls += u32::from(has(flag::LOST_CALLS));
        self.threads_without_timer += u32::from(has(flag::NO_TIMER));
        self.threads_without_perf += u32::from(timing.uses_perf() && !has(flag::PERF));
        self.threads_kept_to_user_time += u32::from(has(flag::USER_TIME_ONLY));
        self.samples_due += u64::from(slot.samples_due.load(Relaxed));
        self.samples_skipped += u64::from(slot.samples_skipped.load(Relaxed));
    }

    pub fn notes(&self, session: &Session, rescued: u32) -> Vec<Finding> {
        const MORE_MEMORY: &str = "Free some memory, and raise `ulimit -f` and `ulimit -v`";
        let header = session.header();
        let (threads, programs) = (
            header.threads_missed.load(Relaxed),
            header.programs_missed.load(Relaxed).saturating_sub(rescued),
        );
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
        notes.extend([self.slowing(), throttling(session), self.short_waits(session)].into_iter().flatten());
        if programs > 0 {
            let evidence = format!(
                "{programs} of the programs ran unrecorded. They are setuid; or were started as another user, with \
                 fewer capabilities, under another root folder or in another pid namespace; or are 32-bit or \
                 without glibc (as with musl or Go), and ended before perf events could take them over."
            );
            let cure = "Start `arcprof record` after the change of user, rights, root or namespace, or on that program itself.";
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
                        calling prctl(PR_SET_DUMPABLE, 0). gVisor always hides them.";
            notes.push(Finding::fault("blocked-threads-hidden", evidence).cure(cure));
        }
        notes
    }

    fn slowing(&self) -> Option<Finding> {
        /// A large frame is copied whole until the recorder has seen it, which takes a few samples.
        const WORTH_TELLING: (u64, f64) = (10, 0.02);
        let share = (self.samples_skipped as f64 / self.samples_due.max(1) as f64).min(1.0);
        (self.samples_skipped >= WORTH_TELLING.0 && share >= WORTH_TELLING.1).then(|| {
            let evidence = format!(
                "{:.0}% of the samples were skipped to keep the program from slowing down, because its stacks are \
                 deep or are a coroutine's, or it keeps unloading libraries. Their time went to the last sample of \
                 the same cost, so the shares within such code rest on fewer samples.",
                share * 100.0
            );
            Finding::advice("sampling-slowed", evidence).cure("For finer shares, use --repeat or a longer run.")
        })
    }

    fn short_waits(&self, session: &Session) -> Option<Finding> {
        let waits = session.header().waits_cut_short.load(Relaxed);
        let seen = format!("Samples may have ended {waits} of the program's waits early, as a signal would.");
        match (waits, self.threads_kept_to_user_time) {
            (0, _) => None,
            (_, 0) => Some(
                Finding::fault("waits-cut-short", format!("{seen} This kernel raises a timer's signal within system calls."))
                    .cure("If the program does not allow for EINTR, record it on Linux 5.10 or later (5.16 on AArch64), outside gVisor."),
            ),
            (_, threads) => Some(Finding::fault(
                "waits-cut-short",
                format!(
                    "{seen} To spare the rest, {threads} of the threads, which wait in io_uring, were no longer \
                     sampled in the kernel, so their time there is missing."
                ),
            )),
        }
    }
}

fn throttling(session: &Session) -> Option<Finding> {
    let evidence = "The kernel lowered its limit on perf samples during the run, so from then on each stands for more \
                    time, and they come early in each tick.";
    let cure = "Use a --rate below kernel.perf_event_max_sample_rate.";
    session.throttle.has_struck().then(|| Finding::advice("rate-limited", evidence).cure(cure))
}
