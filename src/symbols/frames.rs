//! Where functions begin and end, from the unwind table that even stripped files keep.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, RunTimeEndian, UnwindSection};
use object::{Object, ObjectSection};

use super::image::Image;

/// The code that each `.eh_frame` entry describes, by address.
pub(super) fn ranges(image: &Image) -> Vec<Range<u64>> {
    let Some(object) = image.object() else { return Vec::new() };
    let Some(section) = object.section_by_name(".eh_frame") else { return Vec::new() };
    let endian = if image.layout().big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let mut table = EhFrame::new(section.data().unwrap_or_default(), endian);
    table.set_address_size(image.layout().word_size as u8);
    let bases = BaseAddresses::default().set_eh_frame(section.address());

    let mut ranges = Vec::new();
    let mut entries = table.entries(&bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(frame) = partial.parse(EhFrame::cie_from_offset)
        {
            ranges.push(frame.initial_address()..frame.end_address());
        }
    }
    ranges.sort_unstable_by_key(|range| (range.start, range.end));
    ranges
}
