//! What the planner needs of an ELF file, and the files that it refuses at sight.

use std::ops::Range;

use object::read::elf::{ElfFile64, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, elf};
use object::{RelocationFlags, RelocationTarget};
use rustc_hash::FxHashMap;

use super::Refusal;
use super::bounds::{self, Bounds, Unwinding};

pub type Elf<'a> = ElfFile64<'a, LE>;

/// Linkers write a handful. The limit keeps the work on a forged file in proportion to its size.
const MAX_SEGMENTS: usize = 64;
/// The room for aligning segments to huge pages.
const MAX_HOLE_BYTES: u64 = 64 << 20;

const GO_SECTIONS: [&str; 3] = [".go.buildinfo", ".gopclntab", ".note.go.buildid"];
/// The FIPS modules of BoringSSL, AWS-LC, OpenSSL 1 and wolfSSL hash their code in memory as they start.
const SELF_CHECKING_SYMBOLS: [&[u8]; 5] = [
    b"BORINGSSL_bcm_text_start",
    b"BORINGSSL_integrity_test",
    b"FIPS_text_start",
    b"FIPS_incore_fingerprint",
    b"wolfCrypt_FIPS_first",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Machine {
    X86_64,
    Aarch64,
}

pub struct Segment<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
    pub is_executable: bool,
}

/// What the loader puts in a slot of the global offset table.
#[derive(Clone, Copy)]
pub enum Slot<'a> {
    /// An address in this module.
    Local(u64),
    Named(&'a [u8]),
    /// Such as what an ifunc's resolver returns.
    Unknown,
}

pub struct Module<'a> {
    pub machine: Machine,
    pub segments: Vec<Segment<'a>>,
    /// The parts of the executable segments that must be in memory as they are in the file.
    pub code: Vec<Range<u64>>,
    /// From the first to the last byte of the executable segments.
    pub span: Range<u64>,
    /// Whether it runs at its link addresses, so that any number in it can be a pointer.
    pub is_fixed: bool,
    /// The sections of code, without the linker's stubs, sorted and apart.
    pub text: Vec<Range<u64>>,
    pub unwinding: Unwinding<'a>,
    pub bounds: Bounds,
    /// The resolvers of ifuncs, which the loader may have called before anything is patched.
    pub resolvers: Vec<u64>,
    /// On AArch64: where the assembler's symbols say that data begins, and whether the loader enforces the
    /// landing marks.
    pub declared_data: Vec<u64>,
    pub asks_for_bti: bool,
    linker_stubs: Vec<Range<u64>>,
    offset_tables: Vec<Range<u64>>,
    slots: FxHashMap<u64, Slot<'a>>,
}

