//! `compare` as a CI job uses it: `--run`, causes, gates and Markdown, on real programs.

use serde_json::Value;

use crate::after;
use crate::support::{ARCPROF, Scratch, findings, function, project};

fn json_file(scratch: &Scratch, name: &str) -> Value {
    serde_json::from_slice(&scratch.read(name)).unwrap()
}

#[test]
fn the_function_above_a_slower_library_is_named_and_filters_apply() {
    let scratch = after("cc -O2 -g shop.c -o prog");
    let run = [
        "compare",
        "--run",
        "--keep",
        "kept here",
        "--fail-above",
        "100",
        "-o",
        "a.json",
        "./prog 15",
        "./prog 60",
    ];
    scratch.arcprof(&run).exits(1).says("lookup (+").says("pair 10 of 10");
    let json = json_file(&scratch, "a.json");
    assert_eq!(
        (&json["causes"][0]["name"], &json["causes"][0]["callers"][0]),
        (&"lookup".into(), &"main".into())
    );
    assert_eq!(function(&json, "lookup")["total_verdict"], "slower");
    assert_eq!(function(&json, "parse")["total_verdict"], "unclear");
    assert!(
        json["paired"] == true && json["gate"]["passed"] == false && findings(&json).is_empty(),
        "{json:#}"
    );

    let kept = |flags: &[&str]| {
        scratch.arcprof(&[&["compare", "kept here/base.arcprof", "kept here/new.arcprof"], flags].concat())
    };
    assert_eq!(kept(&["-f", "json"]).json()["functions"], json["functions"]);
    let text = kept(&[]).ok().stdout;
    assert!(text.lines().nth(4).unwrap().starts_with("- lookup is slower by"), "{text}");
    kept(&["--fail-total-above", "100"]).ok();
    kept(&["--fail-total-above", "20"]).exits(1).says("the total (+");
    kept(&["--fail-above", "50", "--focus", "parse"]).ok();
    assert_eq!(function(&kept(&["-f", "json", "--own"]).json(), "lookup")["verdict"], "slower");
    kept(&["--focus", "absent"]).exits(1).says("base.arcprof");
}

#[test]
fn runs_alternate_in_balanced_order_and_keep_out_of_the_report() {
    let scratch = after("echo input > in");
    let command = |side| format!("echo noise; read word; printf {side} >> order; test $word = input");
    let flags = "--run -q --repeat 4 --warmup 1 --prepare 'printf . >> order' -f json";
    let run = scratch.sh(&format!("$ARCPROF compare {flags} '{}' '{}' < in", command("A"), command("B")));
    assert_eq!(run.stderr, "");
    assert_eq!(run.json()["new_runs"], 4);
    assert_eq!(scratch.read("order"), b".A.B.A.B.B.A.B.A.A.B");

    // Each command starts with the signals that `record` would give it.
    let status = "grep -e SigBlk -e SigIgn /proc/self/status >&2";
    let alone = scratch.arcprof(&["record", "-q", "sh", "-c", status]).ok().stderr;
    let compared = scratch.arcprof(&["compare", "--run", "-q", "--repeat=1", status, status]).ok().stderr;
    assert_eq!(compared, alone.repeat(2));
    scratch.arcprof(&["compare", "--run", "true", "false"]).exits(1).says("--ignore-failure");
    scratch.arcprof(&["compare", "--run", "true", "./absent"]).exits(1).says("./absent");
    scratch.arcprof(&["compare", "--run", "true", " "]).exits(1).says("is empty");
    for flag in ["--repeat=3", "--rate=100", "--keep=here", "--count"] {
        scratch.arcprof(&["compare", flag, "a", "b"]).exits(2).says("--run");
    }
}

#[test]
fn inlining_a_helper_passes_the_gate() {
    let scratch =
        after("for g in -g -g0; do cc -O2 $g shop.c -o old$g; cc -O2 $g -DINLINE shop.c -o new$g; done");
    for (base, new) in [("./old-g 1", "./new-g 1"), ("./new-g0 1", "./old-g0 1")] {
        let json = scratch
            .arcprof(&["compare", "--run", "--repeat=8", "--fail-above=60", "-f", "json", base, new])
            .json();
        for row in ["work", "helper"].map(|name| function(&json, name)) {
            assert_eq!(row["verdict"], "unclear", "{row}");
        }
        assert_eq!(function(&json, "helper")["moved"], true, "{json:#}");
    }
}

#[test]
fn one_run_a_side_gates_on_calls() {
    let scratch = after("cc -O2 -pg shop.c -o counted; cc -O2 -DSTEADY shop.c -o plain");
    let gate = |more: &[&str]| {
        scratch.arcprof(&[&["compare", "--run", "--repeat=1", "--fail-calls-above=10"], more].concat())
    };
    gate(&["./counted 1 100", "./counted 9 105"]).ok();
    gate(&["./counted 1 100", "./counted 1 5000"]).exits(1).says("main → query (from 100 to 5,000)");
    gate(&["--count", "./plain 1 100", "./plain 1 100"]).ok();
    gate(&["--count", "./plain 1 100", "./plain 1 5000"]).exits(1).says("main → query (from 100 to 5,000)");
    gate(&["./counted 1", "./plain 1"]).exits(1).says("the new profile has no call counts");
}

