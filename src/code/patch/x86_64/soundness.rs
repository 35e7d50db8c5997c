//! What must hold of the stubs of every plan for x86-64.

use iced_x86::{Decoder, DecoderOptions, OpKind};

use crate::code::patch::file::Module;
use crate::protocol::plan::{Origin, Part, PlanBytes, relocation};

/// Relocates the stubs as if they lay at address 0, and reads the copies back.
pub fn moved_instructions_do_the_same(module: &Module, plan: PlanBytes) {
    const STUBS_BELOW: u32 = 1 << 30;
    let mut stubs = plan.0[..plan.end_of(Part::Stubs)].to_vec();
    for [entry] in plan.rows(Part::Relocations).iter().filter(|[entry]| entry & 3 == relocation::MODULE) {
        let field = stubs[(entry >> 2) as usize..].first_chunk_mut().expect("it is in the stubs");
        *field = u32::from_le_bytes(*field).wrapping_add(STUBS_BELOW).to_le_bytes();
    }
    for [start, _] in plan.rows(Part::Origins).iter() {
        let offset = u64::from(start >> 2);
        let Some(Origin::Moved(address)) = plan.origin(offset) else { continue };
        // The distance of a moved call stands for the end of the original.
        if plan.origin(offset + 4) == Some(Origin::Calling)
            && stubs[offset as usize - 1..].starts_with(&[0xe8, 1, 0, 0, 0])
        {
            continue;
        }
        let at = offset.wrapping_sub(STUBS_BELOW.into());
        let copy = Decoder::with_ip(64, &stubs[offset as usize..], at, DecoderOptions::NONE).decode();
        let original = module.decoder_from(address.into()).decode();
        assert_eq!(copy.mnemonic(), original.mnemonic(), "at {address:#x}");
        if copy.op0_kind() != OpKind::NearBranch64 && original.is_ip_rel_memory_operand() {
            assert_eq!(
                copy.ip_rel_memory_address() as u32,
                original.ip_rel_memory_address() as u32,
                "at {address:#x}"
            );
        }
    }
}
