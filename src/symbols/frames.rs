//! Where functions begin and end, from the unwind table that even stripped files keep.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, RunTimeEndian, UnwindSection};
use object::{Object, ObjectSection};

use super::budget::Budget;
use super::image::Image;

/// The code that each `.eh_frame` entry describes, by address.
pub(super) fn ranges(image: &Image) -> Vec<Range<u64>> {
    let Some(object) = image.object() else { return Vec::new() };
    let Some(section) = object.section_by_name(".eh_frame") else { return Vec::new() };
    let endian = if image.layout().big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let data = section.data().unwrap_or_default();
    let mut table = EhFrame::new(data, endian);
    table.set_address_size(image.layout().word_size as u8);
    let bases = BaseAddresses::default().set_eh_frame(section.address());

    let mut ranges = Vec::new();
    let mut entries = table.entries(&bases);
    let budget = Budget::new(image.bytes().len());
    while let Ok(Some(entry)) = entries.next() {
        let CieOrFde::Fde(partial) = entry else { continue };
        let frame = partial.parse(EhFrame::cie_from_offset);
        // The common entry is read anew each time, and one that fails may have been read to the end.
        if budget.spend(frame.as_ref().map_or(data.len(), |frame| frame.cie().entry_len())).is_none() {
            break;
        }
        ranges.extend(frame.map(|frame| frame.initial_address()..frame.end_address()));
    }
    ranges.sort_unstable_by_key(|range| (range.start, range.end));
    ranges
}
