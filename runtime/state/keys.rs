//! The multiplier from which the hooks make an arc's key.
//!
//! The fast path compares one word, `site * multiplier + hook`, whose low bits also choose the
//! counter. So the callees of one site lie close together, and two arcs share a key with a chance
//! of one in 2^64. Changing the multiplier's high half leaves every arc in its place but makes every
//! key in every thread stale: that is how a pause, an unloaded library or a fork is noticed, at no
//! cost to the fast path.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::counters;
use crate::protocol;
use crate::system::sys::{self, Advice};

/// Alone on its page, of the largest size that there can be. The kernel zeroes it in a forked child.
#[cfg_attr(target_arch = "aarch64", repr(C, align(65536)))]
#[cfg_attr(target_arch = "x86_64", repr(C, align(4096)))]
pub struct Multiplier(AtomicU64);

pub static MULTIPLIER: Multiplier = Multiplier(AtomicU64::new(0));

pub fn start() {
    MULTIPLIER.0.store(protocol::KEY_MULTIPLIER, Release);
    let _ = sys::advise((&raw const MULTIPLIER).addr(), size_of::<Multiplier>(), Advice::ZeroInChildren);
    counters::follow_multiplier();
}

/// Sends the next call along every arc through the slow path. Call it after the change that it
/// is to make known.
pub fn change() {
    let _ = MULTIPLIER
        .0
        .fetch_update(SeqCst, Relaxed, |now| (now != 0).then(|| now.wrapping_add(0x6a09_e667 << 32)));
    counters::follow_multiplier();
}

pub fn were_wiped() -> bool {
    MULTIPLIER.0.load(Relaxed) == 0
}

pub fn multiplier() -> u64 {
    MULTIPLIER.0.load(Acquire)
}
