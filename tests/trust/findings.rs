//! Each finding, provoked by a real program or file; and healthy programs, which provoke none.

use serde_json::Value;

use crate::after;
use crate::support::{Scratch, findings, project};

/// Where the rate and the first bin lie in a gmon file that glibc wrote for x86-64.
const RATE_OFFSET: usize = 41;
const BINS_OFFSET: usize = 61;

/// Asserts that a JSON report has the finding, and that its message holds each of `words`.
#[track_caller]
fn finds(report: &Value, code: &str, words: &[&str]) {
    let all = report["diagnostics"].as_array().unwrap();
    let finding = all.iter().find(|finding| finding["code"] == code);
    let message = finding.unwrap_or_else(|| panic!("no {code} in {all:#?}"))["message"].as_str().unwrap();
    for word in words {
        assert!(message.contains(word), "no {word:?} in {message:?}");
    }
}

#[track_caller]
fn lacks(report: &Value, code: &str) {
    assert!(!findings(report).contains(&code), "{:#}", report["diagnostics"]);
}

#[track_caller]
fn is_healthy(report: &Value) {
    assert!(findings(report).is_empty(), "{:#}", report["diagnostics"]);
}

#[track_caller]
fn doctor(scratch: &Scratch, operands: &[&str]) -> Value {
    scratch.arcprof(&[&["doctor", "--format", "json"], operands].concat()).json()
}

#[track_caller]
fn recorded(scratch: &Scratch, arguments: &str) -> Value {
    scratch.sh(&format!("$ARCPROF record {arguments}")).ok();
    scratch.report(&[])
}

#[track_caller]
fn by_glibc(scratch: &Scratch, arguments: &str) -> Value {
    scratch.sh(&format!("./prog {arguments}")).ok();
    scratch.report(&["prog", "gmon.out"])
}

#[test]
fn the_example_has_none() {
    let scratch = Scratch::with(&["examples/wordfreq.c"]);
    scratch.sh("cc -O2 -g -pg -o prog wordfreq.c").ok();
    is_healthy(&doctor(&scratch, &["prog"]));
    is_healthy(&recorded(&scratch, "-- ./prog"));
    assert!(scratch.arcprof(&["doctor", "prog", "profile.arcprof"]).ok().stdout.starts_with("No findings"));
    assert!(!scratch.arcprof(&["report"]).ok().stdout.contains("Findings"));
}

#[test]
fn an_ordinary_program_has_none() {
    let scratch = after("gcc -O2 -pg split.c -o prog; clang -O2 -pg split.c -o other");
    is_healthy(&doctor(&scratch, &["prog"]));
    is_healthy(&doctor(&scratch, &["other"]));
    is_healthy(&by_glibc(&scratch, "1200"));
    is_healthy(&recorded(&scratch, "-- sh -c './other 600; true'"));
    is_healthy(&recorded(&scratch, "--clock wall -- ./prog 600"));
}

#[test]
fn a_brief_run_has_few_samples() {
    let scratch = after("cc -O2 -pg split.c -o prog");
    finds(&recorded(&scratch, "-- ./prog 40"), "few-samples", &["--repeat"]);
    finds(&by_glibc(&scratch, "40"), "few-samples", &["--clock wall"]);
    let text = scratch.arcprof(&["report"]).ok().stdout;
    assert!(text.split_once("Findings").unwrap().1.contains("few-samples"), "{text}");
}

#[test]
fn a_sleeper_needs_the_wall_clock() {
    let scratch = after("cc -O2 -pg waits.c -o prog");
    finds(&recorded(&scratch, "-- ./prog"), "mostly-waiting", &["--clock wall"]);
    is_healthy(&recorded(&scratch, "--clock wall -- ./prog"));
}

