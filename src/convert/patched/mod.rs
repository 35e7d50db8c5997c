//! Making sense of code that `--count` has patched.
//!
//! Here an address in the stubs becomes the one that it stands for. `calls` turns a thread's counters into
//! arcs, with `callers` for those that only a return address tells of, and `coverage` names them, and
//! marks what went uncounted.

mod callers;
pub(super) mod calls;
pub(super) mod coverage;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::address_space::Place;
use super::objects::{ObjectId, Objects, Owner};
use crate::code::patch::{Counted, Plan};
use crate::profile::LinkAddr;
use crate::protocol::plan::Origin;

/// A module's plan, and the room that it was given.
pub struct Patch {
    pub object: ObjectId,
    pub plan: Arc<Plan>,
    /// The offset of the plan in the object whose owner is `Owner::Stubs`.
    pub stubs_offset: u64,
    pub first_counter: u64,
    pub extent: Extent,
}

/// In how many of a run's processes that loaded a module it was patched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Nowhere,
    Somewhere,
    Everywhere,
}

#[derive(Default)]
pub struct Patches {
    /// In the order of their offsets, which is that of their counters.
    all: Vec<Patch>,
    by_object: FxHashMap<ObjectId, usize>,
    /// By module: the entries that a call through a pointer can pass without a trace.
    entered_unseen: FxHashMap<ObjectId, Vec<Place>>,
    /// The entry of a function of the runtime, which stands for stubs on their way to an unknown callee.
    in_runtime: Option<Place>,
}

impl Patch {
    fn place(&self, address: u64) -> Place {
        Place { object: self.object, address: LinkAddr(address) }
    }
}

impl Patches {
    fn of(&self, object: ObjectId) -> Option<&Patch> {
        self.all.get(*self.by_object.get(&object)?)
    }

    /// What the word at this offset among a thread's counters is for.
    pub fn counted_at(&self, counter: u64) -> Option<(&Patch, Counted)> {
        let patch = self.all[..self.all.partition_point(|patch| patch.first_counter <= counter)].last()?;
        Some((patch, patch.plan.counted_at(counter - patch.first_counter)?))
    }

    pub fn set_extent(&mut self, first_counter: u64, extent: Extent) {
        if let Ok(index) = self.all.binary_search_by_key(&first_counter, |patch| patch.first_counter) {
            self.all[index].extent = extent;
        }
    }

    /// Whether every call to the function at `entry` is counted, wherever its module is patched.
    fn covers(&self, entry: Place) -> bool {
        self.of(entry.object).is_some_and(|patch| patch.plan.counts_all_calls_to(entry.address.0))
    }
}

impl Objects {
    /// Patches must come in the order in which they were given their room.
    pub fn add_patch(&mut self, patch: Patch, runtime: ObjectId) {
        if self.patches.in_runtime.is_none() {
            let functions = self[runtime].code.iter().flat_map(|code| code.image.functions());
            let hook = functions.into_iter().find(|code| crate::symbols::hooks::is_called(&code.symbol));
            self.patches.in_runtime =
                hook.map(|hook| Place { object: runtime, address: LinkAddr(hook.addresses.start) });
        }
        self.patches.by_object.insert(patch.object, self.patches.all.len());
        let unseen = patch.plan.entered_unseen().map(|entry| patch.place(entry));
        self.patches.entered_unseen.insert(patch.object, unseen.collect());
        self.patches.all.push(patch);
    }

    /// If `place` is in the stubs or on an island: the module that it serves, and what it stands for there.
    fn origin(&self, place: Place) -> Option<(&Patch, Origin)> {
        let (all, address) = (&self.patches.all, place.address.0);
        if self[place.object].owner == Owner::Stubs {
            let patch = all[..all.partition_point(|patch| patch.stubs_offset <= address)].last()?;
            return Some((patch, patch.plan.origin(address - patch.stubs_offset)?));
        }
        let patch = self.patches.of(place.object)?;
        Some((patch, Origin::Counting(patch.plan.branch_to_island(address)? as u32)))
    }

    /// The place whose stack a thread has when it is at `place`. Unwind tables know nothing of the stubs.
    pub fn unpatched(&self, place: Place) -> Place {
        match self.origin(place) {
            Some((_, Origin::Calling | Origin::Saved(0))) => self.patches.in_runtime.unwrap_or(place),
            Some((patch, Origin::Moved(address) | Origin::Counting(address) | Origin::Saved(address))) => {
                patch.place(address.into())
            }
            None => place,
        }
    }

    /// Whether the instruction at `place` is one that patching has added.
    pub fn is_counting_at(&self, place: Place) -> bool {
        matches!(self.origin(place), Some((_, Origin::Counting(_) | Origin::Calling | Origin::Saved(_))))
    }

    /// Whether a stub of AArch64 has x29 and x30 on the stack at `place`.
    #[cfg(target_arch = "aarch64")]
    pub fn has_saved_at(&self, place: Place) -> bool {
        matches!(self.origin(place), Some((_, Origin::Saved(_))))
    }
}
