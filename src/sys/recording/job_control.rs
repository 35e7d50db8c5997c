//! Showing the recorder's caller what it would have seen of the program: a stop, or death by Ctrl-C.

use std::ffi::CString;
use std::ptr::null_mut;

use libc::{SIG_DFL, SIGINT, c_int};

/// Dies of SIGINT if one is pending. A shell goes on with its script unless its child died that way.
pub fn die_if_interrupted() {
    // SAFETY: all zero is a valid set.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigaddset(&raw mut set, SIGINT);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const set, null_mut());
    }
}

/// Makes a SIGINT pending that will be fatal.
pub fn interrupt_self() {
    // SAFETY: the default action needs no handler.
    unsafe {
        libc::signal(SIGINT, SIG_DFL);
        libc::raise(SIGINT);
    }
}

/// Stops this process with `signal`, until it is continued or process `pid` is no longer stopped.
///
/// A stopped process notices nothing, so a child watches `pid` meanwhile. Without that, a SIGCONT
/// sent to the program alone would leave the recorder stopped for ever.
pub fn stop_beside(pid: u32, signal: c_int) {
    let Ok(stat) = CString::new(format!("/proc/{pid}/stat")) else { return };
    let recorder = std::process::id() as libc::pid_t;
    // SAFETY: the child makes only system calls, which are safe after a `fork` from several threads,
    // and never returns. The parent signals and waits for that child alone.
    unsafe {
        match libc::fork() {
            -1 => {}
            0 => {
                while libc::getppid() == recorder {
                    libc::poll(null_mut(), 0, 100);
                    if !is_stopped(&stat) {
                        libc::kill(recorder, libc::SIGCONT);
                    }
                }
                libc::_exit(0);
            }
            watcher => {
                libc::raise(signal);
                libc::kill(watcher, libc::SIGKILL);
                libc::waitpid(watcher, null_mut(), 0);
            }
        }
    }
}

/// Allocates nothing.
fn is_stopped(stat: &CString) -> bool {
    use rustix::fs::{Mode, OFlags, open};
    let mut text = [0_u8; 128];
    let read = open(stat, OFlags::RDONLY, Mode::empty()).and_then(|file| rustix::io::read(file, &mut text));
    // The state follows the name, which is in brackets.
    read.is_ok() && text.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" T"))
}
