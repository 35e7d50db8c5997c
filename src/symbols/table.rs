//! Symbol tables as the file states them, in one form for ELF and PE.

use object::{Architecture, Object, ObjectSection, ObjectSymbol, SymbolFlags, SymbolKind, elf};

use super::image::{Image, holds_code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Global,
    Weak,
    Local,
    /// One definition for the whole process, as for static data of C++ inline functions.
    Unique,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// The resolver that picks an implementation when the program is loaded.
    Indirect,
    Data,
    /// Untyped: an assembler label, or a mark set by the linker.
    Label,
}

/// A defined symbol.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    /// For a function, that of its first instruction: not of its descriptor, and without a Thumb bit.
    pub address: u64,
    /// 0 if unknown.
    pub size: u64,
    pub binding: Binding,
    pub kind: Kind,
    /// Whether its section holds instructions.
    pub in_code: bool,
    /// Where the function's descriptor is, if the symbol names that (64-bit PowerPC, ELFv1).
    pub descriptor: Option<u64>,
    /// A number for the object file that a local symbol came from; 0 if all can see it.
    pub scope: u32,
}

/// The full table that `file` holds for `image`.
pub(super) fn full<'a>(file: &'a Image, image: &Image) -> Vec<Symbol<'a>> {
    file.object().map(|object| read(&object, object.symbols(), image)).unwrap_or_default()
}

/// The symbols that other modules can use, which survive `strip`.
pub(super) fn dynamic(image: &Image) -> Vec<Symbol<'_>> {
    image.object().map(|object| read(&object, object.dynamic_symbols(), image)).unwrap_or_default()
}

fn read<'a>(
    object: &object::File<'a>,
    table: object::SymbolIterator<'a, '_>,
    image: &Image,
) -> Vec<Symbol<'a>> {
    let mut is_code = Vec::new();
    for section in object.sections() {
        is_code.resize(section.index().0, false);
        is_code.push(holds_code(&section));
    }
    let descriptors = Descriptors::of(image);
    let (mut symbols, mut files, mut scope) = (Vec::new(), 0, 0);
    for entry in table {
        let name = entry.name_bytes().unwrap_or_default();
        if entry.kind() == SymbolKind::File {
            files += 1;
            // The linker lists what it made local under no name, and link-time optimisation its output.
            scope = if matches!(name, b"" | b"<artificial>") { 0 } else { files };
            continue;
        }
        if entry.is_undefined() || entry.kind() == SymbolKind::Section {
            continue;
        }
        let (binding, kind) = classify(&entry);
        let mut symbol = Symbol {
            name,
            address: entry.address(),
            size: entry.size(),
            binding,
            kind,
            in_code: entry.section_index().is_some_and(|index| is_code.get(index.0) == Some(&true)),
            descriptor: None,
            scope: if binding == Binding::Local { scope } else { 0 },
        };
        if matches!(kind, Kind::Function | Kind::Indirect) {
            move_to_code(&mut symbol, image, descriptors.as_ref());
        }
        symbols.push(symbol);
    }
    symbols
}

fn classify(entry: &object::Symbol<'_, '_>) -> (Binding, Kind) {
    let SymbolFlags::Elf { st_info, .. } = entry.flags() else {
        let binding = match (entry.is_weak(), entry.is_global()) {
            (true, _) => Binding::Weak,
            (false, true) => Binding::Global,
            (false, false) => Binding::Local,
        };
        return (binding, if entry.kind() == SymbolKind::Text { Kind::Function } else { Kind::Label });
    };
    let binding = match st_info >> 4 {
        elf::STB_LOCAL => Binding::Local,
        elf::STB_WEAK => Binding::Weak,
        elf::STB_GNU_UNIQUE => Binding::Unique,
        _ => Binding::Global,
    };
    let kind = match st_info & 0xf {
        elf::STT_FUNC => Kind::Function,
        elf::STT_GNU_IFUNC => Kind::Indirect,
        elf::STT_OBJECT | elf::STT_COMMON => Kind::Data,
        _ => Kind::Label,
    };
    (binding, kind)
}

fn move_to_code(symbol: &mut Symbol<'_>, image: &Image, descriptors: Option<&Descriptors<'_>>) {
    if let Some(entry) = descriptors.and_then(|descriptors| descriptors.entry(symbol.address)) {
        symbol.descriptor = Some(symbol.address);
        symbol.address = entry;
        symbol.in_code = true;
    } else if matches!(image.machine(), Architecture::Arm | Architecture::Mips) {
        // The lowest bit selects the compact instruction set.
        symbol.address &= !1;
    }
}

/// The `.opd` section, in which the first word of each descriptor is the address of the code.
struct Descriptors<'a> {
    address: u64,
    bytes: &'a [u8],
}

impl<'a> Descriptors<'a> {
    fn of(image: &'a Image) -> Option<Self> {
        if image.machine() != Architecture::PowerPc64 || !image.layout().big_endian {
            return None;
        }
        let object = image.object()?;
        let section = object.section_by_name(".opd")?;
        Some(Self { address: section.address(), bytes: section.data().ok()? })
    }

    fn entry(&self, descriptor: u64) -> Option<u64> {
        let offset = usize::try_from(descriptor.checked_sub(self.address)?).ok()?;
        Some(u64::from_be_bytes(*self.bytes.get(offset..)?.first_chunk()?))
    }
}