#[test]
fn a_first_call_into_a_library_is_a_growth_in_calls() {
    let scratch = after("true");
    let source = "__attribute__((noipa)) void row(void) { ASK; __asm__ volatile(\"\"); }\n\
                  int main(void) { for (int i = 0; i < 1000; i++) row(); }";
    scratch.write("rows.c", format!("#include <unistd.h>\n{source}"));
    scratch.sh("cc -O2 -DASK= rows.c -o base && cc -O2 '-DASK=getppid()' rows.c -o new").ok();
    let gate = |base, new| {
        scratch.arcprof(&["compare", "--run", "--count", "--repeat=1", "--fail-calls-above=10", base, new])
    };
    gate("./base", "./new").exits(1).says("row → getppid (from 0 to 1,000)");
    gate("./new", "./base").ok();
}

#[test]
fn a_gate_that_measured_nothing_fails() {
    let scratch =
        after("$ARCPROF record -o failed --repeat 8 -i false || true; $ARCPROF record -o empty true");
    for gate in ["--fail-above=5", "--fail-total-above=5", "--fail-calls-above=5"] {
        scratch
            .arcprof(&["compare", gate, "failed", "failed"])
            .exits(1)
            .says("failed at once (exit status 1)");
    }
    scratch.arcprof(&["compare", "--fail-above=5", "empty", "empty"]).exits(1).says("nothing was measured");
    scratch.arcprof(&["compare", "failed", "failed"]).ok();
}

#[test]
fn a_contained_procedure_is_followed_when_it_is_renumbered() {
    let scratch = after("for v in LESS MORE; do gfortran -O2 -g -fno-inline -D$v contained.F90 -o $v; done");
    let text = scratch.arcprof(&["compare", "--run", "--repeat=6", "--fail-above=200", "./LESS", "./MORE"]);
    let text = text.exits(1).says("relax").stdout;
    assert!(!text.contains("vanished") && !text.contains("is new"), "{text}");
}

#[test]
fn names_stay_text_in_markdown() {
    const NAME: &str = "`a``|<img src=x>[l](u)*me*|#1\\|&amp;";
    let scratch = after("cc -O2 -pg split.c -o old");
    scratch.sh(&format!("objcopy --redefine-sym 'quarter={NAME}' old '<b>prog'")).ok();
    let run = [
        "compare",
        "--run",
        "--repeat=6",
        "--fail-above=50",
        "-o",
        "x.md",
        "'./<b>prog' 60",
        "'./<b>prog' 60 400",
    ];
    scratch.arcprof(&run).exits(1);
    let html = scratch.sh("cmark-gfm --unsafe -e table -e autolink x.md").ok().stdout;
    let escaped = NAME.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let (comment, details) = html.split_once("<details>").unwrap();
    assert!(comment.starts_with("<h3>The program takes") && comment.contains("The gate failed"), "{html}");
    assert!(comment.contains(&format!("<li><code>{escaped}</code> is slower")), "{html}");
    assert!(details.contains(&format!("<code>{}</code>", escaped.replace("\\|", "\\ |"))), "{html}");
    assert!(["<img", "<a ", "<b>", "<em>"].iter().all(|tag| !html.contains(tag)), "{html}");
}

/// The steps of the job in docs/ci.md that are shell scripts, but for the one that installs arcprof.
fn documented_steps() -> Vec<String> {
    let page = std::fs::read_to_string(project("docs/ci.md")).unwrap();
    let job = page.split("```").nth(1).unwrap();
    let script = |step: &str| {
        step.lines().take_while(|line| line.starts_with("          ")).collect::<Vec<_>>().join("\n")
    };
    job.split("run: |\n").skip(1).map(script).collect()
}

#[test]
fn the_documented_job_passes_a_harmless_change_and_stops_a_slow_one() {
    let scratch = after(
        r#"mkdir bin repo; printf '#!/bin/sh\nfor last; do :; done; cp "$last" ../comment\n' > bin/gh; chmod +x bin/gh
           cp shop.c burn.h repo; cd repo; printf 'bench: shop.c\n\tcc $(CFLAGS) shop.c -o bench\n' > Makefile
           git init -q; git config user.name test; git config user.email test@example.org
           git add .; git commit -qm base; git tag base"#,
    );
    std::os::unix::fs::symlink(ARCPROF, scratch.path("bin/arcprof")).unwrap();
    let steps = documented_steps();
    assert_eq!(steps.len(), 3);
    for (edit, status, words) in
        [("s/Two functions/2 functions/", 0, "The gate passed"), ("s/: 15)/: 60)/", 1, "`lookup` is slower")]
    {
        scratch
            .sh(&format!(
                "cd repo; rm -rf ../base; git worktree prune; git clean -qfd; sed -i '{edit}' shop.c"
            ))
            .ok();
        for (step, expected) in steps.iter().zip([0, status, 0]) {
            scratch.write("step", step);
            let variables = "PATH=$PWD/../bin:$PATH BASE=base PULL_REQUEST=1 GITHUB_STEP_SUMMARY=../summary";
            scratch.sh(&format!("cd repo; {variables} bash -e ../step")).exits(expected);
        }
        let comment = String::from_utf8(scratch.read("comment")).unwrap();
        assert!(comment.contains(words), "{comment}");
    }
}
