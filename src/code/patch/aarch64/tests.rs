//! The planner on real files, on damaged ones, and on code that it must leave alone. These run on any host.
//! That the patched code runs and counts rightly is tested by recording it, with `tests/aarch64/run`.

use std::sync::LazyLock;

use object::{Object, ObjectSymbol};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use super::word::{Kind, Word};
use crate::code::patch::testing::{self, checked_plan, damaged, damages};
use crate::code::patch::{Plan, Refusal};
use crate::protocol::aarch64::{ADRP, JUMP, displaced, jump_distance};
use crate::protocol::plan::{Field, Part, PlanBytes};

const GCC: &str = "aarch64-linux-gnu-gcc";

static PROGRAM: LazyLock<Vec<u8>> =
    LazyLock::new(|| testing::build(GCC, "c", include_str!("../../../../examples/wordfreq.c"), &[]));

fn library(functions: &[(&str, &str)], flags: &[&str]) -> Vec<u8> {
    testing::library(GCC, functions, &[&["-march=armv8.2-a+sve"], flags].concat())
}

/// For each function: whether all calls to it are counted, and the numbers of its words that are changed.
fn outcomes(file: &[u8], names: &[&str]) -> Vec<(String, bool, Vec<u64>)> {
    let (bytes, object) = (checked_plan(file).unwrap(), object::File::parse(file).unwrap());
    let plan = Plan::new(bytes.clone());
    let outcome = |&name: &&str| {
        let symbol = object.dynamic_symbols().find(|symbol| symbol.name() == Ok(name)).unwrap();
        let changes = PlanBytes(&bytes).rows::<2>(Part::Redirects).iter();
        let offsets = changes.filter_map(|[address, _]| u64::from(address).checked_sub(symbol.address()));
        let mut changed: Vec<_> = offsets.filter(|&it| it < symbol.size()).map(|it| it / 4).collect();
        changed.sort_unstable();
        (name.to_owned(), plan.counts_all_calls_to(symbol.address()), changed)
    };
    names.iter().map(outcome).collect()
}

/// Each row is a function, and its expected `outcomes`, which must not depend on local symbols.
fn check(rows: &[(&str, &str, bool, &[u64])]) {
    let functions: Vec<_> = rows.iter().map(|row| (row.0, row.1)).collect();
    let names: Vec<_> = rows.iter().map(|row| row.0).collect();
    for flags in [&[][..], &["-s"]] {
        for (found, row) in outcomes(&library(&functions, flags), &names).into_iter().zip(rows) {
            assert_eq!(found, (row.0.to_owned(), row.2, row.3.to_vec()), "{flags:?}");
        }
    }
}

#[test]
fn a_real_file_gets_a_sound_plan_that_covers_nearly_all_functions() {
    let path = std::process::Command::new(GCC).arg("-print-file-name=libm.so.6").output().unwrap().stdout;
    let file = std::fs::read(String::from_utf8(path).unwrap().trim_end()).unwrap();
    let plan = checked_plan(&file).unwrap();
    assert_eq!(checked_plan(&file).unwrap(), plan);
    let plan = Plan::new(plan);
    assert!(plan.sites_in(0..u32::MAX.into()).count() > 1000 && plan.uncovered().count() < 10);
}

#[test]
fn an_entry_is_patched_only_if_its_instruction_can_run_elsewhere() {
    check(&[
        ("plain", "mov x0, 1; ret", true, &[0]),
        ("tiny", "ret", true, &[0]),
        ("reads_flags", "adc x0, x0, x1; ret", true, &[0]),
        ("marked", "bti c; mov x0, 1; ret", true, &[1]),
        ("signs", "paciasp; mov x0, 1; autiasp; ret", true, &[1]),
        ("names_page", "adrp x0, plain; ret", true, &[0]),
        ("names_address", "adr x0, plain; ret", true, &[0]),
        ("decides", "tbz x0, 40, 1f; mov x0, 1; 1: ret", true, &[0]),
        ("jumps", "b plain", true, &[0]),
        ("calls", "bl plain; brk 0", false, &[0]),
        ("calls_by_pointer", "blr x0; brk 0", false, &[]),
        ("waits", "svc 0; ret", false, &[]),
        ("loads_literal", "ldr x0, 1f; ret; 1: .quad 1", false, &[]),
        ("exclusive", "ldxr x1, [x0]; stxr w2, x1, [x0]; ret", false, &[]),
        ("prefixed", "movprfx z0, z1; add z0.d, p0/m, z0.d, z2.d; ret", false, &[]),
        ("marked_twice", "bti c; bti j; ret", false, &[]),
        ("joined_past_mark", "bti c; .Lpast: mov x0, 1; ret", false, &[]),
        ("joins", "nop; b .Lpast", true, &[0]),
        ("signal_return", "mov x8, 139; svc 0", false, &[]),
    ]);
}

