//! Following processes and threads through the kernel's records.

use linux_perf_event_reader::{
    ContextSwitchRecord, EventRecord, ForkOrExitRecord, Mmap2FileId, Mmap2Record, RawData, RawEventRecord,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::process::{LiveProcess, Mapped};
use super::shortfalls::Shortfalls;
use super::thread::{LiveThread, Sampling};
use super::timers::Timers;
use crate::capture::blocked::Unseen;
use crate::capture::files::Sink;
use crate::capture::procfs::Task;
use crate::capture::root::Root;
use crate::capture::waits::Round;
use crate::convert::Renumbering;
use crate::convert::event::{ProcessKey, ProcessStart, RunAddr};

/// Keeps our keys apart from those of the preloaded capture, which can feed the same converter.
pub const OWN_KEYS: u64 = 1 << 63;

pub struct Tracker {
    sampling: Sampling,
    /// By pid.
    processes: FxHashMap<u32, LiveProcess>,
    /// By tid.
    threads: FxHashMap<u32, LiveThread>,
    images_begun: u64,
    /// The processes that inherited our timers, but that the runtime records.
    left_to_runtime: FxHashSet<u32>,
    /// Those that will be once the records reach that time; the earliest is last.
    handovers: Vec<(u64, u32)>,
    /// The time of the latest record from each CPU.
    heard_ns: Vec<u64>,
    /// Whether more than samples may have been lost since the mappings were last read.
    has_gaps: bool,
    pub shortfalls: Shortfalls,
}

fn text(bytes: RawData) -> String {
    String::from_utf8_lossy(&bytes.as_slice()).into_owned()
}

impl Tracker {
    pub fn new(sampling: Sampling, cpus: usize) -> Self {
        Self {
            sampling,
            processes: FxHashMap::default(),
            threads: FxHashMap::default(),
            images_begun: 0,
            left_to_runtime: FxHashSet::default(),
            handovers: Vec::new(),
            heard_ns: vec![sampling.origin_ns; cpus],
            has_gaps: false,
            shortfalls: Shortfalls::default(),
        }
    }

    pub fn knows(&self, pid: u32) -> bool {
        self.processes.contains_key(&pid) || self.left_to_runtime.contains(&pid)
    }

    pub fn thread_count(&self) -> usize {
        self.threads.len()
    }

    /// Whether all that had our timers have ended.
    pub fn has_outlived_its_processes(&self) -> bool {
        self.images_begun > 0 && self.processes.is_empty() && self.left_to_runtime.is_empty()
    }

    pub fn leave_to_runtime(&mut self, pid: u32, since_ns: u64) {
        let place = self.handovers.partition_point(|&(time_ns, _)| time_ns > since_ns);
        self.handovers.insert(place, (since_ns, pid));
    }

    fn hand_over_until(&mut self, now_ns: u64, sink: &mut Sink) {
        while let Some((time_ns, pid)) = self.handovers.pop_if(|(time_ns, _)| *time_ns <= now_ns) {
            if self.processes.get(&pid).is_some_and(|process| process.started_ns <= time_ns) {
                self.end_process(pid, time_ns, sink);
                self.left_to_runtime.insert(pid);
            }
        }
    }

    /// Called when all the records before `now_ns` have been taken.
    pub fn catch_up(&mut self, now_ns: u64, sink: &mut Sink) {
        self.hand_over_until(now_ns, sink);
        if std::mem::take(&mut self.has_gaps) {
            for process in self.processes.values_mut() {
                process.read_maps(process.pid, sink);
            }
        }
    }

    /// `None` if the record is about nothing that we follow.
    pub fn take(&mut self, cpu: usize, record: &RawEventRecord, sink: &mut Sink) -> Option<()> {
        let common = record.common_data().ok()?;
        let (pid, tid, time_ns) =
            (common.pid?.cast_unsigned(), common.tid?.cast_unsigned(), common.timestamp?);
        let quiet_ns = time_ns.saturating_sub(std::mem::replace(&mut self.heard_ns[cpu], time_ns));
        self.hand_over_until(time_ns, sink);
        match record.parse().ok()? {
            EventRecord::Comm(comm) if comm.is_execve => {
                self.exec(pid, text(comm.name), time_ns, sink);
                self.threads.get_mut(&pid)?.timers.switch_in(cpu, time_ns);
            }
            EventRecord::Fork(fork) => self.fork(&fork, sink)?,
            EventRecord::Lost(lost) => self.lose(cpu, tid, lost.count, quiet_ns),
            EventRecord::Exit(_) if tid == pid && self.left_to_runtime.remove(&pid) => {}
            _ if self.left_to_runtime.contains(&pid) => {}
            EventRecord::Sample(sample) => {
                // The record of its start may have been lost.
                if !self.threads.contains_key(&tid) && Task::thread(pid, tid).is_alive() {
                    self.find_thread(pid, tid, time_ns.saturating_sub(self.sampling.period_ns), sink);
                }
                let process = self.processes.get(&pid)?;
                self.threads.get_mut(&tid)?.take_sample(cpu, &sample, process, &mut self.shortfalls, sink)?;
            }
            EventRecord::ContextSwitch(ContextSwitchRecord::In { .. }) => {
                self.threads.get_mut(&tid)?.timers.switch_in(cpu, time_ns)
            }
            EventRecord::ContextSwitch(ContextSwitchRecord::Out { .. }) => {
                let thread = self.threads.get_mut(&tid)?;
                thread.run_until(cpu, time_ns, &mut self.shortfalls, sink);
                thread.timers.switch_out();
            }
            EventRecord::Exit(_) => {
                self.threads.get_mut(&tid)?.run_until(cpu, time_ns, &mut self.shortfalls, sink);
                self.end_thread(tid, time_ns, sink);
            }
            EventRecord::Comm(comm) => {
                self.threads.get_mut(&comm.tid.cast_unsigned())?.name = text(comm.name)
            }
            EventRecord::Mmap2(mapping) => self.map(pid, tid, &mapping, sink)?,
            EventRecord::Throttle(_) => self.threads.get_mut(&tid)?.doubt_silence(),
            _ => {}
        }
        Some(())
    }

    fn map(&mut self, pid: u32, tid: u32, record: &Mmap2Record, sink: &mut Sink) -> Option<()> {
        let Mmap2FileId::InodeAndVersion(file) = &record.file_id else { return None };
        let mapped = Mapped {
            addresses: record.address..record.address.checked_add(record.length)?,
            offset: record.page_offset,
            inode: file.inode,
            path: &record.path.as_slice(),
        };
        self.processes.get_mut(&pid)?.map(tid, &mapped, sink);
        Some(())
    }

    /// A ring had no room for `count` records in the last `quiet_ns`. Thread `tid` is on that CPU now.
    fn lose(&mut self, cpu: usize, tid: u32, count: u64, quiet_ns: u64) {
        let most_samples = quiet_ns / self.sampling.period_ns + 1;
        self.shortfalls.lost_samples += count.min(most_samples);
        self.has_gaps |= count > most_samples;
        for (&other, thread) in &mut self.threads {
            if other != tid && thread.timers.cpu() == Some(cpu) {
                thread.timers.switch_out();
                thread.doubt_silence();
            }
        }
        self.threads.get_mut(&tid).into_iter().for_each(LiveThread::doubt_silence);
    }

    fn begin_image(
        &mut self,
        pid: u32,
        name: String,
        started_ns: u64,
        root: Root,
        sink: &mut Sink,
    ) -> LiveProcess {
        self.images_begun += 1;
        self.left_to_runtime.remove(&pid);
        let key = ProcessKey(OWN_KEYS | self.images_begun);
        sink.converter.start_process(key, ProcessStart { pid, name, entry: RunAddr(0) });
        let line = Task::process(pid).command_line();
        sink.converter.arguments(key, line.splitn(2, |&byte| byte == 0).nth(1).unwrap_or_default());
        LiveProcess::new(key, pid, started_ns, root)
    }

    fn start_thread(
        &mut self,
        pid: u32,
        tid: u32,
        name: String,
        time_ns: u64,
        sink: &mut Sink,
    ) -> Option<&mut LiveThread> {
        let thread =
            LiveThread::start(self.processes.get_mut(&pid)?, tid, name, time_ns, self.sampling, sink);
        Some(self.threads.entry(tid).insert_entry(thread).into_mut())
    }

    /// Takes on a thread that has had our timers since that time, and whose start is in no record.
    pub fn find_thread(&mut self, pid: u32, tid: u32, since_ns: u64, sink: &mut Sink) {
        let (task, period_ns) = (Task::thread(pid, tid), self.sampling.period_ns);
        if self.threads.contains_key(&tid) {
            return;
        }
        if !self.processes.contains_key(&pid) {
            let name = Task::process(pid).name().unwrap_or_default();
            let mut process = self.begin_image(pid, name, 0, Root::of(&task).unwrap_or_default(), sink);
            process.read_maps(tid, sink);
            self.processes.insert(pid, process);
        }
        if let Some(thread) = self.start_thread(pid, tid, task.name().unwrap_or_default(), since_ns, sink) {
            thread.timers = Timers::attached(period_ns, since_ns);
            thread.cast_anchor();
        }
    }

    fn exec(&mut self, pid: u32, name: String, time_ns: u64, sink: &mut Sink) {
        let root = Root::of(&Task::process(pid)).or_else(|| Some(self.processes.get(&pid)?.root.clone()));
        // The timers go on into the new program, wound as far as they are.
        let timers = self.threads.get(&pid).map(|thread| thread.timers.after_exec());
        self.end_process(pid, time_ns, sink);
        let process = self.begin_image(pid, name.clone(), time_ns, root.unwrap_or_default(), sink);
        self.processes.insert(pid, process);
        if let Some((thread, timers)) = self.start_thread(pid, pid, name, time_ns, sink).zip(timers) {
            thread.timers = timers;
        }
    }

    fn fork(&mut self, record: &ForkOrExitRecord, sink: &mut Sink) -> Option<()> {
        let [pid, tid, parent_pid, parent_tid] =
            [record.pid, record.tid, record.ppid, record.ptid].map(i32::cast_unsigned);
        if self.left_to_runtime.contains(&parent_pid) {
            self.left_to_runtime.insert(pid);
            return Some(());
        }
        // It may have been found in `/proc` first.
        (!self.threads.contains_key(&tid)).then_some(())?;
        let name = self.threads.get(&parent_tid)?.name.clone();
        if pid != parent_pid {
            let root = self.processes.get(&parent_pid)?.root.clone();
            let mut process = self.begin_image(pid, name.clone(), record.timestamp, root, sink);
            process.inherit(&self.processes[&parent_pid], sink);
            self.processes.insert(pid, process);
        }
        self.start_thread(pid, tid, name, record.timestamp, sink).map(drop)
    }

    fn end_thread(&mut self, tid: u32, time_ns: u64, sink: &mut Sink) {
        let Some(thread) = self.threads.remove(&tid) else { return };
        let pid = thread.pid;
        thread.end(time_ns, sink);
        let Some(process) = self.processes.get_mut(&pid) else { return };
        process.threads -= 1;
        if process.threads == 0 {
            sink.converter.end_process(process.key);
            self.processes.remove(&pid);
        }
    }

    fn end_process(&mut self, pid: u32, time_ns: u64, sink: &mut Sink) {
        // Nearly always it is down to its first thread, which spares a search.
        self.end_thread(pid, time_ns, sink);
        if self.processes.contains_key(&pid) {
            let own = self.threads.iter().filter(|(_, thread)| thread.pid == pid);
            for tid in own.map(|(&tid, _)| tid).collect::<Vec<_>>() {
                self.end_thread(tid, time_ns, sink);
            }
        }
    }

    pub fn end_all(&mut self, time_ns: u64, sink: &mut Sink) {
        for thread in self.threads.values_mut() {
            if let Some(cpu) = thread.timers.cpu() {
                thread.run_until(cpu, time_ns, &mut self.shortfalls, sink);
            }
        }
        for tid in self.threads.keys().copied().collect::<Vec<_>>() {
            self.end_thread(tid, time_ns, sink);
        }
    }

    pub fn renumber(&mut self, renumbering: &Renumbering) {
        self.threads.values_mut().for_each(|thread| thread.waits.renumber(renumbering));
    }

    pub fn poll_blocked(&mut self, round: Round, sink: &mut Sink) {
        for thread in self.threads.values_mut() {
            if let Some(process) = self.processes.get_mut(&thread.pid) {
                self.shortfalls.hidden |= matches!(thread.poll(round, process, sink), Err(Unseen::Hidden));
            }
        }
    }
}
