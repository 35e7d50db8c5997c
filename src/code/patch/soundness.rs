//! What must hold of every plan, whatever file it was made from. The tests and the fuzzer check it.

use iced_x86::{Decoder, DecoderOptions, OpKind};

use super::file::Module;
use super::{Counted, Plan};
use crate::protocol::plan::{Origin, Part, PlanBytes, relocation};

/// Panics if the plan for the module in `file` is not sound.
pub fn check(file: &[u8], plan: &[u8]) {
    let (module, bytes) = (Module::read(file).expect("it was planned"), PlanBytes(plan));
    assert_eq!(bytes.end_of(Part::Names), plan.len());
    changes_stay_apart_and_in_code(&module, bytes);
    moved_instructions_do_the_same(&module, bytes);
    let plan = Plan::new(plan.to_vec());
    for counter in (0..plan.counter_bytes()).step_by(8) {
        if let Counted::Site(site) = plan.counted_at(counter).expect("every counter has a meaning") {
            assert_eq!(plan.sites_in(site.end - 1..site.end).collect::<Vec<_>>(), [site]);
        }
    }
}

fn changes_stay_apart_and_in_code(module: &Module, plan: PlanBytes) {
    let stubs = plan.start_of(Part::Stubs)..plan.end_of(Part::Stubs);
    let mut changes: Vec<[u32; 2]> =
        plan.rows(Part::Writes).iter().map(|[address, word]| [address, word >> 24]).collect();
    for [address, stub] in plan.rows(Part::Redirects).iter() {
        assert!(stubs.contains(&(stub as usize)), "{address:#x} leads out of the stubs");
        changes.push([address, 4]);
    }
    changes.sort_unstable();
    for [[address, length], [next, _]] in changes.array_windows().copied() {
        assert!(address + length <= next, "two changes meet at {next:#x}");
    }
    for [address, length] in changes {
        assert!(
            (address..address + length).all(|byte| module.is_text(byte.into())),
            "{address:#x} is not code"
        );
    }
}

/// Relocates the stubs as if they lay at address 0, and reads the copies back.
fn moved_instructions_do_the_same(module: &Module, plan: PlanBytes) {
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
