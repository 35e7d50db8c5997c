//! No command destroys an input, or gives doubtful figures in silence.

use crate::after;
use crate::support::{findings, function};

#[test]
fn output_replaces_no_executable_or_gmon_file_and_a_report_no_profile() {
    let scratch = after(
        "cc -O2 -pg split.c -o prog; cp prog copy; ./prog 1; $ARCPROF record -- ./prog 1
         cp profile.arcprof old; echo '#!/bin/sh' > script; chmod +x script",
    );
    let refuses = |command: &str, file: &str| {
        let before = scratch.read(file);
        let status = if command.starts_with("record") { 125 } else { 1 };
        scratch.sh(&format!("$ARCPROF {}", command.replace("OUT", file))).exits(status).says("would replace");
        assert_eq!(scratch.read(file), before);
    };
    for file in ["prog", "copy", "gmon.out", "old"] {
        refuses("report prog -o OUT", file);
        refuses("compare profile.arcprof profile.arcprof -o OUT", file);
    }
    for file in ["prog", "copy", "gmon.out"] {
        refuses("merge -o OUT profile.arcprof", file);
        refuses("record -o OUT ./prog 1", file);
    }
    refuses("record -o OUT ./script", "script");
    scratch.sh("$ARCPROF record -o old ./prog 1 && $ARCPROF merge -o old old profile.arcprof").ok();
    scratch.arcprof(&["compare", "old", "old", "-o", "page.HTM"]).ok();
    assert!(scratch.read("page.HTM").starts_with(b"<!"));
}

#[test]
fn a_plain_program_does_not_fit_another_ones_gmon_file() {
    let scratch = after(
        "cc -O2 -pg split.c -o prog; ./prog 10; cc -O2 shapes.c -o plain
         cc -O2 -no-pie -pg split.c -o fixed; GMON_OUT_PREFIX=g ./fixed 10; mv g.* fixed.out
         cc -O2 -no-pie shapes.c -o plain-fixed",
    );
    for (program, file) in [("plain", "gmon.out"), ("plain-fixed", "fixed.out")] {
        assert!(findings(&scratch.report(&[program, file])).contains(&"other-build"));
        scratch.arcprof(&["gprof", "-b", "-p", program, file]).ok().says("does not belong");
    }
}

#[test]
fn every_output_tells_of_a_faulty_profile() {
    let scratch = after(
        "cc -O2 -g -pg split.c -o prog; ./prog 50; head -c -3 gmon.out > cut.out
         $ARCPROF merge -o whole prog gmon.out",
    );
    scratch.arcprof(&["merge", "-o", "cut", "prog", "cut.out"]).ok().says("cut-off-file");
    scratch.arcprof(&["gprof", "-b", "cut"]).ok().says("cut-off-file");
    for format in ["folded", "csv", "svg", "dot", "callgrind", "speedscope", "firefox", "pprof"] {
        scratch.arcprof(&["report", "-f", format, "cut"]).ok().says("cut-off-file");
    }
    assert_eq!(scratch.arcprof(&["report", "-f", "folded", "whole"]).ok().stderr, "");
    assert!(scratch.arcprof(&["annotate", "main", "cut"]).ok().stdout.contains("cut-off-file"));
    let comparison = scratch.arcprof(&["compare", "whole", "cut"]).ok().stdout;
    assert!(comparison.contains("cut-off-file\n    In the new profile"), "{comparison}");
}

#[test]
fn a_sum_of_different_builds_is_told_of() {
    let scratch = after(
        "for level in 1 2; do
             cc -O$level -pg split.c -o prog; ./prog 1; $ARCPROF merge -o $level prog gmon.out
         done",
    );
    assert!(!scratch.arcprof(&["merge", "-o", "same", "1", "1"]).ok().stderr.contains("warning"));
    scratch.arcprof(&["merge", "-o", "mixed", "1", "2"]).ok().says("mixed-builds");
    scratch.arcprof(&["gprof", "mixed"]).ok().says("mixed-builds");
    assert!(
        findings(&scratch.arcprof(&["compare", "-f", "json", "same", "mixed"]).json())
            .contains(&"mixed-builds")
    );
}

