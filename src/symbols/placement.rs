//! What a file was built to run on, and where it keeps its code.

use object::{Architecture, Object, ObjectSegment, SegmentFlags, elf};

use super::image::Image;
use crate::profile::{LinkAddr, Platform, Segment};

impl Image {
    pub fn platform(&self) -> Platform {
        let is_recordable = matches!(self.machine(), Architecture::X86_64 | Architecture::Aarch64);
        let has_abi_tag =
            || self.object().is_some_and(|object| object.section_by_name(".note.ABI-tag").is_some());
        // Without symbols, a static program for musl looks like firmware too, and is the likelier.
        let may_be_hosted =
            || self.is_hosted() || self.is_go() || has_abi_tag() || is_recordable && self.is_stripped();
        if self.is_pe() {
            Platform::Windows
        } else if self.facts().is_static && !may_be_hosted() {
            Platform::Firmware
        } else if is_recordable {
            Platform::Recordable
        } else {
            Platform::OtherProcessor
        }
    }

    /// The largest of an ELF file's executable segments. Nearly every file has just one.
    pub(super) fn code_segment(&self) -> Option<Segment> {
        let object = self.object()?;
        let is_code = |flags| matches!(flags, SegmentFlags::Elf { p_flags } if p_flags & elf::PF_X != 0);
        let code = object
            .segments()
            .filter(|segment| is_code(segment.flags()))
            .max_by_key(|segment| segment.size())?;
        Some(Segment { start: LinkAddr(code.address()), bytes: code.size(), offset: code.file_range().0 })
    }
}
