//! What the addresses of one process mean, now and earlier.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::event::{MappedAddr, Mapping, Moment, RunAddr};
use super::objects::{self, ObjectId, Objects};
use crate::profile::LinkAddr;

/// An instruction, in terms that hold for every process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub object: ObjectId,
    /// In generated code, the address in the process until `Generated::spot` replaces it. 0 in any
    /// other object that has no code to read.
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
    is_generated: bool,
}

impl Region {
    fn new(mapping: &Mapping, objects: &Objects) -> Self {
        let bias = objects[mapping.object].code.as_ref().and_then(|code| code.bias(mapping));
        // A place in the stubs is an offset in the file of plans.
        let is_stubs = objects[mapping.object].owner == objects::Owner::Stubs;
        let bias = bias.or(is_stubs.then(|| mapping.addresses.start.0.wrapping_sub(mapping.offset)));
        Self {
            end: mapping.addresses.end,
            object: mapping.object,
            bias,
            is_generated: objects[mapping.object].is_generated(),
        }
    }

    fn place(self, address: RunAddr) -> Place {
        // A prelinked library can load below its link address, so the bias may wrap.
        Place {
            object: self.object,
            address: LinkAddr(
                self.bias.or(self.is_generated.then_some(0)).map_or(0, |bias| address.0.wrapping_sub(bias)),
            ),
        }
    }
}

/// The code of a process at one time, by start address.
#[derive(Clone, Default)]
struct Layout(BTreeMap<RunAddr, Region>);

impl Layout {
    /// As with `mmap`, the new region takes the place of whatever it overlaps.
    fn insert(&mut self, start: RunAddr, region: Region) {
        while let Some((&old_start, &old)) =
            self.0.range(..region.end).next_back().filter(|(_, old)| old.end > start)
        {
            self.0.remove(&old_start);
            if old.end > region.end {
                self.0.insert(region.end, old);
            }
            if old_start < start {
                self.0.insert(old_start, Region { end: start, ..old });
            }
        }
        self.0.insert(start, region);
    }

    fn find(&self, address: RunAddr) -> Option<Place> {
        let (_, region) = self.0.range(..=address).next_back()?;
        (address < region.end).then(|| region.place(address))
    }
}

#[derive(Default)]
pub struct AddressSpace {
    by_id: FxHashMap<u64, Region>,
    epochs: BTreeMap<u64, Layout>,
    present: Layout,
}

impl AddressSpace {
    pub fn add(&mut self, mapping: &Mapping, objects: &Objects) {
        /// Far more than can begin between a sample being taken and being read.
        const EPOCHS_KEPT: usize = 8192;
        let layout = match mapping.moment {
            Moment::Epoch(epoch) => self.epochs.entry(epoch).or_default(),
            Moment::Now => &mut self.present,
        };
        let mut region = Region::new(mapping, objects);
        // Nothing was unloaded in between, so this is the same code: its file has been deleted, or the
        // program has copied it to other memory at the same addresses.
        if let Some((_, before)) = layout.0.range(..=mapping.addresses.start).next_back()
            && (region.bias.is_none() && before.bias.is_some() && region.end <= before.end)
        {
            region = *before;
        }
        if let Some(id) = mapping.id {
            self.by_id.entry(id).or_insert(region);
        }
        layout.insert(mapping.addresses.start, region);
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

    /// By its mapping if that is known, or else in the latest layout.
    pub fn find_mapped(&self, MappedAddr { address, mapping }: MappedAddr) -> Option<Place> {
        let latest = Moment::Epoch(self.epochs.last_key_value().map_or(0, |(&epoch, _)| epoch));
        match mapping.and_then(|id| self.by_id.get(&id)) {
            Some(region) => Some(region.place(address)),
            None => self.find(address, latest),
        }
    }

    pub fn present_only(&self) -> Self {
        Self { present: self.present.clone(), ..Self::default() }
    }

    /// Those that the process has announced, some more than once.
    pub fn objects(&self) -> impl Iterator<Item = ObjectId> {
        self.by_id.values().map(|region| region.object)
    }

    pub fn forget_present(&mut self) {
        self.present.0.clear();
    }
}
