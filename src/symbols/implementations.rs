//! Names for code that has no symbol, but to which a function with one hands all its work.
//!
//! A stripped C library exports `strcmp` only as the routine that picks one of several nameless
//! implementations when a program is loaded. Other exported functions are only a jump.

use std::collections::BTreeMap;

use super::budget::Budget;
use super::frames;
use super::functions::{Alias, Code};
use super::image::Image;
use super::table::{Kind, Symbol};

/// `functions` are those with symbols, by address and without overlaps.
pub(super) fn find(image: &Image, symbols: &[Symbol<'_>], functions: &[Code]) -> Vec<Code> {
    let is_nameless = |&address: &u64| {
        let before = functions[..functions.partition_point(|code| code.addresses.start <= address)].last();
        image.code_section_at(address).is_some() && before.is_none_or(|code| code.addresses.end <= address)
    };
    let mut choosers: Vec<_> =
        symbols.iter().filter(|symbol| symbol.kind == Kind::Indirect).map(|symbol| symbol.address).collect();
    choosers.sort_unstable();

    let (processor, budget) = (image.processor(), Budget::new(image.bytes().len()));
    let mut leads = BTreeMap::<u64, Vec<&Code>>::new();
    for code in functions {
        let (start, all) = (code.addresses.start, image.code_from(code.addresses.start));
        let body = all.get(..(code.addresses.end - start) as usize).unwrap_or(all);
        let mut targets = if choosers.binary_search(&start).is_ok() {
            let taken = processor.references(body, start).into_iter().filter(|reference| !reference.is_call);
            taken.map(|reference| reference.target).collect()
        } else {
            Vec::from_iter(processor.sole_jump(body, start))
        };
        targets.sort_unstable();
        targets.dedup();
        for target in
            targets.into_iter().filter(is_nameless).take_while(|_| budget.spend(code.symbol.len()).is_some())
        {
            leads.entry(target).or_default().push(code);
        }
    }
    // A helper that other code calls too, such as a library's own `free`, is more than one function's body.
    if processor.is_x86() && !leads.is_empty() {
        for section in image.code_sections() {
            let start = section.addresses.start;
            for (address, code) in section
                .addresses
                .clone()
                .zip(image.code_from(start).windows(5))
                .filter(|(_, code)| code[0] == 0xe8)
            {
                let Some(call) = processor.direct_call(code, address) else { continue };
                let is_chooser = |code: &&Code| choosers.binary_search(&code.addresses.start).is_ok();
                if leads.get(&call.target).is_some_and(|leads| !leads.iter().any(is_chooser)) {
                    leads.remove(&call.target);
                }
            }
        }
    }
    // Only the unwind table tells where such a function ends.
    let extents = if leads.is_empty() { Vec::new() } else { frames::ranges(image) };
    let implementation = |(target, mut leads): (u64, Vec<&Code>)| {
        let addresses = extents[extents.binary_search_by_key(&target, |extent| extent.start).ok()?].clone();
        leads.sort_by_key(|code| (code.symbol.starts_with('_'), code.symbol.len()));
        let aliases =
            leads[1..].iter().map(|code| Alias { symbol: code.symbol.clone(), scope: code.scope }).collect();
        Some(Code { addresses, symbol: leads[0].symbol.clone(), scope: leads[0].scope, aliases })
    };
    leads.into_iter().filter_map(implementation).collect()
}
