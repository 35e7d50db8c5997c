//! What must hold of every plan, whatever file it was made from. The tests and the fuzzer check it.

use super::file::{Machine, Module};
use super::{Counted, Plan, aarch64, x86_64};
use crate::protocol::plan::{Part, PlanBytes};

/// Panics if the plan for the module in `file` is not sound.
pub fn check(file: &[u8], plan: &[u8]) {
    let (module, bytes) = (Module::read(file).expect("it was planned"), PlanBytes(plan));
    assert_eq!(bytes.end_of(Part::Names), plan.len());
    changes_stay_apart_and_in_code(&module, bytes);
    match module.machine {
        Machine::X86_64 => x86_64::soundness::moved_instructions_do_the_same(&module, bytes),
        Machine::Aarch64 => aarch64::soundness::moved_instructions_do_the_same(&module, bytes),
    }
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