#[test]
fn a_comparison_tells_of_a_crash() {
    let scratch = after("$ARCPROF record -o good true; $ARCPROF record -o bad sh -c 'kill -SEGV $$' || true");
    let compare = |base, new| scratch.arcprof(&["compare", "-f", "json", base, new]).json();
    scratch.arcprof(&["compare", "--fail-above=5", "good", "bad"]).exits(1).says("killed by SIGSEGV");
    scratch.arcprof(&["compare", "--fail-above=5", "bad", "bad"]).exits(1).says("nothing was measured");
    scratch.arcprof(&["compare", "--fail-above=5", "bad", "good"]).exits(1).says("every run in the base");
    assert!(!findings(&compare("good", "good")).contains(&"failed-runs"));
    for json in [compare("good", "bad"), compare("bad", "bad")] {
        assert_eq!(findings(&json)[0], "failed-runs");
        assert!(json["diagnostics"][0]["message"].as_str().unwrap().contains("new: killed by SIGSEGV"));
    }
}

#[test]
fn filters_make_the_self_times_of_a_gmon_file_estimates() {
    let scratch = after("cc -O2 -pg split.c -o prog; ./prog 200");
    assert!(function(&scratch.report(&["prog"]), "main")["self_percent_interval"].is_array());
    for filter in ["--hide=quarter", "--focus=main"] {
        assert!(function(&scratch.report(&["prog", filter]), "main")["self_percent_interval"].is_null());
        let text = scratch.arcprof(&["report", "prog", "--by", "module", filter]).ok().stdout;
        assert!(text.contains("both self and total") && !text.contains('±'), "{text}");
        scratch.arcprof(&["report", "prog", "-f", "csv", filter]).ok().says("estimates");
    }
}

#[test]
fn doctor_says_what_a_gmon_file_cannot_hold() {
    let scratch = after("cc -O2 -pg split.c -o prog; ./prog 1200");
    let verdict = scratch.arcprof(&["doctor", "prog", "gmon.out"]).ok().stdout;
    assert!(verdict.starts_with("No findings") && verdict.contains("shared libraries"), "{verdict}");
}

#[test]
fn advice_suits_the_way_a_program_was_built() {
    let scratch = after(
        "cc -O2 -pg -c split.c; cc -O2 -static split.c -o plain; cc -static -pg split.o -o counted
         cc -static -pg split.o $($ARCPROF link-flags --dir .) -o linked
         echo 'fn main() {}' > empty.rs; rustc -O empty.rs; $ARCPROF record ./counted 1",
    );
    let doctor = |program| scratch.arcprof(&["doctor", "-f", "json", program]).json();
    scratch.sh("./counted 1").ok();
    for command in ["doctor split.o", "report split.o", "gprof split.o", "report /dev/stdin gmon.out"] {
        scratch.sh(&format!("cat split.o | $ARCPROF {command}")).exits(1).says("it is an object file");
    }
    assert!(findings(&doctor("linked")).is_empty(), "{:#}", doctor("linked"));
    scratch.arcprof(&["merge", "-o", "merged", "counted", "gmon.out"]).ok();
    let reports = [&[][..], &["counted"], &["merged"]].map(|operands| scratch.report(operands));
    let stale = scratch.sh("$ARCPROF doctor -f json linked gmon.out; rm gmon.out").json();
    assert!(stale.to_string().contains("writes no gmon.out") && !findings(&stale).contains(&"gmon-threads"));
    scratch.arcprof(&["report", "linked"]).exits(1).says("writes no gmon.out");
    assert!(doctor("plain").to_string().contains("link-flags"));
    scratch.arcprof(&["report", "plain"]).exits(1).says("link-flags");
    let rust = doctor("empty").to_string();
    assert!(rust.contains("instrument-mcount") && !rust.contains("add -pg"), "{rust}");

    for report in reports {
        assert!(findings(&report).contains(&"few-samples"));
        for finding in report["diagnostics"].as_array().unwrap().iter().map(ToString::to_string) {
            assert!(!finding.contains("arcprof record") || finding.contains("link-flags"), "{finding}");
        }
    }
}

#[test]
fn an_output_name_that_promises_something_else_is_refused() {
    let scratch = after("$ARCPROF record -o p true");
    scratch.arcprof(&["report", "p", "-o", "graph.PNG"]).exits(2).says("no .png files");
    scratch.arcprof(&["compare", "p", "p", "-o", "table.csv"]).exits(2).says("no .csv files");
    scratch.arcprof(&["merge", "-o", "-", "p"]).exits(1).says("/dev/stdout");
    scratch.arcprof(&["record", "-o", "-", "true"]).exits(125).says("needs a file");
    assert!(["graph.PNG", "table.csv", "-"].iter().all(|name| !scratch.path(name).exists()));
    scratch.arcprof(&["report", "p", "-f", "text", "-o", "graph.png"]).ok();
}
