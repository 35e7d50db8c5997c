//! An ELF file put together from a process's memory, for one that only root could still open: a memfd
//! that was closed after `dlopen`, or a library that was deleted.
//!
//! The full symbol table and DWARF are never loaded, so it is like a stripped file: it has its exported
//! names, its unwind tables and its build id.

use std::fs::File;
use std::os::unix::fs::FileExt;

use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::read::elf::FileHeader as _;
use object::{NativeEndian as Native, U32, U64, pod};

const MAX_BYTES: u64 = 1 << 30;
const NAMES: &str = "\0.text\0.dynsym\0.dynstr\0.eh_frame_hdr\0.eh_frame\0.note\0.shstrtab\0";
/// Sections are numbered in the order of `NAMES`.
const TEXT: u16 = 1;
const DYNSTR: u32 = 3;
/// The tables that a linker can put after the dynamic symbols, whose number is not stated.
const TABLES: [i64; 6] =
    [elf::DT_STRTAB, elf::DT_HASH, elf::DT_GNU_HASH, elf::DT_VERSYM, elf::DT_VERDEF, elf::DT_VERNEED];

/// The program headers of the file.
struct Segments(Vec<ProgramHeader64<Native>>);

impl Segments {
    fn of_type(&self, kind: u32) -> impl Iterator<Item = &ProgramHeader64<Native>> {
        self.0.iter().filter(move |segment| segment.p_type.get(Native) == kind)
    }

    /// The address and size of the first that has this type and these flags.
    fn extent(&self, kind: u32, flags: u32) -> Option<(u64, u64)> {
        let segment = self.of_type(kind).find(|segment| segment.p_flags.get(Native) & flags == flags)?;
        Some((segment.p_vaddr.get(Native), segment.p_filesz.get(Native)))
    }

    /// The offset of an address in the file, and how much of its segment is left.
    fn locate(&self, address: u64) -> Option<(usize, usize)> {
        self.of_type(elf::PT_LOAD).find_map(|segment| {
            let within = address.checked_sub(segment.p_vaddr.get(Native))?;
            let left = segment.p_filesz.get(Native).checked_sub(within).filter(|&left| left > 0)?;
            Some(((segment.p_offset.get(Native) + within) as usize, left as usize))
        })
    }
}

/// `start` is where the file's first byte is in `memory`.
pub fn file_at(memory: &File, start: u64) -> Option<Vec<u8>> {
    let mut head = [0; 4096];
    memory.read_exact_at(&mut head, start).ok()?;
    let header = FileHeader64::<Native>::parse(&head[..]).ok()?;
    let segments = Segments(header.program_headers(Native, &head[..]).ok()?.to_vec());
    let first = segments.of_type(elf::PT_LOAD).next()?;
    let bias = start.wrapping_sub(first.p_vaddr.get(Native)).wrapping_add(first.p_offset.get(Native));
    let mut file = Vec::new();
    for segment in segments.of_type(elf::PT_LOAD) {
        let (offset, size) = (segment.p_offset.get(Native), segment.p_filesz.get(Native));
        let end = offset.checked_add(size).filter(|&end| end <= MAX_BYTES)? as usize;
        file.resize(file.len().max(end), 0);
        memory
            .read_exact_at(&mut file[offset as usize..end], bias.wrapping_add(segment.p_vaddr.get(Native)))
            .ok()?;
    }
    add_sections(&mut file, &segments, bias).map(|()| file)
}

