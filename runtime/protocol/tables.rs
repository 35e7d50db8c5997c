//! The tables in which a thread counts its calls.

use super::words::word_structs;

/// A table is its [`Counter`]s, then for each counter the `u32` number of its [`Arc`], then the arcs.
#[derive(Clone, Copy)]
pub struct TableLayout {
    pub counters: usize,
}

impl TableLayout {
    pub const fn at(level: usize) -> Self {
        Self { counters: 256 << (2 * level) }
    }

    /// A table is kept sparse because a collision costs the hook a mispredicted branch.
    pub const fn max_arcs(self) -> usize {
        self.counters / 8
    }

    pub const fn numbers_offset(self) -> usize {
        self.counters * size_of::<Counter>()
    }

    pub const fn arcs_offset(self) -> usize {
        self.numbers_offset() + self.counters * size_of::<u32>()
    }

    pub const fn bytes(self) -> usize {
        self.arcs_offset() + self.max_arcs() * size_of::<Arc>()
    }
}

word_structs! {
    /// All that the hooks touch. A key of 0 marks an unused counter.
    Counter {
        key,
        count,
    }

    /// What a counter counts. Each address comes with the [`Mapping::id`] that held it then, or 0.
    Arc {
        /// The callee's return address.
        site,
        site_mapping,
        /// The hook's return address, in the callee or in the function that inlined it.
        hook,
        hook_mapping,
        /// The callee, if `-finstrument-functions` named it; else 0.
        function,
        function_mapping,
        /// Not 0 for calls made while the program had paused profiling.
        paused,
    }
}

/// A process's first multiplier of keys. Later ones differ in the high half only.
pub const KEY_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
/// Mixes in the function that `-finstrument-functions` names: one call of its hook can serve several.
pub const FUNCTION_FACTOR: u64 = 0x2545_f491;

impl Arc {
    /// What the hooks compute.
    pub fn key(&self, multiplier: u64) -> u64 {
        let site = self.site.wrapping_add(self.function.wrapping_mul(FUNCTION_FACTOR));
        site.wrapping_mul(multiplier).wrapping_add(self.hook)
    }
}