#[test]
fn queueing_for_a_cpu_is_not_waiting() {
    let scratch = after("cc -O2 -pg split.c -o prog; cp prog rival");
    let pin = "taskset -c $(sed -n 's/^Cpus_allowed_list:\\s*\\([0-9]*\\).*/\\1/p' /proc/self/status)";
    let rivals = format!("for _ in 1 2 3; do {pin} ./rival 300 & done");
    scratch.sh(&format!("{rivals}; $ARCPROF record -- {pin} ./prog 300; wait")).ok();
    lacks(&scratch.report(&[]), "mostly-waiting");
}

#[test]
fn gmon_cannot_see_a_programs_own_library() {
    let scratch = after(
        "cc -O2 -shared -fPIC library.c -o libcodec.so
         cc -O2 -pg uses_library.c -L. -lcodec -Wl,-rpath,'$ORIGIN' -o prog",
    );
    finds(&doctor(&scratch, &["prog"]), "libraries-unseen", &["libcodec.so"]);
    finds(&by_glibc(&scratch, ""), "libraries-unseen", &["libcodec.so", "arcprof record"]);
    is_healthy(&recorded(&scratch, "-- ./prog"));
    scratch.sh("strip libcodec.so").ok();
    finds(&recorded(&scratch, "-- ./prog"), "stripped", &["libcodec.so"]);
}

#[test]
fn gmon_cannot_see_the_c_library() {
    let scratch = after("cc -O2 -pg -fno-builtin in_libc.c -o prog");
    finds(&by_glibc(&scratch, ""), "libraries-unseen", &["C library"]);
    scratch.sh("cc -O2 -pg -fno-builtin -DSHORT in_libc.c -o prog").ok();
    finds(&by_glibc(&scratch, ""), "libraries-unseen", &["stubs"]);
}

#[test]
fn compiled_without_pg() {
    let scratch = after("cc -O2 -c split.c; cc -pg split.o -o prog; cc split.o -o plain");
    finds(&doctor(&scratch, &["plain"]), "not-compiled-with-pg", &["plain", "-pg"]);
    finds(&by_glibc(&scratch, "10"), "not-compiled-with-pg", &["compile step"]);
    assert_eq!(findings(&recorded(&scratch, "-- ./plain 500")), ["not-compiled-with-pg"]);
    lacks(&recorded(&scratch, "-- sh -c true"), "not-compiled-with-pg");
    scratch.arcprof(&["doctor", "plain", "absent.out"]).exits(1);
    scratch.arcprof(&["report", "plain", "absent.out"]).exits(1).says("plain was not built with -pg");
}

#[test]
fn linked_without_pg() {
    let scratch = after(
        "cc -O2 -pg -c split.c; cc split.o -o prog; ./prog 1
         cc -O2 -finstrument-functions split.c -o other",
    );
    finds(&doctor(&scratch, &["prog"]), "not-linked-with-pg", &["link step"]);
    scratch.arcprof(&["report", "prog"]).exits(1).says("gmon.out").says("linked without it");
    is_healthy(&doctor(&scratch, &["other"]));
    is_healthy(&recorded(&scratch, "-- ./prog 500"));
}

#[test]
fn no_gmon_after_a_signal() {
    let scratch = after("cc -O2 -pg waits.c -o prog; timeout 0.1 ./prog || true");
    let outcome = scratch.arcprof(&["doctor", "--format", "json", "prog", "gmon.out"]).exits(1);
    let reasons = ["signal", "_exit", "changed folder", "GMON_OUT_PREFIX", "arcprof record"];
    finds(&serde_json::from_str(&outcome.stdout).unwrap(), "no-gmon", &reasons);
    scratch.arcprof(&["report", "prog"]).exits(1).says("gmon.out: there is no such file").says("signal");
    scratch.arcprof(&["report", "prog", "gmon.out"]).exits(1).says("GMON_OUT_PREFIX");
}