fn add_sections(file: &mut Vec<u8>, segments: &Segments, bias: u64) -> Option<()> {
    let (dynamic, bytes) = segments.extent(elf::PT_DYNAMIC, 0)?;
    let entries = file.get(segments.locate(dynamic)?.0..)?;
    let (entries, _) =
        pod::slice_from_bytes::<Dyn64<Native>>(entries, bytes as usize / size_of::<Dyn64<Native>>()).ok()?;
    let value = |tag| {
        entries.iter().find(|entry| entry.d_tag.get(Native) == tag).map(|entry| entry.d_val.get(Native))
    };
    // glibc's loader adds the bias to some of these addresses.
    let address = |tag| value(tag).map(|address| address.checked_sub(bias).unwrap_or(address));
    let (symbols, strings) = (address(elf::DT_SYMTAB)?, (address(elf::DT_STRTAB)?, value(elf::DT_STRSZ)?));
    let after_symbols = TABLES.into_iter().filter_map(address).filter(|&table| table > symbols).min()?;
    let count = (after_symbols - symbols) as usize / size_of::<Sym64<Native>>();

    let index = segments.extent(elf::PT_GNU_EH_FRAME, 0);
    // The index has the distance to the table in its second word, and the table marks its own end.
    let frames = index.and_then(|(index, _)| {
        let distance = i32::from_ne_bytes(*file.get(segments.locate(index)?.0 + 4..)?.first_chunk()?);
        let table = (index + 4).wrapping_add_signed(distance.into());
        Some((table, segments.locate(table)?.1 as u64))
    });
    let notes = segments.of_type(elf::PT_NOTE).find(|notes| notes.p_align.get(Native) == 4);

    let table = file.get_mut(segments.locate(symbols)?.0..)?;
    for symbol in pod::slice_from_bytes_mut::<Sym64<Native>>(table, count).ok()?.0 {
        let is_code = matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC);
        if symbol.st_shndx.get(Native) != elf::SHN_UNDEF {
            symbol.st_shndx.set(Native, if is_code { TEXT } else { elf::SHN_ABS });
        }
    }
    let loaded = [
        (elf::SHT_PROGBITS, segments.extent(elf::PT_LOAD, elf::PF_X)),
        (elf::SHT_DYNSYM, Some((symbols, (count * size_of::<Sym64<Native>>()) as u64))),
        (elf::SHT_STRTAB, Some(strings)),
        (elf::SHT_PROGBITS, index),
        (elf::SHT_PROGBITS, frames),
        (elf::SHT_NOTE, notes.map(|notes| (notes.p_vaddr.get(Native), notes.p_filesz.get(Native)))),
    ];
    let in_file = loaded.map(|(kind, extent)| {
        let (address, size) = extent.unwrap_or_default();
        (kind, address, segments.locate(address).map_or(0, |(offset, _)| offset), size)
    });
    let names = (elf::SHT_STRTAB, 0, file.len(), NAMES.len() as u64);
    file.extend(NAMES.as_bytes());
    let table_offset = file.len().next_multiple_of(8);
    file.resize(table_offset + size_of::<SectionHeader64<Native>>(), 0);
    let name_offsets = NAMES.match_indices('\0').map(|(at, _)| at as u32 + 1);
    for ((number, name), (kind, address, offset, size)) in
        (1..).zip(name_offsets).zip(in_file.into_iter().chain([names]))
    {
        file.extend(pod::bytes_of(&SectionHeader64 {
            sh_name: U32::new(Native, name),
            sh_type: U32::new(Native, kind),
            sh_flags: U64::new(Native, if number == TEXT { elf::SHF_EXECINSTR.into() } else { 0 }),
            sh_addr: U64::new(Native, address),
            sh_offset: U64::new(Native, offset as u64),
            sh_size: U64::new(Native, size),
            sh_link: U32::new(Native, if kind == elf::SHT_DYNSYM { DYNSTR } else { 0 }),
            sh_info: U32::default(),
            sh_addralign: U64::new(Native, 4),
            sh_entsize: U64::default(),
        }));
    }
    let (header, _) = pod::from_bytes_mut::<FileHeader64<Native>>(file).ok()?;
    header.e_shoff.set(Native, table_offset as u64);
    header.e_shentsize.set(Native, size_of::<SectionHeader64<Native>>() as u16);
    header.e_shnum.set(Native, loaded.len() as u16 + 2);
    header.e_shstrndx.set(Native, loaded.len() as u16 + 1);
    Some(())
}
