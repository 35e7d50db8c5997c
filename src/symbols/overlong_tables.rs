//! Refusing object files whose tables would be read over and over.

use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{Object, ObjectSection, ObjectSymbol, elf};

use super::budget::Budget;

/// The fault that no linker's output has, if the file has one.
pub(super) fn fault(object: &object::File<'_>, file_bytes: usize) -> Option<&'static str> {
    let sections = object.sections().filter_map(|section| section.file_range());
    let notes = match object {
        object::File::Elf32(file) => notes(file),
        object::File::Elf64(file) => notes(file),
        _ => Vec::new(),
    };
    let size = file_bytes as u64;
    let covered: u64 =
        sections.chain(notes).map(|(start, bytes)| bytes.min(size.saturating_sub(start))).sum();
    if covered > 4 * size {
        return Some("its sections overlap many times over");
    }
    // The symbol table is read several times, so its names get only a part of the budget.
    let budget = Budget::new(file_bytes);
    let mut names = (object.sections().map(|section| section.name_bytes()))
        .chain(object.symbols().chain(object.dynamic_symbols()).map(|symbol| symbol.name_bytes()));
    // The search for the end of a name that has none can cover the whole file.
    let fits = names.all(|name| budget.spend(name.map_or(file_bytes / 16, |name| 4 * name.len())).is_some());
    (!fits).then_some("its names are unreadable, or far longer together than the file")
}

/// The start and size of each segment of notes.
fn notes<Elf: FileHeader>(file: &ElfFile<'_, Elf>) -> Vec<(u64, u64)> {
    let headers = file.elf_program_headers().iter();
    let notes = headers.filter(|header| header.p_type(file.endian()) == elf::PT_NOTE);
    notes.map(|header| header.file_range(file.endian())).collect()
}
