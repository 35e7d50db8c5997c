//! Keeping the runtime's memory out of the program's allowance of locked memory.
//!
//! `mlockall` fails if all mappings together exceed `ulimit -l`, and ours add megabytes.

use core::ffi::c_int;
use core::ops::Range;

use super::{fail, with_errno_kept};
use crate::protocol::MapsLine;
use crate::state::{counters, thread};
use crate::system::maps::Maps;
use crate::system::session;
use crate::system::sys::{self, Errno, Limit, syscall};

const CURRENT: c_int = 1;
const FUTURE: c_int = 2;
const ON_FAULT: c_int = 4;

wrappers! {
    fn mlockall(flags: c_int) -> c_int {
        if session::get().is_none() {
            return real::mlockall(flags);
        }
        match with_errno_kept(|| real::mlockall(flags)) {
            (0, _) => {
                if flags & CURRENT != 0 {
                    for_each_range(|owner, range| if owner == Owner::Runtime { sys::unlock(range) });
                }
                0
            }
            (_, Errno::NOMEM) if program_fits() => {
                for_each_range(|owner, range| if owner == Owner::Program { lock(range, flags) });
                if flags & FUTURE != 0 { real::mlockall(flags & !CURRENT) } else { 0 }
            }
            (_, error) => fail(error),
        }
    }
}

/// The kernel's own test, without our mappings.
fn program_fits() -> bool {
    let mut bytes = 0;
    for_each_range(|owner, range| bytes += if owner == Owner::Program { range.len() } else { 0 });
    (1..=sys::limit(Limit::LockedMemory)).contains(&bytes)
}

/// Like `mlockall`, this passes over pages that cannot be brought in.
fn lock(range: Range<usize>, flags: c_int) {
    // SAFETY: locking changes nothing that the program reads.
    let _ = unsafe {
        if flags & ON_FAULT != 0 {
            syscall!(MLOCK2, range.start, range.len(), 1)
        } else {
            syscall!(MLOCK, range.start, range.len())
        }
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Program,
    Runtime,
}

/// Shows `visit` all that is mapped.
fn for_each_range(mut visit: impl FnMut(Owner, Range<usize>)) {
    let Some(maps) = Maps::open() else { return };
    // Room for the longest path.
    let mut buffer = [0; 4400];
    // Locking splits and joins mappings, so the list can show a range again.
    let mut done = 0;
    maps.for_each(&mut buffer, |line, _| {
        let (mut start, end) = (done.max(line.start as usize), line.end as usize);
        done = done.max(end);
        // It is listed, but is no mapping.
        if line.path == b"[vsyscall]" {
            return;
        }
        // The kernel joins anonymous neighbours, so one line can have both owners.
        while start < end {
            let ours = first_of_ours(line, start..end).unwrap_or(end..end);
            let parts = [(Owner::Program, start..ours.start), (Owner::Runtime, ours.clone())];
            parts.into_iter().filter(|part| !part.1.is_empty()).for_each(|(owner, part)| visit(owner, part));
            start = ours.end;
        }
    });
}

fn first_of_ours(line: &MapsLine, within: Range<usize>) -> Option<Range<usize>> {
    if line.path.starts_with(b"/memfd:arcprof-") {
        return Some(within);
    }
    let ours = thread::private_memory()
        .chain(counters::reserved())
        .chain(variables())
        .filter(|_| line.path.is_empty());
    let shared = ours.map(|ours| ours.start.max(within.start)..ours.end.min(within.end));
    shared.filter(|range| !range.is_empty()).min_by_key(|range| range.start)
}

/// In a static program they lie among its own.
#[cfg(static_link)]
fn variables() -> Option<Range<usize>> {
    None
}

/// The pages of our zeroed variables, which no file backs.
#[cfg(not(static_link))]
fn variables() -> Option<Range<usize>> {
    unsafe extern "C" {
        static __bss_start: u8;
        static _end: u8;
    }
    let [start, end] =
        [&raw const __bss_start, &raw const _end].map(|at| at.addr().next_multiple_of(sys::PAGE));
    Some(start..end)
}

// Or the linker would offer them to other libraries.
#[cfg(not(static_link))]
core::arch::global_asm!(".hidden __bss_start", ".hidden _end");
