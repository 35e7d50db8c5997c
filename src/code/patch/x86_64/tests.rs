//! The planner on real files, on damaged ones, and on code that it must leave alone. That the patched code
//! runs and counts rightly is tested by recording it.

use std::sync::LazyLock;

use object::{Object, ObjectSymbol};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::code::patch::testing::{self, checked_plan, damaged, damages};
use crate::code::patch::{Plan, Refusal};

fn library(functions: &[(&str, &str)]) -> Vec<u8> {
    testing::library("gcc", functions, &[])
}

static PROGRAM: LazyLock<Vec<u8>> =
    LazyLock::new(|| testing::build("gcc", "c", include_str!("../../../../examples/wordfreq.c"), &[]));

#[test]
fn real_files_get_sound_plans_that_cover_nearly_all_functions() {
    for path in ["/bin/sh", "/usr/lib/x86_64-linux-gnu/libm.so.6", "/usr/bin/make"] {
        let file = std::fs::read(path).unwrap();
        let plan = checked_plan(&file).unwrap();
        assert_eq!(checked_plan(&file).unwrap(), plan, "{path}");
        let plan = Plan::new(plan);
        let sites = plan.sites_in(0..u32::MAX.into()).count();
        assert!(sites > 1000 && plan.uncovered().count() * 20 < sites, "{path}");
    }
}

#[test]
fn an_entry_is_covered_only_if_counting_there_is_safe() {
    let functions = [
        ("plain", "mov $1, %eax; ret"),
        ("tiny", "ret"),
        ("waits_soon", "mov $35, %eax; syscall; ret"),
        ("reads_flags", "adc %rsi, %rdi; mov %rdi, %rax; ret"),
        ("loops_to_second_byte", "nop; 1: dec %rdi; jnz 1b; ret"),
        ("waits_at_once", "nop; syscall; ret"),
        ("jumps_among_data", "lea 1f(%rip), %rax; jmp *%rdi; 1: .byte 6, 6, 6"),
        ("has_data_behind", "lea 1f(%rip), %rax; ret; 1: .byte 6, 6, 6"),
    ];
    let file = library(&functions);
    let (plan, object) = (Plan::new(checked_plan(&file).unwrap()), object::File::parse(&*file).unwrap());
    let is_covered = |name: &&str| plan.counts_all_calls_to(object.symbol_by_name(name).unwrap().address());
    let covered: Vec<_> = functions.iter().map(|function| function.0).filter(is_covered).collect();
    assert_eq!(covered, ["plain", "tiny", "waits_soon", "has_data_behind"]);
}

#[test]
fn flags_that_a_caller_keeps_across_a_call_stay_as_they_are() {
    let file = library(&[("keeper", "mov $1, %eax; ret"), ("caller", "stc; call keeper; adc $0, %eax; ret")]);
    assert_eq!(Plan::new(checked_plan(&file).unwrap()).sites_in(0..u32::MAX.into()).count(), 0);
}

#[test]
fn modules_that_patching_would_harm_are_refused() {
    for (name, body, refusal) in [
        ("f", "wrgsbase %rdi; ret", Refusal::TakesGs),
        ("f", "mov $0x1001, %edi; mov $158, %eax; syscall; ret", Refusal::TakesGs),
        ("f", "jmp arch_prctl@plt", Refusal::TakesGs),
        ("f", "ret; .pushsection .gopclntab, \"a\"; .byte 0; .popsection", Refusal::Go),
        ("f", "movabs $elsewhere, %rax; ret", Refusal::ChangesItself),
        ("BORINGSSL_integrity_test", "ret", Refusal::ChecksItself),
    ] {
        assert_eq!(checked_plan(&library(&[(name, body)])), Err(refusal), "{body}");
    }
    assert_eq!(checked_plan(b"#!/bin/sh\n"), Err(Refusal::Unreadable));
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for length in (0..PROGRAM.len()).step_by(61) {
        assert!(checked_plan(&PROGRAM[..length]).is_err(), "{length}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_damage_leaves_a_refusal_or_a_sound_plan(damage in damages()) {
        let _ = checked_plan(&damaged(&PROGRAM, damage));
    }
}
