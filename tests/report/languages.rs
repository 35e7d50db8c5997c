//! Names and start-up frames in C++ and Rust, and the example.

use serde_json::Value;

use crate::support::{Outcome, Scratch, findings, function};
use crate::{built, line, number, text};

#[test]
fn long_names_are_shortened_and_can_be_named_briefly() {
    let scratch = built("ledger.cc", "g++ -O2 -g -pg");
    scratch.arcprof(&["record", "--", "./prog"]).ok();
    let narrow = scratch.sh("COLUMNS=80 $ARCPROF report").ok().stdout;
    assert!(narrow.lines().all(|line| line.chars().count() <= 80), "{narrow}");
    line(&narrow, "bank::Ledger<…>::settle(…)");
    line(&text(&scratch, &["--full-names"]), "::settle(std::map<std::");

    let focused = |name| scratch.report(&["--focus", name])["focus"].as_array().unwrap().len();
    assert_eq!(
        ["settle", "bank::Ledger::settle", "audit", "audit(int)", "bank::*"].map(focused),
        [1, 1, 2, 1, 3]
    );
}

#[test]
fn rust_start_up_code_is_out_of_the_way_and_calls_are_unknown() {
    let scratch = built("spin.rs", "rustc -O -g");
    scratch.arcprof(&["record", "--", "./prog"]).ok();
    assert_eq!(function(&scratch.report(&[]), "spin::churn")["calls"], Value::Null);
    assert!(line(&text(&scratch, &[]), "spin::churn").contains(" ? "));
    let tree = text(&scratch, &["--top-down", "--min-percent", "10"]);
    assert!(tree.contains("spin::main") && !tree.contains("std::rt::lang_start_internal"), "{tree}");
}

#[test]
fn the_example_shows_its_bug_and_nothing_else() {
    let scratch = Scratch::with(&["examples/wordfreq.c"]);
    scratch.sh("cc -O2 -g -pg -Wall -Wextra -Werror -o wordfreq wordfreq.c").ok();
    let Outcome { stderr, .. } = scratch.arcprof(&["record", "-o", "my run", "--", "./wordfreq"]).ok();
    line(&stderr, " find ");
    assert!(stderr.ends_with("Next: arcprof report 'my run'\n"), "{stderr}");
    let report = scratch.report(&["my run"]);
    assert!(number(&function(&report, "find")["total_percent"]) > 70.0);
    assert_eq!(function(&report, "find")["calls"], 840_000);
    assert_eq!(findings(&report), [""; 0]);
}

#[test]
fn static_functions_of_one_name_are_told_apart_by_file() {
    let scratch = Scratch::with(&["tests/programs/burn.h"]);
    for (file, entry, then) in [("left.c", "main", "right()"), ("right.c", "right", "0")] {
        let step = "KEEP static void step(void) { BURN(40); }";
        let source = format!(
            "#include \"burn.h\"\nint right(void);\n{step}\nint {entry}(void) {{ step(); return {then}; }}\n"
        );
        scratch.write(file, source);
    }
    scratch.sh("gcc -O2 -g -pg -o prog left.c right.c && $ARCPROF record -- ./prog").ok();
    let shown = text(&scratch, &[]);
    assert!(shown.contains("step (left.c)") && shown.contains("step (right.c)"), "{shown}");
    let report = scratch.report(&["--focus", "right.c:step"]);
    assert!(function(&report, "step")["file"].as_str().unwrap().ends_with("/right.c"));
}
