//! Reading what the stubs of one thread have counted.

use rustc_hash::FxHashMap;

use crate::capture::preload::session::Session;
use crate::code::patch::Counted;
use crate::convert::event::{MappedAddr, PatchedCall, PatchedCounts, RunAddr};
use crate::convert::patched::Patches;
use crate::protocol::Arc;
use crate::protocol::office::Binding;

/// `arcs` are those of `Session::arcs` that patched code counted, for the thread in the slot at `index`.
pub fn counts(session: &Session, index: usize, arcs: Vec<(Arc, u64)>, patches: &Patches) -> PatchedCounts {
    let mapped = |address, id| MappedAddr { address: RunAddr(address), mapping: (id != 0).then_some(id) };
    let mut calls = Vec::new();
    for (arc, count) in arcs {
        let returns_to = (arc.site != 0).then(|| mapped(arc.site, arc.site_mapping));
        match patches.counted_at(arc.hook) {
            // The words of a binding are no counts.
            Some((_, Counted::Gate(_))) if returns_to.is_none() => {}
            Some(_) => calls.push(PatchedCall { counter: arc.hook, returns_to, count }),
            None => session.note_damage(),
        }
    }
    let words: FxHashMap<u64, u64> = session.counters(index).into_iter().collect();
    let binding = |(&counter, &target): (&u64, &u64)| {
        let (patch, Counted::Gate(_)) = patches.counted_at(counter)? else { return None };
        let field = (counter - patch.first_counter) as usize % size_of::<Binding>();
        let mapping = words.get(&(counter + 8)).copied().unwrap_or(0);
        (field == std::mem::offset_of!(Binding, target)).then(|| (counter, mapped(target, mapping)))
    };
    PatchedCounts { calls, bindings: words.iter().filter_map(binding).collect() }
}
