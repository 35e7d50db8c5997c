//! From what the stubs of one thread counted to its arcs, with every call in one of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol, elf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Patch;
use super::callers::Callers;
use crate::code::patch::{Callee, Counted, Site};
use crate::convert::address_space::{AddressSpace, Place};
use crate::convert::event::PatchedCounts;
use crate::convert::ledger::RawArc;
use crate::convert::objects::{ObjectId, Objects, Owner};
use crate::profile::{Certainty, LinkAddr};

/// What each module was found to export under a name.
#[derive(Default)]
pub struct Exports(RefCell<FxHashMap<Symbol, Option<Export>>>);

type Symbol = (ObjectId, Vec<u8>);

#[derive(Clone, Copy)]
enum Export {
    At(u64),
    /// An ifunc: only the process knew which function it chose.
    Chosen,
}

/// One thread's view of the code.
pub struct Thread<'a> {
    pub objects: &'a Objects,
    space: &'a AddressSpace,
    exports: &'a Exports,
    /// By module and gate.
    bindings: FxHashMap<(ObjectId, usize), Place>,
    /// The last byte of each site that it has passed.
    pub passed: FxHashSet<Place>,
}

pub fn arcs(
    objects: &Objects,
    space: &AddressSpace,
    exports: &Exports,
    counts: PatchedCounts,
) -> Vec<(RawArc, u64)> {
    let mut thread =
        Thread { objects, space, exports, bindings: FxHashMap::default(), passed: FxHashSet::default() };
    for (counter, target) in counts.bindings {
        if let Some(((patch, Counted::Gate(gate)), target)) =
            objects.patches.counted_at(counter).zip(space.find_mapped(target))
        {
            thread.bindings.insert((patch.object, gate), target);
        }
    }
    let mut arcs = Vec::new();
    // By return address and callee.
    let (mut entered, mut counted_twice) = (BTreeMap::<_, u64>::new(), Vec::new());
    for call in counts.calls {
        let returns_to = call.returns_to.and_then(|address| space.find_mapped(address));
        match objects.patches.counted_at(call.counter) {
            Some((patch, Counted::Site(site))) => {
                arcs.extend(thread.pass(patch, site).map(|arc| (arc, call.count)))
            }
            Some((patch, Counted::Entry(entry))) => {
                let sum = entered.entry((returns_to, patch.place(entry))).or_default();
                *sum = sum.saturating_add(call.count);
            }
            // The loader went on to the function's entry, and not past its counting as a gate does.
            Some((patch, Counted::Gate(gate))) => {
                counted_twice.extend(
                    thread.callee(patch, Callee::Gate(gate)).map(|callee| ((returns_to, callee), call.count)),
                );
            }
            None => {}
        }
    }
    for (key, count) in counted_twice {
        entered.entry(key).and_modify(|sum| *sum = sum.saturating_sub(count));
    }
    entered.retain(|&(returns_to, callee), count| *count > 0 && !thread.is_runtimes_own(returns_to, callee));
    Callers::new(&thread).attribute(&entered, &mut arcs);
    arcs
}

impl Thread<'_> {
    /// The arc of a site, unless its calls are counted at the callee's entry.
    fn pass(&mut self, patch: &Patch, site: Site) -> Option<RawArc> {
        let (place, callee, patches) =
            (patch.place(site.end - 1), self.callee(patch, site.callee)?, &self.objects.patches);
        self.passed.insert(place);
        // In a program at fixed addresses, a linker's stub can be the address of a library's function.
        let is_by_way_of_stub = matches!(site.callee, Callee::Gate(gate)
            if self.bindings.get(&(patch.object, gate)).is_some_and(|&target| self.is_linker_stub(target)));
        if is_by_way_of_stub
            && patches.of(callee.object).is_some_and(|its| its.plan.patches_entry(callee.address.0))
        {
            return None;
        }
        let is_whole = patches.covers(callee) || patch.plan.counts_all_calls_from(place.address.0);
        let certainty = if is_whole { Certainty::Exact } else { Certainty::LowerBound };
        Some(RawArc { site: Some(place), hook: callee, function: None, patched: Some(certainty) })
    }

    /// The entry of the function that a site calls: the one that holds the time.
    pub fn callee(&self, patch: &Patch, callee: Callee) -> Option<Place> {
        let gate = match callee {
            Callee::Local(entry) => return Some(patch.place(entry)),
            Callee::Gate(gate) => gate,
        };
        let is_real = |&target: &Place| {
            self.objects[target.object].owner == Owner::Program && !self.is_linker_stub(target)
        };
        let (name, stub) = patch.plan.gate(gate)?;
        let bound = self.bindings.get(&(patch.object, gate)).copied().filter(is_real);
        bound.or_else(|| self.only_export(name)).or(stub.map(|stub| patch.place(stub)))
    }

    fn is_linker_stub(&self, place: Place) -> bool {
        let section = self.objects[place.object]
            .code
            .as_ref()
            .and_then(|code| code.image.code_section_at(place.address.0));
        section.is_some_and(|section| section.name.starts_with(".plt"))
    }

    /// For a slot that leads to a wrapper of the runtime, or whose only call never returned.
    fn only_export(&self, name: &[u8]) -> Option<Place> {
        let modules: BTreeSet<_> =
            self.space.objects().filter(|&object| self.objects[object].owner == Owner::Program).collect();
        let mut known = self.exports.0.borrow_mut();
        let mut found = modules.into_iter().filter_map(|object| {
            let search = || export(self.objects[object].code.as_ref()?.image.bytes(), name);
            Some((object, (*known.entry((object, name.to_owned())).or_insert_with(search))?))
        });
        match (found.next()?, found.next()) {
            ((object, Export::At(address)), None) => Some(Place { object, address: LinkAddr(address) }),
            _ => None,
        }
    }

    /// What the runtime calls in the C library is its own business, or was counted as a call of its wrapper.
    fn is_runtimes_own(&self, returns_to: Option<Place>, callee: Place) -> bool {
        let name = self.objects[callee.object].name.rsplit('/').next().unwrap_or_default();
        returns_to.is_some_and(|place| self.objects[place.object].owner == Owner::Runtime)
            && ["libc.", "libc-", "libpthread", "libdl"].iter().any(|start| name.starts_with(start))
    }
}

/// The default version of a function that the module in `bytes` exports.
fn export(bytes: &[u8], name: &[u8]) -> Option<Export> {
    let file = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
    let versions = file.elf_section_table().versions(LittleEndian, bytes).ok().flatten();
    let symbol = file.dynamic_symbols().find(|symbol| {
        let is_superseded = || {
            versions.as_ref().is_some_and(|all| all.version_index(LittleEndian, symbol.index()).is_hidden())
        };
        !symbol.is_undefined() && !name.is_empty() && symbol.name_bytes() == Ok(name) && !is_superseded()
    })?;
    Some(if symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC {
        Export::Chosen
    } else {
        Export::At(symbol.address())
    })
}
