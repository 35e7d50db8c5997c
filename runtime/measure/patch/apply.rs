//! Mapping a module's stubs and changing its code, before any of it has run.

use core::ops::Range;

use super::arch::{self, LASTING_BYTES, PAGE_BYTES};
use super::ask::{Grant, Office};
use super::patched::{self, Home};
use crate::protocol::office::outcome;
use crate::protocol::plan::{Field, Part, PlanBytes, checksum, relocation};
use crate::state::{counters, process};
use crate::system::session::Session;
use crate::system::sys::{self, Advice, Errno, syscall};

pub const READ: usize = 1;
pub const WRITE: usize = 2;
const EXECUTE: usize = 4;
pub const PRIVATE: usize = 2;
pub const FIXED: usize = 0x10;
pub const ANONYMOUS: usize = 0x20;

/// One of `office::outcome`.
type Outcome = u32;

/// # Safety
/// The module that the plan is for must be loaded with this `bias`, and none of its code be running.
pub unsafe fn apply(
    session: &Session,
    office: &Office,
    grant: Grant,
    bias: usize,
) -> Result<&'static Home, Outcome> {
    // SAFETY: a mapping at an address of the kernel's choice replaces nothing, and the recorder does not
    // change a plan that it has handed out.
    let plan = PlanBytes(unsafe {
        let start = syscall!(MMAP, 0, grant.bytes, READ, PRIVATE, office.file.0, grant.offset);
        core::slice::from_raw_parts(start.map_err(blame)? as *const u8, grant.bytes)
    });
    // SAFETY: the caller's promises are the same.
    let home = unsafe { find_room(session, plan, grant, bias) };
    // SAFETY: nothing else knows of the mapping.
    let home = home.inspect_err(|_| unsafe { sys::unmap(plan.0.as_ptr().addr(), grant.bytes) })?;
    let stubs = home.start() + plan.field(Field::DataBytes) as usize;
    // SAFETY: the home takes the mapping over. The code is the one that the plan was made for, and if
    // it cannot be changed, none of it leads to the stubs.
    unsafe {
        home.occupy(plan, grant.number, bias, stubs);
        let done = map_stubs(office, grant, home, stubs).and_then(|()| change_code(plan, bias, stubs));
        done.map(|()| home).inspect_err(|_| home.vacate())
    }
}

fn blame(error: Errno) -> Outcome {
    const AGAIN: Errno = Errno(11);
    if error == Errno::NOMEM || error == AGAIN { outcome::NO_MEMORY } else { outcome::NOT_WRITABLE }
}

/// # Safety
/// As for `apply`.
unsafe fn find_room(
    session: &Session,
    plan: PlanBytes,
    grant: Grant,
    bias: usize,
) -> Result<&'static Home, Outcome> {
    let mut sum = 0;
    for segment in patched::segments(plan, bias) {
        if !sys::is_readable(segment.start) || !sys::is_readable(segment.end.wrapping_sub(8)) {
            return Err(outcome::CHANGED);
        }
        // SAFETY: the loader has mapped the segment.
        sum =
            checksum(sum, unsafe { core::slice::from_raw_parts(segment.start as *const u8, segment.len()) });
    }
    // This finds breakpoints and probes, which a patch would erase, and a plan that is for other code.
    if sum != plan.field(Field::Checksum) {
        return Err(outcome::CHANGED);
    }
    let field = |field| plan.field(field) as usize;
    let reach = bias.wrapping_add(field(Field::ReachStart))..bias.wrapping_add(field(Field::ReachEnd));
    let bytes = field(Field::DataBytes) + plan.end_of(Part::Stubs).next_multiple_of(PAGE_BYTES);
    if !counters::extend(session, grant.first_counter + field(Field::CounterBytes)) {
        return Err(outcome::NO_MEMORY);
    }
    patched::find_home(session, &reach, bytes)
}

