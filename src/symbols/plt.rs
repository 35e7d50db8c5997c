//! Names for the stubs through which a module calls into other modules.

use object::{Architecture, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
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
            let slot = slot_used(image, &code[offset..], address, got);
            if let Some(name) = slot.and_then(|slot| targets.get(&slot)).filter(|_| address < end)
                && budget.spend(name.len()).is_some()
            {
                let symbol = format!("{}@plt", names::text(name)).into();
                stubs.push(Code { addresses: address..end, symbol, scope: 0 });
            }
        }
        stubs.push(Code { addresses: start..end, symbol: section.name.as_str().into(), scope: 0 });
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

/// The slot through which a stub jumps, if one starts at `address`.
fn slot_used(image: &Image, code: &[u8], address: u64, got: u64) -> Option<u64> {
    let word = |index: usize| Some(u32::from_le_bytes(*code.get(4 * index..)?.first_chunk()?));
    match image.machine() {
        Architecture::X86_64 | Architecture::X86_64_X32 | Architecture::I386 if address.is_multiple_of(8) => {
            x86_slot(code, address, (image.machine() == Architecture::I386).then_some(got))
        }
        Architecture::Aarch64 => aarch64_slot([word(0)?, word(1)?], address),
        Architecture::Arm => arm_slot([word(0)?, word(1)?, word(2)?], address),
        Architecture::Riscv32 | Architecture::Riscv64 => riscv_slot([word(0)?, word(1)?], address),
        // larl %r1, SLOT
        Architecture::S390x => {
            let halfwords = i32::from_be_bytes(*code.strip_prefix(&[0xc0, 0x10])?.first_chunk()?);
            Some(address.wrapping_add_signed(2 * i64::from(halfwords)))
        }
        _ => None,
    }
}

/// `[endbr] [bnd] jmp *SLOT`. `got` is given for 32-bit code, which keeps that address in a register.
fn x86_slot(code: &[u8], address: u64, got: Option<u64>) -> Option<u64> {
    let jump = if code.starts_with(&[0xf3, 0x0f, 0x1e]) { code.get(4..)? } else { code };
    let jump = jump.strip_prefix(&[0xf2]).unwrap_or(jump);
    let [0xff, mode, operand @ ..] = *jump.first_chunk::<6>()? else { return None };
    let operand = i32::from_le_bytes(operand);
    let next = address.wrapping_add((code.len() - jump.len() + 6) as u64);
    match (mode, got) {
        (0x25, None) => Some(next.wrapping_add_signed(operand.into())),
        (0x25, Some(_)) => Some(u64::from(operand as u32)),
        (0xa3, Some(got)) => Some(got.wrapping_add_signed(operand.into())),
        _ => None,
    }
}

/// `adrp x16, PAGE; ldr x17, [x16, OFFSET]`
fn aarch64_slot([adrp, ldr]: [u32; 2], address: u64) -> Option<u64> {
    (adrp & 0x9f00_001f == 0x9000_0010 && ldr & 0xffc0_03ff == 0xf940_0211).then(|| {
        let pages = ((adrp << 8) as i32 >> 13 << 2) | (adrp >> 29 & 3) as i32;
        let page = (address & !0xfff).wrapping_add_signed(i64::from(pages) << 12);
        page.wrapping_add(u64::from(ldr >> 10 & 0xfff) * 8)
    })
}

/// `add ip, pc, HIGH; add ip, ip, MIDDLE; ldr pc, [ip, LOW]!`
fn arm_slot([high, middle, low]: [u32; 3], address: u64) -> Option<u64> {
    (high >> 8 == 0xe2_8fc6 && middle >> 8 == 0xe2_8cca && low >> 12 == 0xe_5bcf).then(|| {
        address.wrapping_add(8 + u64::from((high & 0xff) << 20 | (middle & 0xff) << 12 | low & 0xfff))
    })
}

/// `auipc t3, HIGH; ld t3, LOW(t3)`
fn riscv_slot([auipc, load]: [u32; 2], address: u64) -> Option<u64> {
    (auipc & 0xfff == 0xe17 && load & 0xf_8fff == 0xe_0e03).then(|| {
        address.wrapping_add_signed(i64::from((auipc & !0xfff) as i32) + i64::from(load as i32 >> 20))
    })
}
