//! What the stubs cannot do by themselves: the first call along an arc, or through a gate.

use core::num::NonZeroUsize;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Relaxed, Release};

use super::patched;
use crate::measure::{life, mappings};
use crate::protocol::Arc;
use crate::protocol::office::{Binding, PATCHED};
use crate::protocol::plan::GateMiss;
use crate::state::thread::{self, Thread};
use crate::state::{counters, keys, process};
use crate::system::arch;
use crate::system::sys::SignalsBlocked;

/// Runs `work` if the calling thread is recorded, or can be from now on.
pub fn if_recorded(work: impl FnOnce(&Thread, &SignalsBlocked)) {
    life::catch_up();
    if thread::current().map_or_else(thread::can_adopt, |thread| thread.claim().is_some()) {
        let mut signals = SignalsBlocked::new();
        if let Some(thread) = thread::current().or_else(|| thread::adopt(&mut signals)) {
            work(thread, &signals);
        }
    }
}

/// Counts a call that returns to `site`, of what `name` stands for.
fn add_arc(thread: &Thread, site: u64, name: u64, signals: &SignalsBlocked) {
    // Read first, so that a change that we miss below also makes this key stale.
    let multiplier = keys::multiplier();
    let arc = Arc {
        site,
        site_mapping: mappings::identify(thread, site, signals),
        hook: name,
        hook_mapping: PATCHED,
        paused: process::is_paused().into(),
        ..Arc::default()
    };
    if !thread.table.is_exhausted() {
        thread.table.add(thread, arc.key(multiplier), &arc);
    }
}

/// Called by a routine, for a call at an entry that it has not found in the table.
pub extern "C" fn count_entry(site: u64, name: u64) {
    if_recorded(|thread, signals| add_arc(thread, site, name, signals));
    counters::own();
}

/// A gate of a module that is loaded.
#[derive(Clone, Copy)]
struct Gate<'a>(&'a GateMiss);

impl Gate<'_> {
    fn at(self, distance: i32) -> usize {
        (&raw const *self.0).addr().wrapping_add_signed(distance as isize)
    }

    /// `None` until the loader has bound the slot.
    fn target(self) -> Option<usize> {
        // SAFETY: the slot is a word of the module.
        let value = unsafe { &*(self.at(self.0.slot) as *const AtomicUsize) }.load(Relaxed);
        (value != self.at(self.0.unbound)).then_some(value)
    }

    fn binding(self) -> Option<*mut Binding> {
        Some((counters::own()? + self.0.binding as usize) as *mut Binding)
    }

    /// Tells the recorder what the thread's calls through the gate are calls of.
    fn note_target(self, thread: &Thread, target: usize, signals: &SignalsBlocked) {
        let Some(binding) = self.binding() else { return };
        let mapping = mappings::identify(thread, target as u64, signals);
        // SAFETY: the counters were extended for the gate's module.
        unsafe { ((*binding).target, (*binding).target_mapping) = (target as u64, mapping) };
    }
}

/// Called by a routine for a call that returns to `site`. Returns where it is to go on.
pub extern "C" fn pass_gate(miss: &GateMiss, site: u64) -> usize {
    life::catch_up();
    let (gate, multiplier) = (Gate(miss), keys::multiplier());
    let target = gate.target();
    if_recorded(|thread, signals| {
        settle_for(thread, signals);
        match target {
            Some(target) => gate.note_target(thread, target, signals),
            // The loader will go on to the function's entry, which may count this call again. With this
            // arc, the recorder can take it off.
            None => {
                add_arc(thread, site, miss.binding.into(), signals);
                let address = NonZeroUsize::new(gate.at(0));
                thread::local().patched.unbound_gate.set(address.map(|address| (address, multiplier)));
            }
        }
    });
    let Some((binding, target)) = gate.binding().zip(target) else { return gate.at(miss.resume_unbound) };
    // SAFETY: the destination is a word of the stubs' data, and the counters were extended for them.
    unsafe {
        let destination = &*(gate.at(miss.destination) as *const AtomicUsize);
        destination.store(patched::past_counting(target).unwrap_or(target), Release);
        (&raw mut (*binding).key)
            .write_volatile((target as u64 ^ multiplier).wrapping_add(arch::thread_pointer() as u64));
    }
    gate.at(miss.resume_bound)
}

/// Looks what the loader made of the thread's last call through an unbound slot, which may also have been
/// its only one. Signals must be blocked.
pub fn settle() {
    thread::current().inspect(|thread| settle_for(thread, SignalsBlocked::in_handler()));
}

fn settle_for(thread: &Thread, signals: &SignalsBlocked) {
    let unbound = thread::local().patched.unbound_gate.take();
    // Under a new multiplier, its module may be gone.
    let Some((address, _)) = unbound.filter(|&(_, multiplier)| multiplier == keys::multiplier()) else {
        return;
    };
    // SAFETY: `pass_gate` was given it, and nothing has been unloaded since.
    let gate = Gate(unsafe { &*(address.get() as *const GateMiss) });
    gate.target().inspect(|&target| gate.note_target(thread, target, signals));
}
