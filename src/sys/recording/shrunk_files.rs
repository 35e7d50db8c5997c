//! Surviving a mapped file that the program has cut short, as `cp` does to a program that it replaces.

use libc::{c_int, c_void, siginfo_t};

/// From now on, what lies past the end of a mapped file reads as zeros, and raises no SIGBUS.
pub fn read_shrunk_files_as_zeros() {
    // SAFETY: all zero is a valid `sigaction`, and the handler takes the arguments of `SA_SIGINFO`.
    unsafe {
        let mut action = std::mem::zeroed::<libc::sigaction>();
        action.sa_sigaction = replace_page as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &raw const action, std::ptr::null_mut());
    }
}

extern "C" fn replace_page(_: c_int, info: &siginfo_t, _: *mut c_void) {
    const FLAGS: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
    let page_bytes = rustix::param::page_size();
    // SAFETY: the page that faulted has nothing behind it, so nothing is lost by replacing it. Any
    // other SIGBUS takes its default course.
    unsafe {
        let errno = *libc::__errno_location();
        let page = info.si_addr().map_addr(|address| address - address % page_bytes);
        if info.si_code != libc::BUS_ADRERR
            || libc::mmap(page, page_bytes, libc::PROT_READ, FLAGS, -1, 0) != page
        {
            libc::signal(libc::SIGBUS, libc::SIG_DFL);
            libc::raise(libc::SIGBUS);
        }
        *libc::__errno_location() = errno;
    }
}
