//! x86-64: completing the stubs, and changing and reading back the code that leads to them.

mod routines;
mod watched;

use core::ops::Range;

use crate::measure::patch::apply;
use crate::protocol::office::outcome;
pub use crate::protocol::plan::{ENTRY_COUNTING_BYTES, PAGE_BYTES};
use crate::protocol::plan::{PlanBytes, data, relocation};
use crate::state::counters;
use crate::system::sys::{self, Advice, syscall};

/// A jump reaches 2 to the power of this, in either direction.
pub const REACH_BITS: u32 = 31;
/// The start of a home, which stays mapped for good: the page that holds a copy of the multiplier.
pub const LASTING_BYTES: usize = PAGE_BYTES;
pub const BREAKPOINT: [u8; 1] = [0xcc];

const LANDING_MARK: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

/// Gets ready, and returns the `outcome` that keeps this process from being patched, if any.
pub fn start() -> Option<u32> {
    const SHADOW_STACK_STATUS: usize = 0x5005;
    let mut features = 0u64;
    // SAFETY: the kernel writes one word, if it knows the request.
    let _ = unsafe { syscall!(ARCH_PRCTL, SHADOW_STACK_STATUS, &raw mut features) };
    // A shadow stack would not let a moved call return to its original place.
    (features != 0).then_some(outcome::SHADOW_STACK)
}

pub fn page_bytes() -> usize {
    PAGE_BYTES
}

/// The protection that the loader has given a module's code, beside reading and running.
pub fn guard_of(_plan: PlanBytes) -> usize {
    0
}

/// Makes changes at these addresses known to the processor, which here it finds by itself.
pub fn publish<I: Iterator<Item = Range<usize>>>(_changed: impl Fn() -> I) {}

/// # Safety
/// `LASTING_BYTES` at `start` must be ours, and stay mapped.
pub unsafe fn prepare_home(start: usize) -> Option<()> {
    // SAFETY: the caller vouches for the page.
    unsafe {
        syscall!(MPROTECT, start, PAGE_BYTES, apply::READ | apply::WRITE).ok()?;
        let _ = sys::advise(start, PAGE_BYTES, Advice::ZeroInChildren);
        counters::add_multiplier_copy(start + data::MULTIPLIER);
    }
    Some(())
}

/// Tells the stubs where the routines are.
///
/// # Safety
/// The data at `home` and the stubs must be writable.
pub unsafe fn link_routines(home: usize, _stubs: usize) {
    for (offset, routine) in [
        (data::ENTRY_MISS, routines::entry_miss as *const ()),
        (data::GATE_MISS, routines::gate_miss as *const ()),
        (data::WATCH, routines::watch as *const ()),
    ] {
        // SAFETY: the word lies in the data.
        unsafe { ((home + offset) as *mut usize).write(routine.addr()) };
    }
}

/// A field of the stubs, completed. `to_module` is the load bias less the address of the stubs.
pub fn relocated(field: u32, kind: u32, to_module: usize) -> u32 {
    use crate::system::arch::{local_block, thread_pointer};
    let amount =
        if kind == relocation::MODULE { to_module } else { local_block().wrapping_sub(thread_pointer()) };
    field.wrapping_add(amount as u32)
}

/// Makes the branch that ends with the four bytes at `field` lead to `stub`.
///
/// # Safety
/// They must be writable, and a plan must ask for it.
pub unsafe fn redirect(field: usize, stub: usize) {
    // SAFETY: the caller's promise.
    unsafe { (field as *mut u32).write_unaligned(stub.wrapping_sub(field + 4) as u32) };
}

/// Where the jump leads that stands where the patch of `function` would. `code_at` reads its module.
pub fn jump_at_entry<'a>(function: usize, code_at: impl Fn(usize) -> &'a [u8]) -> Option<usize> {
    let mut jump = if code_at(function).starts_with(&LANDING_MARK) { function + 4 } else { function };
    if let &[0xeb, distance, ..] = code_at(jump) {
        jump = (jump + 2).wrapping_add_signed(distance.cast_signed().into());
    }
    let &[0xe9, a, b, c, d, ..] = code_at(jump) else { return None };
    Some((jump + 5).wrapping_add_signed(i32::from_le_bytes([a, b, c, d]) as isize))
}

/// Has the empty function at `notify`, in the loader at `_loader`, call `loader::on_change`.
///
/// # Safety
/// `notify` must be the loader's function, and no thread be in it.
pub unsafe fn watch_loader(notify: usize, _loader: usize) -> Option<()> {
    const JUMP_THROUGH_NEXT_WORD: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];
    /// The bytes of which every `nop` that assemblers pad with is made, and `int3`.
    const PADDING: [u8; 11] = [0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x80, 0x44, 0x40, 0x00, 0x90, 0xcc];
    // The next function cannot start sooner.
    let code = (notify != 0 && notify.is_multiple_of(16)).then_some(notify as *mut [u8; 16])?;
    // SAFETY: the bytes lie in one page of the loader's code.
    let body = unsafe { code.read() };
    let body = body.strip_prefix(&LANDING_MARK).unwrap_or(&body);
    let padding = body.strip_prefix(&[0xc3]).or(body.strip_prefix(&[0xf3, 0xc3]))?;
    padding.iter().all(|byte| PADDING.iter().any(|known| known == byte)).then_some(())?;
    // SAFETY: the function does nothing, and ours keeps every register.
    unsafe {
        let change = || {
            code.cast::<[u8; 6]>().write(JUMP_THROUGH_NEXT_WORD);
            code.byte_add(6).cast::<usize>().write_unaligned((routines::loader_changed as *const ()).addr());
        };
        apply::writing(|| core::iter::once(notify..notify + 16), 0, change).ok()
    }
}
