//! Taking a sample if the thread's budget allows it, and else letting an earlier one stand for it.

use core::sync::atomic::Ordering::Relaxed;

use super::stack::Plan;
use super::{mappings, patch};
use crate::protocol::{QUERY_KIND, Registers, SCANNING_PER_MILLE, Sample, Slot, UNLOADING_KIND, kind};
use crate::state::ring::Record;
use crate::state::thread::Thread;
use crate::system::session::Session;
use crate::system::sys::SignalsBlocked;

/// For the signal handler. It fills in the sample's epoch and class. `None` if there was no room for it.
pub fn send(
    session: &Session,
    thread: &Thread,
    slot: &Slot,
    sample: Sample,
    registers: &Registers,
) -> Option<()> {
    let (budget, signals, epoch) = (&thread.budget, SignalsBlocked::in_handler(), mappings::epoch());
    let plan = Plan::new(thread, slot, registers.sp as usize);
    let is_known = mappings::is_known(thread, registers.pc, epoch);
    let has_unloaded = ![0, epoch].contains(&budget.epoch.replace(epoch));
    budget.scanning.pay(sample.weight_ns, SCANNING_PER_MILLE);
    let cost_kind = match is_known {
        false if has_unloaded => UNLOADING_KIND,
        false if !budget.scanning.allows_more() => QUERY_KIND,
        _ => plan.cost_kind(),
    };
    let is_overhead = cost_kind != 0 && is_profilers_code(registers.pc as usize);
    let number = 4 * cost_kind + 2 * usize::from(is_overhead) + usize::from(sample.kernel_ns != 0);
    let (class, sample) = (budget.classes.get(number)?, Sample { epoch, class: number as u64, ..sample });

    class.debt.pay(sample.weight_ns, session.copying_per_mille);
    slot.samples_due.fetch_add(1, Relaxed);
    if class.has_sample.get() && !class.debt.allows_more() {
        slot.samples_skipped.fetch_add(1, Relaxed);
        return Record::begin(thread, kind::REPEAT, &sample, 0).map(Record::finish);
    }

    if cost_kind == UNLOADING_KIND {
        let ((), cost_ns) =
            thread.accounts.as_overhead(|| mappings::announce_all(thread, registers.pc, epoch, signals));
        // The sample also makes the next unloading read them once more.
        class.debt.charge(2 * cost_ns);
    } else if !is_known {
        let ((), cost_ns) = thread
            .accounts
            .as_overhead(|| mappings::announce_if_affordable(thread, registers.pc, epoch, signals));
        // A scan has a debt of its own.
        class.debt.charge(if cost_kind == QUERY_KIND { cost_ns } else { 0 });
    }
    if !budget.has_just_announced.take() {
        mappings::note_sample();
    }
    let copy = || plan.send(thread, &sample, registers);
    // Timing a cheap copy would cost more than the copy.
    let (sent, cost_ns) = if cost_kind == 0 { (copy(), 0) } else { thread.accounts.as_overhead(copy) };
    class.debt.charge(cost_ns);
    class.has_sample.set(class.has_sample.get() || sent.is_some());
    sent
}

/// In a static program the runtime's functions lie among the others, and cannot be told from them.
fn is_profilers_code(address: usize) -> bool {
    #[cfg(not(static_link))]
    if crate::system::libraries::ours_holds(address) {
        return true;
    }
    patch::is_added_code(address)
}
