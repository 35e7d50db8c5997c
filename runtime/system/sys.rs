//! System calls, made directly: libc's would set `errno`, and sanitizers intercept them.

use core::ffi::CStr;
use core::ptr::NonNull;

use super::arch::{self, number};
use crate::protocol::SIGNAL;

/// An `errno` value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Errno(pub i32);

impl Errno {
    pub const PERM: Self = Self(1);
    pub const NOENT: Self = Self(2);
    pub const SRCH: Self = Self(3);
    pub const INTR: Self = Self(4);
    pub const NOMEM: Self = Self(12);
    pub const FAULT: Self = Self(14);
    pub const INVAL: Self = Self(22);
}

/// Makes a system call; its arguments are cast to `usize`.
macro_rules! syscall {
    ($name:ident $(, $argument:expr)*) => {
        $crate::system::sys::checked($crate::system::arch::syscall($crate::system::arch::number::$name, $crate::system::sys::padded([$($argument as usize),*])))
    };
}
pub(crate) use syscall;

#[inline(always)]
pub fn padded<const N: usize>(arguments: [usize; N]) -> [usize; 6] {
    core::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0))
}

#[inline(always)]
pub fn checked(result: isize) -> Result<usize, Errno> {
    if (-4095..0).contains(&result) { Err(Errno(-result as i32)) } else { Ok(result as usize) }
}

/// The smallest page size: stepping by it visits every page.
pub const PAGE: usize = 4096;
pub const CURRENT_FOLDER: isize = -100;

pub fn pid() -> u32 {
    // SAFETY: the call takes no arguments.
    unsafe { arch::syscall(number::GETPID, [0; 6]) as u32 }
}

pub fn tid() -> u32 {
    // SAFETY: the call takes no arguments.
    unsafe { arch::syscall(number::GETTID, [0; 6]) as u32 }
}

/// Sends a signal to a thread of this process; signal 0 only asks whether it exists.
pub fn signal_thread(tid: u32, signal: i32) -> Result<usize, Errno> {
    // SAFETY: the call takes no pointers.
    unsafe { syscall!(TGKILL, pid(), tid, signal) }
}

#[derive(Clone, Copy)]
pub enum Clock {
    Monotonic = 1,
    /// The thread's exact CPU time.
    ThreadCpu = 3,
    /// Its user time, counted in ticks.
    ThreadUserTicks = -3,
    /// Its user and kernel time, counted in ticks.
    ThreadTicks = -4,
}

pub fn now_ns(clock: Clock) -> u64 {
    let mut time = [0u64; 2];
    // SAFETY: `time` has the layout of a `timespec`.
    let _ = unsafe { syscall!(CLOCK_GETTIME, clock as isize, &raw mut time) };
    time[0] * 1_000_000_000 + time[1]
}

pub fn sleep_a_millisecond() {
    let time = [0u64, 1_000_000];
    // SAFETY: `time` has the layout of a `timespec`.
    let _ = unsafe { syscall!(NANOSLEEP, &raw const time) };
}

pub fn thread_name() -> [u64; 2] {
    const GET_NAME: usize = 16;
    let mut name = [0; 2];
    // SAFETY: the kernel writes at most 16 bytes.
    let _ = unsafe { syscall!(PRCTL, GET_NAME, &raw mut name) };
    name
}

#[derive(Clone, Copy)]
pub enum Limit {
    /// The most that the main thread's stack may grow to.
    Stack = 3,
    LockedMemory = 8,
}

pub fn limit(limit: Limit) -> usize {
    let mut limits = [0usize; 2];
    // SAFETY: `limits` has the layout of an `rlimit`.
    let _ = unsafe { syscall!(GETRLIMIT, limit, &raw mut limits) };
    limits[0]
}

/// An open file. The runtime holds none for longer than one operation, since the program owns the
/// descriptor table and may close anything in it.
pub struct File(pub usize);

impl File {
    pub const READ: usize = 0;
    pub const READ_WRITE: usize = 2;

    pub fn open(path: &CStr, access: usize) -> Option<Self> {
        const NO_TERMINAL_NO_WAIT_NO_EXEC: usize = 0o400 | 0o4000 | 0o2000000;
        // SAFETY: the path ends in a NUL.
        unsafe { syscall!(OPENAT, CURRENT_FOLDER, path.as_ptr(), access | NO_TERMINAL_NO_WAIT_NO_EXEC) }
            .ok()
            .map(Self)
    }

    /// Returns the number of bytes read, which is 0 after an error.
    pub fn read_at(&self, buffer: &mut [u8], offset: usize) -> usize {
        // SAFETY: the kernel writes within `buffer`.
        unsafe { syscall!(PREAD, self.0, buffer.as_mut_ptr(), buffer.len(), offset) }.unwrap_or(0)
    }

