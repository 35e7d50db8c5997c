//! Naming the calls that stubs counted, and marking the functions whose calls they may have missed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Extent, Patch};
use crate::convert::address_space::Place;
use crate::convert::assemble::Namer;
use crate::convert::ledger::RawArc;
use crate::profile::{Certainty, FunctionId, LinkAddr, ThreadId};
use crate::symbols::{self, CountedCall};

/// Without its module's own symbols, the planner can take a cold part for a function. A debug file tells.
fn is_cold_part(namer: &Namer, place: Place) -> bool {
    let image = namer.objects[place.object].code.as_ref().map(|code| &code.image);
    let symbol = image.and_then(|image| Some(&image.functions()[image.function_at(place.address)?].symbol));
    symbol.is_some_and(|symbol| symbol.split('.').skip(1).any(|suffix| suffix == "cold"))
}

/// If an arc is the one jump of a function to nameless code that is called after it, that function's entry.
fn hands_over_from(namer: &Namer, arc: &RawArc) -> Option<Place> {
    let site = arc.site.filter(|site| site.object == arc.hook.object)?;
    let image = &namer.objects[site.object].code.as_ref()?.image;
    let (from, to) = (
        &image.functions()[image.function_at(site.address)?],
        &image.functions()[image.function_at(arc.hook.address)?],
    );
    let entry = from.addresses.start;
    let is_sole_jump = || {
        let body = image.code_from(entry).get(..(from.addresses.end - entry) as usize);
        body.and_then(|body| image.processor().sole_jump(body, entry)) == Some(to.addresses.start)
    };
    (from.symbol == to.symbol && entry != to.addresses.start && is_sole_jump())
        .then_some(Place { address: LinkAddr(entry), ..site })
}

/// Adds one thread's calls, but for those to the functions in `hooked`, whose own hooks have counted them.
pub fn add_calls(
    namer: &mut Namer,
    thread: ThreadId,
    arcs: Vec<(RawArc, u64)>,
    hooked: &FxHashSet<FunctionId>,
) {
    let (patches, mut calls) = (&namer.objects.patches, Vec::new());
    let extent = |place: Place| patches.of(place.object).map_or(Extent::Nowhere, |patch| patch.extent);
    // The two are one function, whose calls belong on the row that holds the time.
    let bodies: FxHashMap<_, _> =
        arcs.iter().filter_map(|(arc, _)| Some((hands_over_from(namer, arc)?, arc.hook))).collect();
    for (mut arc, count) in arcs {
        if !bodies.is_empty() && hands_over_from(namer, &arc).is_some() {
            continue;
        }
        let is_covered = patches.covers(arc.hook);
        arc.hook = bodies.get(&arc.hook).copied().unwrap_or(arc.hook);
        let callee = namer.callee(arc.hook);
        if hooked.contains(&callee.function) || is_cold_part(namer, arc.hook) {
            continue;
        }
        if extent(arc.hook) != Extent::Everywhere || !is_covered {
            namer.builder.mark_calls_as_lower_bound(callee.function);
        }
        let is_partly_patched = arc.site.is_some_and(|site| extent(site) == Extent::Somewhere);
        let least = if is_partly_patched { Certainty::LowerBound } else { Certainty::Exact };
        let certainty = arc.patched.unwrap_or_default().max(least);
        calls.push(CountedCall { thread, site: namer.call_site(arc.site), callee, count, certainty });
    }
    symbols::add_calls(&mut namer.builder, &calls);
}

/// Marks the modules that were patched, and in them every function that was not covered, so that one
/// without calls is known not to have been called.
pub fn mark(namer: &mut Namer) {
    let mut patched = FxHashMap::default();
    for patch in namer.objects.patches.all.iter().filter(|patch| patch.extent != Extent::Nowhere) {
        let module = namer.module(patch.object);
        namer.builder.mark_as_patched(module);
        patched.insert(module, patch);
        let named = namer.objects[patch.object].code.iter().flat_map(|code| code.image.functions());
        let named = named.filter(|code| !code.symbol.ends_with("@plt") && !code.symbol.starts_with('.'));
        let entries = named.map(|code| code.addresses.start).chain(patch.plan.uncovered());
        for entry in entries.filter(|&entry| !is_covered(patch, entry)).map(|entry| patch.place(entry)) {
            if !is_cold_part(namer, entry) {
                let function = namer.callee(entry).function;
                namer.builder.mark_calls_as_lower_bound(function);
            }
        }
    }
    for id in (0..namer.builder.profile().functions.len()).map(FunctionId::new) {
        let function = &namer.builder.profile()[id];
        if patched
            .get(&function.module)
            .is_some_and(|patch| !function.address.is_some_and(|it| is_covered(patch, it.0)))
        {
            namer.builder.mark_calls_as_lower_bound(id);
        }
    }
}

fn is_covered(patch: &Patch, entry: u64) -> bool {
    patch.extent == Extent::Everywhere && patch.plan.counts_all_calls_to(entry)
}
