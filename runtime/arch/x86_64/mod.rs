//! x86-64: system calls, thread-local storage and the shims that Rust cannot express.

mod hooks;
mod signal;

use core::arch::{asm, global_asm, naked_asm};

pub use signal::*;

use crate::thread::Local;

/// Bytes below the stack pointer that a function may use.
pub const RED_ZONE: usize = 128;
/// The word of the kernel's `stat` whose low half is the mode.
pub const STAT_MODE_WORD: usize = 3;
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
    pub const PREAD: usize = 17;
    pub const MREMAP: usize = 25;
    pub const MADVISE: usize = 28;
    pub const NANOSLEEP: usize = 35;
    pub const GETPID: usize = 39;
    pub const FCNTL: usize = 72;
    pub const GETRLIMIT: usize = 97;
    pub const SIGPENDING: usize = 127;
    pub const SIGALTSTACK: usize = 131;
    pub const MUNLOCK: usize = 150;
    pub const PRCTL: usize = 157;
    pub const GETTID: usize = 186;
    pub const FUTEX: usize = 202;
    pub const TIMER_CREATE: usize = 222;
    pub const TIMER_SETTIME: usize = 223;
    pub const TIMER_DELETE: usize = 226;
    pub const CLOCK_GETTIME: usize = 228;
    pub const TGKILL: usize = 234;
    pub const OPENAT: usize = 257;
    pub const FSTATAT: usize = 262;
    pub const TGSIGQUEUEINFO: usize = 297;
    pub const PERF_EVENT_OPEN: usize = 298;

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

pub fn local() -> &'static Local {
    let offset: usize;
    // SAFETY: the block lasts as long as the thread, and `Local` cannot be sent to another.
    unsafe {
        asm!("mov {}, [rip + arcprof_local@gottpoff]", out(reg) offset, options(nostack, pure, nomem, preserves_flags));
        &*(thread_pointer().wrapping_add(offset) as *const Local)
    }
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

/// A new thread's first function. It jumps to the program's, so that no frame of ours stays on the
/// stack.
#[unsafe(naked)]
pub unsafe extern "C" fn enter_thread(record: usize) -> usize {
    naked_asm!(
        ".cfi_startproc",
        "mov rsi, rsp",
        "push rax; .cfi_adjust_cfa_offset 8",
        "call {begin}",
        "pop rcx; .cfi_adjust_cfa_offset -8",
        "mov rdi, rdx",
        "jmp rax",
        ".cfi_endproc",
        begin = sym crate::wrap::threads::begin,
    )
}

/// The body of a function `(first, ...)` that calls `$target(first, array of the rest)`. Pushed over
/// the return address, the register arguments join up with those on the stack.
macro_rules! gather_arguments {
    ($target:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "pop r11; .cfi_def_cfa_offset 0; .cfi_register rip, r11",
            ".irp register, r9, r8, rcx, rdx, rsi",
            "push \\register; .cfi_adjust_cfa_offset 8",
            ".endr",
            "mov rsi, rsp",
            "push r11; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rip, 0",
            "call {target}",
            "mov r11, [rsp]; mov [rsp + 40], r11",
            "add rsp, 40; .cfi_def_cfa_offset 8; .cfi_offset rip, -8",
            "ret",
            ".cfi_endproc",
            target = sym $target,
        )
    };
}
pub(crate) use gather_arguments;
