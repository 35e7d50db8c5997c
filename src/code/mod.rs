//! Machine code: decoding it, and finding its calls, stubs and prologues. All of it works on bytes,
//! for any host, and opens no file.

pub mod aarch64;
mod listing;
mod others;
#[cfg(not(analyzer_only))]
pub mod patch;
mod references;
mod system_call;
// Only an x86-64 host unwinds such code.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub mod x86;

use object::Architecture;

use self::x86::Mode;

/// A call whose target is in the instruction itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DirectCall {
    pub target: u64,
    /// The address that the call returns to.
    pub returns_to: u64,
}

/// The processor that some code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    pub architecture: Architecture,
    pub big_endian: bool,
}

impl Processor {
    /// No call that a compiler writes is longer, in bytes.
    pub const LONGEST_CALL: usize = 8;

    fn x86_mode(self) -> Option<Mode> {
        match self.architecture {
            Architecture::X86_64 | Architecture::X86_64_X32 => Some(Mode::Bits64),
            Architecture::I386 => Some(Mode::Bits32),
            _ => None,
        }
    }

    pub fn is_x86(self) -> bool {
        self.x86_mode().is_some()
    }

    fn is_aarch64(self) -> bool {
        self.architecture == Architecture::Aarch64
    }

    /// The alignment of instructions, if `direct_call` knows this processor.
    pub fn call_alignment(self) -> Option<usize> {
        if self.is_x86() {
            Some(1)
        } else {
            (self.is_aarch64() || others::has_known_calls(self)).then_some(4)
        }
    }

    /// The call that `code`, which lies at `address`, starts with. On AArch64 a jump counts too, since
    /// it may be a tail call. On x86 the bytes may be the middle of something else, so check the target.
    pub fn direct_call(self, code: &[u8], address: u64) -> Option<DirectCall> {
        match self.x86_mode() {
            Some(_) => x86::direct_call(code, address),
            None if self.is_aarch64() => aarch64::direct_call(code, address),
            None => others::direct_call(self, code, address),
        }
    }

    /// Whether `code` starts with a MIPS call through a register, which is how position-independent
    /// code for that processor makes all its calls.
    pub fn is_register_call(self, code: &[u8]) -> bool {
        others::is_mips_register_call(self, code)
    }

    /// Whether the last instruction of `code` can be a call of any kind; `None` if this processor is
    /// not known.
    pub fn ends_in_call(self, code: &[u8]) -> Option<bool> {
        match self.x86_mode() {
            Some(mode) => Some(x86::ends_in_call(mode, code)),
            None => self.is_aarch64().then(|| aarch64::ends_in_call(code)),
        }
    }

    /// Whether `code` is where a Linux signal handler returns to.
    pub fn returns_from_signal(self, code: &[u8]) -> bool {
        match self.x86_mode() {
            Some(mode) => mode == Mode::Bits64 && x86::returns_from_signal(code),
            None => self.is_aarch64() && aarch64::returns_from_signal(code),
        }
    }

    /// Whether `code` starts by fetching the next context from where `makecontext` leaves it: in a
    /// register that a function which is called could not read first.
    pub fn can_end_coroutine(self, code: &[u8]) -> bool {
        match self.x86_mode() {
            Some(mode) => x86::frame::starts_by_switching_stacks(mode, code),
            None => self.is_aarch64() && aarch64::starts_by_reading_x19(code),
        }
    }

    /// Where the direct jumps of a function go. Its `body` lies at `address`.
    pub fn jump_targets(self, body: &[u8], address: u64) -> Vec<u64> {
        match self.x86_mode() {
            Some(mode) => x86::jump_targets(mode, body, address).collect(),
            None if self.is_aarch64() => aarch64::jump_targets(body, address).collect(),
            None => Vec::new(),
        }
    }

    /// The slot of the global offset table through which a linker's stub jumps, if such a stub starts
    /// at `address`. 32-bit x86 code finds its slots from `table`, the address of that table.
    pub fn stub_slot(self, code: &[u8], address: u64, table: u64) -> Option<u64> {
        match self.x86_mode() {
            Some(mode) => x86::stub_slot(mode, code, address, table),
            None if self.is_aarch64() => aarch64::stub_slot(code, address),
            None => others::stub_slot(self, code, address),
        }
    }
}
