//! How much of a thread's time its samples may take.

use core::cell::Cell;

use crate::protocol::COST_CLASSES;

/// What has been spent on one kind of work, beyond what the thread's time has paid for.
pub struct Debt(Cell<u64>);

impl Debt {
    pub fn charge(&self, cost_ns: u64) {
        self.0.set(self.0.get().saturating_add(cost_ns));
    }

    /// Pays off `per_mille` of some of the thread's time.
    pub fn pay(&self, time_ns: u64, per_mille: u64) {
        self.0.set(self.0.get().saturating_sub(time_ns.saturating_mul(per_mille) / 1000));
    }

    /// Some debt is allowed, so that one slow sample changes nothing.
    pub fn allows_more(&self) -> bool {
        const CREDIT_NS: u64 = 2_000_000;
        self.0.get() <= CREDIT_NS
    }

    pub fn exceeds(&self, cost_ns: u64) -> bool {
        self.0.get() > cost_ns
    }
}

/// Samples that cost about the same. Only their own time pays for them, and one that is skipped is
/// stood for by the last of them. So costly code neither loses time to cheap code nor gains it.
pub struct Class {
    pub debt: Debt,
    /// Whether the recorder has been sent one.
    pub has_sample: Cell<bool>,
}

pub struct Budget {
    pub classes: [Class; COST_CLASSES],
    /// For reading the list of mappings.
    pub scanning: Debt,
    /// The process's count of unloadings at the last interruption.
    pub epoch: Cell<u64>,
    /// Whether all the code on the thread's stack has just been announced. If that took longer than the period,
    /// a sample follows at once. It must not bring on the next reading, or the thread would do little else.
    pub has_just_announced: Cell<bool>,
}

impl Budget {
    /// A forked child's samples go to a slot that has had none.
    pub fn forget_samples(&self) {
        self.classes.iter().for_each(|class| class.has_sample.set(false));
    }
}
