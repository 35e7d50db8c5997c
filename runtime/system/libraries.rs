//! Finding symbols in the libraries that are loaded, from the list that the loader keeps for debuggers.
//!
//! `dlsym` cannot serve. Before glibc 2.34 it is in a library that the program may not have, and that
//! we cannot ask for: a program that brings its own C library would get the system's copy.

use core::ffi::{CStr, c_char};

use super::imports;

/// The public part of a `link_map`. musl's record begins in the same way.
#[repr(C)]
pub struct Library {
    bias: usize,
    _name: *const c_char,
    pub dynamic: *const [usize; 2],
    pub next: *const Library,
}

/// An `Elf64_Sym`.
#[repr(C)]
pub struct Symbol {
    name: u32,
    kind: u8,
    _visibility: u8,
    section: u16,
    /// The address, less the library's bias.
    pub value: usize,
    _size: usize,
}

/// Which of a name's definitions is meant.
#[derive(Clone, Copy)]
pub enum Version {
    /// The one that a program linked today gets.
    Default,
    /// The one of the library's first release.
    #[cfg(target_arch = "x86_64")]
    First,
}

/// Tags of the dynamic section.
mod tag {
    pub const NEEDED: usize = 1;
    pub const HASH: usize = 4;
    pub const STRINGS: usize = 5;
    pub const SYMBOLS: usize = 6;
    pub const STRINGS_BYTES: usize = 10;
    pub const GNU_HASH: usize = 0x6fff_fef5;
    pub const VERSIONS: usize = 0x6fff_fff0;
}

/// In the order in which the loader searches them, the executable first.
///
/// # Safety
/// No library may be unloaded while this is in use.
pub unsafe fn all() -> impl Iterator<Item = &'static Library> {
    // SAFETY: each import is null or what its name says, and the list is the second word of an `r_debug`.
    unsafe {
        let of_musl = || (imports::_dl_debug_addr() as *const usize).as_ref().copied();
        let debug = Some(imports::_r_debug()).filter(|&address| address != 0).or_else(of_musl);
        let first = debug.and_then(|debug| (debug as *const [*const Library; 2]).as_ref()?[1].as_ref());
        core::iter::successors(first, |library| library.next.as_ref())
    }
}

unsafe extern "C" {
    static __ehdr_start: u8;
    static _DYNAMIC: [usize; 2];
}

/// Whether an instruction is in our own library. Linkers put its code between these two symbols.
pub fn ours_holds(address: usize) -> bool {
    ((&raw const __ehdr_start).addr()..(&raw const _DYNAMIC).addr()).contains(&address)
}

/// Those whose definitions ours hide.
///
/// # Safety
/// As for `all`.
pub unsafe fn after_ours() -> impl Iterator<Item = &'static Library> {
    // SAFETY: the caller's promise is the same.
    unsafe { all() }.skip_while(|library| library.dynamic != &raw const _DYNAMIC).skip(1)
}

impl Library {
    /// The value of a tag in its dynamic section.
    pub fn entry(&self, tag: usize) -> Option<usize> {
        // SAFETY: the section ends with a tag of 0.
        let entries = (0..).map(|index| unsafe { *self.dynamic.add(index) });
        entries.take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|entry| entry[1])
    }

    /// glibc adds the bias to these entries if it can write to them, and musl never does.
    fn table<T>(&self, tag: usize) -> Option<*const T> {
        let address = self.entry(tag)?;
        Some(if address < self.bias { address.wrapping_add(self.bias) } else { address } as *const T)
    }

    pub fn bias(&self) -> usize {
        self.bias
    }

    pub fn needs_libraries(&self) -> bool {
        self.entry(tag::NEEDED).is_some()
    }

    /// Whether `name` is among the names of its symbols, defined or not.
    pub fn mentions(&self, name: &CStr) -> bool {
        let Some((start, bytes)) = self.table(tag::STRINGS).zip(self.entry(tag::STRINGS_BYTES)) else {
            return false;
        };
        // SAFETY: the loader has mapped the table.
        let strings: &[u8] = unsafe { core::slice::from_raw_parts(start, bytes) };
        strings.split(|&byte| byte == 0).any(|string| string == name.to_bytes())
    }

    /// Shows `visit` each definition of `name` with its version's index, until it returns something.
    pub fn find<T>(&self, name: &CStr, mut visit: impl FnMut(&Symbol, u16) -> Option<T>) -> Option<T> {
        const UNVERSIONED: u16 = 1;
        let (symbols, strings) = (self.table::<Symbol>(tag::SYMBOLS)?, self.table::<c_char>(tag::STRINGS)?);
        let versions = self.table::<u16>(tag::VERSIONS);
        // SAFETY: the loader searches the same tables with the same indices.
        self.find_in_chain(name.to_bytes(), &mut |index| unsafe {
            let symbol = &*symbols.add(index);
            if symbol.section == 0 || CStr::from_ptr(strings.add(symbol.name as usize)) != name {
                return None;
            }
            visit(symbol, versions.map_or(UNVERSIONED, |versions| *versions.add(index)))
        })
    }

    /// Shows `visit` the index of each symbol that shares a bucket of the hash table with `name`.
    fn find_in_chain<T>(&self, name: &[u8], visit: &mut dyn FnMut(usize) -> Option<T>) -> Option<T> {
        // SAFETY: as in `find`.
        let word = |table: *const u32, index: usize| unsafe { *table.add(index) as usize };
        let bytes = name.iter().map(|&byte| u32::from(byte));
        if let Some(table) = self.table(tag::GNU_HASH) {
            let hash = bytes.fold(5381u32, |hash, byte| hash.wrapping_mul(33).wrapping_add(byte));
            let (bucket_count, first_symbol, buckets) =
                (word(table, 0), word(table, 1), 4 + 2 * word(table, 2));
            let first = word(table, buckets + (hash as usize).checked_rem(bucket_count)?);
            let goes_on = |index: usize| word(table, buckets + bucket_count + index - first_symbol) & 1 == 0;
            let first = Some(first).filter(|&index| index != 0);
            return core::iter::successors(first, |&index| goes_on(index).then_some(index + 1))
                .find_map(visit);
        }
        let table = self.table(tag::HASH)?;
        let hash = bytes.fold(0u32, |hash, byte| {
            let sum = (hash << 4).wrapping_add(byte);
            (sum ^ (sum >> 24 & 0xf0)) & 0x0fff_ffff
        });
        let first = word(table, 2 + (hash as usize).checked_rem(word(table, 0))?);
        let chain =
            core::iter::successors(Some(first), |&index| Some(word(table, 2 + word(table, 0) + index)));
        chain.take_while(|&index| index != 0).find_map(visit)
    }

    /// The address of a function that it defines.
    pub fn function(&self, name: &CStr, version: Version) -> Option<usize> {
        const SUPERSEDED: u16 = 0x8000;
        const CHOSEN_AT_RUN_TIME: u8 = 10;
        let (address, kind) = self.find(name, |symbol, index| {
            let is_meant = match version {
                Version::Default => index & SUPERSEDED == 0,
                #[cfg(target_arch = "x86_64")]
                Version::First => index & !SUPERSEDED <= 2,
            };
            is_meant.then_some((symbol.value.wrapping_add(self.bias), symbol.kind & 0xf))
        })?;
        if kind != CHOSEN_AT_RUN_TIME {
            return Some(address);
        }
        // SAFETY: such a symbol is a resolver, whose argument says which extensions it may rely on.
        Some(unsafe { core::mem::transmute::<usize, extern "C" fn(usize) -> usize>(address) }(0))
    }
}
