//! What the recorder needs of Linux and has no safe wrapper for.

mod control;
pub mod job_control;
mod office;
mod perf;
mod shrunk_files;
mod signals;

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::time::Duration;

pub use control::Control;
pub use office::SharedOffice;
pub use perf::{PerfEvent, Ring};
pub use shrunk_files::read_shrunk_files_as_zeros;
pub use signals::{Received, Signals};

use crate::protocol;

/// Opens the kind of perf event that the runtime will want, on the calling thread. It sends nothing.
pub fn open_perf_timer(period_ns: u64) -> io::Result<OwnedFd> {
    const CLOSE_ON_EXEC: libc::c_ulong = 8;
    let attributes = protocol::perf_timer(period_ns);
    // SAFETY: `attributes` has the layout of a `perf_event_attr`, and states its own size.
    match unsafe { libc::syscall(libc::SYS_perf_event_open, &raw const attributes, 0, -1, -1, CLOSE_ON_EXEC) }
    {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }),
    }
}

/// The CPU time of all the descendants that have been waited for.
pub fn children_cpu_time() -> Duration {
    // SAFETY: all zero is a valid `rusage`, which the call then fills in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}

/// Keeps glibc from reserving 64 MB of address space for each further thread's heap.
pub fn use_one_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only changes a setting of the allocator.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}
