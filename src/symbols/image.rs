//! An executable or a shared library, of which each part is read when it is first needed.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use object::{Architecture, Object, ObjectSection, SectionFlags};

use super::dwarf::{self, DebugInfo};
use super::functions::{self, Code};
use super::linkage::Linkage;
use super::table::{self, Symbol};
use super::{debug_file, frames, mini_debug_info, overlong_tables};
use crate::code::{DirectCall, Processor};
use crate::error::{Error, Result};
use crate::profile::LinkAddr;
use crate::sys::map::{self, Mmap};

/// A regular file is mapped and can have any size, but what comes through a pipe is held in memory.
const MAX_PIPED_BYTES: u64 = 1 << 30;

/// How the program stores an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// In bytes: 4 or 8.
    pub word_size: usize,
    pub big_endian: bool,
}

/// A section that holds instructions.
#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub addresses: Range<u64>,
    in_file: Range<usize>,
}

enum Contents {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Contents {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Mapped(bytes) => bytes,
            Self::Owned(bytes) => bytes,
        }
    }
}

/// An ELF or PE file.
pub struct Image {
    path: PathBuf,
    contents: Contents,
    modified: Option<SystemTime>,
    layout: Layout,
    machine: Architecture,
    code: Vec<Section>,
    debug_file: OnceLock<Option<Box<Image>>>,
    /// Where its `dwz` supplement was found, if that is not where the file says.
    pub(super) supplement: Option<PathBuf>,
    mini_debug_info: OnceLock<Option<Box<Image>>>,
    dwarf: OnceLock<Option<dwarf::Index>>,
    functions: OnceLock<Vec<Code>>,
    frames: OnceLock<Vec<Range<u64>>>,
    linkage: OnceLock<Linkage>,
}

impl Image {
    /// Whether a file that starts with these bytes claims to be a program or a library.
    pub fn has_magic(start: &[u8]) -> bool {
        start.starts_with(b"\x7fELF") || start.starts_with(b"MZ")
    }