/// The stubs stay a mapping of the file of plans, by which the recorder knows them in `maps`.
///
/// # Safety
/// The home must have been found for this plan, and nothing may lead to `stubs` yet.
unsafe fn map_stubs(office: &Office, grant: Grant, home: &Home, stubs: usize) -> Result<(), Outcome> {
    let (plan, words) = (home.plan(), home.start() + LASTING_BYTES);
    let bytes = plan.end_of(Part::Stubs);
    // SAFETY: both ranges lie in the home, and each field is checked to lie in the stubs.
    unsafe {
        if stubs > words {
            syscall!(MMAP, words, stubs - words, READ | WRITE, PRIVATE | ANONYMOUS | FIXED, -1isize)
                .map_err(blame)?;
        }
        let access = READ | WRITE | EXECUTE;
        syscall!(MMAP, stubs, bytes, access, PRIVATE | FIXED, office.file.0, grant.offset).map_err(blame)?;
        let _ = sys::advise(stubs, bytes, Advice::AllocateNow);
        arch::link_routines(home.start(), stubs);
        for [entry] in
            plan.rows(Part::Relocations).iter().filter(|[entry]| (entry >> 2) as usize + 4 <= bytes)
        {
            let field = (stubs + (entry >> 2) as usize) as *mut u32;
            field.write_unaligned(match entry & 3 {
                relocation::COUNTER => field.read_unaligned().wrapping_add(grant.first_counter as u32),
                kind => arch::relocated(field.read_unaligned(), kind, home.bias().wrapping_sub(stubs)),
            });
        }
        arch::publish(|| core::iter::once(stubs..stubs + bytes));
        syscall!(MPROTECT, stubs, bytes, READ | EXECUTE).map(drop).map_err(blame)
    }
}

fn pages(range: Range<usize>) -> Range<usize> {
    let within = arch::page_bytes().wrapping_sub(1);
    range.start & !within..range.end.wrapping_add(within) & !within
}

/// Runs `change` while the code in `ranges` can be written. It stays executable throughout: a system that
/// forbids changed code then refuses at the start, and not once it is too late. `guard` is the rest of
/// its protection.
///
/// # Safety
/// The ranges must be readable, executable code.
pub unsafe fn writing<I: Iterator<Item = Range<usize>>>(
    ranges: impl Fn() -> I,
    guard: usize,
    change: impl FnOnce(),
) -> Result<(), Outcome> {
    let allow = |range: Range<usize>, access| {
        // SAFETY: the code keeps the access that it had.
        unsafe { syscall!(MPROTECT, range.start, range.len(), access | guard) }.map(drop)
    };
    let allowed = ranges().try_for_each(|range| allow(pages(range), READ | WRITE | EXECUTE));
    if allowed.is_ok() {
        change();
    }
    ranges().for_each(|range| _ = allow(pages(range), READ | EXECUTE));
    allowed.map_err(blame)
}

/// # Safety
/// As for `apply`, and the stubs must be ready.
unsafe fn change_code(plan: PlanBytes, bias: usize, stubs: usize) -> Result<(), Outcome> {
    let (redirects, at) = (plan.rows(Part::Redirects), |address: u32| bias.wrapping_add(address as usize));
    let change = || {
        // One call copies the pages faster than a fault for each.
        if let Some(([first, _], [last, _])) = redirects.get(0).zip(redirects.iter().last()) {
            let range = pages(at(first)..at(last.max(first)));
            let _ = sys::advise(range.start, range.len(), Advice::AllocateNow);
        }
        for [address, stub] in redirects.iter() {
            // SAFETY: the plan is for this code, and changes nothing outside it.
            unsafe { arch::redirect(at(address), stubs + stub as usize) };
        }
        for [address, word] in plan.rows(Part::Writes).iter() {
            for (to, byte) in (at(address)..).zip(word.to_le_bytes()).take((word >> 24) as usize) {
                // SAFETY: as above.
                unsafe { (to as *mut u8).write(byte) };
            }
        }
        let changes = || redirects.iter().chain(plan.rows(Part::Writes).iter());
        arch::publish(|| changes().map(|[address, _]| at(address)..at(address) + 4));
    };
    // SAFETY: these are the module's executable segments.
    unsafe { writing(|| patched::segments(plan, bias), arch::guard_of(plan), change) }
}

/// Gives `gs` or the thread pointer up to the program. Dropping the changed pages brings the file's code back.
pub fn withdraw() {
    const DROP_PAGES: usize = 4;
    counters::give_up();
    let office = process::recording().and_then(Office::open);
    for home in patched::occupied() {
        for range in patched::segments(home.plan(), home.bias()).map(pages) {
            sys::unlock(range.clone());
            // SAFETY: the pages differed from the file by our changes alone.
            let _ = unsafe { syscall!(MADVISE, range.start, range.len(), DROP_PAGES) };
        }
        office.as_ref().inspect(|office| office.report(home.number(), outcome::NO_GS));
    }
}
