//! The modules of this process that are patched, and the addresses near them that hold their stubs.
//!
//! Only the thread that is loading changes the list. Any thread may search it, for an address in a module
//! that it is running, and so that cannot be unloaded meanwhile.

use core::cell::Cell;
use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::apply::{ANONYMOUS, FIXED, PRIVATE};
use super::arch::{self, ENTRY_COUNTING_BYTES, LASTING_BYTES, PAGE_BYTES, REACH_BITS};
use crate::protocol::office::outcome;
use crate::protocol::plan::{Origin, Part, PlanBytes};
use crate::state::counters::{self, MAX_MODULES};
use crate::system::session::Session;
use crate::system::sys::{self, syscall};

/// Addresses for the data and the stubs of one module at a time. They are never given back, since
/// on x86-64 any thread may be writing to the copy of the multiplier in their first page.
pub struct Home {
    start: AtomicUsize,
    bytes: AtomicUsize,
    /// Where the plan's stubs are mapped; 0 while the home is vacant.
    stubs: AtomicUsize,
    /// The plan is mapped once more, unchanged, for its tables.
    plan: AtomicUsize,
    plan_bytes: AtomicUsize,
    bias: AtomicUsize,
    number: AtomicUsize,
    /// The addresses of the module's code.
    code: [AtomicUsize; 2],
}

// SAFETY: all zero is a valid `Home`.
static HOMES: [Home; MAX_MODULES] = unsafe { core::mem::zeroed() };
static HOMES_USED: AtomicUsize = AtomicUsize::new(0);

fn homes() -> impl Iterator<Item = &'static Home> {
    HOMES.iter().take(HOMES_USED.load(Acquire))
}

pub fn occupied() -> impl Iterator<Item = &'static Home> {
    homes().filter(|home| home.stubs.load(Acquire) != 0)
}

/// A vacant home of `bytes` from which a jump leads anywhere in `reach`, or else the `outcome`.
pub fn find_home(session: &Session, reach: &Range<usize>, bytes: usize) -> Result<&'static Home, u32> {
    let is_near = |start: usize| {
        reach.end.max(start + bytes) - reach.start.min(start) < (1 << REACH_BITS) - 1 - PAGE_BYTES
    };
    let fits = |home: &&Home| home.bytes.load(Relaxed) >= bytes && is_near(home.start());
    if let Some(home) = homes().filter(|home| home.stubs.load(Relaxed) == 0).find(fits) {
        return Ok(home);
    }
    let home = HOMES.get(HOMES_USED.load(Relaxed)).ok_or(outcome::NO_MEMORY)?;
    let failure = Cell::new(outcome::CROWDED);
    let try_at = |wish: usize| {
        // SAFETY: the kernel takes the address as a wish, and replaces nothing.
        let mapped =
            unsafe { syscall!(MMAP, wish & !(PAGE_BYTES - 1), bytes, 0, PRIVATE | ANONYMOUS, -1isize) };
        let start = mapped.inspect_err(|_| failure.set(outcome::NO_MEMORY)).ok()?;
        if !is_near(start) {
            // SAFETY: nothing knows of the mapping.
            unsafe { sys::unmap(start, bytes) };
        }
        is_near(start).then_some(start)
    };
    // Below the module if there is room, and else as far above it as can be, out of the way of its heap.
    let mut below =
        (REACH_BITS - 11..REACH_BITS).filter_map(|shift| reach.start.checked_sub(bytes + (1 << shift)));
    let mut above = (1..128)
        .filter_map(|step| (reach.start + (1 << REACH_BITS)).checked_sub(bytes + (step << (REACH_BITS - 7))));
    // The addresses that are kept for one thread's counters can fill all of a short jump's reach.
    let spare =
        || (session.counter_bytes >> REACH_BITS != 0).then(|| counters::spare(session, bytes, is_near))?;
    let start =
        below.find_map(try_at).or_else(spare).or_else(|| above.find_map(try_at)).ok_or(failure.get())?;
    // SAFETY: the addresses are ours, and are never given back.
    unsafe { arch::prepare_home(start) }.ok_or(outcome::NO_MEMORY)?;
    home.start.store(start, Relaxed);
    home.bytes.store(bytes, Relaxed);
    HOMES_USED.fetch_add(1, Release);
    Ok(home)
}

