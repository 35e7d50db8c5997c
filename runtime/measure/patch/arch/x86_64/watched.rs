//! The calls of the C library after which the stubs would count in the wrong place.

use crate::measure::life;
use crate::measure::patch::apply;
use crate::system::arch::number;

type SystemCall = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> isize;

/// Called by `routines::watch` in place of the C library's `syscall` or `_Fork`, which is `real`.
///
/// # Safety
/// As for that function.
pub unsafe extern "C" fn watched(
    call: usize,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    real: SystemCall,
) -> isize {
    const SET_GS: u32 = 0x1001;
    if call as u32 == number::ARCH_PRCTL as u32 && a as u32 == SET_GS {
        apply::withdraw();
    }
    // SAFETY: the program vouches for its own call.
    let result = unsafe { real(call, a, b, c, d, e) };
    life::catch_up();
    result
}
