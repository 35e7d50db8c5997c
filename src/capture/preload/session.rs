//! The recorder's side of the shared memory file.
//!
//! A wild pointer in the program can write anything there, so nothing read from it is trusted.

use std::cell::Cell;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rustix::fs::{FallocateFlags, SealFlags, SeekFrom, fallocate, seek};
use rustix::process::{Resource, getrlimit};
use rustix::thread::capabilities;

use super::embedded::{Library, MemoryFile, no_shared_memory};
use super::patching::Patcher;
use crate::capture::When;
use crate::capture::kernel::{self, Throttle};
use crate::capture::procfs::Task;
use crate::capture::rate::Timing;
use crate::error::Result;
use crate::protocol::office::{MAX_COUNTER_BYTES, PATCHED};
use crate::protocol::{self, ALIGNMENT, Arc, Counter, Header, RecordHead, Slot, TableLayout, Words};
use crate::sys::recording::Control;

pub struct Session {
    memory: MemoryFile,
    control: Control,
    region_bytes: u64,
    /// The header's constants, in the order of `constant_words`.
    constants: Vec<u64>,
    is_damaged: Cell<bool>,
    pub patcher: Option<Rc<Patcher>>,
    /// How much of the end of each region holds the counters of patched code.
    counter_bytes: u64,
    pub throttle: Throttle,
}

fn constant_words(header: &Header) -> impl Iterator<Item = &AtomicU64> {
    let Header {
        magic,
        region_bytes,
        tick_ns,
        period_ns,
        starts_paused,
        copying_per_mille,
        ticks_end_waits,
        pid_namespace,
        tracer,
        capabilities,
        library_inode,
        library_path,
        plans_path,
        counter_bytes,
        ..
    } = header;
    [
        magic,
        region_bytes,
        tick_ns,
        period_ns,
        starts_paused,
        copying_per_mille,
        ticks_end_waits,
        pid_namespace,
        tracer,
        capabilities,
        library_inode,
    ]
    .into_iter()
    .chain(library_path)
    .chain(plans_path)
    .chain([counter_bytes])
}