#[test]
fn a_profile_of_another_build() {
    let scratch = after(
        "cc -O2 -pg split.c -o prog; ./prog 10; $ARCPROF record -- ./prog 10
         cc -O2 -pg shapes.c -o other",
    );
    for profile in ["gmon.out", "profile.arcprof"] {
        lacks(&doctor(&scratch, &["prog", profile]), "other-build");
        finds(&doctor(&scratch, &["other", profile]), "other-build", &["other"]);
    }
}

#[test]
fn runs_of_two_builds() {
    let scratch = after(
        "cc -O2 -pg split.c -o prog; $ARCPROF record -o old -- ./prog 10
         cc -O2 -pg -DEXTRA=added split.c -o prog; $ARCPROF record -o new -- ./prog 10",
    );
    finds(&scratch.report(&["old", "new"]), "mixed-builds", &["arcprof compare"]);
    lacks(&scratch.report(&["old", "old"]), "mixed-builds");
}

#[test]
fn stripped_symbols() {
    let scratch = after("cc -O2 -pg -s split.c -o prog");
    finds(&doctor(&scratch, &["prog"]), "stripped", &["without -s"]);
    finds(&by_glibc(&scratch, "10"), "stripped", &["prog"]);
    finds(&recorded(&scratch, "-- ./prog 10"), "stripped", &["prog"]);
}

#[test]
fn an_unoptimised_build() {
    let scratch = after("true");
    for compiler in ["gcc", "gcc -g", "clang -g"] {
        scratch.sh(&format!("{compiler} -pg split.c -o prog")).ok();
        finds(&doctor(&scratch, &["prog"]), "unoptimised", &["-O2"]);
    }
    finds(&by_glibc(&scratch, "100"), "unoptimised", &["prog"]);
    finds(&recorded(&scratch, "-- ./prog 300"), "unoptimised", &["prog"]);
    for compiler in ["gcc -O1", "gcc -Os", "gcc -O3 -g", "clang -O1", "clang -O2 -g"] {
        let example = project("examples/wordfreq.c");
        scratch.sh(&format!("{compiler} -pg '{}' -o prog", example.display())).ok();
        is_healthy(&doctor(&scratch, &["prog"]));
    }
}

#[test]
fn threads_under_glibc() {
    let scratch = after("cc -O2 -pg -pthread threads.c -o prog");
    finds(&doctor(&scratch, &["prog"]), "gmon-threads", &["arcprof record"]);
    finds(&by_glibc(&scratch, ""), "gmon-threads", &["arcprof record"]);
    is_healthy(&recorded(&scratch, "-- ./prog"));
}

#[test]
fn faults_of_a_gmon_file() {
    let scratch = after("cc -O2 -pg work.c -o prog; ./prog 3e8");
    let sound = scratch.read("gmon.out");
    let with = |offset: usize, bytes: &[u8]| {
        let mut file = sound.clone();
        file[offset..][..bytes.len()].copy_from_slice(bytes);
        scratch.write("changed.out", file);
        scratch.report(&["prog", "changed.out"])
    };
    let used_bin = sound[BINS_OFFSET..].chunks(2).position(|bin| bin != [0, 0]).unwrap();
    finds(&with(BINS_OFFSET + 2 * used_bin, &[0xff; 2]), "saturated-bins", &["65535"]);
    finds(&with(RATE_OFFSET, &[0; 4]), "zero-rate", &["rate of 0"]);
    scratch.write("cut.out", &sound[..sound.len() - 3]);
    finds(&scratch.report(&["prog", "cut.out"]), "cut-off-file", &["cut.out"]);
}

#[test]
fn counting_costs_more_than_a_tiny_function() {
    let scratch = after("cc -O2 -pg tiny.c -o prog");
    finds(&recorded(&scratch, "-- ./prog"), "hook-overhead", &["tiny", "without -pg"]);
    finds(&by_glibc(&scratch, ""), "hook-overhead", &["estimated", "tiny"]);
}

