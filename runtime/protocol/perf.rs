//! The perf event that the runtime opens, and that the recorder tries beforehand.

/// A `perf_event_attr` for a timer on the calling thread's user time.
pub const fn perf_timer(period_ns: u64) -> [u64; 16] {
    const SOFTWARE: u64 = 1;
    const TASK_CLOCK: u64 = 1;
    // A signal raised in the kernel would interrupt system calls, and one raised after `exec`
    // would kill a program that has no handler yet.
    const EXCLUDE_KERNEL: u64 = 1 << 5;
    const EXCLUDE_HYPERVISOR: u64 = 1 << 6;
    const REMOVE_ON_EXEC: u64 = 1 << 36;
    let mut words = [0; 16];
    words[0] = SOFTWARE | (size_of::<[u64; 16]>() as u64) << 32;
    words[1] = TASK_CLOCK;
    words[2] = period_ns;
    words[5] = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR | REMOVE_ON_EXEC;
    words
}
