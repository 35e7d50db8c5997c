//! Code that a program has copied to other memory at the same addresses, as servers do to get huge pages.
//!
//! The copy names no file. But the rest of the file is still mapped after it, and its segments say
//! where its code must be.

use std::ops::Range;

use object::{Object, ObjectSegment, SegmentFlags, elf};

use super::layout::Line;

/// The offset in `file` of the code that belongs at `addresses`, if any does. `next` is the first mapping
/// of that file after them.
pub fn offset_in(file: &[u8], next: &Line, addresses: &Range<u64>) -> Option<u64> {
    let file = object::File::parse(file).ok()?;
    let is_code = |segment: &object::Segment| matches!(segment.flags(), SegmentFlags::Elf { p_flags } if p_flags & elf::PF_X != 0);
    let page = rustix::param::page_size() as u64;
    let is_mapped_next = |segment: &object::Segment| {
        let (offset, size) = segment.file_range();
        is_code(segment) == next.is_code
            && (offset - offset % page..offset.saturating_add(size)).contains(&next.offset)
    };
    // What to add to a link address in a segment to get its offset.
    let distance = |segment: &object::Segment| segment.file_range().0.wrapping_sub(segment.address());
    let mapped = file.segments().skip_while(|segment| !is_code(segment)).find(is_mapped_next)?;
    let bias = next.addresses.start.wrapping_sub(next.offset).wrapping_add(distance(&mapped));
    let (start, end) = (addresses.start.checked_sub(bias)?, addresses.end.checked_sub(bias)?);
    let overlaps =
        |code: &object::Segment| code.address() < end && start < code.address().saturating_add(code.size());
    let code = file.segments().filter(is_code).find(overlaps)?;
    Some(start.wrapping_add(distance(&code)))
}
