//! Which code made the calls of an arc. The file has only a return address, and that is rounded.

use std::ops::Range;

use super::parse::Arc;
use crate::symbols::Image;

impl Arc {
    /// What `find` makes of the caller's address. A call that never returns can be the last instruction
    /// of its function, so the address before is tried too.
    pub fn caller<T>(&self, find: impl Fn(u64) -> Option<T>) -> Option<T> {
        find(self.from).or_else(|| find(self.from.wrapping_sub(1)))
    }

    /// What the return address can have been. glibc rounds it down to two words, which can be lines
    /// before the call, or even in the function before.
    pub fn return_addresses(&self, image: &Image) -> Range<u64> {
        self.from..self.from.saturating_add(2 * image.layout().word_size as u64)
    }

    /// An address within the call itself, if that names a target which `is_callee` accepts.
    pub fn call_instruction(&self, image: &Image, mut is_callee: impl FnMut(u64) -> bool) -> Option<u64> {
        let window = self.return_addresses(image);
        (self.from.saturating_sub(8)..window.end)
            .step_by(image.processor().call_alignment()?)
            .filter_map(|at| Some((at, image.direct_call(at)?)))
            .find(|(_, call)| window.contains(&call.returns_to) && is_callee(call.target))
            .map(|(at, _)| at)
    }
}
