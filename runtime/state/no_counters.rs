//! Stands in for `counters.rs` where no code is patched: in static programs.

use crate::system::session::Claim;

pub struct Local;

pub fn reserved() -> impl Iterator<Item = core::ops::Range<usize>> {
    core::iter::empty()
}

pub fn attach(_index: usize, _claim: Option<Claim>) {}

pub fn follow_pause() {}

pub fn follow_multiplier() {}

pub fn forget_after_fork() {}
