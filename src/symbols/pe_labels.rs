//! Telling labels from functions in a PE file, whose symbols have no sizes.
//!
//! Compilers give functions a type. A symbol without one is a label, or else a routine in assembly.

use std::ops::Range;

use object::{Architecture, Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashSet;

use super::frames;
use super::image::Image;
use super::table::{Binding, Kind, Symbol};

/// Leaves out the symbols that only mark a place within a function.
pub(super) fn drop_from(symbols: &mut Vec<Symbol<'_>>, image: &Image) {
    let Some(object) = image.object().filter(|_| image.is_pe()) else { return };
    // Each object file leaves a symbol where its code begins.
    let is_text = |symbol: &object::Symbol<'_, '_>| symbol.name().is_ok_and(|name| name.starts_with(".text"));
    let beginnings: FxHashSet<u64> =
        object.symbols().filter(is_text).map(|symbol| symbol.address()).collect();
    let mut unwound = frames::ranges(image);
    unwound.extend(exception_ranges(&object));
    unwound.sort_unstable_by_key(|range| range.start);
    let is_within_function = |address: u64| {
        let before = &unwound[..unwound.partition_point(|range| range.start <= address)];
        before.last().is_some_and(|range| range.start < address && address < range.end)
    };
    symbols.retain(|symbol| match (symbol.kind, symbol.binding) {
        (Kind::Label, Binding::Local) => beginnings.contains(&symbol.address),
        (Kind::Label, _) => !is_fixup(symbol.name) && !is_within_function(symbol.address),
        _ => true,
    });
}

/// The linker puts `__fu0_NAME` at each instruction that uses a DLL's variable.
fn is_fixup(name: &[u8]) -> bool {
    matches!(name.strip_prefix(b"__fu"), Some([b'0'..=b'9', ..]))
}

/// The code that each entry of x86-64's table for exceptions describes.
fn exception_ranges(object: &object::File<'_>) -> Vec<Range<u64>> {
    let table = object.section_by_name(".pdata").filter(|_| object.architecture() == Architecture::X86_64);
    let words = table.and_then(|table| table.data().ok()).unwrap_or_default().as_chunks::<4>().0;
    let address = |word| object.relative_address_base().wrapping_add(u32::from_le_bytes(word).into());
    words.as_chunks().0.iter().map(|&[start, end, _rules]| address(start)..address(end)).collect()
}
