//! The functions that a function jumps to, as it does in a tail call.

use rustc_hash::FxHashSet;

use super::clones;
use super::image::Image;
use crate::profile::LinkAddr;

impl Image {
    /// The symbols, without clone suffixes, of the functions to which the one at `entry` jumps.
    pub fn jumps_out_of(&self, entry: LinkAddr) -> FxHashSet<&str> {
        let Some(function) = self.function_at(entry) else { return FxHashSet::default() };
        let (code, start) = (self.code_of(function), self.functions()[function].addresses.start);
        let symbol = |target: u64| {
            let reached = &self.functions()[self.function_at(LinkAddr(target))?];
            let name = reached.symbol.strip_suffix("@plt").unwrap_or(&reached.symbol);
            (reached.addresses.start == target).then(|| clones::split(name).base)
        };
        self.processor().jump_targets(code, start).into_iter().filter_map(symbol).collect()
    }
}
