//! What the addresses of one process mean, now and earlier.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::objects::{self, ObjectId, Objects};
use super::procfs::Task;
use crate::profile::LinkAddr;
use crate::record::protocol::{Mapping, MapsLine};

/// An address in the running process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunAddr(pub u64);

/// An instruction, in terms that hold for every process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub object: ObjectId,
    /// 0 in an object that has no code to read.
    pub address: LinkAddr,
}

impl Place {
    pub const UNKNOWN: Self = Self { object: objects::UNKNOWN, address: LinkAddr(0) };

    /// The call that a return address follows.
    pub fn before(self) -> Self {
        Self { address: LinkAddr(self.address.0.saturating_sub(1)), ..self }
    }
}

#[derive(Clone, Copy)]
struct Region {
    end: RunAddr,
    object: ObjectId,
    bias: Option<u64>,
}

impl Region {
    fn new(mapping: &Mapping, path: &[u8], pid: u32, objects: &mut Objects) -> Self {
        let object = objects.open(path, mapping, pid);
        let bias = objects[object].code.as_ref().and_then(|code| code.bias(mapping));
        Self { end: RunAddr(mapping.end), object, bias }
    }

    fn place(self, address: RunAddr) -> Place {
        // A prelinked library can load below its link address, so the bias may wrap.
        Place {
            object: self.object,
            address: LinkAddr(self.bias.map_or(0, |bias| address.0.wrapping_sub(bias))),
        }
    }
}

/// The code of a process at one time, by start address.
#[derive(Default)]
struct Layout(BTreeMap<RunAddr, Region>);

impl Layout {
    fn find(&self, address: RunAddr) -> Option<Place> {
        let (_, region) = self.0.range(..=address).next_back()?;
        (address < region.end).then(|| region.place(address))
    }
}

/// Which of a process's layouts a stack belongs to.
#[derive(Clone, Copy)]
pub enum Moment {
    /// One that the runtime numbered.
    Epoch(u64),
    Now,
}

pub struct AddressSpace {
    pid: u32,
    by_id: FxHashMap<u64, Region>,
    epochs: BTreeMap<u64, Layout>,
    /// As we last read it from `/proc` ourselves.
    present: Layout,
    next_look: Instant,
}

impl AddressSpace {
    pub fn new(pid: u32) -> Self {
        Self {
            pid,
            by_id: FxHashMap::default(),
            epochs: BTreeMap::new(),
            present: Layout::default(),
            next_look: Instant::now(),
        }
    }

    /// Takes in a mapping that the runtime announced.
    pub fn add(&mut self, mapping: &Mapping, path: &[u8], objects: &mut Objects) {
        /// Far more than can begin between a sample being taken and being read.
        const EPOCHS_KEPT: usize = 8192;
        let region =
            *self.by_id.entry(mapping.id).or_insert_with(|| Region::new(mapping, path, self.pid, objects));
        self.epochs.entry(mapping.epoch).or_default().0.insert(RunAddr(mapping.start), region);
        if self.epochs.len() > EPOCHS_KEPT {
            self.epochs.pop_first();
        }
    }

    pub fn find(&self, address: RunAddr, moment: Moment) -> Option<Place> {
        match moment {
            Moment::Epoch(epoch) => self
                .epochs
                .get(&epoch)
                .and_then(|layout| layout.find(address))
                .or_else(|| self.present.find(address)),
            Moment::Now => self.present.find(address),
        }
    }

    /// An address with the id that the runtime gave its mapping, or with 0 if it found none.
    pub fn find_by_id(&self, address: RunAddr, id: u64) -> Option<Place> {
        match self.by_id.get(&id) {
            Some(region) => Some(region.place(address)),
            None => {
                self.find(address, Moment::Epoch(self.epochs.last_key_value().map_or(0, |(&epoch, _)| epoch)))
            }
        }
    }

    /// Code may have been unloaded.
    pub fn forget_present(&mut self) {
        self.present.0.clear();
        self.next_look = Instant::now();
    }

    /// Reads the present layout through thread `tid`, unless that was done just now. Returns
    /// whether it did.
    pub fn look_again(&mut self, tid: u32, objects: &mut Objects) -> bool {
        /// Reading holds up the program's own `mmap`, so it gets a small share of the time.
        const PAUSE_PER_LOOK: u32 = 20;
        let start = Instant::now();
        if start < self.next_look {
            return false;
        }
        let mut maps = std::fs::read(Task::thread(self.pid, tid).file("maps")).unwrap_or_default();
        self.next_look = start + Duration::from_millis(2).max(start.elapsed() * PAUSE_PER_LOOK);
        for text in maps.split_mut(|&byte| byte == b'\n') {
            let length = MapsLine::unescape(text);
            let Some(line) = MapsLine::parse(&text[..length]).filter(|line| line.executable) else {
                continue;
            };
            let file = line
                .path
                .starts_with(b"/")
                .then(|| std::fs::metadata(OsStr::from_bytes(line.path)).ok())
                .flatten();
            let (inode, modified_ns) = file.as_ref().map(objects::version).unwrap_or_default();
            let mapping = Mapping {
                start: line.start,
                end: line.end,
                offset: line.offset,
                inode,
                modified_ns,
                ..Mapping::default()
            };
            self.present.0.insert(RunAddr(line.start), Region::new(&mapping, line.path, self.pid, objects));
        }
        !maps.is_empty()
    }
}
