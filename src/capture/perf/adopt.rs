//! Beginning to watch processes that are running already.

use rustc_hash::FxHashSet;

use super::collector::Collector;
use super::events::Start;
use super::refusal::Refusal;
use crate::capture::files::Sink;
use crate::capture::procfs::Task;
use crate::capture::waits::now_ns;

impl Collector {
    /// Watches a process, and all the descendants that it has or will have.
    pub fn adopt_family(&mut self, pid: u32, sink: &mut Sink) -> Result<(), Refusal> {
        self.adopt(pid, sink)?;
        let mut parents = vec![pid];
        while let Some(parent) = parents.pop() {
            let children = Task::process(parent).threads().flat_map(|thread| thread.children());
            // The process may be the shell that started us.
            for child in children.filter(|&child| child != std::process::id()) {
                match self.adopt(child, sink) {
                    Err(refusal) if Task::process(child).is_alive() => {
                        self.tracker.shortfalls.refuse(child, &refusal)
                    }
                    Ok(()) | Err(_) => {}
                }
                parents.push(child);
            }
        }
        Ok(())
    }

    /// Watches a process's threads, and all that they start from now on.
    pub fn adopt(&mut self, pid: u32, sink: &mut Sink) -> Result<(), Refusal> {
        /// A thread that was not watched yet may have started another, so the list is read again. By
        /// the third time, the new ones have inherited their timers.
        const MOST_LISTINGS: usize = 3;
        let (mut tried, mut watched) = (FxHashSet::default(), Vec::new());
        let mut outcome = Err(Refusal::Thread(rustix::io::Errno::SRCH.into()));
        for _ in 0..MOST_LISTINGS {
            for tid in Task::process(pid).thread_ids().filter(|&tid| tried.insert(tid)) {
                match self.events.watch(tid, Start::Now) {
                    Ok(()) => {
                        watched.push((tid, now_ns()));
                        outcome = Ok(());
                    }
                    Err(cause) if cause.raw_os_error() == Some(libc::ESRCH) => {}
                    Err(cause) => return Err(Refusal::Thread(cause)),
                }
            }
        }
        // The mappings are read last, so that any later one is in a record.
        for (tid, since_ns) in watched {
            self.tracker.find_thread(pid, tid, since_ns, sink);
        }
        outcome
    }
}
