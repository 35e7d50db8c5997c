//! Starting the program, following it and its descendants to their end, and passing signals on.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use libc::{SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};

use super::idle::IdleTime;
use super::procfs::Task;
use super::terminal;
use super::watch::Watch;
use crate::capture::{Failure, Interruption, Status, Straggler};
use crate::error::{Error, Result};
use crate::profile::Ending;
use crate::sys::recording::{Received, Signals, children_cpu_time};

const STOP_SIGNALS: [i32; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
/// Batch systems use these to ask a job to save its state.
const RELAYED_SIGNALS: [i32; 4] = [SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];

/// A signal sent to a whole process group has reached the program too, and nothing tells us so. A
/// program that handles it gets this long to end before it is sent what may be a second one.
const RELAY_DELAY: Duration = Duration::from_millis(500);
/// How long after a request to stop the program may go on being recorded.
const GRACE: Duration = Duration::from_secs(2);
/// Descendants that end this soon after the program are not worth a mention.
const PATIENCE: Duration = Duration::from_millis(200);

pub struct Launcher {
    pub signals: &'static Signals,
    /// The signal that pauses the recording, and so is never passed on.
    pub toggle_signal: Option<i32>,
}

impl Launcher {
    pub fn new(toggle_signal: Option<i32>) -> Self {
        /// A second launcher must give its program the state that the first one found.
        static SIGNALS: OnceLock<Signals> = OnceLock::new();
        // Orphans then become our children, so that we can wait for daemons.
        let _ = set_child_subreaper(Some(getpid()));
        // With SIGXFSZ blocked, a write past `ulimit -f` is an error that we can report. The others
        // would kill us when the program sends them to its process group.
        let ignored = [SIGCHLD, SIGCONT, SIGXFSZ, libc::SIGPROF, libc::SIGVTALRM, libc::SIGIO, libc::SIGPWR];
        let real_time: Vec<_> = (libc::SIGRTMIN()..=libc::SIGRTMAX()).collect();
        Self {
            signals: SIGNALS.get_or_init(|| {
                Signals::watch(&[&STOP_SIGNALS[..], &RELAYED_SIGNALS, &ignored, &real_time].concat())
            }),
            toggle_signal,
        }
    }

    pub fn start(&self, mut command: Command) -> Result<Family, Failure> {
        let (strangers, cpu_before, started) =
            (Task::this_thread().children(), children_cpu_time(), Instant::now());
        self.signals.restore_in(&mut command);
        let child = command.spawn().map_err(|cause| {
            let path = Path::new(command.get_program());
            match cause.kind() {
                ErrorKind::NotFound => Failure::NotFound(Error::in_file(
                    path,
                    "its interpreter or loader is missing; check its first line, or run `ldd` on it",
                )),
                _ => Failure::NotRunnable(Error::io(path, "run", &cause)),
            }
        })?;
        Ok(Family {
            program: Pid::from_child(&child),
            toggle_signal: self.toggle_signal,
            strangers,
            cpu_before,
            started,
            ended: None,
        })
    }

    pub fn run_aside(&self, script: &str) -> Result<()> {
        let mut command = Command::new("sh");
        self.signals.restore_in(command.args(["-c", script]).stdin(Stdio::null()).stdout(std::io::stderr()));
        match command.status().map_err(|cause| Error::io("sh".as_ref(), "run", &cause))? {
            status if status.success() => Ok(()),
            status => Err(Error::new(format_args!(
                "the --prepare command failed ({status}); mend it, or end it with `|| true`"
            ))),
        }
    }
}

/// The program and its descendants.
pub struct Family {
    program: Pid,
    toggle_signal: Option<i32>,
    /// Children that we had before, such as the reader of a shell's `2> >(tee log)`.
    strangers: Vec<u32>,
    cpu_before: Duration,
    started: Instant,
    ended: Option<(Ending, Instant)>,
}

pub struct Outcome {
    pub ending: Option<Ending>,
    pub interruption: Option<Interruption>,
    pub wall: Duration,
    pub cpu: Duration,
    pub idle: Duration,
}

/// A request to stop, being carried out.
struct Stop {
    interruption: Interruption,
    deadline: Instant,
    relay_at: Option<Instant>,
}

impl Family {
    pub fn program_pid(&self) -> u32 {
        self.program.as_raw_pid().cast_unsigned()
    }

    /// Gives `watch` its rounds, as soon as it asks for them, until the recording is over.
    pub fn follow(&mut self, launcher: &Launcher, watch: &mut Watch) -> Outcome {
        let (mut stop, mut announced, mut next_work) = (None::<Stop>, false, Instant::now());
        let mut idle = IdleTime::since(self.started);
        while self.reap() {
            let now = Instant::now();
            idle.look(now, || self.children());
            let program_is_long_gone = self.ended.is_some_and(|(_, at)| now > at + PATIENCE);
            if let Some(stop) = &mut stop {
                if now > stop.deadline || program_is_long_gone {
                    break;
                }
                if stop.relay_at.take_if(|at| now >= *at).is_some() {
                    self.relay(stop.interruption.signal);
                }
            } else if program_is_long_gone && !std::mem::replace(&mut announced, true) {
                watch.tell(Status::Waiting(&self.stragglers()));
            }
            if now >= next_work {
                let Some(pause) = watch.round(|| self.children()) else { break };
                next_work = now + pause;
            }
            let received = launcher.signals.wait(next_work.saturating_duration_since(Instant::now()));
            received.inspect(|received| watch.hear(received.number));
            if let Some(interruption) = received.and_then(|received| self.interpret(received)) {
                stop.get_or_insert_with(|| self.begin_stop(interruption));
            }
        }
        Outcome {
            ending: self.ended.map(|(ending, _)| ending),
            interruption: stop.map(|stop| stop.interruption).or_else(|| self.pending_interruption(launcher)),
            wall: self.started.elapsed(),
            cpu: children_cpu_time().saturating_sub(self.cpu_before),
            idle: idle.total(),
        }
    }

    /// Returns how it ended, unless a signal told us to go first, and the last request to stop.
    pub fn wait_for_program(&mut self, launcher: &Launcher) -> (Option<Ending>, Option<Interruption>) {
        let mut interruption = None;
        while self.reap() && self.ended.is_none() {
            let received = launcher.signals.wait(Duration::from_secs(1));
            interruption = received.and_then(|received| self.interpret(received)).or(interruption);
            // The terminal's keys are the program's business now, and our CPU time is none of it.
            if let Some(stop) = interruption.filter(|stop| !stop.leaves_program_alone()) {
                self.relay(stop.signal);
                return (None, interruption);
            }
        }
        (self.ended.map(|(ending, _)| ending), interruption.or_else(|| self.pending_interruption(launcher)))
    }

    /// Collects the children that have ended. Returns whether any of the family remain.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                Ok(Some((pid, status))) if status.stopped() => {
                    if let Some(signal) = status.stopping_signal().filter(|_| pid == self.program) {
                        terminal::stop_with(self.program_pid(), signal);
                    }
                }
                Ok(Some((pid, status))) if pid == self.program => {
                    let ending = status
                        .exit_status()
                        .map(Ending::Exit)
                        .or(status.terminating_signal().map(Ending::Signal));
                    self.ended = ending.map(|ending| (ending, Instant::now()));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => {
                    return self.ended.is_none() || self.strangers.is_empty() || !self.children().is_empty();
                }
                Err(_) => return false,
            }
        }
    }

    /// Those of the family that are our own children.
    fn children(&self) -> Vec<u32> {
        Task::this_thread().children().into_iter().filter(|pid| !self.strangers.contains(pid)).collect()
    }

    fn stragglers(&self) -> Vec<Straggler> {
        let straggler = |pid| Straggler { pid, name: Task::process(pid).name().unwrap_or_default() };
        self.children().into_iter().map(straggler).collect()
    }

    /// Relays a signal that is meant for the program, and returns one that asks us to stop.
    fn interpret(&self, received: Received) -> Option<Interruption> {
        let Received { number, sender, .. } = received;
        // It was for their own process group, so the program has it already, and means no harm to us.
        if self.toggle_signal == Some(number) || sender.is_some_and(is_descendant) {
            return None;
        }
        let request = request_to_stop(received);
        if request.is_none() && RELAYED_SIGNALS.contains(&number)
            || number == SIGCONT && Task::process(self.program_pid()).is_stopped()
        {
            self.relay(number);
        }
        request
    }

    /// A signal that ended the program can reach us just after we see it end.
    fn pending_interruption(&self, launcher: &Launcher) -> Option<Interruption> {
        std::iter::from_fn(|| launcher.signals.wait(Duration::ZERO))
            .find_map(|received| self.interpret(received))
    }

    fn begin_stop(&self, interruption: Interruption) -> Stop {
        let now = Instant::now();
        if interruption.is_cpu_limit() {
            return Stop { interruption, deadline: now, relay_at: None };
        }
        let is_handled = Task::process(self.program_pid()).has_handler(interruption.signal);
        let delay = if is_handled { RELAY_DELAY } else { Duration::ZERO };
        // A terminal's hang-up goes to the session's leader alone, which may be us.
        let has_reached_program = interruption.from_terminal && interruption.signal != SIGHUP;
        Stop { interruption, deadline: now + GRACE, relay_at: (!has_reached_program).then_some(now + delay) }
    }

    fn relay(&self, signal: i32) {
        if let Some(signal) = Signal::from_named_raw(signal).filter(|_| self.ended.is_none()) {
            let _ = kill_process(self.program, signal);
        }
    }
}

pub fn request_to_stop(Received { number, sender, was_ignored }: Received) -> Option<Interruption> {
    if number == SIGXCPU && sender.is_none() {
        return Some(Interruption { signal: number, from_terminal: false });
    }
    // `nohup` and a shell's background jobs have these ignored.
    let is_unwanted = was_ignored && (sender.is_none() || number == SIGHUP);
    (STOP_SIGNALS.contains(&number) && !is_unwanted)
        .then_some(Interruption { signal: number, from_terminal: sender.is_none() })
}

fn is_descendant(pid: u32) -> bool {
    let parent = |pid: &u32| Task::process(*pid).parent();
    std::iter::successors(parent(&pid), parent).any(|ancestor| ancestor == std::process::id())
}
