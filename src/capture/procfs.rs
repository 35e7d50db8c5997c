//! What `/proc` says about processes and threads. One that is gone has nothing to say.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The folder of a process or of a thread.
pub struct Task(PathBuf);

impl Task {
    pub fn process(pid: u32) -> Self {
        Self(format!("/proc/{pid}").into())
    }

    pub fn thread(pid: u32, tid: u32) -> Self {
        Self(format!("/proc/{pid}/task/{tid}").into())
    }

    pub fn this_thread() -> Self {
        Self("/proc/thread-self".into())
    }

    pub fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    /// Names within it can hold any byte.
    fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.file(name)).unwrap_or_default()).into_owned()
    }

    pub fn status<T>(&self, field: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        parse(self.text("status").lines().find_map(|line| line.strip_prefix(field))?.trim())
    }

    pub fn name(&self) -> Option<String> {
        Some(self.text("comm").strip_suffix('\n')?.to_owned())
    }

    pub fn parent(&self) -> Option<u32> {
        self.status("PPid:", |pid| pid.parse().ok())
    }

    /// The process that a thread belongs to.
    pub fn process_id(&self) -> Option<u32> {
        self.status("Tgid:", |pid| pid.parse().ok())
    }

    /// What a process's own `getpid` returns, which in a container is not our pid for it.
    pub fn pid_in_own_namespace(&self) -> Option<u32> {
        self.status("NStgid:", |pids| pids.split_whitespace().last()?.parse().ok())
    }

    /// The user who owns the files that it creates.
    pub fn user(&self) -> Option<u32> {
        self.status("Uid:", |users| users.split_whitespace().last()?.parse().ok())
    }

    /// The program and its arguments, with a NUL after each.
    pub fn command_line(&self) -> Vec<u8> {
        std::fs::read(self.file("cmdline")).unwrap_or_default()
    }

    /// False for a process that only waits for its parent to collect it. Its first thread can look
    /// like that while others still run.
    pub fn is_alive(&self) -> bool {
        self.stat::<char>(0).is_some_and(|state| !"ZX".contains(state) || self.stat::<u32>(17) > Some(1))
    }

    pub fn is_in_kernel(&self) -> bool {
        const KERNEL_THREAD: u32 = 0x20_0000;
        self.stat::<u32>(6).is_some_and(|flags| flags & KERNEL_THREAD != 0)
    }

    pub fn age(&self) -> Option<Duration> {
        let started = self.stat::<f64>(19)? / rustix::param::clock_ticks_per_second() as f64;
        Duration::try_from(clock_gettime(ClockId::Boottime))
            .ok()?
            .checked_sub(Duration::from_secs_f64(started))
    }

    /// The lowest address of its executable's code.
    pub fn start_of_code(&self) -> Option<u64> {
        self.stat(23)
    }

    pub fn has_handler(&self, signal: i32) -> bool {
        let caught = self.status("SigCgt:", |mask| u64::from_str_radix(mask, 16).ok());
        caught.is_some_and(|caught| caught >> (signal - 1) & 1 != 0)
    }

    /// Of a process.
    pub fn threads(&self) -> impl Iterator<Item = Self> + use<> {
        self.file("task").read_dir().into_iter().flatten().flatten().map(|entry| Self(entry.path()))
    }

    /// Of a process.
    pub fn thread_ids(&self) -> impl Iterator<Item = u32> + use<> {
        self.threads().filter_map(|thread| thread.0.file_name()?.to_str()?.parse().ok())
    }

    /// The processes that a thread has started or inherited.
    pub fn children(&self) -> Vec<u32> {
        self.text("children").split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
    }

    /// Whether a thread is running or ready.
    pub fn can_run(&self) -> bool {
        self.stat(0) == Some('R')
    }

    /// Whether a signal has stopped it.
    pub fn is_stopped(&self) -> bool {
        self.stat(0) == Some('T')
    }

    pub fn process_group(&self) -> Option<i32> {
        self.stat(2)
    }

    /// The process group that has its terminal, if it has a terminal.
    pub fn foreground_group(&self) -> Option<i32> {
        self.stat(5).filter(|&group| group > 0)
    }

    /// A field of `stat`, counted from the first after the name, which is in brackets.
    fn stat<T: std::str::FromStr>(&self, field: usize) -> Option<T> {
        self.text("stat").rsplit_once(')')?.1.split_whitespace().nth(field)?.parse().ok()
    }
}
