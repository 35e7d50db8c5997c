//! Who made the calls that were counted at an entry, of which only the return address is known.
//!
//! That address follows the call that was last made. If the function so called has since left by a tail jump
//! that no stub counts, such as one through a pointer, the real caller is the function that jumped.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Thread;
use crate::convert::address_space::Place;
use crate::convert::ledger::RawArc;
use crate::profile::{Certainty, LinkAddr};

/// A tail jump that has no counter.
#[derive(Clone, Copy)]
struct Jump {
    /// Its last byte.
    site: Place,
    /// `None` if it can lead anywhere.
    target: Option<Place>,
}

pub struct Callers<'a> {
    thread: &'a Thread<'a>,
    /// By entry: the uncounted jumps that a call of that function can end in.
    jumps: FxHashMap<Place, Rc<[Jump]>>,
    /// By callee: the sets of functions among which some of its calls could not be divided.
    suspects: FxHashMap<Place, Vec<Rc<FxHashSet<Place>>>>,
}

impl<'a> Callers<'a> {
    pub fn new(thread: &'a Thread<'a>) -> Self {
        Self { thread, jumps: FxHashMap::default(), suspects: FxHashMap::default() }
    }

    /// Adds an arc for each count in `entered`, which goes by return address and callee. Arcs that may
    /// lack some of those calls are marked too.
    pub fn attribute(
        mut self,
        entered: &BTreeMap<(Option<Place>, Place), u64>,
        arcs: &mut Vec<(RawArc, u64)>,
    ) {
        let entered: Vec<_> =
            entered.iter().map(|(&(returns_to, callee), &count)| (returns_to, callee, count)).collect();
        for group in entered.chunk_by(|a, b| a.0 == b.0) {
            let returns_to = group[0].0;
            let called = returns_to.and_then(|place| self.directly_called(place));
            let first_jumps = called.map(|entry| self.jumps_from(entry)).unwrap_or_default();
            // Each function that was entered under this return address can have passed it on.
            let mut later_jumps = Vec::new();
            // So can one that was entered unseen, if the call was by a pointer.
            let is_by_pointer = called.is_none() || first_jumps.iter().any(|jump| jump.target.is_none());
            let modules: BTreeSet<_> = group.iter().map(|it| it.1.object).filter(|_| is_by_pointer).collect();
            let thread = self.thread;
            let unseen = modules
                .iter()
                .filter_map(|module| thread.objects.patches.entered_unseen.get(module))
                .flatten();
            for callee in group.iter().map(|it| it.1).chain(unseen.copied()) {
                later_jumps.extend(self.jumps_from(callee).iter().map(|&jump| (callee, jump)));
            }
            let all = first_jumps.iter().chain(later_jumps.iter().map(|(_, jump)| jump));
            let suspects: Rc<FxHashSet<_>> =
                Rc::new(all.filter_map(|jump| self.function_of(jump.site)).collect());
            for &(_, callee, count) in group {
                let can_lead_here = |jump: &&Jump| jump.target.is_none_or(|target| target == callee);
                let mut first = first_jumps.iter().filter(can_lead_here);
                let later = later_jumps
                    .iter()
                    .filter(|(from, _)| *from != callee)
                    .map(|(_, jump)| jump)
                    .find(can_lead_here);
                let (site, is_certain) = match (called, first.next()) {
                    (None, _) => (returns_to.map(|place| self.call_before(place)), later.is_none()),
                    (Some(_), Some(jump)) => {
                        (Some(jump.site), jump.target.is_some() && first.next().or(later).is_none())
                    }
                    // It is in a module that is not patched, or has jumped from a cold part.
                    (Some(entry), None) => (Some(later.map_or(entry, |jump| jump.site)), false),
                };
                if !is_certain {
                    self.suspects.entry(callee).or_default().push(suspects.clone());
                }
                let certainty = if is_certain { Certainty::Exact } else { Certainty::InferredCaller };
                arcs.push((RawArc { site, hook: callee, function: None, patched: Some(certainty) }, count));
            }
        }
        for (arc, _) in arcs {
            let suspects = self.suspects.get(&arc.hook).map_or(&[][..], Vec::as_slice);
            let caller = arc.site.filter(|_| !suspects.is_empty()).and_then(|site| self.function_of(site));
            if caller.is_some_and(|caller| suspects.iter().any(|set| set.contains(&caller))) {
                arc.patched = Some(Certainty::InferredCaller);
            }
        }
    }

    /// A signal handler or a coroutine has a return address that no call left.
    fn call_before(&self, after: Place) -> Place {
        let code = self.thread.objects[after.object].code.as_ref();
        if code.is_some_and(|code| code.image.follows_call(after.address.0) == Some(false)) {
            after
        } else {
            after.before()
        }
    }

    /// If a counted call returns to this place, its callee. Such a call passes no entry's counting.
    fn directly_called(&self, returns_to: Place) -> Option<Place> {
        let (patch, address) = (self.thread.objects.patches.of(returns_to.object)?, returns_to.address.0);
        let site = patch.plan.sites_in(address.checked_sub(1)?..address).next()?;
        self.thread.passed.contains(&returns_to.before()).then(|| self.thread.callee(patch, site.callee))?
    }

    fn function_of(&self, place: Place) -> Option<Place> {
        let extent = self.thread.objects.patches.of(place.object)?.plan.function(place.address.0)?;
        Some(Place { address: LinkAddr(extent.start), ..place })
    }

    /// Follows the counted tail jumps that this thread has made from `entry` on.
    fn jumps_from(&mut self, entry: Place) -> Rc<[Jump]> {
        let thread = self.thread;
        let search = || {
            let (mut jumps, mut seen, mut pending) = (Vec::new(), FxHashSet::from_iter([entry]), vec![entry]);
            while let Some(function) = pending.pop() {
                let Some(patch) = thread.objects.patches.of(function.object) else { continue };
                let Some(extent) = patch.plan.function(function.address.0) else { continue };
                jumps.extend(patch.plan.jumps_in(extent.clone()).map(|jump| Jump {
                    site: patch.place(jump.end - 1),
                    target: jump.target.map(|target| patch.place(target)),
                }));
                let taken = patch
                    .plan
                    .sites_in(extent)
                    .filter(|it| it.is_jump && thread.passed.contains(&patch.place(it.end - 1)));
                pending.extend(
                    taken
                        .filter_map(|site| thread.callee(patch, site.callee))
                        .filter(|&next| seen.insert(next)),
                );
            }
            jumps.into()
        };
        self.jumps.entry(entry).or_insert_with(search).clone()
    }
}
