//! A process that asks to be traced. Its tracer would see every sample as a stop.

use core::ffi::{c_int, c_long};

use crate::state::{process, thread};
use crate::system::sys::SignalsBlocked;

const TRACE_ME: c_int = 0;

wrappers! {
    fn ptrace(request: c_int, pid: c_int, address: usize, data: usize) -> c_long {
        let Some(thread) = thread::current().filter(|_| request == TRACE_ME && process::owns_its_memory()) else {
            return real::ptrace(request, pid, address, data);
        };
        let _signals = SignalsBlocked::new();
        let result = real::ptrace(request, pid, address, data);
        if result == 0 {
            thread.timers.stop();
            crate::system::sys::discard_sampling_signal();
        }
        result
    }
}
