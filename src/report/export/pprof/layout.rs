//! Laying the modules out in one address space, which is what pprof takes a profile to have.

use std::ops::Range;

use crate::profile::{ModuleId, Profile};

/// A mapping starts at a page, as a real one does.
const PAGE: u64 = 4096;
/// Where the modules that must be moved go, and how far apart.
const FIRST_BIAS: u64 = 0x7000_0000_0000;
const BIAS_STEP: u64 = 1 << 32;

#[derive(Clone, Default)]
pub struct Place {
    /// What is added to the addresses of its file.
    pub bias: u64,
    pub addresses: Range<u64>,
    pub file_offset: u64,
}

/// The modules in the order of their mappings. pprof takes the first for the program.
pub fn order(profile: &Profile) -> Vec<ModuleId> {
    let mut order: Vec<_> = (0..profile.modules.len()).map(ModuleId::new).collect();
    order.sort_by_key(|&id| !profile[id].is_executable);
    order
}

/// By module. Each keeps the addresses of its file if it lies above those before it; otherwise it is
/// moved, or `pprof -disasm` would show its samples in another's code. One whose profile does not say
/// where its code lies starts at 0.
pub fn places(profile: &Profile) -> Vec<Place> {
    let mut places = vec![Place::default(); profile.modules.len()];
    let entries = profile.functions.iter().filter_map(|row| Some((row.module, row.address?)));
    let sampled = profile.locations.iter().map(|row| (profile[row.function].module, row.address));
    for (module, address) in entries.chain(sampled) {
        let end = &mut places[module.index()].addresses.end;
        *end = address.0.saturating_add(1).max(*end);
    }
    let mut taken_until = 0;
    for id in order(profile) {
        let Some(code) = profile[id].code else { continue };
        let (slack, end) = ((code.start.0 % PAGE).min(code.offset), code.start.0.saturating_add(code.bytes));
        let start = code.start.0 - slack;
        let bias = if start < taken_until { FIRST_BIAS + u64::from(id.0) * BIAS_STEP } else { 0 };
        taken_until = if bias == 0 { end } else { taken_until };
        let addresses = start.saturating_add(bias)..end.saturating_add(bias);
        places[id.index()] = Place { bias, addresses, file_offset: code.offset - slack };
    }
    places
}
