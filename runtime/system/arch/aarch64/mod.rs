//! AArch64: system calls, thread-local storage and the memory functions.

mod ended_call;
mod signal;

use core::arch::{asm, global_asm};

pub use ended_call::EndedCall;
pub use signal::*;

/// Bytes below the stack pointer that a function may use.
pub const RED_ZONE: usize = 0;
/// Which 32-bit field of the kernel's `stat` is the mode, and which the user, whom the group follows.
pub const STAT_MODE_AND_USER: [usize; 2] = [4, 6];
pub const ELF_MACHINE: u8 = 183;
pub const MIN_SIGNAL_STACK_BYTES: usize = 5120;

pub mod number {
    pub const FCNTL: usize = 25;
    pub const IOCTL: usize = 29;
    pub const FACCESSAT: usize = 48;
    pub const OPENAT: usize = 56;
    pub const CLOSE: usize = 57;
    pub const PREAD: usize = 67;
    #[cfg(not(static_link))]
    pub const PWRITE: usize = 68;
    pub const FSTATAT: usize = 79;
    pub const FUTEX: usize = 98;
    pub const NANOSLEEP: usize = 101;
    pub const TIMER_CREATE: usize = 107;
    pub const TIMER_SETTIME: usize = 110;
    pub const TIMER_DELETE: usize = 111;
    pub const CLOCK_GETTIME: usize = 113;
    pub const TGKILL: usize = 131;
    pub const SIGALTSTACK: usize = 132;
    pub const SIGACTION: usize = 134;
    pub const SIGPROCMASK: usize = 135;
    pub const SIGPENDING: usize = 136;
    pub const SIGTIMEDWAIT: usize = 137;
    pub const SIGRETURN: usize = 139;
    pub const GETRLIMIT: usize = 163;
    pub const PRCTL: usize = 167;
    pub const GETPID: usize = 172;
    pub const GETUID: usize = 174;
    pub const GETEUID: usize = 175;
    pub const GETGID: usize = 176;
    pub const GETEGID: usize = 177;
    pub const GETTID: usize = 178;
    pub const MUNMAP: usize = 215;
    pub const MREMAP: usize = 216;
    pub const MMAP: usize = 222;
    pub const MPROTECT: usize = 226;
    pub const MLOCK: usize = 228;
    pub const MUNLOCK: usize = 229;
    pub const MADVISE: usize = 233;
    pub const TGSIGQUEUEINFO: usize = 240;
    pub const PERF_EVENT_OPEN: usize = 241;
    pub const MLOCK2: usize = 284;
    pub const IO_URING_ENTER: usize = 426;

    /// The calls that any handler ends, and that can then be made again: none; see `EndedCall`.
    pub const WAITS: [usize; 0] = [];

    /// The calls that wait, and that a handler without `SA_RESTART` ends.
    #[rustfmt::skip]
    pub const RESTARTABLE: [usize; 29] = [
        63, 65, 67, 286,    // read, readv, pread, preadv2
        64, 66, 68, 287,    // write, writev, pwrite, pwritev2
        71, 76, 77, 278,    // sendfile, splice, tee, getrandom
        203, 202, 242,      // connect, accept, accept4
        206, 211, 269, 182, // sendto, sendmsg, sendmmsg, mq_timedsend
        207, 212, 243, 183, // recvfrom, recvmsg, recvmmsg, mq_timedreceive
        260, 95,            // wait4, waitid
        29, 25, 32, 56,     // ioctl, fcntl, flock, openat
    ];
}

/// # Safety
/// The arguments must suit the call.
#[inline(always)]
pub unsafe fn syscall(number: usize, arguments: [usize; 6]) -> isize {
    let [a, b, c, d, e, f] = arguments;
    let result;
    // SAFETY: the kernel changes only x0, and the caller vouches for the rest.
    unsafe {
        asm!(
            "svc 0",
            in("x8") number,
            inlateout("x0") a => result,
            in("x1") b, in("x2") c, in("x3") d, in("x4") e, in("x5") f,
            options(nostack),
        );
    }
    result
}

#[cfg(not(test))]
pub fn trap() -> ! {
    // SAFETY: the instruction only raises SIGILL.
    unsafe { asm!("udf 0", options(noreturn, nostack)) }
}

pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: any code may read this register.
    unsafe { asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags)) };
    pointer
}

/// The address of the calling thread's `arcprof_local`.
pub fn local_block() -> usize {
    let offset: usize;
    // SAFETY: this only reads the block's offset, which the loader has set.
    unsafe {
        asm!(
            "adrp {0}, :gottprel:arcprof_local",
            "ldr {0}, [{0}, :gottprel_lo12:arcprof_local]",
            out(reg) offset,
            options(nostack, pure, nomem, preserves_flags),
        );
    }
    thread_pointer().wrapping_add(offset)
}

// The compiler calls these on its own. Private copies keep us out of libc's, which may not be
// relocated yet, and out of a sanitizer's, which object to reading a whole stack.
global_asm!(
    ".pushsection .text.arcprof_memory, \"ax\", @progbits",
    ".balign 4",
    "memcpy:",
    ".cfi_startproc",
    "mov x3, x0",
    "2: cmp x2, 32; b.lo 3f",
    "ldp q0, q1, [x1], 32; stp q0, q1, [x3], 32; sub x2, x2, 32; b 2b",
    "3: cbz x2, 4f",
    "ldrb w4, [x1], 1; strb w4, [x3], 1; sub x2, x2, 1; b 3b",
    "4: ret",
    "memset:",
    "mov x3, x0; dup v0.16b, w1",
    "2: cmp x2, 32; b.lo 3f",
    "stp q0, q0, [x3], 32; sub x2, x2, 32; b 2b",
    "3: cbz x2, 4f",
    "strb w1, [x3], 1; sub x2, x2, 1; b 3b",
    "4: ret",
    "bcmp:",
    "memcmp:",
    "mov x3, x0; mov w0, 0",
    "2: cbz x2, 3f",
    "ldrb w0, [x3], 1; ldrb w4, [x1], 1; sub x2, x2, 1; subs w0, w0, w4; b.eq 2b",
    "3: ret",
    "strlen:",
    "mov x1, x0; mov x0, -1",
    "2: add x0, x0, 1; ldrb w2, [x1, x0]; cbnz w2, 2b",
    "ret",
    ".cfi_endproc",
    ".popsection",
);