impl Session {
    pub fn create(
        timing: &Timing,
        library: &Library,
        when: &When,
        patcher: Option<Rc<Patcher>>,
    ) -> Result<Self> {
        let (slot_count, region_bytes) =
            dimensions(getrlimit(Resource::Fsize).current).map_err(no_shared_memory)?;
        let memory = MemoryFile::create("arcprof-session", SealFlags::empty(), |file| {
            file.set_len(protocol::control_bytes(slot_count) as u64 + slot_count as u64 * region_bytes)?;
            Ok(fallocate(file, FallocateFlags::empty(), 0, ALIGNMENT as u64)?)
        })?;
        let control = Control::map(&memory.file, slot_count).map_err(no_shared_memory)?;
        let mut constants = vec![
            protocol::MAGIC,
            region_bytes,
            timing.tick_ns,
            timing.period_ns,
            when.waits_for_program().into(),
            timing.copying_per_mille,
            kernel::ticks_end_waits().into(),
            pid_namespace().unwrap_or(0),
            Task::this_thread().status("TracerPid:", |pid| pid.parse().ok()).unwrap_or(0),
            capabilities(None).map_or(0, |sets| sets.permitted.bits()),
            library.inode(),
        ];
        for path in [library.path(), patcher.as_ref().map_or("", |patcher| patcher.path())] {
            let mut path = path.as_bytes().to_vec();
            path.resize(size_of_val(&control.header().library_path), 0);
            constants.extend(path.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)));
        }
        let counter_bytes = if patcher.is_some() { counter_bytes().map_err(no_shared_memory)? } else { 0 };
        constants.push(counter_bytes);
        let session = Self {
            memory,
            control,
            region_bytes,
            constants,
            is_damaged: Cell::new(false),
            patcher,
            counter_bytes,
            throttle: Throttle::new(timing.tick_ns, timing.period_ns),
        };
        session.write_header();
        Ok(session)
    }

    /// Returns whether it was as it should be already.
    fn write_header(&self) -> bool {
        let header = self.header();
        let mut was_intact = true;
        for (word, &value) in constant_words(header).zip(&self.constants) {
            was_intact &= word.swap(value, Relaxed) == value;
        }
        for (word, value) in
            [(&header.slot_count, self.control.slots().len() as u32), (&header.recorder, std::process::id())]
        {
            was_intact &= word.swap(value, Relaxed) == value;
        }
        was_intact
    }

    pub fn check_header(&self) {
        if !self.write_header() {
            self.note_damage();
        }
    }

    pub fn note_damage(&self) {
        self.is_damaged.set(true);
    }

    pub fn is_damaged(&self) -> bool {
        self.is_damaged.get()
    }

    pub fn path(&self) -> &str {
        &self.memory.path
    }

    pub fn header(&self) -> &Header {
        self.control.header()
    }

    pub fn slot(&self, index: usize) -> &Slot {
        &self.control.slots()[index]
    }

    pub fn slots_used(&self) -> usize {
        self.control.slots().len().min(self.header().slots_used.load(Acquire) as usize)
    }

    fn region(&self, index: usize) -> u64 {
        protocol::control_bytes(self.control.slots().len()) as u64 + index as u64 * self.region_bytes
    }

    fn read(&self, index: usize, offset: usize, buffer: &mut [u8]) {
        let is_within = (offset + buffer.len()) as u64 <= self.region_bytes;
        if !is_within || self.memory.file.read_exact_at(buffer, self.region(index) + offset as u64).is_err() {
            self.note_damage();
        }
    }

    /// Takes the records that a thread has written since the last time.
    pub fn take_records(&self, index: usize) -> Vec<u8> {
        let (slot, mut bytes) = (self.slot(index), Vec::new());
        for (level, (written, read)) in slot.written.iter().zip(&slot.read).enumerate() {
            let (end, start) = (written.load(Acquire), read.load(Relaxed));
            let (unread, size) = (end.wrapping_sub(start) as usize, protocol::ring_bytes(level));
            if unread == 0 {
                continue;
            }
            let (old, offset) = (bytes.len(), start as usize % size);
            if unread > size || !self.begins_record(index, protocol::ring_offset(level) + offset) {
                self.note_damage();
            } else {
                bytes.resize(old + unread, 0);
                let (before_end, wrapped) = bytes[old..].split_at_mut(unread.min(size - offset));
                self.read(index, protocol::ring_offset(level) + offset, before_end);
                self.read(index, protocol::ring_offset(level), wrapped);
            }
            read.store(end, Release);
        }
        bytes
    }

    /// Spares us reading megabytes of a ring that was never begun, and so holds zeros.
    fn begins_record(&self, index: usize, offset: usize) -> bool {
        let mut kind = [0; 8];
        self.read(index, offset, &mut kind);
        kind != [0; 8]
    }

    /// The kind and the body of each record in what `take_records` gave.
    pub fn records<'a>(&self, mut bytes: &'a [u8]) -> impl Iterator<Item = (u64, &'a [u8])> {
        std::iter::from_fn(move || {
            let head: RecordHead = take(&mut bytes)?;
            let body = (head.bytes as usize)
                .checked_sub(size_of::<RecordHead>())
                .and_then(|length| bytes.split_off(..length));
            if body.is_none() {
                self.note_damage();
            }
            Some((head.kind, body?))
        })
    }

    /// Every arc in a thread's tables, with its count. An arc can come more than once. Each word
    /// of its `counters` comes as an arc too, with no site.
    pub fn arcs(&self, index: usize) -> Vec<(Arc, u64)> {
        let mut arcs = Vec::new();
        for level in 0..protocol::TABLE_LEVELS.min(self.slot(index).tables.load(Acquire) as usize) {
            let (layout, found_before) = (TableLayout::at(level), arcs.len());
            let mut table = vec![0; layout.bytes()];
            self.read(index, protocol::table_offset(level), &mut table);
            let (mut counters, numbers) = table[..layout.arcs_offset()].split_at(layout.numbers_offset());
            for (counter, number) in
                std::iter::from_fn(|| take::<Counter>(&mut counters)).zip(numbers.as_chunks().0)
            {
                if counter.key == 0 {
                    continue;
                }
                let offset = layout.arcs_offset() + u32::from_ne_bytes(*number) as usize * size_of::<Arc>();
                match table.get(offset..).and_then(|mut bytes| take::<Arc>(&mut bytes)) {
                    Some(arc) if arc.key(protocol::KEY_MULTIPLIER) as u32 == counter.key as u32 => {
                        arcs.push((arc, counter.count))
                    }
                    _ => self.note_damage(),
                }
            }
            // A table is begun only for an arc, so the levels beyond an empty one are not real.
            if arcs.len() == found_before {
                break;
            }
        }
        let as_arc =
            |(counter, count)| (Arc { hook: counter, hook_mapping: PATCHED, ..Arc::default() }, count);
        arcs.extend(self.counters(index).into_iter().map(as_arc));
        arcs
    }

    /// The place and the value of each word among a thread's counters that is not 0. Most are in holes.
    pub fn counters(&self, index: usize) -> Vec<(u64, u64)> {
        let (file, end) = (&self.memory.file, self.region(index + 1));
        let (start, mut words) = (end - self.counter_bytes, Vec::new());
        let mut next = start;
        while let Some(data) =
            (next < end).then(|| seek(file, SeekFrom::Data(next)).ok()).flatten().filter(|&it| it < end)
        {
            next = seek(file, SeekFrom::Hole(data)).map_or(end, |hole| hole.min(end));
            let mut bytes = vec![0; (next - data) as usize];
            self.read(index, (data - self.region(index)) as usize, &mut bytes);
            let values = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
            words.extend((data - start..).step_by(8).zip(values).filter(|&(_, value)| value != 0));
        }
        words
    }

    /// Gives a slot's memory back to the system, and the slot to the next thread.
    pub fn free(&self, index: usize) {
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        if fallocate(&self.memory.file, flags, self.region(index), self.region_bytes).is_ok()
            || self.clear_tables(index).is_ok()
        {
            self.control.free_slot(index);
        }
    }

    /// For gVisor, which cannot punch holes. A ring needs no clearing, since only what was written is read.
    fn clear_tables(&self, index: usize) -> io::Result<()> {
        for level in 0..protocol::TABLE_LEVELS.min(self.slot(index).tables.load(Acquire) as usize) {
            let (offset, bytes) = (protocol::table_offset(level), TableLayout::at(level).bytes());
            if (offset + bytes) as u64 <= self.region_bytes {
                self.memory.file.write_all_at(&vec![0; bytes], self.region(index) + offset as u64)?;
            }
        }
        Ok(())
    }
}