#[test]
fn totals_that_rest_on_averages_or_cycles() {
    let scratch = after("cc -O2 -pg shapes.c -o prog");
    for (shape, code, function) in
        [("average", "totals-from-averages", "shared"), ("cycle", "totals-in-cycle", "ping")]
    {
        finds(&by_glibc(&scratch, shape), code, &[function, "arcprof record"]);
        lacks(&recorded(&scratch, &format!("-- ./prog {shape}")), code);
    }
}

#[test]
fn arcs_that_tail_calls_moved() {
    let scratch = after("cc -O2 -pg shapes.c -o prog");
    let words = ["jumper ends by jumping to landing", "made by main", "-fno-optimize-sibling-calls"];
    finds(&by_glibc(&scratch, "tail"), "tail-calls", &words);
    finds(&recorded(&scratch, "-- ./prog tail"), "tail-calls", &words);
    scratch.sh("cc -O2 -pg -fno-optimize-sibling-calls shapes.c -o prog").ok();
    lacks(&by_glibc(&scratch, "tail"), "tail-calls");
    lacks(&recorded(&scratch, "-- ./prog tail"), "tail-calls");
}

#[test]
fn time_that_tail_calls_moved_from_their_counts() {
    let scratch = after("cc -O2 shapes.c -o prog; cc -O2 -fno-optimize-sibling-calls shapes.c -o calling");
    let words = ["jumper ends by jumping to landing", "shows under main", "-fno-optimize-sibling-calls"];
    finds(&recorded(&scratch, "--count -- ./prog tail"), "tail-calls", &words);
    lacks(&recorded(&scratch, "--count -- ./calling tail"), "tail-calls");
}

#[test]
fn patching_a_large_program_is_not_blamed_on_its_calls() {
    let report = recorded(&Scratch::new(), "--count --repeat 3 -- $(gcc -print-prog-name=cc1) --version");
    assert!(report["overhead_seconds"].as_f64().unwrap() > 0.0);
    lacks(&report, "hook-overhead");
    lacks(&report, "runtime-overhead");
}

#[test]
fn stacks_that_cannot_be_unwound() {
    let scratch = after("cc -O2 -pg no_unwind.c -o prog");
    finds(
        &recorded(&scratch, "-- ./prog"),
        "cut-stacks",
        &["in prog,", "of opaque", "-fasynchronous-unwind-tables"],
    );
}

#[test]
fn stacks_that_are_too_deep() {
    let scratch = Scratch::with(&["tests/record/cases/cut_stack/main.c", "tests/programs/burn.h"]);
    scratch.sh("cc -O2 -fno-optimize-sibling-calls -pthread main.c -o prog").ok();
    finds(&recorded(&scratch, "-- ./prog"), "cut-stacks", &["above descend in prog", "recurses less"]);
}

#[test]
fn a_stalled_recorder_loses_samples() {
    let scratch = after("cc -O2 -pg stalls.c -o prog");
    finds(&recorded(&scratch, "-- ./prog"), "lost-samples", &["--rate"]);
}

#[test]
fn brief_static_children_are_in_no_sample() {
    let scratch = after("cc -O2 -static work.c -o prog");
    let many = "-- sh -c 'for i in $(seq 400); do ./prog 5e5; done'";
    finds(&recorded(&scratch, &format!("--rate 50 {many}")), "unsampled-time", &["link-flags"]);
}

#[test]
fn every_code_is_documented() {
    let docs = std::fs::read_to_string(project("docs/findings.md")).unwrap();
    let search = r#"grep -rzoP --include='*.rs' --exclude=tests.rs --exclude=finding.rs 'Finding::(advice|fault)\(\s*"\K[a-z-]+' -h"#;
    let codes = Scratch::new().sh(&format!("{search} '{}'", project("src").display())).ok().stdout;
    assert!(codes.contains("few-samples"));
    for code in codes.split_terminator('\0') {
        assert!(docs.contains(&format!("| `{code}` |")), "docs/findings.md lacks {code}");
    }
}
