//! Taking signals in turn, and giving a child the state that the recorder itself started with.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use libc::{SIG_DFL, SIG_IGN, c_int, sigset_t};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Rust ignores SIGPIPE before `main`, so only a constructor can see what the caller had set.
static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// By descriptor. Rust also opens `/dev/null` in place of a standard stream that is closed.
static STREAM_WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; _];

#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_INHERITED_STATE: extern "C" fn() = {
    extern "C" fn note() {
        PIPE_WAS_IGNORED.store(is_ignored(libc::SIGPIPE), Relaxed);
        for (descriptor, was_closed) in (0..).zip(&STREAM_WAS_CLOSED) {
            // SAFETY: the call only asks.
            was_closed.store(unsafe { libc::fcntl(descriptor, libc::F_GETFD) } == -1, Relaxed);
        }
    }
    note
};

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zero is a valid `sigaction`, which the call then fills in.
    unsafe {
        let mut action = std::mem::zeroed::<libc::sigaction>();
        libc::sigaction(signal, null(), &raw mut action);
        action.sa_sigaction == SIG_IGN
    }
}

/// A signal that arrived.
#[derive(Clone, Copy)]
pub struct Received {
    pub number: c_int,
    /// `None` if the kernel sent it, as it does to a terminal's whole foreground.
    pub sender: Option<u32>,
    /// Whether our caller had it ignored.
    pub was_ignored: bool,
}

/// Signals that stay blocked for the rest of the process, to be taken by `wait`.
pub struct Signals {
    watched: sigset_t,
    mask_before: sigset_t,
    children_were_ignored: bool,
    open_files_before: Rlimit,
    cpu_before: Rlimit,
}

impl Signals {
    /// Must precede the first other thread. It also lifts the limits on open files and CPU time.
    pub fn watch(numbers: &[c_int]) -> Self {
        let open_files_before = getrlimit(Resource::Nofile);
        let _ =
            setrlimit(Resource::Nofile, Rlimit { current: open_files_before.maximum, ..open_files_before });
        // The hard limit kills. SIGXCPU is to come just soon enough for the profile to be written.
        let cpu_before = getrlimit(Resource::Cpu);
        let warning = cpu_before.maximum.map(|most| most.saturating_sub((most / 10).clamp(2, 10)).max(1));
        let _ = setrlimit(Resource::Cpu, Rlimit { current: warning, ..cpu_before });
        for (descriptor, _) in
            (0..).zip(&STREAM_WAS_CLOSED).filter(|(_, was_closed)| was_closed.load(Relaxed))
        {
            // SAFETY: the stream stays open in this process. A child finds it closed, as our caller left it.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        let children_were_ignored = is_ignored(libc::SIGCHLD);
        // SAFETY: all zero is a valid set, and the default action needs no handler.
        unsafe {
            let (mut watched, mut mask_before) = std::mem::zeroed();
            for &number in numbers {
                libc::sigaddset(&raw mut watched, number);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const watched, &raw mut mask_before);
            // While it is ignored, the kernel discards the statuses of children.
            libc::signal(libc::SIGCHLD, SIG_DFL);
            Self { watched, mask_before, children_were_ignored, open_files_before, cpu_before }
        }
    }

    pub fn wait(&self, timeout: Duration) -> Option<Received> {
        let timeout =
            libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() };
        // SAFETY: all zero is a valid `siginfo_t`, and it has a sender whenever its code is not positive.
        unsafe {
            let mut info = std::mem::zeroed::<libc::siginfo_t>();
            let number = libc::sigtimedwait(&raw const self.watched, &raw mut info, &raw const timeout);
            let sender = (info.si_code <= 0).then(|| info.si_pid() as u32);
            (number > 0).then(|| Received { number, sender, was_ignored: is_ignored(number) })
        }
    }

    /// Undoes `watch`, and Rust's change to SIGPIPE, in the process that `command` starts.
    pub fn restore_in(&self, command: &mut Command) {
        let Self { mask_before, children_were_ignored, open_files_before, cpu_before, .. } = *self;
        let action = |ignored| if ignored { SIG_IGN } else { SIG_DFL };
        // SAFETY: the closure makes only calls that are safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGCHLD, action(children_were_ignored));
                libc::signal(libc::SIGPIPE, action(PIPE_WAS_IGNORED.load(Relaxed)));
                libc::pthread_sigmask(libc::SIG_SETMASK, &raw const mask_before, null_mut());
                setrlimit(Resource::Cpu, cpu_before)?;
                Ok(setrlimit(Resource::Nofile, open_files_before)?)
            });
        }
    }
}
