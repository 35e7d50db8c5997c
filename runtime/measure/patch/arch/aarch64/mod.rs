//! AArch64: completing the stubs, and changing and reading back the code that leads to them.

mod routines;
mod saving;

use core::arch::asm;
use core::ffi::c_ulong;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use crate::measure::patch::apply;
pub use crate::protocol::aarch64::{ENTRY_COUNTING_BYTES, PAGE_BYTES, REACH_BITS};
use crate::protocol::aarch64::{
    Routine, asks_for_bti, displaced, is_bti, is_landing_mark, jump_distance, redirected,
};
use crate::protocol::plan::{Field, PlanBytes, relocation};
use crate::system::imports;

/// The routines read the multiplier itself, so no part of a home outlasts its module.
pub const LASTING_BYTES: usize = 0;
pub const BREAKPOINT: [u8; 4] = 0xd420_0000_u32.to_le_bytes();

static KERNELS_PAGE_BYTES: AtomicUsize = AtomicUsize::new(PAGE_BYTES);
static HAS_BTI: AtomicBool = AtomicBool::new(false);

/// Gets ready, and returns the `outcome` that keeps this process from being patched, if any.
pub fn start() -> Option<u32> {
    const PAGE_SIZE: c_ulong = 6;
    const FEATURES: c_ulong = 16;
    const MORE_FEATURES: c_ulong = 26;
    // SAFETY: the call has no preconditions. Later it could be a call of patched code.
    let [page, features, more] =
        [PAGE_SIZE, FEATURES, MORE_FEATURES].map(|it| unsafe { imports::getauxval(it) });
    KERNELS_PAGE_BYTES.store(page as usize, Relaxed);
    HAS_BTI.store(more & 1 << 17 != 0, Relaxed);
    saving::HAS_SVE.store(features & 1 << 22 != 0, Relaxed);
    saving::HAS_SME.store(more & 1 << 23 != 0, Relaxed);
    None
}

pub fn page_bytes() -> usize {
    KERNELS_PAGE_BYTES.load(Relaxed)
}

fn guard(asks_for_bti: bool) -> usize {
    const PROT_BTI: usize = 0x10;
    if asks_for_bti && HAS_BTI.load(Relaxed) { PROT_BTI } else { 0 }
}

/// The protection that the loader has given a module's code, beside reading and running.
pub fn guard_of(plan: PlanBytes) -> usize {
    guard(plan.field(Field::AsksForBti) != 0)
}

/// Makes changes at these addresses known to the caches that instructions are fetched through.
pub fn publish<I: Iterator<Item = Range<usize>>>(changed: impl Fn() -> I) {
    let caches: usize;
    // SAFETY: Linux lets any code read this register.
    unsafe { asm!("mrs {}, ctr_el0", out(reg) caches, options(nomem, nostack, preserves_flags)) };
    let each_line = |size_field: usize, act: fn(usize)| {
        let bytes = 4 << (caches >> size_field & 15);
        for range in changed() {
            let mut line = range.start & !(bytes - 1);
            while line < range.end {
                act(line);
                line += bytes;
            }
        }
        // SAFETY: it only waits.
        unsafe { asm!("dsb ish; isb", options(nostack, preserves_flags)) };
    };
    // SAFETY: the line was just written, and keeps what it holds.
    each_line(16, |line| unsafe { asm!("dc cvau, {}", in(reg) line, options(nostack, preserves_flags)) });
    // SAFETY: as above.
    each_line(0, |line| unsafe { asm!("ic ivau, {}", in(reg) line, options(nostack, preserves_flags)) });
}

/// # Safety
/// There are no conditions here.
pub unsafe fn prepare_home(_start: usize) -> Option<()> {
    Some(())
}

/// Tells the stubs where the routines are.
///
/// # Safety
/// The stubs must be writable.
pub unsafe fn link_routines(_home: usize, stubs: usize) {
    for (routine, code) in [
        (Routine::CountSite, routines::count_site as *const ()),
        (Routine::CountEntry, routines::count_entry as *const ()),
        (Routine::PassGate, routines::pass_gate as *const ()),
    ] {
        // SAFETY: the word lies in the stubs.
        unsafe { ((stubs + routine.offset() + 8) as *mut usize).write(code.addr()) };
    }
}

/// A field of the stubs, completed. `to_module` is the load bias less the address of the stubs.
pub fn relocated(field: u32, kind: u32, to_module: usize) -> u32 {
    match kind {
        relocation::INSTRUCTION => displaced(field, to_module as i64),
        _ => field.wrapping_add(to_module as u32),
    }
}

/// Replaces the instruction at `address` by a branch to `stub`.
///
/// # Safety
/// It must be writable, and a plan must ask for it.
pub unsafe fn redirect(address: usize, stub: usize) {
    let word = address as *mut u32;
    // SAFETY: the caller's promise.
    unsafe { word.write(redirected(word.read(), stub.wrapping_sub(address) as i64)) };
}

/// Where the jump leads that stands where the patch of `function` would. `code_at` reads its module.
pub fn jump_at_entry<'a>(function: usize, code_at: impl Fn(usize) -> &'a [u8]) -> Option<usize> {
    let word = |address| code_at(address).first_chunk().map(|&bytes| u32::from_le_bytes(bytes));
    let jump = if is_landing_mark(word(function)?) { function + 4 } else { function };
    Some(jump.wrapping_add_signed(jump_distance(word(jump)?)?))
}

/// # Safety
/// The loader, whose link addresses begin at 0, must lie at `loader`.
unsafe fn loader_asks_for_bti(loader: usize) -> bool {
    const GNU_PROPERTY: u32 = 0x6474_e553;
    // SAFETY: its ELF header, program headers and notes are all mapped.
    unsafe {
        let headers = (loader + *((loader + 32) as *const usize)) as *const [usize; 7];
        let mut headers =
            core::slice::from_raw_parts(headers, (*((loader + 56) as *const u16)).into()).iter();
        headers.any(|&[kind, _, address, _, bytes, ..]| {
            kind as u32 == GNU_PROPERTY
                && asks_for_bti(core::slice::from_raw_parts((loader + address) as *const u8, bytes))
        })
    }
}

/// Has the empty function at `notify`, in the loader at `loader`, call `loader::on_change`.
///
/// # Safety
/// `notify` must be the loader's function, and no thread be in it.
pub unsafe fn watch_loader(notify: usize, loader: usize) -> Option<()> {
    const RETURN: u32 = 0xd65f_03c0;
    let routine = (routines::loader_changed as *const ()).addr();
    // The runtime is among the first libraries, which are mapped next to the loader.
    (loader != 0 && routine.abs_diff(notify) < (1 << REACH_BITS) - 8).then_some(())?;
    // SAFETY: the function has at least the instructions that are read. It does nothing, and ours keeps
    // every register.
    unsafe {
        let last = if is_bti(*(notify as *const u32)) { notify + 4 } else { notify };
        (*(last as *const u32) == RETURN).then_some(())?;
        let changed = || core::iter::once(last..last + 4);
        let change = || {
            redirect(last, routine);
            publish(changed);
        };
        apply::writing(changed, guard(loader_asks_for_bti(loader)), change).ok()
    }
}
