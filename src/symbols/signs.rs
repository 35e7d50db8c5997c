//! Signs, in a file's imports and machine code, that only diagnosis looks for.

use object::read::elf::{ElfFile, FileHeader};
use object::{Architecture, Object, ObjectSymbol, elf};
use rustc_hash::FxHashSet;

use super::facts::MAX_LIBRARIES;
use super::image::Image;
use super::{clones, names};
use crate::profile::LinkAddr;

/// Enough to tell how a program of any size was compiled.
const MAX_FUNCTIONS_TO_JUDGE: usize = 500;
/// The start-up code that every program gets ready-made, where its names have no leading underscore.
const START_UP: [&str; 4] = ["frame_dummy", "register_tm_clones", "deregister_tm_clones", "atexit"];

impl Image {
    /// The shared libraries that it names.
    pub fn needed_libraries(&self) -> Vec<String> {
        match self.object() {
            Some(object::File::Elf32(file)) => needed(&file),
            Some(object::File::Elf64(file)) => needed(&file),
            _ => Vec::new(),
        }
    }

    /// Whether it takes one of these symbols from a shared library.
    pub fn imports(&self, names: &[&str]) -> bool {
        self.object().is_some_and(|object| {
            let mut imports = object.dynamic_symbols().filter(|symbol| symbol.is_undefined());
            imports.any(|symbol| symbol.name().is_ok_and(|name| names.contains(&name)))
        })
    }

    /// Whether it imports or defines one of these symbols.
    pub fn refers_to(&self, names: &[&str]) -> bool {
        self.imports(names)
            || self.symbols().iter().any(|symbol| names.iter().any(|name| name.as_bytes() == symbol.name))
    }

    /// Whether it starts through a C library like glibc, as a bare-metal image does not.
    pub fn is_hosted(&self) -> bool {
        self.refers_to(&["__libc_start_main"])
    }

    /// Whether it was linked with the flags of `arcprof link-flags`.
    pub fn holds_runtime(&self) -> bool {
        self.has_symbol_with(b"arcprof_runtime")
    }

    /// Whether it is a static program that lacks the runtime, which cannot be preloaded into it.
    pub fn needs_relinking(&self) -> bool {
        self.facts().is_static && self.is_hosted() && !self.holds_runtime()
    }

    /// Whether it has Rust's start-up code, `std::rt`.
    pub fn is_rust(&self) -> bool {
        self.has_symbol_with(b"3std2rt")
    }

    fn has_symbol_with(&self, part: &[u8]) -> bool {
        self.symbols().iter().any(|symbol| symbol.name.windows(part.len()).any(|window| window == part))
    }

    fn code_of(&self, function: usize) -> &[u8] {
        let addresses = &self.functions()[function].addresses;
        let code = self.code_from(addresses.start);
        code.get(..(addresses.end - addresses.start) as usize).unwrap_or(code)
    }

    /// The symbols, without clone suffixes, of the functions to which the one at `entry` seems to
    /// jump. On x86 every byte is tried, so a rare one is the middle of another instruction.
    pub fn jumps_out_of(&self, entry: LinkAddr) -> FxHashSet<&str> {
        let Some(function) = self.function_at(entry) else { return FxHashSet::default() };
        let (code, start) = (self.code_of(function), self.functions()[function].addresses.start);
        let symbol = |at: usize| {
            let target = start.wrapping_add(at as u64).wrapping_add_signed(self.jump(&code[at..], at)?);
            let reached = &self.functions()[self.function_at(LinkAddr(target))?];
            let name = reached.symbol.strip_suffix("@plt").unwrap_or(&reached.symbol);
            (reached.addresses.start == target).then(|| clones::split(name).base)
        };
        (0..code.len()).filter_map(symbol).collect()
    }

    /// How far the direct jump at the start of `code`, `offset` bytes into its function, goes.
    fn jump(&self, code: &[u8], offset: usize) -> Option<i64> {
        let long = |bytes: &[u8]| bytes.first_chunk().map(|&bytes| i32::from_le_bytes(bytes));
        match (self.machine(), code) {
            (Architecture::X86_64 | Architecture::I386, _) => match code {
                [0xe9, rest @ ..] => Some(5 + i64::from(long(rest)?)),
                [0x0f, 0x80..=0x8f, rest @ ..] => Some(6 + i64::from(long(rest)?)),
                [0xeb, distance, ..] => Some(2 + i64::from(distance.cast_signed())),
                _ => None,
            },
            (Architecture::Aarch64, _) if offset.is_multiple_of(4) => {
                long(code).filter(|word| word >> 26 == 0b101).map(|word| i64::from(word << 6 >> 4))
            }
            _ => None,
        }
    }

    /// Whether nearly all its functions have the habits of -O0. This is for programs without DWARF.
    pub(super) fn looks_unoptimised(&self) -> bool {
        let is_users = |&index: &usize| {
            let symbol = &*self.functions()[index].symbol;
            let is_reserved =
                symbol.starts_with(['_', '.']) && !symbol.starts_with("_Z") && !symbol.contains("_MOD_");
            !is_reserved && !symbol.ends_with("@plt") && !START_UP.contains(&symbol)
        };
        let count = self.functions().len();
        let sample = (0..count).step_by(count / MAX_FUNCTIONS_TO_JUDGE + 1).filter(is_users);
        let (judged, naive) = sample.fold((0, 0), |(judged, naive), index| {
            (judged + 1, naive + usize::from(is_naive_x86(self.code_of(index))))
        });
        self.machine() == Architecture::X86_64 && judged > 0 && naive * 10 >= judged * 7
    }
}

/// Whether x86-64 code keeps its variables in its frame though it has registers to spare.
fn is_naive_x86(code: &[u8]) -> bool {
    let start = |bytes: usize| &code[..code.len().min(bytes)];
    // nop, then leave or pop %rbp, then ret.
    let has_idle_end = matches!(code, [.., 0x90, 0xc9 | 0x5d, 0xc3]);
    // A push of one of %r12 to %r15.
    let needs_registers = start(24).windows(2).any(|bytes| matches!(bytes, [0x41, 0x54..=0x57]));
    // A store of %rdi or %xmm0 relative to %rbp.
    let stores_argument =
        start(32).windows(3).any(|bytes| matches!(bytes, [0x89, 0x7d | 0xbd, _] | [0x0f, 0x11, 0x45]));
    // A store of a constant relative to %rbp, then a jump: the start of a `for` loop.
    let loops_in_memory = code.windows(8).any(|bytes| matches!(bytes, [0xc7, 0x45, .., 0xeb | 0xe9]));
    has_idle_end || !needs_registers && (stores_argument || loops_in_memory)
}

fn needed<Elf: FileHeader>(file: &ElfFile<'_, Elf>) -> Vec<String> {
    let Ok(table) = file.elf_dynamic_table() else { return Vec::new() };
    let entries = table.iter().filter(|entry| entry.tag == elf::DT_NEEDED).take(MAX_LIBRARIES);
    entries.filter_map(|entry| Some(names::text(table.string(entry).ok()?).into_owned())).collect()
}