    /// # Safety
    /// If the file is the process's memory, the change must be sound.
    #[cfg(not(static_link))]
    pub unsafe fn write_at(&self, bytes: &[u8], offset: usize) {
        // SAFETY: the kernel reads within `bytes`, and the caller vouches for the rest.
        let _ = unsafe { syscall!(PWRITE, self.0, bytes.as_ptr(), bytes.len(), offset) };
    }

    pub fn map_shared(&self, offset: usize, bytes: usize) -> Option<NonNull<u8>> {
        const SHARED: usize = 1;
        map(bytes, SHARED, self.0, offset)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        let _ = unsafe { syscall!(CLOSE, self.0) };
    }
}

#[derive(Clone, Copy, Default)]
pub struct FileStatus {
    pub inode: u64,
    pub modified_ns: u64,
    pub mode: u32,
    pub user: u32,
    pub group: u32,
}

impl FileStatus {
    pub fn is_regular(&self) -> bool {
        self.mode & 0o170000 == 0o100000
    }
}

pub fn status(path: &CStr) -> Option<FileStatus> {
    let mut words = [0u64; 18];
    // SAFETY: `words` is as large as the kernel's `stat` on every supported machine.
    unsafe { syscall!(FSTATAT, CURRENT_FOLDER, path.as_ptr(), &raw mut words) }.ok()?;
    let field = |index: usize| (words[index / 2] >> (index % 2 * 32)) as u32;
    let [mode, user] = arch::STAT_MODE_AND_USER;
    Some(FileStatus {
        inode: words[1],
        modified_ns: words[11].wrapping_mul(1_000_000_000).wrapping_add(words[12]),
        mode: field(mode),
        user: field(user),
        group: field(user + 1),
    })
}

fn map(bytes: usize, flags: usize, descriptor: usize, offset: usize) -> Option<NonNull<u8>> {
    const READ_WRITE: usize = 3;
    // SAFETY: a mapping at an address of the kernel's choice replaces nothing.
    NonNull::new(unsafe { syscall!(MMAP, 0, bytes, READ_WRITE, flags, descriptor, offset) }.ok()? as *mut u8)
}

/// Zeroed memory that costs nothing until it is touched, and is not locked.
pub fn map_private(bytes: usize) -> Option<NonNull<u8>> {
    const PRIVATE_ANONYMOUS_UNRESERVED: usize = 0x2 | 0x20 | 0x4000;
    // After `mlockall` a new mapping is filled, and counts against the program's limit. One that grows
    // stays as it is.
    let seed = map(PAGE, PRIVATE_ANONYMOUS_UNRESERVED, usize::MAX, 0)?.addr().get();
    unlock(seed..seed + PAGE);
    // SAFETY: nothing knows of the mapping yet.
    unsafe {
        let grown = syscall!(MREMAP, seed, PAGE, bytes, MAY_MOVE).inspect_err(|_| unmap(seed, PAGE));
        NonNull::new(grown.ok()? as *mut u8)
    }
}

/// A flag of `mremap`.
pub const MAY_MOVE: usize = 1;

pub fn unlock(range: core::ops::Range<usize>) {
    // SAFETY: unlocking changes nothing that the process reads.
    let _ = unsafe { syscall!(MUNLOCK, range.start, range.len()) };
}

/// # Safety
/// Nothing may use the range afterwards.
pub unsafe fn unmap(start: usize, bytes: usize) {
    // SAFETY: the caller gives the range up.
    let _ = unsafe { syscall!(MUNMAP, start, bytes) };
}

#[derive(Clone, Copy)]
pub enum Advice {
    KeepOutOfCoreDumps = 16,
    ZeroInChildren = 18,
    CheckReadable = 22,
    AllocateNow = 23,
}

pub fn advise(start: usize, bytes: usize, advice: Advice) -> Result<usize, Errno> {
    // SAFETY: none of these changes what this process reads at the addresses.
    unsafe { syscall!(MADVISE, start, bytes, advice) }
}

/// Whether the word at `address` can be read without a fault.
pub fn is_readable(address: usize) -> bool {
    // SAFETY: the kernel reads the new mask, then rejects the request as invalid.
    unsafe { syscall!(SIGPROCMASK, -1isize, address, 0, 8) != Err(Errno::FAULT) }
}

