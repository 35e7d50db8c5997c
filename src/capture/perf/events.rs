//! The perf events that watch a set of threads, and their records in the order of time.
//!
//! Only an event that is tied to one CPU can both be inherited and have a ring. So each thread gets
//! a timer for every CPU, and all the timers of one CPU share a ring.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::time::Duration;

use linux_perf_event_reader::{
    BranchSampleFormat, Endianness, RawData, RawEventRecord, ReadFormat, RecordIdParseInfo, RecordParseInfo,
    RecordType, SampleFormat,
};
use perf_event_open_sys::bindings::{
    PERF_COUNT_SW_DUMMY, PERF_COUNT_SW_TASK_CLOCK, PERF_TYPE_SOFTWARE, perf_event_attr,
};

use super::refusal::Refusal;
use super::registers;
use crate::sys::recording::{PerfEvent, Ring};

/// The most that the kernel will copy of a stack. Every sample takes this much room in a ring.
const STACK_BYTES: u32 = 65_528;
const SAMPLE_FORMAT: SampleFormat = SampleFormat::TID
    .union(SampleFormat::TIME)
    .union(SampleFormat::ID)
    .union(SampleFormat::REGS_USER)
    .union(SampleFormat::STACK_USER);
/// Where that format puts the thread, the time and the id: at the start of a sample, and at the end
/// of any other record, in a word each.
const LAYOUT: RecordParseInfo = RecordParseInfo {
    endian: Endianness::NATIVE,
    sample_format: SAMPLE_FORMAT,
    branch_sample_format: BranchSampleFormat::empty(),
    read_format: ReadFormat::empty(),
    common_data_offset_from_end: Some(24),
    sample_regs_user: registers::MASK,
    user_regs_count: registers::MASK.count_ones() as u8,
    sample_regs_intr: 0,
    intr_regs_count: 0,
    id_parse_info: RecordIdParseInfo {
        nonsample_record_id_offset_from_end: Some(8),
        sample_record_id_offset_from_start: Some(16),
    },
    nonsample_record_time_offset_from_end: Some(16),
    sample_record_time_offset_from_start: Some(8),
};
const HEADER_BYTES: usize = 8;

/// What a timer does when it fires in the kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KernelTime {
    /// It gives the stack from which the thread entered the kernel. That takes privileges.
    Sampled,
    /// It gives nothing.
    Dropped,
}

/// When a thread's timers start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Now,
    /// Never in the thread itself, but in each child that calls `exec`.
    AtExec,
}

pub struct Events {
    /// With the number of the CPU that each is for.
    rings: Vec<(u32, Ring)>,
    ring_bytes: usize,
    /// Kept after their threads have ended, for the sake of the threads that inherited them.
    timers: Vec<PerfEvent>,
    period_ns: u64,
    pub kernel_time: KernelTime,
}

/// An event that counts nothing and sends nothing.
fn placeholder() -> perf_event_attr {
    let mut attributes = perf_event_attr {
        type_: PERF_TYPE_SOFTWARE,
        config: PERF_COUNT_SW_DUMMY.into(),
        clockid: libc::CLOCK_MONOTONIC,
        ..perf_event_attr::default()
    };
    attributes.set_use_clockid(1);
    attributes.set_exclude_kernel(1);
    attributes.set_exclude_hv(1);
    attributes.set_disabled(1);
    attributes
}

/// Ties a thread's timers to it. When the kernel switches between two threads whose events are all
/// copies of the same ones, it saves work by letting them trade events, and a timer that one thread
/// has wound up fires in the other. An event that is not inherited sets the thread apart.
pub fn anchor(tid: u32) -> Option<PerfEvent> {
    PerfEvent::open(placeholder(), tid, None).ok()
}

impl Events {
    /// Makes the rings. Nothing is watched yet.
    pub fn new(period_ns: u64) -> Result<Self, Refusal> {
        /// Room for 64 samples, of which a thread makes 250 or 1,000 a second by default.
        const AMPLE_RING_BYTES: usize = 4 << 20;
        const LEAST_RING_BYTES: usize = 256 << 10;
        const ALL_RINGS_BYTES: usize = 256 << 20;
        PerfEvent::open(placeholder(), 0, None).map_err(Refusal::Unavailable)?;
        let mut with_kernel = placeholder();
        with_kernel.set_exclude_kernel(0);
        let kernel_time =
            PerfEvent::open(with_kernel, 0, None).map_or(KernelTime::Dropped, |_| KernelTime::Sampled);

        let cpus = online_cpus();
        let mut ring_bytes =
            (ALL_RINGS_BYTES / cpus.len().next_power_of_two()).clamp(LEAST_RING_BYTES, AMPLE_RING_BYTES);
        loop {
            let ring =
                |&cpu| Ok((cpu, Ring::map(PerfEvent::open(placeholder(), 0, Some(cpu))?, ring_bytes)?));
            match cpus.iter().map(ring).collect::<io::Result<_>>() {
                Ok(rings) => {
                    return Ok(Self { rings, ring_bytes, timers: Vec::new(), period_ns, kernel_time });
                }
                // The rings count as locked memory.
                Err(_) if ring_bytes > LEAST_RING_BYTES => ring_bytes /= 2,
                Err(cause) => return Err(Refusal::NoRings(cause)),
            }
        }
    }

