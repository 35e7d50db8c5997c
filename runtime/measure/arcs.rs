//! Counting the calls that the hooks' fast path did not find in the thread's table.

use core::sync::atomic::AtomicUsize;

use super::{life, mappings};
use crate::protocol::Arc;
use crate::state::{keys, process, thread};
use crate::system::sys::SignalsBlocked;

/// Where our `__cyg_profile_func_enter` goes on to; 0 for nowhere.
pub static NEXT_ENTER_HOOK: AtomicUsize = AtomicUsize::new(0);

/// The hooks' slow path. `function` is 0 unless `-finstrument-functions` named it.
pub extern "C" fn count(site: u64, hook: u64, function: u64) {
    #[cfg(all(static_link, target_arch = "x86_64"))]
    if !super::arch::find_local_block() {
        return;
    }
    life::catch_up();
    let is_recorded = thread::current().map_or_else(thread::can_adopt, |thread| thread.claim().is_some());
    if !is_recorded || thread::current().is_some_and(|thread| thread.table.is_exhausted()) {
        return;
    }
    let mut signals = SignalsBlocked::new();
    let Some(thread) = thread::current().or_else(|| thread::adopt(&mut signals)) else { return };
    // Read first, so that a change that we miss below also makes this key stale.
    let multiplier = keys::multiplier();
    let mapping = |address| if address == 0 { 0 } else { mappings::identify(thread, address, &signals) };
    let arc = Arc {
        site,
        site_mapping: mapping(site),
        hook,
        hook_mapping: mapping(hook),
        function,
        function_mapping: mapping(function),
        paused: process::is_paused().into(),
    };
    thread.table.add(thread, arc.key(multiplier), &arc);
}