impl Home {
    pub fn start(&self) -> usize {
        self.start.load(Relaxed)
    }

    pub fn number(&self) -> usize {
        self.number.load(Relaxed)
    }

    pub fn bias(&self) -> usize {
        self.bias.load(Relaxed)
    }

    /// Empty while the home is vacant.
    pub fn plan(&self) -> PlanBytes<'_> {
        let (start, bytes) = (self.plan.load(Relaxed) as *const u8, self.plan_bytes.load(Relaxed));
        // SAFETY: `occupy` was promised that the mapping stays until `vacate`.
        PlanBytes(if bytes == 0 { &[] } else { unsafe { core::slice::from_raw_parts(start, bytes) } })
    }

    /// # Safety
    /// `plan` must be a mapping that the home may keep, and remove in `vacate`.
    pub unsafe fn occupy(&self, plan: PlanBytes, number: usize, bias: usize, stubs: usize) {
        let segments = || segments(plan, bias);
        self.code[0].store(segments().next().map_or(0, |first| first.start), Relaxed);
        self.code[1].store(segments().last().map_or(0, |last| last.end), Relaxed);
        self.plan.store(plan.0.as_ptr().addr(), Relaxed);
        self.plan_bytes.store(plan.0.len(), Relaxed);
        self.number.store(number, Relaxed);
        self.bias.store(bias, Relaxed);
        self.stubs.store(stubs, Release);
    }

    /// # Safety
    /// Nothing may lead to the stubs any more.
    pub unsafe fn vacate(&self) {
        self.stubs.store(0, Release);
        let (rest, rest_bytes) = (self.start() + LASTING_BYTES, self.bytes.load(Relaxed) - LASTING_BYTES);
        // SAFETY: the caller vouches for the stubs, and only their users look at the plan.
        unsafe {
            let _ = syscall!(MMAP, rest, rest_bytes, 0, PRIVATE | ANONYMOUS | FIXED, -1isize);
            sys::unmap(self.plan.load(Relaxed), self.plan_bytes.swap(0, Relaxed));
        }
    }

    fn holds_code(&self, address: usize) -> bool {
        (self.code[0].load(Relaxed)..self.code[1].load(Relaxed)).contains(&address)
    }

    fn origin(&self, address: usize) -> Option<Origin> {
        self.plan().origin(address.checked_sub(self.stubs.load(Relaxed))? as u64)
    }
}

/// The addresses of a module's executable segments.
pub fn segments(plan: PlanBytes<'_>, bias: usize) -> impl Iterator<Item = Range<usize>> {
    plan.rows(Part::Segments).iter().map(move |[address, bytes]| {
        let start = bias.wrapping_add(address as usize);
        start..start + bytes as usize
    })
}

fn home_at(address: usize) -> Option<&'static Home> {
    occupied().find(|home| address.wrapping_sub(home.start()) < home.bytes.load(Relaxed))
}

/// Whether the instruction at `address` is in a stub, and no copy of one of the program's.
pub fn is_added_code(address: usize) -> bool {
    home_at(address).is_some_and(|home| !matches!(home.origin(address), Some(Origin::Moved(_))))
}

/// If the instruction at `address` is a stub's copy of one, the address of the original.
pub fn original_of(address: usize) -> Option<usize> {
    let home = home_at(address)?;
    let Origin::Moved(original) = home.origin(address)? else { return None };
    Some(home.bias().wrapping_add(original as usize))
}

/// If the entry of `function` is patched, where it goes on once the call has been counted.
pub fn past_counting(function: usize) -> Option<usize> {
    let home = occupied().find(|home| home.holds_code(function))?;
    let code_at = |address: usize| {
        let segment = segments(home.plan(), home.bias()).find(|segment| segment.contains(&address));
        // SAFETY: the segment is mapped, and nothing writes to it any more.
        segment.map_or(&[][..], |it| unsafe {
            core::slice::from_raw_parts(address as *const u8, it.end - address)
        })
    };
    let stub = arch::jump_at_entry(function, code_at)?;
    // A function can also begin with a jump to another.
    let is_its_own = home.origin(stub)? == Origin::Counting(function.wrapping_sub(home.bias()) as u32);
    is_its_own.then_some(stub + ENTRY_COUNTING_BYTES)
}
