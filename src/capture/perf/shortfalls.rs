//! What perf events could not see, and how the user can get it.

use super::refusal::Refusal;
use crate::capture::procfs::Task;
use crate::profile::Finding;

#[derive(Default)]
pub struct Shortfalls {
    pub lost_samples: u64,
    /// All the firings of the timers while recording, with those that `in_kernel` and `too_deep` count.
    pub firings: u64,
    /// Those that gave no stack because they were in the kernel.
    pub in_kernel: u64,
    /// Those whose stack went on beyond what the kernel copies.
    pub too_deep: u64,
    /// Whether the system hid a blocked thread from us.
    pub hidden: bool,
    /// The first process that could not be watched, with the reason, and how many there were.
    refused: Option<(String, u32)>,
}

impl Shortfalls {
    pub fn refuse(&mut self, pid: u32, refusal: &Refusal) {
        let describe = || format!("{} (pid {pid}): {refusal}", Task::process(pid).name().unwrap_or_default());
        self.refused.get_or_insert_with(|| (describe(), 0)).1 += 1;
    }

    pub fn notes(&self) -> Vec<Finding> {
        const KERNEL_PERCENT: f64 = 10.0;
        const DEEP_PERCENT: f64 = 5.0;
        /// Fewer samples are no evidence of anything.
        const FEWEST: u64 = 3;
        let share = |part: u64, least: f64| {
            Some(100.0 * part as f64 / self.firings as f64).filter(|&share| share > least && part >= FEWEST)
        };
        let kernel = share(self.in_kernel, KERNEL_PERCENT).map(|share| {
            let evidence = format!(
                "{share:.0}% of the CPU time that perf events sampled was in the kernel, where this user gets no \
                 stacks. It is shown as [kernel], and is missing from the totals of the functions that caused it."
            );
            let cure = "To see those, record as root, or have root run `sysctl kernel.perf_event_paranoid=1`.";
            Finding::advice("kernel-stacks-hidden", evidence).cure(cure)
        });
        let deep = share(self.too_deep, DEEP_PERCENT).map(|share| {
            let evidence = format!(
                "{share:.0}% of the samples from perf events had more than the 64 KB of stack that the kernel \
                 copies, so their outer callers are missing."
            );
            Finding::fault("stacks-too-deep", evidence).cure(
                "For whole stacks, start the program with `arcprof record`, linked dynamically against glibc or \
                 statically with `$(arcprof link-flags)`.",
            )
        });
        let hidden = self.hidden.then(|| {
            let evidence =
                "The system hid blocked threads from the recorder, so their waiting time is in no function.";
            let cure = "Have root run `sysctl kernel.yama.ptrace_scope=0`, or record as root.";
            Finding::fault("blocked-threads-hidden", evidence).cure(cure)
        });
        let refused = self.refused.as_ref().map(|(first, count)| {
            Finding::fault("programs-missed", format!("{count} of the processes ran unrecorded."))
                .cure(format!("The first was {first}."))
        });
        [kernel, deep, hidden, refused].into_iter().flatten().collect()
    }
}
