//! Signs, in a file's imports and machine code, that only diagnosis looks for.

use object::read::elf::{ElfFile, FileHeader};
use object::{Architecture, Object, ObjectSymbol, elf};
use rustc_hash::FxHashSet;

use super::facts::MAX_LIBRARIES;
use super::image::Image;
use super::{clones, names};
use crate::code::x86;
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

    /// The symbols, without clone suffixes, of the functions to which the one at `entry` jumps.
    pub fn jumps_out_of(&self, entry: LinkAddr) -> FxHashSet<&str> {
        let Some(function) = self.function_at(entry) else { return FxHashSet::default() };
        let (code, start) = (self.code_of(function), self.functions()[function].addresses.start);
        let symbol = |target: u64| {
            let reached = &self.functions()[self.function_at(LinkAddr(target))?];
            let name = reached.symbol.strip_suffix("@plt").unwrap_or(&reached.symbol);
            (reached.addresses.start == target).then(|| clones::split(name).base)
        };
        self.processor().jump_targets(code, start).into_iter().filter_map(symbol).collect()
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
            (judged + 1, naive + usize::from(x86::looks_unoptimised(self.code_of(index))))
        });
        self.machine() == Architecture::X86_64 && judged > 0 && naive * 10 >= judged * 7
    }
}

fn needed<Elf: FileHeader>(file: &ElfFile<'_, Elf>) -> Vec<String> {
    let Ok(table) = file.elf_dynamic_table() else { return Vec::new() };
    let entries = table.iter().filter(|entry| entry.tag == elf::DT_NEEDED).take(MAX_LIBRARIES);
    entries.filter_map(|entry| Some(names::text(table.string(entry).ok()?).into_owned())).collect()
}