#[test]
fn whatever_leads_back_to_an_entry_goes_past_the_counting() {
    let switch = "ldrb w0, [x1, w0, uxtw]; adr x2, 1f; add x0, x2, w0, sxtb 2; br x0; 1: ret";
    check(&[
        ("loops", "1: sub x0, x0, 1; cbnz x0, 1b; ret", true, &[0, 1]),
        ("loops_further_on", "nop; 1: sub x0, x0, 1; cbnz x0, 1b; ret", true, &[0]),
        ("spins", "1: nop; ldxr x1, [x0]; cbnz x1, 1b; stxr w2, x1, [x0]; ret", false, &[]),
        ("switches", switch, true, &[0, 3]),
        ("switches_in_frame", &format!("sub sp, sp, 16; {switch}"), true, &[0]),
        ("goes_to_label", "ldr x1, [x0], 8; br x1; ret", true, &[0, 1]),
        ("calls_last", "ldr x1, [x0], 8; br x1", true, &[0]),
    ]);
}

#[test]
fn data_that_looks_like_a_call_is_not_changed() {
    let data = "1: .word 0x94000000 + ((.Lcallee - .) >> 2 & 0x3ffffff)";
    let with = |code: &str| format!("nop; {code}; {data}");
    check(&[
        ("callee", ".Lcallee: ret", true, &[0]),
        ("by_nothing", &with("ret"), true, &[0]),
        ("by_literal", &with("ldr w0, 1f; bl callee"), true, &[0, 2]),
        ("by_address", &with("adr x0, 1f; bl callee"), true, &[0, 2]),
        ("by_page", &with("adrp x0, 1f; add x0, x0, :lo12:1f; br x1"), true, &[0, 3]),
        ("by_table", &with("adr x1, 1f; ldr w0, [x1]; add x0, x1, x0; br x0"), true, &[0, 4]),
        ("by_return_address", &(with("bl 2f") + "; 2: ret"), true, &[0]),
        ("case_that_calls", "sub sp, sp, 16; br x1; bl callee", true, &[0, 2]),
    ]);
}

#[test]
fn a_veneer_is_no_function_but_a_short_tail_call_is() {
    check(&[
        ("mended", "nop; b veneer; .Lback: bl next; ret", true, &[0, 2]),
        ("veneer", "ldr x0, [x1]; b .Lback", false, &[]),
        ("before", "nop; nop; nop; nop; nop; nop; nop; b short", true, &[0, 7]),
        ("next", "ret", true, &[0]),
        ("short", "mov x0, 1; b next", true, &[0, 1]),
    ]);
}

#[test]
fn a_plan_says_whether_landing_marks_are_enforced() {
    let asks = |flags: &[&str]| {
        let flags = [&["-shared", "-nostdlib"], flags].concat();
        PlanBytes(&checked_plan(&testing::build(GCC, "c", "void f(void) {}", &flags)).unwrap())
            .field(Field::AsksForBti)
    };
    assert_eq!(["none", "pac-ret", "bti"].map(|it| asks(&[&format!("-mbranch-protection={it}")])), [0, 0, 1]);
}

#[test]
fn modules_that_patching_would_harm_are_refused() {
    let far = "b 1f; .pushsection .far, \"ax\"; 1: ret; .popsection";
    for (body, flags, refusal) in [
        ("msr tpidr_el0, x0; ret", &[][..], Refusal::TakesThreadPointer),
        (far, &["-Wl,--section-start=.far=0x9000000"], Refusal::TooLarge),
    ] {
        assert_eq!(checked_plan(&library(&[("f", body)], flags)), Err(refusal), "{body}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_damage_leaves_a_refusal_or_a_sound_plan(damage in damages()) {
        let _ = checked_plan(&damaged(&PROGRAM, damage));
    }

    #[test]
    fn every_instruction_that_names_an_address_is_known_to_or_is_never_moved(words in prop::collection::vec(any::<u32>(), 200)) {
        const ADDRESS: u64 = 0x1234_5678;
        for word in words {
            let Ok(decoded) = InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())) else { continue };
            let from = if decoded.opcode == Opcode::ADRP { ADDRESS & !0xfff } else { ADDRESS };
            let expected = decoded.operands.iter().find_map(|operand| match operand {
                &Operand::PCOffset(distance) => Some(from.wrapping_add_signed(distance)),
                _ => None,
            });
            let found = match Word(word).kind(ADDRESS) {
                Kind::Call(to) | Kind::Jump(to) | Kind::Conditional(to) => Some(to),
                Kind::Page(to) | Kind::Address(to) | Kind::Literal(to) => Some(to),
                Kind::Other if !Word(word).stands_alone() => continue,
                _ => None,
            };
            prop_assert_eq!(found, expected, "{:#x}: {}", word, decoded);
        }
    }

    #[test]
    fn a_distance_can_be_added_in_parts(pages in -(1i64 << 15)..1 << 15, part in any::<i32>()) {
        let (bytes, part) = (pages << 12, i64::from(part) << 12);
        let [jump, page] = [JUMP, ADRP].map(|word| displaced(displaced(word, part), bytes - part));
        prop_assert_eq!(jump_distance(jump), Some(bytes as isize));
        prop_assert_eq!(Word(page).kind(1 << 40), Kind::Page((1u64 << 40).wrapping_add_signed(bytes)));
    }
}
