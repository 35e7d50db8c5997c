//! Names for the stubs through which a module calls into other modules.

use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::functions::Code;
use super::image::{Image, Section};
use super::names;
use super::table::{Kind, Symbol};

pub(super) fn is_stub_section(section: &Section) -> bool {
    matches!(&*section.name, ".plt" | ".plt.sec" | ".plt.got" | ".iplt" | ".MIPS.stubs")
}

/// A `name@plt` for each stub, and the section's name for the code that the stubs share.
pub(super) fn stubs(image: &Image, symbols: &[Symbol<'_>]) -> Vec<Code> {
    let Some(object) = image.object() else { return Vec::new() };
    let budget = Budget::new(image.bytes().len());
    let targets = slot_targets(&object, symbols, &budget);
    let got = object.section_by_name(".got.plt").or_else(|| object.section_by_name(".got"));
    let got = got.map_or(0, |section| section.address());
    let mut stubs = Vec::new();
    for section in image.code_sections().iter().filter(|section| is_stub_section(section)) {
        let (start, end) = (section.addresses.start, section.addresses.end);
        let code = image.code_from(start);
        for offset in (0..code.len()).step_by(4) {
            let address = start.wrapping_add(offset as u64);
            let slot = image.processor().stub_slot(&code[offset..], address, got);
            if let Some(name) = slot.and_then(|slot| targets.get(&slot)).filter(|_| address < end)
                && budget.spend(name.len()).is_some()
            {
                let symbol = format!("{}@plt", names::text(name)).into();
                stubs.push(Code::new(address..end, symbol));
            }
        }
        stubs.push(Code::new(start..end, section.name.as_str().into()));
    }
    stubs
}

/// The function whose address the loader puts in each slot of the global offset table.
fn slot_targets<'a>(
    object: &object::File<'a>,
    symbols: &[Symbol<'a>],
    budget: &Budget,
) -> FxHashMap<u64, &'a [u8]> {
    let mut resolvers = FxHashMap::<u64, &[u8]>::default();
    for symbol in symbols.iter().filter(|symbol| symbol.kind == Kind::Indirect) {
        let name = symbol.name.split(|&byte| byte == b'@').next().unwrap_or_default();
        let known = resolvers.entry(symbol.address).or_insert(name);
        *known = std::cmp::min_by_key(*known, name, |name| name.len());
    }
    let imports = object.dynamic_symbol_table();
    let target = |(slot, relocation): (u64, object::Relocation)| match relocation.target() {
        RelocationTarget::Symbol(index) => {
            Some((slot, imports.as_ref()?.symbol_by_index(index).ok()?.name_bytes().ok()?))
        }
        _ => Some((slot, *resolvers.get(&(relocation.addend() as u64))?)),
    };
    let targets = object.dynamic_relocations().into_iter().flatten().filter_map(target);
    targets.take_while(|(_, name)| budget.spend(name.len()).is_some()).collect()
}
