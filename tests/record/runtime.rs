//! The compiled runtime itself, and its counts beside glibc's.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Scratch;

#[test]
fn the_runtime_cannot_panic_allocate_or_lock() {
    let scratch = Scratch::new();
    let symbols = scratch.arcprof(&["record", "sh", "-c", r#"nm -C "$LD_PRELOAD""#]).ok().stdout;
    assert!(symbols.contains(" T mcount"), "{symbols}");
    assert!(!symbols.contains("panic"), "{symbols}");
    // Whatever else it calls is listed in runtime/system/imports.rs, or wrapped.
    assert!(!symbols.contains(" U "), "{symbols}");
}

#[test]
fn arcs_equal_those_of_glibcs_runtime() {
    let arcs = |report: Value| -> BTreeMap<String, u64> {
        let is_own =
            |index: &Value| report["functions"][index.as_u64().unwrap() as usize]["module"] == "prog";
        let own = report["arcs"].as_array().unwrap().iter().filter(|arc| is_own(&arc["caller_index"]));
        own.filter_map(|arc| {
            Some((format!("{} -> {}", arc["caller"], arc["callee"]), arc["calls"].as_u64()?))
        })
        .collect()
    };
    let scratch = Scratch::with(&["tests/record/cases/mutual_recursion/main.c", "tests/programs/burn.h"]);
    for build in ["gcc -O2 -fpie -pie", "clang -O2 -fno-pie -no-pie"] {
        scratch.sh(&format!("sed -i 's/BURN(.*);/BURN(0);/' main.c && {build} -pg -fno-optimize-sibling-calls main.c -o prog && ./prog")).ok();
        scratch.arcprof(&["record", "./prog"]).ok();
        let expected = arcs(scratch.report(&["prog", "gmon.out"]));
        assert!(expected.len() >= 6, "{expected:?}");
        assert_eq!(arcs(scratch.report(&[])), expected, "{build}");
    }
}
