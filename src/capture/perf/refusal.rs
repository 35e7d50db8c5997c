//! Why the system will not let us watch a thread, and which setting would.

use std::fmt;
use std::io::{self, ErrorKind};

/// It reads "cause; remedy".
pub enum Refusal {
    /// Not even the recorder's own thread can be watched.
    Unavailable(io::Error),
    NoRings(io::Error),
    /// Perf events work, but not on this thread.
    Thread(io::Error),
}

/// The highest `kernel.perf_event_paranoid` at which users may watch their own processes.
const MOST_PARANOID: i32 = 2;

fn paranoia() -> Option<i32> {
    std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").ok()?.trim().parse().ok()
}

fn why_unavailable(cause: &io::Error, paranoia: Option<i32>) -> String {
    match paranoia {
        None => format!(
            "this kernel has no perf events ({cause}); use one built with CONFIG_PERF_EVENTS, outside \
             sandboxes such as gVisor"
        ),
        Some(level) if level > MOST_PARANOID && cause.kind() == ErrorKind::PermissionDenied => format!(
            "kernel.perf_event_paranoid is {level}, which forbids perf events; have root run \
             `sysctl kernel.perf_event_paranoid={MOST_PARANOID}`, or record as root"
        ),
        Some(level) => format!(
            "the system refuses perf events ({cause}) though kernel.perf_event_paranoid is {level}, as a \
             seccomp filter or a security module does; allow perf_event_open, in Docker with `--cap-add PERFMON`"
        ),
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Unavailable(cause) | Self::NoRings(cause) | Self::Thread(cause)) = self;
        match self {
            _ if cause.raw_os_error() == Some(libc::EMFILE) => out.write_str(
                "perf events take a descriptor for each thread and CPU, and there are too few; raise `ulimit -Hn`",
            ),
            Self::Unavailable(_) => out.write_str(&why_unavailable(cause, paranoia())),
            Self::NoRings(_) => write!(
                out,
                "there is no locked memory for the buffers of perf events ({cause}); raise `ulimit -l` or \
                 kernel.perf_event_mlock_kb, or end other recordings"
            ),
            Self::Thread(_) if cause.kind() == ErrorKind::PermissionDenied => out.write_str(
                "it belongs to another user, or has changed its user or called prctl(PR_SET_DUMPABLE, 0); \
                 record it as its own user, or else as root or with CAP_PERFMON and CAP_SYS_PTRACE",
            ),
            Self::Thread(_) if cause.raw_os_error() == Some(libc::ESRCH) => {
                out.write_str("it has ended; find the pid of a running process with `pgrep` or `pidof`")
            }
            Self::Thread(_) => write!(out, "its perf events were refused ({cause}); they need Linux 4.3 or later"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_that_forbids_perf_events_is_named() {
        let why = |errno, paranoia| why_unavailable(&io::Error::from_raw_os_error(errno), paranoia);
        assert!(why(libc::EACCES, Some(4)).contains("sysctl kernel.perf_event_paranoid=2"));
        assert!(why(libc::EPERM, Some(2)).contains("seccomp"));
        assert!(why(libc::ENOSYS, None).contains("CONFIG_PERF_EVENTS"));
    }
}
