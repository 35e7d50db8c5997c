//! Telling whether a thread entered the kernel by asking for it.

use super::Processor;

impl Processor {
    /// Whether the instruction that ends `before` or starts `after` is a system call. A thread resumes
    /// after the call or, if the kernel has it start again, at it. `None` if there is no telling.
    pub fn is_at_system_call(self, before: &[u8], after: &[u8]) -> Option<bool> {
        let calls: &[&[u8]] = match self {
            // `syscall` and `int $0x80`
            _ if self.is_x86() => &[&[0x0f, 0x05], &[0xcd, 0x80]],
            // `svc #0`
            _ if self.is_aarch64() => &[&[0x01, 0x00, 0x00, 0xd4]],
            _ => return None,
        };
        (!after.is_empty())
            .then(|| calls.iter().any(|call| before.ends_with(call) || after.starts_with(call)))
    }
}
