//! What `/proc` says about processes and threads. One that is gone has nothing to say.

use std::path::{Path, PathBuf};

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

    pub fn has_handler(&self, signal: i32) -> bool {
        let caught = self.status("SigCgt:", |mask| u64::from_str_radix(mask, 16).ok());
        caught.is_some_and(|caught| caught >> (signal - 1) & 1 != 0)
    }

    /// Of a process.
    pub fn threads(&self) -> impl Iterator<Item = Self> + use<> {
        self.file("task").read_dir().into_iter().flatten().flatten().map(|entry| Self(entry.path()))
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
