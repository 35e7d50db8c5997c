//! The unwind tables of one file.
//!
//! framehop is of no use here: it gives up on the tables of every function that signs its return
//! address, and several distributions build all their libraries so.

use std::cell::RefCell;
use std::ops::Range;

use gimli::{
    AArch64, BaseAddresses, CfaRule, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, LittleEndian,
    RegisterRule, UnwindContext, UnwindSection, UnwindTableRow, Vendor,
};
use rustc_hash::FxHashMap;

use crate::convert::objects::UnwindSections;
use crate::profile::LinkAddr;

/// The register that a frame is measured from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Sp,
    Fp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReturnAddress {
    InRegister,
    /// At this offset from the caller's stack pointer.
    Saved(i64),
    /// The function is the root of its stack.
    None,
}

/// How to get the caller's registers at one instruction.
#[derive(Clone, Copy)]
pub struct Rule {
    pub base: Base,
    /// From the base up to the caller's stack pointer.
    pub frame_bytes: i64,
    /// Where the caller's frame pointer is saved, as an offset from its stack pointer.
    pub fp: Option<i64>,
    pub lr: ReturnAddress,
}

impl Rule {
    pub const NO_FRAME: Self =
        Self { base: Base::Sp, frame_bytes: 0, fp: None, lr: ReturnAddress::InRegister };

    /// `None` for a rule that needs a register which samples lack.
    fn of(row: &UnwindTableRow<usize>) -> Option<Self> {
        let (base, frame_bytes) = match *row.cfa() {
            CfaRule::RegisterAndOffset { register: AArch64::SP, offset } => (Base::Sp, offset),
            CfaRule::RegisterAndOffset { register: AArch64::X29, offset } => (Base::Fp, offset),
            _ => return None,
        };
        let fp = match row.register(AArch64::X29) {
            None | Some(RegisterRule::SameValue | RegisterRule::Undefined) => None,
            Some(RegisterRule::Offset(offset)) => Some(offset),
            _ => return None,
        };
        let lr = match row.register(AArch64::X30) {
            None | Some(RegisterRule::SameValue) => ReturnAddress::InRegister,
            Some(RegisterRule::Offset(offset)) => ReturnAddress::Saved(offset),
            Some(RegisterRule::Undefined) => ReturnAddress::None,
            _ => return None,
        };
        Some(Self { base, frame_bytes, fp, lr })
    }

    /// How far above the base the return address is saved.
    pub fn return_address_above_base(self) -> Option<u64> {
        let ReturnAddress::Saved(offset) = self.lr else { return None };
        self.frame_bytes.checked_add(offset)?.try_into().ok()
    }

    /// How far above the base the frame record is: the frame pointer, then the return address.
    pub fn record_above_base(self) -> Option<u64> {
        let has_record = self.lr == ReturnAddress::Saved(self.fp?.checked_add(8)?);
        self.return_address_above_base().filter(|_| has_record)?.checked_sub(8)
    }
}

/// What the tables say of one address.
#[derive(Clone, Copy)]
struct Entry {
    start: u64,
    end: u64,
    rule: Option<Rule>,
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Knows one file, at its link addresses, and so serves every process that maps it.
pub struct FileUnwinder {
    sections: UnwindSections,
    bases: BaseAddresses,
    /// For what `.eh_frame_hdr` does not index: where each entry's code starts, and its offset.
    eh_frame_index: Vec<(u64, usize)>,
    debug_frame_index: Vec<(u64, usize)>,
    entries: RefCell<FxHashMap<LinkAddr, Option<Entry>>>,
}

impl FileUnwinder {
    pub fn new(sections: UnwindSections) -> Self {
        let start = |addresses: &Option<Range<u64>>| addresses.as_ref().map_or(0, |all| all.start);
        let bases = BaseAddresses::default()
            .set_eh_frame(start(&sections.eh_frame_svma))
            .set_eh_frame_hdr(start(&sections.eh_frame_hdr_svma))
            .set_text(start(&sections.text_svma))
            .set_got(start(&sections.got_svma));
        let eh_frame_index =
            if sections.eh_frame_hdr.is_some() { Vec::new() } else { index(&eh_frame(&sections), &bases) };
        let debug_frame_index = index(&debug_frame(&sections), &bases);
        Self { sections, bases, eh_frame_index, debug_frame_index, entries: RefCell::default() }
    }

    pub fn rule(&self, address: LinkAddr) -> Option<Rule> {
        self.entry(address)?.rule
    }

    /// The addresses of the function that holds `address`.
    pub fn function(&self, address: LinkAddr) -> Option<Range<u64>> {
        self.entry(address).map(|entry| entry.start..entry.end)
    }

    fn entry(&self, address: LinkAddr) -> Option<Entry> {
        *self.entries.borrow_mut().entry(address).or_insert_with(|| self.look_up(address.0))
    }

    fn look_up(&self, address: u64) -> Option<Entry> {
        let indexed = |index: &[(u64, usize)]| {
            Some(index[..index.partition_point(|&(start, _)| start <= address)].last()?.1)
        };
        self.offset_by_header(address)
            .or_else(|| indexed(&self.eh_frame_index))
            .and_then(|offset| self.read(&eh_frame(&self.sections), offset, address))
            .or_else(|| self.read(&debug_frame(&self.sections), indexed(&self.debug_frame_index)?, address))
    }

    fn offset_by_header(&self, address: u64) -> Option<usize> {
        let header = EhFrameHdr::new(self.sections.eh_frame_hdr.as_ref()?, LittleEndian);
        let entry = header.parse(&self.bases, 8).ok()?.table()?.lookup(address, &self.bases).ok()?;
        entry.direct().ok()?.checked_sub(self.sections.eh_frame_svma.as_ref()?.start)?.try_into().ok()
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
        Some(Entry { start: found.initial_address(), end: found.end_address(), rule: Rule::of(row) })
    }
}

fn eh_frame(sections: &UnwindSections) -> EhFrame<Bytes<'_>> {
    let mut section = EhFrame::new(sections.eh_frame.as_deref().unwrap_or_default(), LittleEndian);
    section.set_vendor(Vendor::AArch64);
    section
}

fn debug_frame(sections: &UnwindSections) -> DebugFrame<Bytes<'_>> {
    let mut section = DebugFrame::new(sections.debug_frame.as_deref().unwrap_or_default(), LittleEndian);
    section.set_vendor(Vendor::AArch64);
    section
}

fn index<'a, S: UnwindSection<Bytes<'a>>>(section: &S, bases: &BaseAddresses) -> Vec<(u64, usize)> {
    let (mut entries, mut index) = (section.entries(bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let gimli::CieOrFde::Fde(partial) = entry
            && let Ok(entry) = partial.parse(S::cie_from_offset)
        {
            index.push((entry.initial_address(), entry.offset()));
        }
    }
    index.sort_unstable();
    index
}
