//! The functions that instrumented code calls on every entry.
//!
//! They run before the function has looked at its arguments, so they may change only r11 and the
//! flags: rax counts vector arguments, and r10 is live in prologues that realign the stack.

use core::arch::naked_asm;

use crate::measure::arcs::{self, NEXT_ENTER_HOOK};
use crate::state::keys;

/// Loads the offset of the thread's block into rcx. An ifunc resolver can call a hook too early for
/// that. The offset is zero until the loader has relocated us, and the hook then does nothing.
#[cfg(not(static_link))]
macro_rules! load_local_offset {
    () => {
        "mov rcx, [rip + arcprof_local@gottpoff]; jrcxz 3f"
    };
}

/// A static program runs its resolvers before it has any thread-local storage, and there the linker
/// would make the offset a constant. So it is a variable, and while it is zero the slow path decides.
#[cfg(static_link)]
macro_rules! load_local_offset {
    () => {
        "mov rcx, [rip + arcprof_local_offset]; jrcxz 4f"
    };
}

#[cfg(static_link)]
#[unsafe(export_name = "arcprof_local_offset")]
static LOCAL_OFFSET: core::sync::atomic::AtomicUsize = core::sync::atomic::AtomicUsize::new(0);

/// Whether there is thread-local storage yet. Once there is, the hooks' fast path is opened.
#[cfg(static_link)]
pub fn find_local_block() -> bool {
    use core::sync::atomic::Ordering::Relaxed;

    use crate::system::arch;

    const ARCH_PRCTL: usize = 158;
    const GET_FS: usize = 0x1003;
    if LOCAL_OFFSET.load(Relaxed) == 0 {
        let mut thread_pointer = 0usize;
        // SAFETY: the kernel writes one word.
        unsafe {
            arch::syscall(ARCH_PRCTL, [GET_FS, (&raw mut thread_pointer).expose_provenance(), 0, 0, 0, 0])
        };
        if thread_pointer == 0 {
            return false;
        }
        LOCAL_OFFSET.store(arch::local_block().wrapping_sub(thread_pointer), Relaxed);
    }
    true
}

/// A hook. `$site` loads the callee's return address into r11, `$function` gives what
/// `-finstrument-functions` named, `$mix` adds that to r11, and `$leave` ends the hook.
///
/// With rax and rcx pushed, the hook's return address is at `rsp + 16`. rax holds the key, and r11
/// the counter's address relative to fs.
macro_rules! hook {
    (site: $site:expr, function: $function:expr, mix: $mix:expr, leave: $leave:expr, $($operands:tt)*) => {
        naked_asm!(
            ".cfi_startproc",
            ".p2align 6",
            "push rax; .cfi_adjust_cfa_offset 8",
            "push rcx; .cfi_adjust_cfa_offset 8",
            load_local_offset!(),
            $site,
            $mix,
            "imul r11, [rip + {multiplier}]",
            "add r11, [rsp + 16]",
            "mov rax, r11",
            "and r11, fs:[rcx + 8]",
            "add r11, fs:[rcx]",
            "cmp rax, fs:[r11]",
            "jne 4f",
            "2: inc qword ptr fs:[r11 + 8]",
            "3: pop rcx; .cfi_adjust_cfa_offset -8",
            "pop rax; .cfi_adjust_cfa_offset -8",
            $leave,
            // Search on to an unused counter, once around at most, with the distance in the red
            // zone. The mask is read before the address each time, so that it fits even if a signal
            // handler has changed tables.
            ".cfi_adjust_cfa_offset 16",
            "4: jrcxz 7f",
            "mov qword ptr [rsp - 8], 0",
            "6: cmp qword ptr fs:[r11], 0; je 7f",
            "mov r11, [rsp - 8]; add r11, 16; mov [rsp - 8], r11",
            "cmp r11, fs:[rcx + 8]; ja 7f",
            "add r11, rax",
            "and r11, fs:[rcx + 8]",
            "add r11, fs:[rcx]",
            "cmp rax, fs:[r11]; jne 6b",
            "jmp 2b",
            "7:",
            $site,
            concat!("mov rax, ", $function),
            "call {slow_path}",
            "jmp 3b",
            ".cfi_endproc",
            multiplier = sym keys::MULTIPLIER,
            slow_path = sym slow_path,
            $($operands)*
        )
    };
}

/// Called by `-pg` code after it has set up its frame.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn mcount() {
    hook!(site: "mov r11, [rbp + 8]", function: "0", mix: "", leave: "ret",)
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn _mcount() {
    hook!(site: "mov r11, [rbp + 8]", function: "0", mix: "", leave: "ret",)
}

/// Called by `-pg -mfentry` code as its first instruction. A nested function pushes r10 first, and
/// pops it just after the call: its return address is one word further up.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __fentry__() {
    hook!(
        site: "mov r11, [rsp + 16]; cmp word ptr [r11], 0x5a41; mov r11, [rsp + 24]; cmove r11, [rsp + 32]",
        function: "0",
        mix: "",
        leave: "ret",
    )
}

/// Called by `-finstrument-functions` code. Another library's hook of this name still runs.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __cyg_profile_func_enter(function: usize, site: usize) {
    hook!(
        site: "mov r11, rsi",
        function: "rdi",
        mix: "imul rax, rdi, {factor}; add r11, rax",
        leave: "mov r11, [rip + {next}]; test r11, r11; jz 5f; jmp r11; 5: ret",
        factor = const crate::protocol::FUNCTION_FACTOR,
        next = sym NEXT_ENTER_HOOK,
    )
}

/// Saves the other registers that Rust code may change, and calls `arcs::count`. The site is in r11
/// and the function in rax.
///
/// The runtime is compiled without AVX, so the upper halves of the vector registers are safe.
#[unsafe(naked)]
unsafe extern "C" fn slow_path() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbp, 0",
        "mov rbp, rsp; .cfi_def_cfa_register rbp",
        "push rdx; push rsi; push rdi; push r8; push r9; push r10",
        "sub rsp, 256; and rsp, -16",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r11; mov rsi, [rbp + 32]; mov rdx, rax",
        "call {count}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "lea rsp, [rbp - 48]",
        "pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx",
        "pop rbp; .cfi_def_cfa rsp, 8; .cfi_restore rbp",
        "ret",
        ".cfi_endproc",
        count = sym arcs::count,
    )
}
