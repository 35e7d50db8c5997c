//! Looking at threads that wait, from outside, so that no wait is ever disturbed.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

use super::procfs::Task;
use super::remote::Remote;
use crate::convert::unwind::Registers;
use crate::convert::{Renumbering, SeenStack};

/// The kernel's account of a thread's scheduling.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Schedule {
    running_ns: u64,
    queued_ns: u64,
    turns: u64,
}

/// What one look at a thread showed.
pub struct Sighting {
    /// Time since the last look that was spent on a CPU, and ready but without one.
    pub running_ns: u64,
    pub queued_ns: u64,
    /// False if it is known to have been blocked in one place ever since the last look.
    pub has_moved: bool,
    pub blocked_at: Option<SeenStack>,
}

pub enum Unseen {
    Gone,
    /// The system does not let us see this thread.
    Hidden,
}

/// The files of one thread in `/proc`.
pub struct Watcher {
    task: Task,
    /// A kernel can be built without `schedstat`. Every look is then a full one.
    has_schedule: bool,
    schedule_file: Option<File>,
    call_file: Option<File>,
    schedule: Option<Schedule>,
    blocked_at: Option<SeenStack>,
}

impl From<io::Error> for Unseen {
    fn from(error: io::Error) -> Self {
        // gVisor does not show where any thread is blocked.
        static SHOWS_CALLS: LazyLock<bool> = LazyLock::new(|| Task::this_thread().file("syscall").exists());
        if error.kind() == ErrorKind::PermissionDenied || !*SHOWS_CALLS { Self::Hidden } else { Self::Gone }
    }
}

/// Whether the kernel keeps account of waits for a CPU.
pub fn sees_queueing() -> bool {
    Task::this_thread().file("schedstat").exists()
}

fn read_line(file: &File) -> io::Result<String> {
    let mut buffer = [0; 256];
    let length = file.read_at(&mut buffer, 0)?;
    Ok(String::from_utf8_lossy(&buffer[..length]).into_owned())
}

fn opened<'a>(file: &'a mut Option<File>, task: &Task, name: &str) -> io::Result<&'a File> {
    match file {
        Some(file) => Ok(file),
        None => Ok(file.insert(File::open(task.file(name))?)),
    }
}

/// Whether a file has one of the last descriptors, which must stay free for the program's modules and
/// for the threads whose files are opened at each look. The kernel always gives the lowest free one.
fn is_scarce(file: &File) -> bool {
    const KEPT_FREE: u64 = 32;
    static LIMIT: LazyLock<u64> = LazyLock::new(|| getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX));
    file.as_raw_fd() as u64 + KEPT_FREE >= *LIMIT
}

impl Watcher {
    pub fn new(pid: u32, tid: u32) -> Self {
        let task = Task::thread(pid, tid);
        Self {
            has_schedule: task.file("schedstat").exists(),
            task,
            schedule_file: None,
            call_file: None,
            schedule: None,
            blocked_at: None,
        }
    }

    pub fn renumber(&mut self, renumbering: &Renumbering) {
        self.blocked_at = self.blocked_at.map(|stack| renumbering.of(stack));
    }

    fn read_schedule(&mut self) -> io::Result<Option<Schedule>> {
        if !self.has_schedule {
            return Ok(None);
        }
        let line = read_line(opened(&mut self.schedule_file, &self.task, "schedstat")?)?;
        let mut numbers = line.split_whitespace().map(|number| number.parse().unwrap_or(0));
        let mut next = || numbers.next().unwrap_or(0);
        Ok(Some(Schedule { running_ns: next(), queued_ns: next(), turns: next() })
            .filter(|schedule| schedule.turns > 0))
    }

    /// `memory` is the process's `mem`, opened here if need be. `unwind` is called if the thread is
    /// blocked and has moved since the last look.
    pub fn look(
        &mut self,
        memory: &mut Option<File>,
        stack_top: u64,
        unwind: impl FnOnce(&mut Remote, Registers) -> Option<SeenStack>,
    ) -> Result<Sighting, Unseen> {
        let sighting = self.look_through_files(memory, stack_top, unwind);
        for file in [&mut self.schedule_file, &mut self.call_file, memory] {
            file.take_if(|file| is_scarce(file));
        }
        sighting
    }

    fn look_through_files(
        &mut self,
        memory: &mut Option<File>,
        stack_top: u64,
        unwind: impl FnOnce(&mut Remote, Registers) -> Option<SeenStack>,
    ) -> Result<Sighting, Unseen> {
        let now = self.read_schedule()?;
        let before = std::mem::replace(&mut self.schedule, now);
        let growth = |of: fn(Schedule) -> u64| {
            now.zip(before).map_or(0, |(now, before)| of(now).saturating_sub(of(before)))
        };
        let (running_ns, queued_ns) = (growth(|it| it.running_ns), growth(|it| it.queued_ns));
        if now.is_some() && now == before && self.blocked_at.is_some() {
            return Ok(Sighting { running_ns, queued_ns, has_moved: false, blocked_at: self.blocked_at });
        }
        self.blocked_at = None;
        let call_file = opened(&mut self.call_file, &self.task, "syscall")?;
        let call = read_line(call_file)?;
        if let Some(registers) = blocked_registers(&call) {
            if registers.sp == 0 {
                return Err(Unseen::Gone);
            }
            let mut stack = Remote::new(opened(memory, &self.task, "mem")?);
            stack.read_ahead(registers.sp, stack_top);
            // A thread that moved during the copy has torn it.
            if read_line(call_file)? == call {
                let copied = stack.blocks_read();
                let seen = unwind(&mut stack, registers);
                if stack.blocks_read() == copied || read_line(call_file)? == call {
                    self.blocked_at = seen;
                }
            }
        }
        Ok(Sighting { running_ns, queued_ns, has_moved: true, blocked_at: self.blocked_at })
    }
}

/// The line is `running`, or ends in the stack pointer and the program counter.
fn blocked_registers(line: &str) -> Option<Registers> {
    let mut numbers =
        line.split_whitespace().rev().map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    Some(Registers::new(numbers.next()??, numbers.next()??))
}