/// Some bytes, less than a page, of the code that this thread is running.
pub fn code_at<const N: usize>(pc: u64) -> Option<[u8; N]> {
    let words = [pc as usize & !7, (pc as usize).wrapping_add(N - 1) & !7];
    // SAFETY: both ends were just probed, and code is not unmapped under a thread that runs it.
    words.into_iter().all(is_readable).then(|| unsafe { (pc as *const [u8; N]).read() })
}

/// A signal's place in a mask.
pub const fn bit(signal: i32) -> u64 {
    1u64.wrapping_shl(signal.wrapping_sub(1) as u32)
}

pub const SIGNAL_BIT: u64 = bit(SIGNAL);
pub const BLOCK: i32 = 0;
pub const UNBLOCK: i32 = 1;
pub const SET_MASK: i32 = 2;

/// Changes the thread's signal mask, and returns the one before.
pub fn change_mask(how: i32, mask: u64) -> u64 {
    let mut before = 0u64;
    // SAFETY: both masks have the stated size.
    let _ = unsafe { syscall!(SIGPROCMASK, how, &raw const mask, &raw mut before, 8) };
    before
}

/// Takes a sampling signal that is blocked and waits for this thread, if there is one.
pub fn discard_sampling_signal() {
    let (set, no_time) = (SIGNAL_BIT, [0u64; 2]);
    // SAFETY: these have the layouts of a mask of the stated size, and of a `timespec`.
    let _ = unsafe { syscall!(SIGTIMEDWAIT, &raw const set, 0, &raw const no_time, 8) };
}

/// The blocked signals that wait for this thread or its process.
pub fn pending_signals() -> u64 {
    let mut pending = 0u64;
    // SAFETY: the mask has the stated size.
    let _ = unsafe { syscall!(SIGPENDING, &raw mut pending, 8) };
    pending
}

/// Holds back every signal while it lives, so that no handler finds a change half made.
pub struct SignalsBlocked {
    restore: u64,
}

impl SignalsBlocked {
    pub fn new() -> Self {
        Self { restore: change_mask(SET_MASK, u64::MAX) }
    }

    /// For our signal handler, during which every signal is blocked or put off.
    pub fn in_handler() -> &'static Self {
        static BY_KERNEL: SignalsBlocked = SignalsBlocked { restore: 0 };
        &BY_KERNEL
    }

    /// Leaves the sampling signal unblocked afterwards, and tells whether it was blocked.
    pub fn admit_sampling(&mut self) -> bool {
        let was_blocked = self.restore & SIGNAL_BIT != 0;
        self.restore &= !SIGNAL_BIT;
        was_blocked
    }
}

impl Drop for SignalsBlocked {
    fn drop(&mut self) {
        change_mask(SET_MASK, self.restore);
    }
}

pub const WITH_INFO: u64 = 4;
pub const WITH_RESTORER: u64 = 0x0400_0000;
pub const ON_ALTERNATE_STACK: u64 = 0x0800_0000;
pub const RESTART: u64 = 0x1000_0000;
pub const ONCE: u64 = 0x8000_0000;

/// The kernel's `sigaction`, which is not libc's.
#[repr(C)]
#[derive(Default)]
pub struct KernelAction {
    pub handler: usize,
    pub flags: u64,
    pub restorer: usize,
    pub mask: u64,
}

pub fn action(signal: i32) -> KernelAction {
    let mut action = KernelAction::default();
    // SAFETY: it has the kernel's layout.
    let _ = unsafe { syscall!(SIGACTION, signal, 0, &raw mut action, 8) };
    action
}

/// Sets the action for the sampling signal, and returns the one before.
///
/// # Safety
/// The action's functions must be fit for its flags.
pub unsafe fn set_sampling_action(action: &KernelAction) -> KernelAction {
    let mut before = KernelAction::default();
    // SAFETY: both have the kernel's layout, and the caller vouches for the handler.
    let _ = unsafe { syscall!(SIGACTION, SIGNAL, &raw const *action, &raw mut before, 8) };
    before
}

/// A `stack_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct SignalStack {
    pub low: usize,
    pub flags: i32,
    pub bytes: usize,
}

impl SignalStack {
    pub fn top(self) -> usize {
        self.low.wrapping_add(self.bytes)
    }

    pub fn holds(self, sp: usize) -> bool {
        sp > self.low && sp <= self.top()
    }
}

/// Sets the thread's alternate stack, and returns the one before.
///
/// # Safety
/// The stack must outlive the thread.
pub unsafe fn set_signal_stack(stack: SignalStack) -> Option<SignalStack> {
    let mut before = SignalStack::default();
    // SAFETY: both have the kernel's layout, and the caller vouches for the memory.
    unsafe { syscall!(SIGALTSTACK, &raw const stack, &raw mut before) }.ok().map(|_| before)
}
