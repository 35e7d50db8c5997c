//! The HTML report, driven in Chromium and Firefox by the scripts in browser/.

use std::fmt::Write;

use crate::profiles::{GMON, built, export, shop, shop_gmon};
use crate::readers::node;
use crate::support::Scratch;

#[test]
fn numbers_read_as_in_the_terminal() {
    node(&Scratch::new(), "units.mjs", &[]);
}

#[test]
fn sorting_searching_zooming_selecting_and_going_back_work() {
    let scratch = shop("cpu");
    export(&scratch, "out.html", &[]);
    export(&scratch, "focus.html", &["--focus", "haggle"]);
    node(&scratch, "browser/interaction.mjs", &[]);
}

#[test]
fn keys_work_wherever_the_focus_is() {
    let scratch = shop("cpu");
    export(&scratch, "out.html", &[]);
    node(&scratch, "browser/keys.mjs", &[]);
}

#[test]
fn the_main_flows_work_in_firefox() {
    let scratch = shop("cpu");
    export(&scratch, "out.html", &[]);
    export(&scratch, "focus.html", &["--focus", "haggle"]);
    node(&scratch, "browser/interaction.mjs", &["--firefox"]);
    node(&scratch, "browser/keys.mjs", &["--firefox"]);
    node(&scratch, "browser/geometry.mjs", &["--firefox", "out.html"]);
}

/// Pages of an optimised C++ server on the wall clock and as gmon data, and of Debian's stripped python3,
/// alone and against a run that does nothing.
fn real_pages() -> Scratch {
    let scratch = Scratch::with(&["tests/export/programs/server.cc", "tests/export/programs/work.py"]);
    scratch.sh("g++ -O2 -g -pg -pthread server.cc -o server && ./server").ok();
    export(&scratch, "gmon.html", &["server", "gmon.out"]);
    scratch.arcprof(&["record", "--clock", "wall", "-o", "server.arcprof", "--", "./server"]).ok();
    export(&scratch, "server.html", &["--idle", "server.arcprof"]);
    scratch.arcprof(&["record", "-o", "python.arcprof", "--", "/usr/bin/python3", "work.py"]).ok();
    export(&scratch, "python.html", &["python.arcprof"]);
    scratch.arcprof(&["record", "-o", "idle.arcprof", "--", "/usr/bin/python3", "-c", ""]).ok();
    scratch.arcprof(&["compare", "-o", "diff.html", "idle.arcprof", "python.arcprof"]).ok();
    scratch
}

#[test]
fn arrows_go_round_boxes_and_every_view_is_legible_in_a_narrow_window() {
    node(&real_pages(), "browser/geometry.mjs", &["server.html", "gmon.html", "python.html", "diff.html"]);
}

#[test]
fn figures_that_could_mislead_are_explained() {
    let scratch = real_pages();
    export(&scratch, "server.json", &["server.arcprof"]);
    export(&scratch, "python.json", &["python.arcprof"]);
    let lines: String =
        (0..300).map(|at| format!("for (int i = 0; i < {}; i++) sum += i;\n", at * 2000)).collect();
    scratch.write("long.c", format!("volatile long sum;\nint main(void) {{\n{lines}}}\n"));
    scratch.sh("gcc -g long.c -o libc && $ARCPROF record -- ./libc").ok();
    export(&scratch, "long.html", &[]);
    node(&scratch, "browser/meaning.mjs", &[]);
}

/// Two ranks on the wall clock, of which the second is a shell that starts the shop twice.
#[test]
fn figures_equal_the_json_for_each_rank_process_and_thread() {
    let scratch = built("shop");
    let record = "OMPI_COMM_WORLD_SIZE=2 $ARCPROF record --clock wall";
    scratch.sh(&format!("OMPI_COMM_WORLD_RANK=0 {record} -o %r.arcprof -- ./shop")).ok();
    scratch
        .sh(&format!("OMPI_COMM_WORLD_RANK=1 {record} -o %r.arcprof -- sh -c './shop & ./shop more; wait'"))
        .ok();
    scratch.arcprof(&["merge", "-o", "profile.arcprof", "0.arcprof", "1.arcprof"]).ok();
    // JSON keeps the shell, which only waits, so the page must too.
    export(&scratch, "out.html", &["--idle"]);
    export(&scratch, "out.svg", &[]);
    node(&scratch, "browser/figures.mjs", &[crate::support::ARCPROF]);
}

#[test]
fn a_gmon_page_has_every_view_and_labels_its_estimates() {
    let scratch = shop_gmon();
    export(&scratch, "out.html", GMON);
    export(&scratch, "out.json", GMON);
    export(&scratch, "hidden.html", &[GMON, &["--hide", "price"]].concat());
    node(&scratch, "browser/gmon.mjs", &[]);
}

#[test]
fn source_is_embedded_only_if_wanted_and_unchanged() {
    let scratch = shop("cpu");
    export(&scratch, "out.html", &[]);
    export(&scratch, "bare.html", &["--no-source"]);
    scratch.sh("sed -i 's/$/\\r/' shop.c").ok();
    export(&scratch, "crlf.html", &[]);
    scratch.sh("mkdir 'new place' && cp shop.c 'new place'").ok();
    scratch.sh("sed -i '1i /* moved */' shop.c").ok();
    export(&scratch, "changed.html", &[]);
    export(&scratch, "moved.html", &["--source-dir", "new place"]);
    node(&scratch, "browser/source.mjs", &[]);
}

#[test]
fn a_comparison_shows_changes_and_a_differential_flame_graph() {
    let scratch = built("shop");
    scratch.arcprof(&["record", "--repeat", "3", "-o", "base.arcprof", "--", "./shop"]).ok();
    scratch.arcprof(&["record", "--repeat", "4", "-o", "new.arcprof", "--", "./shop", "changed"]).ok();
    for format in ["html", "json"] {
        let output = scratch.arcprof(&["compare", "--format", format, "base.arcprof", "new.arcprof"]).ok();
        scratch.write(&format!("diff.{format}"), output.stdout);
    }
    node(&scratch, "browser/comparison.mjs", &[]);
}

/// What keeps such pages responsive is that they draw a bounded number of elements.
#[test]
fn pages_of_many_functions_and_deep_stacks_draw_only_a_part() {
    let deep = built("deep");
    deep.arcprof(&["record", "--", "./deep"]).ok();
    export(&deep, "deep.html", &[]);

    let scratch = Scratch::new();
    let (mut functions, mut calls) = (String::new(), String::new());
    for at in 0..100_000 {
        writeln!(
            functions,
            ".type f{at}, @function; f{at}: push %rbp; mov %rsp, %rbp; call mcount; pop %rbp; ret"
        )
        .unwrap();
        writeln!(calls, "call f{at}").unwrap();
    }
    let main = ".globl main; .type main, @function; main: push %rbp; mov %rsp, %rbp";
    let end = "xor %eax, %eax; pop %rbp; ret; .section .note.GNU-stack, \"\", @progbits";
    scratch.write("wide.s", format!("{functions}{main}\n{calls}{end}\n"));
    scratch.sh("gcc -pg wide.s -o wide && $ARCPROF record -- ./wide").ok();
    export(&scratch, "wide.html", &[]);
    scratch.write("deep.html", deep.read("deep.html"));
    node(&scratch, "browser/large.mjs", &[]);
}