impl<'a> Module<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let file = Elf::parse(bytes).map_err(|_| Refusal::Unreadable)?;
        let machine = match file.architecture() {
            object::Architecture::X86_64 => Machine::X86_64,
            object::Architecture::Aarch64 => Machine::Aarch64,
            _ => return Err(Refusal::Unreadable),
        };
        refuse_at_sight(&file)?;
        let segments = segments(&file)?;
        let code = || segments.iter().filter(|segment| segment.is_executable).map(Segment::addresses);
        let start = code().map(|range| range.start).min().ok_or(Refusal::NoFunctions)?;
        let span = start..code().map(|range| range.end).max().unwrap_or(start);
        if span.end - span.start > bytes.len() as u64 + MAX_HOLE_BYTES {
            return Err(Refusal::TooLarge);
        }

        let (mut text, mut linker_stubs, mut offset_tables) = (Vec::new(), Vec::new(), Vec::new());
        for section in file.sections() {
            let range = section.address()..section.address().saturating_add(section.size());
            let is_code = section.elf_section_header().sh_flags(LE) & u64::from(elf::SHF_EXECINSTR) != 0
                && code().any(|segment| segment.start <= range.start && range.end <= segment.end);
            match section.name().unwrap_or_default() {
                ".got" | ".got.plt" => offset_tables.push(range),
                ".plt" | ".plt.sec" | ".plt.got" | ".iplt" if is_code => linker_stubs.push(range),
                _ if is_code && !range.is_empty() => text.push(range),
                _ => {}
            }
        }
        for ranges in [&mut text, &mut linker_stubs, &mut offset_tables] {
            ranges.sort_by_key(|range| range.start);
            ranges.dedup_by(|later, earlier| later.start < earlier.end);
        }
        let unwinding = Unwinding::of(&file, machine);
        let bounds = bounds::of(&file, &unwinding, &text);
        if bounds.functions.is_empty() {
            return Err(Refusal::NoFunctions);
        }
        let (slots, resolvers) = slots(&file, machine, &offset_tables);
        let is_fixed = file.kind() == object::ObjectKind::Executable;
        let is_aarch64 = machine == Machine::Aarch64;
        // There the table of symbols shares the segment, and the runtime changes that of the C library.
        let sections_within = |segment: Range<u64>| {
            let sections = || text.iter().chain(&linker_stubs).filter(|it| segment.contains(&it.start));
            Some(sections().map(|it| it.start).min()?..sections().map(|it| it.end).max()?)
        };
        let code = if is_aarch64 { code().filter_map(sections_within).collect() } else { code().collect() };
        Ok(Self {
            machine,
            code,
            declared_data: if is_aarch64 { declared_data(&file) } else { Vec::new() },
            asks_for_bti: is_aarch64 && asks_for_bti(&file),
            segments,
            span,
            is_fixed,
            text,
            unwinding,
            bounds,
            resolvers,
            linker_stubs,
            offset_tables,
            slots,
        })
    }

    /// What the file holds from `address` to the end of its segment.
    pub fn bytes_from(&self, address: u64) -> &'a [u8] {
        let segment = self.segments.iter().find(|segment| segment.addresses().contains(&address));
        segment.map_or(&[], |segment| &segment.bytes[(address - segment.address) as usize..])
    }

    pub fn bytes(&self, range: &Range<u64>) -> &'a [u8] {
        self.bytes_from(range.start).get(..(range.end - range.start) as usize).unwrap_or_default()
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes_from(address).first_chunk()?))
    }

    pub fn is_text(&self, address: u64) -> bool {
        holder(&self.text, address).is_some()
    }

    pub fn is_linker_stub(&self, address: u64) -> bool {
        holder(&self.linker_stubs, address).is_some()
    }

    /// `None` if the address is not in the global offset table, and so may be a variable.
    pub fn slot(&self, address: u64) -> Option<Slot<'a>> {
        holder(&self.offset_tables, address)?;
        Some(self.slots.get(&address).copied().unwrap_or(Slot::Unknown))
    }
}

impl Segment<'_> {
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }
}

/// The one of `ranges`, which are sorted and apart, that holds `address`.
pub fn holder(ranges: &[Range<u64>], address: u64) -> Option<&Range<u64>> {
    ranges[..ranges.partition_point(|range| range.start <= address)]
        .last()
        .filter(|range| address < range.end)
}

fn segments<'a>(file: &Elf<'a>) -> Result<Vec<Segment<'a>>, Refusal> {
    let mut segments: Vec<Segment> = Vec::new();
    for header in file.elf_program_headers().iter().filter(|header| header.p_type(LE) == elf::PT_LOAD) {
        let (address, flags) = (header.p_vaddr(LE), header.p_flags(LE));
        let bytes = header.data(LE, file.data()).map_err(|()| Refusal::Unreadable)?;
        let is_executable = flags & elf::PF_X != 0;
        let is_in_order = segments.last().is_none_or(|last| last.addresses().end <= address);
        if segments.len() == MAX_SEGMENTS || !is_in_order || is_executable && flags & elf::PF_R == 0 {
            return Err(Refusal::Unreadable);
        }
        if is_executable && flags & elf::PF_W != 0 {
            return Err(Refusal::ChangesItself);
        }
        // Data beyond the reach of a 32-bit address is beyond that of the stubs too.
        if address.saturating_add(bytes.len() as u64) <= u32::MAX.into() {
            segments.push(Segment { address, bytes, is_executable });
        } else if is_executable {
            return Err(Refusal::TooLarge);
        }
    }
    Ok(segments)
}

fn refuse_at_sight(file: &Elf) -> Result<(), Refusal> {
    let has_section = |name: &str| file.section_by_name(name).is_some();
    let has_text_relocations = file.elf_dynamic_table().is_ok_and(|table| {
        table.iter().any(|entry| {
            entry.tag == elf::DT_TEXTREL
                || entry.tag == elf::DT_FLAGS && entry.val & u64::from(elf::DF_TEXTREL) != 0
        })
    });
    if GO_SECTIONS.into_iter().any(has_section) {
        return Err(Refusal::Go);
    }
    if has_text_relocations || has_section("xray_instr_map") {
        return Err(Refusal::ChangesItself);
    }
    if imports_arch_prctl(file) {
        return Err(Refusal::TakesGs);
    }
    for symbol in file.dynamic_symbols().chain(file.symbols()).filter(|symbol| !symbol.is_undefined()) {
        match symbol.name_bytes().unwrap_or_default() {
            b"_rtld_global" => return Err(Refusal::Loader),
            name if SELF_CHECKING_SYMBOLS.contains(&name) => return Err(Refusal::ChecksItself),
            _ => {}
        }
    }
    Ok(())
}

