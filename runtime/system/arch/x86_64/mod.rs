//! x86-64: system calls, thread-local storage and the memory functions.

mod ended_call;
mod signal;

use core::arch::{asm, global_asm};

pub use ended_call::EndedCall;
pub use signal::*;

/// Bytes below the stack pointer that a function may use.
pub const RED_ZONE: usize = 128;
/// Which 32-bit field of the kernel's `stat` is the mode, and which the user, whom the group follows.
pub const STAT_MODE_AND_USER: [usize; 2] = [6, 7];
pub const ELF_MACHINE: u8 = 62;
pub const MIN_SIGNAL_STACK_BYTES: usize = 2048;

pub mod number {
    pub const CLOSE: usize = 3;
    pub const MMAP: usize = 9;
    pub const MPROTECT: usize = 10;
    pub const MUNMAP: usize = 11;
    pub const SIGACTION: usize = 13;
    pub const SIGPROCMASK: usize = 14;
    pub const SIGRETURN: usize = 15;
    pub const IOCTL: usize = 16;
    pub const PREAD: usize = 17;
    #[cfg(not(static_link))]
    pub const PWRITE: usize = 18;
    pub const MREMAP: usize = 25;
    pub const MADVISE: usize = 28;
    pub const NANOSLEEP: usize = 35;
    pub const GETPID: usize = 39;
    pub const FCNTL: usize = 72;
    pub const GETRLIMIT: usize = 97;
    pub const GETUID: usize = 102;
    pub const GETGID: usize = 104;
    pub const GETEUID: usize = 107;
    pub const GETEGID: usize = 108;
    pub const SIGPENDING: usize = 127;
    pub const SIGTIMEDWAIT: usize = 128;
    pub const SIGALTSTACK: usize = 131;
    pub const MLOCK: usize = 149;
    pub const MUNLOCK: usize = 150;
    pub const PRCTL: usize = 157;
    #[cfg(not(static_link))]
    pub const ARCH_PRCTL: usize = 158;
    pub const GETTID: usize = 186;
    pub const FUTEX: usize = 202;
    pub const TIMER_CREATE: usize = 222;
    pub const TIMER_SETTIME: usize = 223;
    pub const TIMER_DELETE: usize = 226;
    pub const CLOCK_GETTIME: usize = 228;
    pub const TGKILL: usize = 234;
    pub const OPENAT: usize = 257;
    pub const FSTATAT: usize = 262;
    pub const FACCESSAT: usize = 269;
    pub const TGSIGQUEUEINFO: usize = 297;
    pub const PERF_EVENT_OPEN: usize = 298;
    pub const MLOCK2: usize = 325;
    pub const IO_URING_ENTER: usize = 426;

    /// The calls that any handler ends, and that can then be made again.
    #[rustfmt::skip]
    pub const WAITS: [usize; 19] = [
        7, 271, 23, 270,    // poll, ppoll, select, pselect6
        232, 281, 441,      // epoll_wait, epoll_pwait, epoll_pwait2
        35, 230, 202,       // nanosleep, clock_nanosleep, futex
        34, 128, 130,       // pause, sigtimedwait, sigsuspend
        65, 220, 69, 70,    // semop, semtimedop, msgsnd, msgrcv
        208, 333,           // io_getevents, io_pgetevents
    ];

    /// The calls that wait, and that a handler without `SA_RESTART` ends.
    #[rustfmt::skip]
    pub const RESTARTABLE: [usize; 29] = [
        0, 19, 17, 327,    // read, readv, pread, preadv2
        1, 20, 18, 328,    // write, writev, pwrite, pwritev2
        40, 275, 276, 318, // sendfile, splice, tee, getrandom
        42, 43, 288,       // connect, accept, accept4
        44, 46, 307, 242,  // sendto, sendmsg, sendmmsg, mq_timedsend
        45, 47, 299, 243,  // recvfrom, recvmsg, recvmmsg, mq_timedreceive
        61, 247,           // wait4, waitid
        16, 72, 73, 257,   // ioctl, fcntl, flock, openat
    ];
}

/// # Safety
/// The arguments must suit the call.
#[inline(always)]
pub unsafe fn syscall(number: usize, arguments: [usize; 6]) -> isize {
    let [a, b, c, d, e, f] = arguments;
    let result;
    // SAFETY: the kernel changes only these registers, and the caller vouches for the rest.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

#[cfg(not(test))]
pub fn trap() -> ! {
    // SAFETY: the instruction only raises SIGILL.
    unsafe { asm!("ud2", options(noreturn, nostack)) }
}

pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the first word of the thread's control block points at itself.
    unsafe { asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// The address of the calling thread's `arcprof_local`.
pub fn local_block() -> usize {
    let offset: usize;
    // SAFETY: this only reads the block's offset, which the loader has set.
    unsafe {
        asm!("mov {}, [rip + arcprof_local@gottpoff]", out(reg) offset, options(nostack, pure, nomem, preserves_flags));
    }
    thread_pointer().wrapping_add(offset)
}

// The compiler calls these on its own. Private copies keep us out of libc's, which destroy the
// upper halves of vector arguments, and out of a sanitizer's, which object to reading a whole stack.
global_asm!(
    ".pushsection .text.arcprof_memory, \"ax\", @progbits",
    "memcpy:",
    ".cfi_startproc",
    "mov rax, rdi; mov rcx, rdx; rep movsb; ret",
    "memset:",
    "mov r8, rdi; mov eax, esi; mov rcx, rdx; rep stosb; mov rax, r8; ret",
    "bcmp:",
    "memcmp:",
    "xor eax, eax; xor ecx, ecx",
    "2: cmp rcx, rdx; je 3f",
    "movzx eax, byte ptr [rdi + rcx]; movzx r8d, byte ptr [rsi + rcx]; inc rcx; sub eax, r8d; jz 2b",
    "3: ret",
    "strlen:",
    "mov rax, -1",
    "2: inc rax; cmp byte ptr [rdi + rax], 0; jne 2b",
    "ret",
    ".cfi_endproc",
    ".popsection",
);
