//! What must hold of the stubs of every plan for AArch64. They are read back by `yaxpeax-arm`, which has no
//! part in writing them.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use super::word::{BYTES, Kind, Word};
use crate::code::patch::file::Module;
use crate::protocol::aarch64::{PAGE_BYTES, REACH_BITS, displaced, is_landing_mark};
use crate::protocol::plan::{Field, Origin, Part, PlanBytes, relocation};

/// An instruction without the address that it names.
type Shape = (Opcode, Vec<Operand>);

/// An instruction and the address that it names. `None` if it is not known.
fn decode(word: u32, address: i64) -> Option<(Shape, Option<i64>)> {
    let decoded = InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())).ok()?;
    let from = if decoded.opcode == Opcode::ADRP { address & !0xfff } else { address };
    let (mut operands, mut target) = (Vec::new(), None);
    for operand in decoded.operands {
        match operand {
            Operand::PCOffset(distance) => target = Some(from + distance),
            other => operands.push(other),
        }
    }
    Some(((decoded.opcode, operands), target))
}

/// Relocates the stubs to as far below the module as they may lie, and reads the copies back.
pub fn moved_instructions_do_the_same(module: &Module, plan: PlanBytes) {
    let farthest = plan.field(Field::ReachEnd) as i64 - (1 << REACH_BITS);
    let base = (farthest & -(PAGE_BYTES as i64)) + 2 * PAGE_BYTES as i64;
    let words = plan.0[..plan.end_of(Part::Stubs)].as_chunks().0;
    let mut stubs: Vec<u32> = words.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    let stub = |stubs: &[u32], offset: u64| decode(stubs[(offset / BYTES) as usize], base + offset as i64);
    let reach = plan.field(Field::ReachStart) as i64..=plan.field(Field::ReachEnd) as i64;
    for [entry] in plan.rows(Part::Relocations).iter().filter(|[entry]| entry & 3 == relocation::INSTRUCTION)
    {
        let word = &mut stubs[(entry >> 4) as usize];
        *word = displaced(*word, -base);
        match stub(&stubs, (entry >> 2).into()) {
            Some(((Opcode::B, _), Some(target))) => {
                assert!(reach.contains(&target), "{target:#x} is out of reach")
            }
            other => assert_eq!(other.map(|it| it.0.0), Some(Opcode::ADRP)),
        }
    }
    for offset in (0..plan.end_of(Part::Stubs) as u64).step_by(BYTES as usize) {
        let Some(Origin::Moved(address)) = plan.origin(offset) else { continue };
        // Up to a word of padding ends the stubs.
        let (word, copy) = (Word::at(module, address.into()).0, stubs[(offset / BYTES) as usize]);
        if copy == 0xcccc_cccc && offset + BYTES == plan.end_of(Part::Stubs) as u64 {
            continue;
        }
        let (Some((original, Some(target))), next) = (decode(word, address.into()), i64::from(address) + 4)
        else {
            assert!(copy == word || matches!(Word(word).kind(0), Kind::Conditional(_)), "at {address:#x}");
            continue;
        };
        let (copy, copys_target) = stub(&stubs, offset).expect("it is an instruction");
        match original.0 {
            Opcode::B | Opcode::ADRP => assert_eq!((copy, copys_target), (original, Some(target))),
            Opcode::ADR => {
                assert_eq!((copy, copys_target), ((Opcode::ADRP, original.1), Some(target & !0xfff)));
                let ((opcode, operands), _) = stub(&stubs, offset + BYTES).expect("it is an instruction");
                assert_eq!((opcode, operands[2]), (Opcode::ADD, Operand::Immediate(target as u32 & 0xfff)));
            }
            _ => {
                assert_eq!((copy, copys_target), (original, Some(base + (offset + 2 * BYTES) as i64)));
                assert_eq!(stub(&stubs, offset + BYTES).and_then(|it| it.1), Some(next), "at {address:#x}");
            }
        }
    }
    for [address, _] in plan.rows(Part::Redirects).iter() {
        let is_entry = module.bounds.starting_at(address.into()).is_some();
        assert!(reach.contains(&address.into()) && address % 4 == 0, "{address:#x} is out of reach");
        assert!(!(is_entry && is_landing_mark(Word::at(module, address.into()).0)), "{address:#x} is a mark");
    }
}
