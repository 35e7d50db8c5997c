//! Stacks through the hand-written assembly of Debian's libraries.

#![cfg(target_arch = "x86_64")]

use serde_json::Value;

use crate::support::{Scratch, findings, function};

/// Records a command, and asserts that its time is in whole stacks, and mostly in `module`.
#[track_caller]
fn has_whole_stacks(scratch: &Scratch, command: &str, module: &str) -> Value {
    scratch.sh(&format!("$ARCPROF record -q -- {command} >/dev/null")).ok();
    let (report, text) = (scratch.report(&[]), scratch.arcprof(&["report"]).stdout);
    let sum = |key: &str, keep: &dyn Fn(&Value) -> bool| -> f64 {
        report["functions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| keep(row))
            .map(|row| row[key].as_f64().unwrap())
            .sum()
    };
    let whole = sum("total_percent", &|row| row["name"].as_str().unwrap().starts_with("__libc_start_main"));
    let within = sum("self_percent", &|row| row["module"].as_str().unwrap().contains(module));
    println!("{command}: {whole:.1}% of the time is under main's caller, and {within:.1}% in {module}");
    assert!(whole >= 97.0 && within >= 50.0 && !findings(&report).contains(&"cut-stacks"), "{text}");
    report
}

#[test]
fn openblas_kernels_are_charged_to_their_callers() {
    let scratch = Scratch::with(&["tests/programs/products.c", "tests/programs/burn.h"]);
    scratch.sh("gcc -O2 -g products.c -lopenblas -o prog").ok();
    let command = "env OPENBLAS_CORETYPE=Haswell OPENBLAS_NUM_THREADS=1 ./prog";
    let report = has_whole_stacks(&scratch, command, "libopenblas");
    for (caller, truth) in [("small_products", 25.0), ("large_products", 75.0)] {
        let share = function(&report, caller)["total_percent"].as_f64().unwrap();
        assert!((share - truth).abs() <= 6.0, "{caller} has {share}%");
    }
}

#[test]
fn gmp_under_gawk() {
    let command = "gawk -M 'BEGIN { for (i = 0; i < 12; i++) digits += length(7 ^ (900000 + i)) }'";
    has_whole_stacks(&Scratch::new(), command, "libgmp");
}

#[test]
fn zstd() {
    has_whole_stacks(&Scratch::new(), "zstd -q -b1 -i1", "zstd");
}

#[test]
fn libgcrypt_under_gpg() {
    let scratch = Scratch::new();
    scratch.sh("truncate -s 64M zeros").ok();
    has_whole_stacks(&scratch, "gpg --quiet --homedir . --print-mds zeros", "libgcrypt");
}

#[test]
fn openssl() {
    has_whole_stacks(&Scratch::new(), "openssl speed -seconds 1 -bytes 8192 sha1 sha512 md5", "libcrypto");
}
