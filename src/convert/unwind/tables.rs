//! The unwind tables of one file: `.eh_frame`, and `.debug_frame` for the code that it leaves out.
//!
//! They are read with gimli alone. framehop tracks only the stack and frame pointers, while rules in
//! assembly name any register, and on AArch64 it gives up on functions that sign their return address.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use gimli::{
    BaseAddresses, CallFrameInstruction, DebugFrame, EhFrame, EhFrameHdr, LittleEndian, UnwindContext,
    UnwindSection, Vendor,
};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::rule::{Bytes, Rule};
use crate::profile::LinkAddr;
use crate::symbols::Image;

const VENDOR: Vendor = if cfg!(target_arch = "aarch64") { Vendor::AArch64 } else { Vendor::Default };

/// What the tables say of one address.
pub struct Entry {
    pub function: Range<u64>,
    pub rule: Rule,
    /// Whether the function has the same rule throughout, because its entry says nothing of its own.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub is_blank: bool,
}

/// Where each entry's code starts, and the entry's offset, in order.
type Index = Vec<(u64, usize)>;

/// Knows one file, at its link addresses, and so serves every process that maps it.
pub struct Tables {
    image: Arc<Image>,
    bases: BaseAddresses,
    /// In the file.
    eh_frame: Range<usize>,
    eh_frame_hdr: Range<usize>,
    eh_frame_address: u64,
    /// Made only if `.eh_frame_hdr` has no index.
    eh_frame_index: OnceCell<Index>,
    debug_frame: OnceCell<(Vec<u8>, Index)>,
    entries: RefCell<FxHashMap<LinkAddr, Option<Rc<Entry>>>>,
}

impl Tables {
    pub fn new(image: Arc<Image>) -> Self {
        let file = object::File::parse(image.bytes()).ok();
        let section = |name| file.as_ref()?.section_by_name(name);
        let address = |name| section(name).map_or(0, |section| section.address());
        let in_file = |name| {
            let (offset, size) = section(name).and_then(|section| section.file_range()).unwrap_or_default();
            offset as usize..offset.saturating_add(size) as usize
        };
        Self {
            bases: BaseAddresses::default()
                .set_eh_frame(address(".eh_frame"))
                .set_eh_frame_hdr(address(".eh_frame_hdr"))
                .set_text(address(".text"))
                .set_got(address(".got")),
            eh_frame: in_file(".eh_frame"),
            eh_frame_hdr: in_file(".eh_frame_hdr"),
            eh_frame_address: address(".eh_frame"),
            eh_frame_index: OnceCell::new(),
            debug_frame: OnceCell::new(),
            entries: RefCell::default(),
            image: image.clone(),
        }
    }

    pub fn entry(&self, address: LinkAddr) -> Option<Rc<Entry>> {
        let look_up = || self.in_eh_frame(address.0).or_else(|| self.in_debug_frame(address.0)).map(Rc::new);
        self.entries.borrow_mut().entry(address).or_insert_with(look_up).clone()
    }

    fn address_size(&self) -> u8 {
        self.image.layout().word_size as u8
    }

    fn bytes(&self, range: &Range<usize>) -> &[u8] {
        self.image.bytes().get(range.clone()).unwrap_or_default()
    }

    fn in_eh_frame(&self, address: u64) -> Option<Entry> {
        let mut section = EhFrame::new(self.bytes(&self.eh_frame), LittleEndian);
        section.set_vendor(VENDOR);
        section.set_address_size(self.address_size());
        let header = EhFrameHdr::new(self.bytes(&self.eh_frame_hdr), LittleEndian);
        let header = header.parse(&self.bases, self.address_size()).ok();
        let offset = match header.as_ref().and_then(|header| header.table()) {
            Some(table) => {
                let entry = table.lookup(address, &self.bases).ok()?.direct().ok()?;
                entry.checked_sub(self.eh_frame_address)?.try_into().ok()?
            }
            None => find(self.eh_frame_index.get_or_init(|| self.index(&section)), address)?,
        };
        self.read(&section, offset, address)
    }

    fn in_debug_frame(&self, address: u64) -> Option<Entry> {
        let (bytes, index) = self.debug_frame.get_or_init(|| {
            let bytes = self.image.debug_frame().unwrap_or_default();
            let index = self.index(&self.debug_section(&bytes));
            (bytes, index)
        });
        self.read(&self.debug_section(bytes), find(index, address)?, address)
    }

    fn debug_section<'a>(&self, bytes: &'a [u8]) -> DebugFrame<Bytes<'a>> {
        let mut section = DebugFrame::new(bytes, LittleEndian);
        section.set_vendor(VENDOR);
        section.set_address_size(self.address_size());
        section
    }

    fn read<'a, S: UnwindSection<Bytes<'a>>>(
        &self,
        section: &S,
        offset: usize,
        address: u64,
    ) -> Option<Entry> {
        let found = section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row = found.unwind_info_for_address(section, &self.bases, &mut context, address).ok()?;
        let mut instructions = found.instructions(section, &self.bases);
        Some(Entry {
            function: found.initial_address()..found.end_address(),
            rule: Rule::new(row, found.cie(), section)?,
            is_blank: std::iter::from_fn(|| instructions.next().ok()?)
                .all(|step| step == CallFrameInstruction::Nop),
        })
    }

    fn index<'a, S: UnwindSection<Bytes<'a>>>(&self, section: &S) -> Index {
        let (mut entries, mut index) = (section.entries(&self.bases), Vec::new());
        while let Ok(Some(entry)) = entries.next() {
            // The linker leaves the entries of the code that it drops at address 0.
            if let gimli::CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(S::cie_from_offset)
                && entry.initial_address() != 0
            {
                index.push((entry.initial_address(), entry.offset()));
            }
        }
        index.sort_unstable();
        index
    }
}

fn find(index: &Index, address: u64) -> Option<usize> {
    Some(index[..index.partition_point(|&(start, _)| start <= address)].last()?.1)
}