    /// A program or a library.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::io(path, "open", &cause))?;
        Self::from_file(file, path)?.linked()
    }

    /// Refuses an object file, whose addresses mean nothing yet.
    pub fn linked(self) -> Result<Self> {
        if self.is_relocatable() {
            return Err(Error::in_file(&self.path, "it is an object file; link it, and name the program"));
        }
        Ok(self)
    }

    /// Reads an open file, which need no longer exist at `path`.
    pub fn from_file(mut file: File, path: &Path) -> Result<Self> {
        let unreadable = |cause| Error::io(path, "read", &cause);
        let metadata = file.metadata().map_err(unreadable)?;
        let contents = if metadata.is_file() {
            Contents::Mapped(map::read_only(&file).map_err(unreadable)?)
        } else {
            // A device can be endless, so read on only if the start is right.
            let mut bytes = Vec::new();
            file.by_ref().take(4).read_to_end(&mut bytes).map_err(unreadable)?;
            if Self::has_magic(&bytes) {
                file.take(MAX_PIPED_BYTES - 4).read_to_end(&mut bytes).map_err(unreadable)?;
            }
            if bytes.len() as u64 == MAX_PIPED_BYTES {
                return Err(Error::in_file(
                    path,
                    "it reaches 1 GiB, the limit for a pipe; name the file itself",
                ));
            }
            Contents::Owned(bytes)
        };
        Self::new(path, contents, metadata.modified().ok())
    }

    /// Code that has no file, such as the vDSO.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::new(Path::new(name), Contents::Owned(bytes), None)
    }

    fn new(path: &Path, contents: Contents, modified: Option<SystemTime>) -> Result<Self> {
        if !Self::has_magic(contents.bytes()) {
            return Err(Error::in_file(
                path,
                "it is not an ELF or PE executable; name the compiled program itself, not a script or a profile",
            ));
        }
        let damaged = |cause: &str| {
            Error::in_file(path, format_args!("it is damaged or cut short ({cause}); build or copy it again"))
        };
        let object = object::File::parse(contents.bytes()).map_err(|cause| damaged(&cause.to_string()))?;
        if let Some(fault) = overlong_tables::fault(&object, contents.bytes().len()) {
            return Err(damaged(fault));
        }
        let word_size = if object.is_64() { 8 } else { 4 };
        Ok(Self {
            path: path.to_owned(),
            layout: Layout { word_size, big_endian: !object.is_little_endian() },
            machine: object.architecture(),
            code: code_sections(&object),
            contents,
            modified,
            debug_file: OnceLock::new(),
            supplement: None,
            mini_debug_info: OnceLock::new(),
            dwarf: OnceLock::new(),
            functions: OnceLock::new(),
            frames: OnceLock::new(),
            linkage: OnceLock::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bytes(&self) -> &[u8] {
        self.contents.bytes()
    }

    pub fn modified(&self) -> Option<SystemTime> {
        self.modified
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub fn machine(&self) -> Architecture {
        self.machine
    }

    pub fn processor(&self) -> Processor {
        Processor { architecture: self.machine, big_endian: self.layout.big_endian }
    }

    pub fn is_pe(&self) -> bool {
        self.bytes().starts_with(b"MZ")
    }

    /// Whether compilers for this target put an underscore before every name.
    pub fn prefixes_names(&self) -> bool {
        self.is_pe() && self.machine == Architecture::I386
    }

    /// `None` only if the file has been rewritten since it was opened.
    pub(super) fn object(&self) -> Option<object::File<'_>> {
        object::File::parse(self.bytes()).ok()
    }

    /// Empty if it has none.
    pub fn build_id(&self) -> &[u8] {
        self.object().and_then(|object| object.build_id().ok()?).unwrap_or_default()
    }

    /// The sections that hold instructions, by address.
    pub fn code_sections(&self) -> &[Section] {
        &self.code
    }

    pub fn code_section_at(&self, address: u64) -> Option<&Section> {
        let after = self.code.partition_point(|section| section.addresses.start <= address);
        self.code[..after].last().filter(|section| section.addresses.contains(&address))
    }

    /// The instructions from `address` to the end of its section.
    pub fn code_from(&self, address: u64) -> &[u8] {
        let tail = |section: &Section| {
            let skipped = usize::try_from(address - section.addresses.start).ok()?;
            self.bytes().get(section.in_file.clone())?.get(skipped..)
        };
        self.code_section_at(address).and_then(tail).unwrap_or_default()
    }

    /// The instructions of the one at this index in `functions()`.
    pub(super) fn code_of(&self, function: usize) -> &[u8] {
        let addresses = &self.functions()[function].addresses;
        let code = self.code_from(addresses.start);
        code.get(..(addresses.end - addresses.start) as usize).unwrap_or(code)
    }

    /// The last few bytes of code before `address`: enough to hold any call.
    pub fn code_before(&self, address: u64) -> &[u8] {
        let Some(section) = self.code_section_at(address.wrapping_sub(1)) else { return &[] };
        let start = section.addresses.start.max(address.saturating_sub(Processor::LONGEST_CALL as u64));
        self.code_from(start).get(..(address - start) as usize).unwrap_or_default()
    }

    /// Whether a call ends just before `address`. `None` if there is no telling: the processor is not
    /// known, or the file has no section headers.
    pub fn follows_call(&self, address: u64) -> Option<bool> {
        self.processor().ends_in_call(self.code_before(address)).filter(|_| !self.code.is_empty())
    }

    /// The direct call that starts at `address`; see [`Processor::direct_call`].
    pub fn direct_call(&self, address: u64) -> Option<DirectCall> {
        self.processor().direct_call(self.code_from(address), address)
    }

    /// The same file with these symbols, of the same build. No address may have been looked up in it yet.
    pub fn with_debug_file(self, debug_file: Image) -> Self {
        Self { debug_file: Some(Box::new(debug_file)).into(), ..self }
    }

    pub(super) fn debug_file(&self) -> Option<&Image> {
        self.debug_file.get_or_init(|| debug_file::find(self).map(Box::new)).as_deref()
    }

    pub(super) fn has_symbol_table(&self) -> bool {
        self.object().is_some_and(|object| object.symbols().next().is_some())
    }

    pub(super) fn has_own_dwarf(&self) -> bool {
        self.object().is_some_and(|object| object.section_by_name(".debug_info").is_some())
    }

    /// The file that holds the full symbol table: this one, or its separate debug file.
    fn symbol_file(&self) -> Option<&Image> {
        if self.has_symbol_table() {
            return Some(self);
        }
        self.debug_file().filter(|file| file.has_symbol_table())
    }

    fn mini_debug_info(&self) -> Option<&Image> {
        let unpack = || mini_debug_info::unpack(self).filter(Image::has_symbol_table).map(Box::new);
        self.mini_debug_info.get_or_init(unpack).as_deref()
    }

    /// Whether no full symbol table can be found for it.
    pub fn is_stripped(&self) -> bool {
        self.symbol_file().is_none() && self.mini_debug_info().is_none()
    }

    /// The defined symbols of the full table, in its order.
    pub fn symbols(&self) -> Vec<Symbol<'_>> {
        let in_two_parts =
            || Some([table::full(self.mini_debug_info()?, self), table::dynamic(self)].concat());
        self.symbol_file().map(|file| table::full(file, self)).or_else(in_two_parts).unwrap_or_default()
    }

    /// Every named stretch of code, by address and without overlaps.
    pub fn functions(&self) -> &[Code] {
        self.functions.get_or_init(|| functions::of(self))
    }

    /// The index in `functions()` of the one that holds `address`.
    pub fn function_at(&self, address: LinkAddr) -> Option<usize> {
        let functions = self.functions();
        let index = functions.partition_point(|code| code.addresses.start <= address.0).checked_sub(1)?;
        functions[index].addresses.contains(&address.0).then_some(index)
    }

    /// The extent of the machine code around `address`, by its symbol or else by its unwind entry.
    pub fn function_range(&self, address: LinkAddr) -> Option<Range<LinkAddr>> {
        let range = match self.function_at(address) {
            Some(index) => &self.functions()[index].addresses,
            None => {
                let frames = self.frames.get_or_init(|| frames::ranges(self));
                let after = frames.partition_point(|range| range.start <= address.0);
                frames[..after].last().filter(|range| range.contains(&address.0))?
            }
        };
        Some(LinkAddr(range.start)..LinkAddr(range.end))
    }

    /// Its DWARF, from the file itself or from its separate debug file.
    pub fn debug_info(&self) -> Option<DebugInfo<'_>> {
        let (file, index) = self.dwarf_index()?;
        Some(DebugInfo::new(file, index))
    }

    fn dwarf_index(&self) -> Option<(&Image, &dwarf::Index)> {
        // Once the index exists, which file it came from is known without parsing any header.
        let index = self.dwarf.get_or_init(|| {
            dwarf::Index::new(self, if self.has_own_dwarf() { self } else { self.debug_file()? })
        });
        let index = index.as_ref()?;
        Some((if index.is_separate { self.debug_file()? } else { self }, index))
    }

    pub fn facts(&self) -> &Linkage {
        self.linkage.get_or_init(|| Linkage::of(self))
    }

    /// Does now what the first look-ups would do, so that a spare thread can do it.
    pub fn preload(&self) {
        self.functions();
        self.facts();
        if let Some(debug_info) = self.debug_info() {
            debug_info.preload();
        }
    }
}

pub(super) fn holds_code(section: &object::Section<'_, '_>) -> bool {
    match section.flags() {
        SectionFlags::Elf { sh_flags } => sh_flags & u64::from(object::elf::SHF_EXECINSTR) != 0,
        SectionFlags::Coff { characteristics } => characteristics & object::pe::IMAGE_SCN_CNT_CODE != 0,
        _ => false,
    }
}

fn code_sections(object: &object::File<'_>) -> Vec<Section> {
    let describe = |section: object::Section<'_, '_>| {
        let (offset, size) = section.file_range().unwrap_or_default();
        Some(Section {
            name: section.name().unwrap_or_default().to_owned(),
            addresses: section.address()..section.address().checked_add(section.size())?,
            in_file: usize::try_from(offset).ok()?..usize::try_from(offset.checked_add(size)?).ok()?,
        })
    };
    let mut sections: Vec<_> = object.sections().filter(holds_code).filter_map(describe).collect();
    sections.retain(|section| !section.addresses.is_empty());
    sections.sort_by_key(|section| section.addresses.start);
    sections
}
