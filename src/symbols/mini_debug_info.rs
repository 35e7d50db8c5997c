//! MiniDebugInfo: the symbols that Fedora and its kin leave in a stripped file.
//!
//! `.gnu_debugdata` is an ELF file, packed with xz, whose table has the functions that the file's
//! dynamic symbols lack.

use std::io::Read;

use object::{Object, ObjectSection};

use super::image::Image;

/// Symbols pack to about a fifth, but the file is padded to the alignment of its segments.
const MAX_GROWTH: u64 = 64;
const MAX_PADDING: u64 = 16 << 20;
/// Twice the dictionary of `xz -9`.
const MAX_DECODER_KIB: u32 = 128 << 10;

pub(super) fn unpack(image: &Image) -> Option<Image> {
    let packed = image.object()?.section_by_name(".gnu_debugdata")?.data().ok()?;
    let (most, mut bytes) = (MAX_PADDING + MAX_GROWTH * packed.len() as u64, Vec::new());
    lzma_rust2::XzReader::new_mem_limit(packed, false, MAX_DECODER_KIB)
        .take(most)
        .read_to_end(&mut bytes)
        .ok()?;
    ((bytes.len() as u64) < most).then(|| Image::from_bytes(".gnu_debugdata", bytes).ok())?
}
