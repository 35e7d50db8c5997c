//! What the process may do, and what it still may after `exec`.

use core::ffi::CStr;

use super::sys::{CURRENT_FOLDER, FileStatus, syscall};

/// The capability `CAP_SYS_PTRACE`.
pub const DEBUG_ANY_PROCESS: usize = 19;

/// The real and the effective id, of the user and then of the group.
fn ids() -> [[u32; 2]; 2] {
    // SAFETY: the calls take no arguments.
    let ids = unsafe { [[syscall!(GETUID), syscall!(GETEUID)], [syscall!(GETGID), syscall!(GETEGID)]] };
    ids.map(|pair| pair.map(|id| id.unwrap_or(0) as u32))
}

/// The answer to a question for `prctl`; 0 if the kernel does not know it.
fn ask(question: usize, first: usize, second: usize) -> usize {
    // SAFETY: the questions of this file take no pointers, and change nothing.
    unsafe { syscall!(PRCTL, question, first, second) }.unwrap_or(0)
}

/// Whether the next program's loader will be in its secure mode, in which it preloads nothing.
pub fn runs_as_another() -> bool {
    ids().iter().any(|[real, effective]| real != effective)
}

/// Whether running this file would put the loader in that mode.
pub fn would_raise(file: FileStatus) -> bool {
    const SET_USER: u32 = 0o4000;
    const SET_GROUP: u32 = 0o2010;
    const NO_NEW_PRIVILEGES: usize = 39;
    let has = |bits| file.mode & bits == bits;
    (has(SET_USER) && file.user != ids()[0][0] || has(SET_GROUP) && file.group != ids()[1][0])
        && ask(NO_NEW_PRIVILEGES, 0, 0) == 0
}

/// The kernel answers this without the capabilities that a user other than root has kept.
pub fn real_user_can_read(path: &CStr) -> bool {
    const READ: usize = 4;
    // SAFETY: the path ends in a NUL.
    unsafe { syscall!(FACCESSAT, CURRENT_FOLDER, path.as_ptr(), READ) }.is_ok()
}

/// Whether an ordinary program that is started now will have a capability.
pub fn survives_exec(capability: usize) -> bool {
    const IN_BOUNDING_SET: usize = 23;
    const SECURE_BITS: usize = 27;
    const ROOT_IS_ORDINARY: usize = 1;
    const AMBIENT: usize = 47;
    const IS_SET: usize = 1;
    if ids()[0][0] == 0 && ask(SECURE_BITS, 0, 0) & ROOT_IS_ORDINARY == 0 {
        ask(IN_BOUNDING_SET, capability, 0) != 0
    } else {
        ask(AMBIENT, IS_SET, capability) != 0
    }
}