/// The inode of our pid namespace. gVisor makes one up for each path that leads to it.
fn pid_namespace() -> Option<u64> {
    let inode = |task: Task| Some(task.file("ns/pid").metadata().ok()?.ino());
    inode(Task::process(std::process::id())).filter(|&first| inode(Task::this_thread()) == Some(first))
}

/// Reads a struct off the front of `bytes`.
pub fn take<T: Words>(bytes: &mut &[u8]) -> Option<T> {
    T::from_words(|| {
        let (word, rest) = bytes.split_first_chunk()?;
        *bytes = rest;
        Some(u64::from_ne_bytes(*word))
    })
}

/// The room for a thread's counters. Each thread reserves that many addresses, which `ulimit -v` counts.
pub fn counter_bytes() -> io::Result<u64> {
    let (_, region_bytes) = dimensions(getrlimit(Resource::Fsize).current)?;
    let addresses = getrlimit(Resource::As).current.unwrap_or(u64::MAX);
    let bytes = MAX_COUNTER_BYTES.min(region_bytes / 4).min(addresses / 512);
    Ok((bytes - bytes % ALIGNMENT as u64).max(ALIGNMENT as u64))
}

/// The number of slots and the size of their regions. The file is sparse, but `ulimit -f` counts holes.
fn dimensions(size_limit: Option<u64>) -> io::Result<(usize, u64)> {
    const AMPLE_REGION_BYTES: u64 = 4 << 20;
    const FEWEST_SLOTS: u64 = 4;
    let limit = size_limit.unwrap_or(u64::MAX);
    let slot_count = (limit / AMPLE_REGION_BYTES).clamp(FEWEST_SLOTS, protocol::MAX_SLOTS as u64);
    let room = limit.saturating_sub(protocol::control_bytes(slot_count as usize) as u64) / slot_count;
    let region_bytes = (room - room % ALIGNMENT as u64).min(protocol::REGION_BYTES);
    if region_bytes < protocol::table_offset(1) as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok((slot_count as usize, region_bytes))
}
