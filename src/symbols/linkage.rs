//! How a file was linked: what kind of file it is, and what it takes from libraries.

use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::read::pe::PeFile64;
use object::{LittleEndian, Object, ObjectKind, ObjectSymbol, elf};

use super::image::Image;
use super::{hooks, names};

const PROFILING_STARTS: [&[u8]; 3] = [b"__monstartup", b"monstartup", b"_monstartup"];
const THREAD_STARTS: [&[u8]; 5] = [
    b"pthread_create",
    b"thrd_create",
    b"GOMP_parallel",
    b"__kmpc_fork_call",
    b"_ZNSt6thread15_M_start_thread",
];
const CYGWIN_LIBRARIES: [&[u8]; 2] = [b"cygwin1.dll", b"msys-2.0.dll"];
/// No more of the libraries that a program names are looked at.
const MAX_LIBRARIES: usize = 256;

#[derive(Clone, Copy, Debug, Default)]
pub struct Linkage {
    /// A program, as opposed to a library.
    pub is_executable: bool,
    /// A program that runs without the dynamic loader.
    pub is_static: bool,
    /// A program that can be loaded at any address.
    pub is_position_independent: bool,
    /// Whether some of its code was compiled with `-pg` or `-finstrument-functions`.
    pub calls_hook: bool,
    /// Whether it was linked with `-pg`, and so starts the C library's profiler.
    pub linked_with_pg: bool,
    /// Whether it refers to a function that starts threads.
    pub uses_threads: bool,
}

impl Linkage {
    pub(super) fn of(image: &Image) -> Self {
        let Some(object) = image.object() else { return Self::default() };
        let (has_loader, is_pie) = match &object {
            object::File::Elf32(file) => loading(file),
            object::File::Elf64(file) => loading(file),
            _ => (true, false),
        };
        let is_executable = object.kind() == ObjectKind::Executable || is_pie;
        let mut linkage = Self {
            is_executable,
            is_static: is_executable && !has_loader,
            is_position_independent: is_pie,
            ..Self::default()
        };
        // The C library defines all of these without using them; a program holds only what it uses.
        for symbol in object.dynamic_symbols().filter(|symbol| symbol.is_undefined()) {
            linkage.note(symbol.name_bytes().unwrap_or_default());
        }
        if is_executable {
            for symbol in image.symbols() {
                linkage.note(symbol.name);
            }
        }
        linkage
    }

    fn note(&mut self, symbol: &[u8]) {
        self.calls_hook |= hooks::ON_ENTRY.iter().any(|hook| hook.as_bytes() == symbol);
        self.linked_with_pg |= PROFILING_STARTS.contains(&symbol);
        self.uses_threads |= THREAD_STARTS.iter().any(|start| symbol.starts_with(start));
    }
}

/// Whether the file names a dynamic loader, and whether it is a position-independent program.
fn loading<Elf: FileHeader>(file: &ElfFile<'_, Elf>) -> (bool, bool) {
    use object::read::elf::Dyn;
    let (endian, headers) = (file.endian(), file.elf_program_headers());
    let has_loader = headers.iter().any(|header| header.p_type(endian) == elf::PT_INTERP);
    let dynamic = headers.iter().find_map(|header| header.dynamic(endian, file.data()).ok()?);
    let value = |tag: i64| {
        let entry = dynamic?.iter().find(|entry| entry.d_tag(endian).into() == tag)?;
        Some::<u64>(entry.d_val(endian).into())
    };
    // Older linkers do not set the flag; the C library names a loader too, but has a library's name.
    let is_pie = value(elf::DT_FLAGS_1).is_some_and(|flags| flags & u64::from(elf::DF_1_PIE) != 0)
        || has_loader && file.kind() == ObjectKind::Dynamic && value(elf::DT_SONAME).is_none();
    (has_loader, is_pie)
}

fn uses_cygwin(file: &PeFile64<'_>) -> Option<bool> {
    let table = file.import_table().ok()??;
    let mut descriptors = table.descriptors().ok()?;
    let mut libraries =
        std::iter::from_fn(|| table.name(descriptors.next().ok()??.name.get(LittleEndian)).ok())
            .take(MAX_LIBRARIES);
    Some(libraries.any(|name| CYGWIN_LIBRARIES.iter().any(|cygwin| name.eq_ignore_ascii_case(cygwin))))
}

impl Image {
    /// Whether it is an object file, which has yet to be linked.
    pub(super) fn is_relocatable(&self) -> bool {
        self.object().is_some_and(|object| object.kind() == ObjectKind::Relocatable)
    }

    /// Whether C's `long` is narrower than an address, as in 64-bit Windows outside Cygwin.
    pub fn has_narrow_long(&self) -> bool {
        matches!(self.object(), Some(object::File::Pe64(file)) if uses_cygwin(&file) != Some(true))
    }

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
}

fn needed<Elf: FileHeader>(file: &ElfFile<'_, Elf>) -> Vec<String> {
    let Ok(table) = file.elf_dynamic_table() else { return Vec::new() };
    let entries = table.iter().filter(|entry| entry.tag == elf::DT_NEEDED).take(MAX_LIBRARIES);
    entries.filter_map(|entry| Some(names::text(table.string(entry).ok()?).into_owned())).collect()
}