fn declared_data(file: &Elf) -> Vec<u64> {
    let is_mark = |name: &[u8]| name == b"$d" || name.starts_with(b"$d.");
    let is_in_code = |symbol: &object::read::elf::ElfSymbol64<LE>| {
        let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        section.is_some_and(|section| section.kind() == object::SectionKind::Text)
    };
    let marks = file.symbols().filter(|symbol| symbol.name_bytes().is_ok_and(is_mark));
    marks.filter(is_in_code).map(|symbol| symbol.address()).collect()
}

fn asks_for_bti(file: &Elf) -> bool {
    let header = file.elf_program_headers().iter().find(|header| header.p_type(LE) == elf::PT_GNU_PROPERTY);
    header.and_then(|it| it.data(LE, file.data()).ok()).is_some_and(crate::protocol::aarch64::asks_for_bti)
}

fn imports_arch_prctl(file: &Elf) -> bool {
    file.dynamic_symbols().any(|symbol| symbol.is_undefined() && symbol.name_bytes() == Ok(b"arch_prctl"))
}

/// Whether a module shows that it sets `gs` without its code being read. This is asked of the modules
/// that are not to be counted.
pub fn sets_gs_by_import(bytes: &[u8]) -> bool {
    Elf::parse(bytes).is_ok_and(|file| imports_arch_prctl(&file))
}

/// The build id, which is empty if there is none, and a checksum of all that the plan depends on.
/// Tools such as `strip` and `patchelf` change a file and keep its build id.
pub fn identity(bytes: &[u8]) -> Option<(&[u8], u32)> {
    let file = Elf::parse(bytes).ok()?;
    let mut sum = crc32fast::Hasher::new();
    sum.update(&bytes.len().to_le_bytes());
    segments(&file).ok()?.iter().for_each(|segment| sum.update(segment.bytes));
    sum.update(object::bytes_of_slice(file.elf_section_table().iter().as_slice()));
    for name in [".symtab", ".strtab", ".shstrtab"] {
        sum.update(file.section_by_name(name).and_then(|section| section.data().ok()).unwrap_or_default());
    }
    Some((file.build_id().ok().flatten().unwrap_or_default(), sum.finalize()))
}

/// The slots that have a relocation, and the resolvers of ifuncs.
fn slots<'a>(
    file: &Elf<'a>,
    machine: Machine,
    offset_tables: &[Range<u64>],
) -> (FxHashMap<u64, Slot<'a>>, Vec<u64>) {
    let (chosen, relative) = match machine {
        Machine::X86_64 => (elf::R_X86_64_IRELATIVE, elf::R_X86_64_RELATIVE),
        Machine::Aarch64 => (elf::R_AARCH64_IRELATIVE, elf::R_AARCH64_RELATIVE),
    };
    let ifuncs = file.dynamic_symbols().filter(|symbol| symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC);
    let mut resolvers: Vec<u64> = ifuncs.map(|symbol| symbol.address()).collect();
    let (mut slots, imports) = (FxHashMap::default(), file.dynamic_symbol_table());
    // Forged section headers could name the same relocations again and again.
    let relocations = file.dynamic_relocations().into_iter().flatten().take(file.data().len());
    for (address, relocation) in relocations {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { continue };
        let addend = relocation.addend().cast_unsigned();
        if r_type == chosen {
            resolvers.push(addend);
        }
        if holder(offset_tables, address).is_none() {
            continue;
        }
        let name = |index| imports.as_ref()?.symbol_by_index(index).ok()?.name_bytes().ok();
        let slot = match relocation.target() {
            RelocationTarget::Symbol(index) => name(index).map_or(Slot::Unknown, Slot::Named),
            _ if r_type == relative => Slot::Local(addend),
            _ => Slot::Unknown,
        };
        slots.insert(address, slot);
    }
    (slots, resolvers)
}