    pub fn cpu_count(&self) -> usize {
        self.rings.len()
    }

    /// Watches a thread, with all the threads and processes that it starts from now on.
    pub fn watch(&mut self, tid: u32, start: Start) -> io::Result<()> {
        let mut attributes = placeholder();
        attributes.config = PERF_COUNT_SW_TASK_CLOCK.into();
        attributes.__bindgen_anon_1.sample_period = self.period_ns;
        attributes.sample_type = SAMPLE_FORMAT.bits();
        attributes.sample_regs_user = registers::MASK;
        attributes.sample_stack_user = STACK_BYTES;
        attributes.set_exclude_kernel((self.kernel_time == KernelTime::Dropped).into());
        attributes.set_disabled((start == Start::AtExec).into());
        attributes.set_enable_on_exec((start == Start::AtExec).into());
        attributes.set_inherit(1);
        attributes.set_sample_id_all(1);
        attributes.set_mmap(1);
        attributes.set_mmap2(1);
        attributes.set_comm(1);
        attributes.set_comm_exec(1);
        attributes.set_task(1);
        attributes.set_context_switch(1);
        let timer = |(cpu, ring): &(u32, Ring)| {
            let timer = PerfEvent::open(attributes, tid, Some(*cpu))?;
            timer.send_to(ring).map(|()| timer)
        };
        let timers = self.rings.iter().map(timer).collect::<io::Result<Vec<_>>>()?;
        self.timers.extend(timers);
        Ok(())
    }

    /// Stops watching every thread. The records that they have left can still be read.
    pub fn unwatch_all(&mut self) {
        self.timers.clear();
    }

    /// How long a busy CPU takes to fill its ring.
    pub fn time_to_fill(&self) -> Duration {
        Duration::from_nanos(self.period_ns) * (self.ring_bytes / STACK_BYTES as usize) as u32
    }

    /// Hands over the records from before `horizon_ns`, oldest first, each with the index of its
    /// ring. If that time is past, no record comes before one that it depends on, whichever ring
    /// that is in: the other was written in full before this one was begun.
    pub fn drain(&mut self, horizon_ns: u64, mut take: impl FnMut(usize, &RawEventRecord)) {
        let due = |index: usize, ring: &Ring| {
            let time = first_record(ring)?.timestamp().unwrap_or(0);
            (time < horizon_ns).then_some(Reverse((time, index)))
        };
        let mut queue: BinaryHeap<_> =
            self.rings.iter().enumerate().filter_map(|(index, (_, ring))| due(index, ring)).collect();
        while let Some(Reverse((_, index))) = queue.pop() {
            let ring = &mut self.rings[index].1;
            let Some(record) = first_record(ring) else { continue };
            take(index, &record);
            let bytes = HEADER_BYTES + record.data.len();
            ring.consume(bytes);
            queue.extend(due(index, ring));
        }
    }
}

fn first_record(ring: &Ring) -> Option<RawEventRecord<'_>> {
    let (before_end, wrapped) = ring.unread();
    // Records are whole words, so a header never wraps.
    let &[k0, k1, k2, k3, m0, m1, s0, s1] = before_end.first_chunk::<HEADER_BYTES>()?;
    let bytes = usize::from(u16::from_ne_bytes([s0, s1]));
    let body = match before_end.get(HEADER_BYTES..bytes) {
        Some(whole) => RawData::Single(whole),
        None => {
            RawData::Split(&before_end[HEADER_BYTES..], wrapped.get(..bytes.checked_sub(before_end.len())?)?)
        }
    };
    let kind = RecordType(u32::from_ne_bytes([k0, k1, k2, k3]));
    Some(RawEventRecord::new(kind, u16::from_ne_bytes([m0, m1]), body, LAYOUT))
}

/// All of them, since the program need not have our affinity. `/proc/stat` would not do: some
/// containers show only their own share of the CPUs there.
fn online_cpus() -> Vec<u32> {
    let list = std::fs::read_to_string("/sys/devices/system/cpu/online").unwrap_or_default();
    parse_cpu_list(&list).unwrap_or_else(|| {
        let ours = rustix::thread::sched_getaffinity(None).unwrap_or_default();
        (0..rustix::thread::CpuSet::MAX_CPU).filter(|&cpu| ours.is_set(cpu)).map(|cpu| cpu as u32).collect()
    })
}

/// Reads the like of `0-3,8`.
fn parse_cpu_list(list: &str) -> Option<Vec<u32>> {
    let mut cpus = Vec::new();
    for item in list.trim().split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        cpus.extend(first.parse::<u32>().ok()?..=last.parse().ok()?);
    }
    Some(cpus)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_of_cpus_can_have_gaps() {
        assert_eq!(super::parse_cpu_list("0-2,5,8-9\n"), Some(vec![0, 1, 2, 5, 8, 9]));
        assert_eq!(super::parse_cpu_list(""), None);
    }
}
