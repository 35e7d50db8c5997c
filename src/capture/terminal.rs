//! Giving the terminal back to the shell when the program stops itself, as editors do on Ctrl-Z.

use rustix::process::getpgrp;

use super::procfs::Task;
use crate::sys::recording::job_control;

/// Stops the recorder too, if a shell is waiting for it in the foreground. Otherwise no one would
/// notice, and the program's descendants are better off being recorded.
pub fn stop_with(program: u32, signal: i32) {
    let task = Task::process(program);
    // A shell that is recorded has a process group of its own.
    let groups = [Some(getpgrp().as_raw_pid()), task.process_group()];
    if Task::this_thread().foreground_group().is_some_and(|group| groups.contains(&Some(group)))
        && task.is_stopped()
    {
        job_control::stop_beside(program, signal);
    }
}
