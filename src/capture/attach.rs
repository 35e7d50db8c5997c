//! Following a process that we did not start. No signal of ours, or meant for us, ever reaches it.

use std::time::{Duration, Instant};

use super::idle::IdleTime;
use super::launch::{self, Launcher, Outcome};
use super::procfs::Task;
use super::watch::Watch;
use crate::error::{Error, Result};

/// A process that was running when we looked.
#[derive(Clone)]
pub struct Running {
    pub pid: u32,
    pub name: String,
    pub command: Vec<String>,
}

impl Running {
    /// `id` may also be that of one of its threads.
    pub fn find(id: u32) -> Result<Self> {
        let refuse = |why: &str| Err(Error::new(format_args!("cannot attach to pid {id}: {why}")));
        let Some(pid) = Task::process(id).process_id() else {
            return refuse("there is no such process; find its pid with `pgrep` or `pidof`");
        };
        let process = Task::process(pid);
        if pid == std::process::id() {
            return refuse("that is arcprof itself; give the pid of the program to profile");
        }
        if process.is_in_kernel() {
            return refuse("it is a thread of the kernel, and runs no program; profile it with `perf`");
        }
        // A server that sets its title pads it out.
        let line = String::from_utf8_lossy(&process.command_line()).into_owned();
        let command = line.trim_end_matches(['\0', ' ']).split_terminator('\0').map(str::to_owned).collect();
        Ok(Self { pid, name: process.name().unwrap_or_default(), command })
    }

    /// Calls on `watch` again and again, until it has had enough, the process ends or we are told to stop.
    pub fn follow(&self, launcher: &Launcher, watch: &mut Watch) -> Outcome {
        /// The record of the process's end can be lost, so now and then we look for ourselves.
        const CHECK_INTERVAL: Duration = Duration::from_millis(500);
        let started = Instant::now();
        let (mut idle, mut next_work, mut next_check) = (IdleTime::since(started), started, started);
        let mut interruption = None;
        while interruption.is_none() && watch.is_attached_to(self.pid) {
            let now = Instant::now();
            idle.look(now, || vec![self.pid]);
            if now >= next_check {
                next_check = now + CHECK_INTERVAL;
                if !Task::process(self.pid).is_alive() {
                    break;
                }
            }
            if now >= next_work {
                let Some(pause) = watch.round(Vec::new) else { break };
                next_work = now + pause;
            }
            let received = launcher.signals.wait(next_work.saturating_duration_since(Instant::now()));
            received.inspect(|received| watch.hear(received.number));
            interruption = received
                .filter(|it| Some(it.number) != launcher.toggle_signal)
                .and_then(launch::request_to_stop);
        }
        Outcome { ending: None, interruption, wall: watch.elapsed(), cpu: Duration::ZERO, idle: idle.total() }
    }
}
