//! Options, the files that they name, and the programs that read the output.

use crate::program::Program;
use crate::support::{Scratch, project};
use crate::tables::{names, row};

fn cycles() -> Program {
    let program = Program::corpus("cycles", "");
    let calls = [
        ("main", "even", 2),
        ("even", "odd", 9),
        ("odd", "even", 8),
        ("even", "leaf", 4),
        ("main", "leaf", 1),
    ];
    program.save(&program.profile(&[("leaf", 50), ("even", 30), ("odd", 20)], &calls).arc(
        8,
        program.within("leaf"),
        5,
    ));
    program
}

#[test]
fn options_are_parsed_as_gnu_parses_them() {
    let program = cycles();
    program.write("words", "-b '-pleaf'\n@more");
    program.write("more", "pr\\og");
    for arguments in [
        "prog gmon.out -b -p",
        "--br --flat=leaf --g prog",
        "-bzp prog",
        "-b -pz prog",
        "-b -p=leaf prog",
        "-bw40 -- prog gmon.out",
        "-b --width 40 --no-dem --table-l=2 prog",
        "-b -p -P prog",
        "-b -Q -q prog",
        "-b -Omagic prog",
        "-b -A -t 0 -m3x prog",
        "-b -pmain.c:7 -q:odd prog",
        "-b -i -p prog",
        "-b --demangle=gnat -z prog",
        "@words",
        "@absent prog",
        "--f prog",
        "--brief=yes prog",
        "--demangle=cobol prog",
        "-O x prog",
        "prog -w",
        "-b",
        "-b gmon.out",
    ] {
        program.agrees(arguments);
    }
    program.sh("POSIXLY_CORRECT=1 \"$ARCPROF\" gprof prog -b").exits(1).says("-b");
    assert!(program.gprof("-h --nonsense").ok().stdout.contains("--gnu-exact"));
    assert!(program.gprof("--version").ok().stdout.contains(env!("CARGO_PKG_VERSION")));
}

#[test]
fn started_as_gprof_it_is_gprof() {
    let program = cycles();
    let expected = program.gprof("-b prog").ok().stdout;
    for name in ["gprof", "arm-none-eabi-gprof"] {
        assert_eq!(
            program.sh(&format!("ln -s \"$ARCPROF\" {name} && cp prog a.out && ./{name} -b")).ok().stdout,
            expected
        );
    }
}

#[test]
fn gprof2dot_reads_the_default_output() {
    let program = cycles();
    let reader = project("target/tools/venv/bin/gprof2dot");
    for flags in ["", "-b"] {
        let dot = program.gprof(&format!("{flags} prog | '{}' -n0 -e0", reader.display())).ok();
        assert_eq!(dot.stderr, "");
        for label in [r#""leaf\n50.00%\n(50.00%)\n10×""#, r#"(30.00%)\n10×""#, r#""main\n75.00%\n(0.00%)""#]
        {
            assert!(dot.stdout.contains(label), "no {label} in\n{}", dot.stdout);
        }
    }
}

#[test]
fn explanations_leave_the_tables_as_they_are() {
    let program = cycles();
    for layout in ["", "-T"] {
        let (full, brief) =
            (program.gprof(&format!("{layout} prog")).ok(), program.gprof(&format!("-b {layout} prog")).ok());
        let mut lines = full.stdout.lines();
        for line in brief.stdout.lines().filter(|line| line.trim() != "Call graph") {
            assert!(lines.any(|other| other == line), "{line}");
        }
        assert!(full.stdout.contains("form a cycle") && !brief.stdout.contains("form a cycle"));
    }
}

/// The text as an editor on Windows might save it.
fn untidy(text: &str) -> String {
    format!("\u{feff}\r\n{}\r\n", text.replace('\n', "  \r\n\r\n"))
}

#[test]
fn listings_and_sources_work_as_users_save_them() {
    let scratch = Scratch::new();
    let source = "/* Größe – 大きさ */\n\nvoid größe(void) {}\n\nint main(void) { größe(); }\n";
    scratch.write("maß mit.c", source);
    let build =
        "gcc -g -c 'maß mit.c' && gcc *.o -o prog && nm prog >syms && nm -g --defined-only -v -A *.o >map";
    let program = Program::build(scratch, "", build);
    program.save(&program.profile(&[("größe", 5)], &[("main", "größe", 3)]));
    program.write("words", "-b\n-pgröße\n");
    for (file, arguments, expected) in [
        ("syms", "-b -S syms prog", "  größe\n"),
        ("map", "-R map prog", "maß mit.o\n"),
        ("words", "@words prog", "  größe\n"),
    ] {
        let clean = program.gprof(arguments).ok().stdout;
        assert!(clean.contains(expected), "{clean}");
        program.write(file, untidy(&String::from_utf8(program.read(file)).unwrap()));
        assert_eq!(program.gprof(arguments).ok().stdout, clean);
        program.write(file, b"\xff\xfea\0");
        program.gprof(arguments).exits(1).says("UTF-16");
    }

    let clean = program.gprof("-A prog").ok().stdout;
    assert!(
        clean.contains("/* Größe – 大きさ */\n                \n           3 -> void größe(void) {}\n"),
        "{clean}"
    );
    program.write("maß mit.c", format!("\u{feff}{}", source.replace('\n', "\r\n")));
    assert_eq!(program.gprof("-A prog").ok().stdout, clean);
    program.agrees("-A prog");

    program.sh("mkdir moved && mv *.c moved").ok();
    program.gprof("-A prog").ok().says("maß mit.c: cannot find");
    assert_eq!(program.gprof("-A -I nowhere:moved prog").ok().stdout, clean);
    assert_eq!(program.sh("GPROF_PATH=moved \"$ARCPROF\" gprof -A prog").ok().stdout, clean);
}

#[test]
fn without_statics_their_time_goes_to_the_function_before() {
    let program = Program::corpus("plain", "");
    program.save(&program.profile(&[("parse", 5)], &[]));
    assert_eq!(
        names(&program.gprof("-b -a prog").ok().stdout),
        ["a_function_whose_name_is_wider_than_an_index_column"]
    );
}

#[test]
fn lines_share_their_functions_samples() {
    let program = Program::corpus("plain", "");
    program.save(
        &program.profile(&[("stage", 1)], &[("main", "stage", 2)]).sample(program.address("parse") + 60, 3),
    );
    let report = program.gprof("-b -l prog").ok().stdout;
    assert_eq!(report, program.agrees("-b -l prog"));
    assert!(names(&report)[0].starts_with("parse (main.c:20 @ "), "{report}");
}

#[test]
fn a_script_can_give_a_symspec_for_every_function_of_a_large_program() {
    let program = cycles();
    let listing = program.sh("nm prog").ok().stdout;
    let others = (0..30_000).map(|number| format!("{:x} T f{number}\n", 0x1000_0000 + 16 * number));
    program.write("symbols", listing + &String::from_iter(others));
    program
        .write("many", String::from_iter((0..30_000).map(|at| format!("-Pf{at} -k f{at}/leaf -k /f{at}\n"))));
    let few = "-b -p -q -S symbols -Podd -k main/leaf prog";
    // A flag for each symbol in each symspec would take gigabytes.
    let many = program.sh(&format!("ulimit -d 500000; \"$ARCPROF\" gprof @many {few}")).ok();
    assert_eq!(many.stdout, program.gprof(few).ok().stdout);
    assert_eq!(row(&many.stdout, "leaf").calls, Some(9));

    program.write("many", "-Pleaf ".repeat(200_001));
    program.gprof("@many prog").exits(1).says("over 200000 symspecs");
    program.gprof("@/dev/zero prog").exits(1).says("over the limit of 16 MiB");
}

#[test]
fn control_characters_in_a_name_stay_text() {
    let program = cycles();
    program.sh("objcopy --redefine-sym \"leaf=$(printf 'le\\033[2Jaf')\" prog").ok();
    let report = program.gprof("-b -p -q -C -r prog").ok().stdout;
    assert!(!report.contains('\x1b'));
    assert_eq!(row(&report, r"le\u{1b}[2Jaf").calls, Some(10));
}

#[test]
fn failures_name_the_file_and_the_remedy() {
    let program = cycles();
    program.sh("strip prog -o bare && : >empty && echo 'not a map' >map").ok();
    program.gprof("bare").exits(1).says("bare: it has no symbols").says("-S");
    program.gprof("gmon.out").exits(1).says("gmon.out: it is not an ELF or PE executable");
    program.gprof("prog empty").exits(1).says("empty: it is empty");
    program.gprof("prog prog").exits(1).says("prog: it is not a gmon file");
    program.gprof("-S map prog").exits(1).says("map: it lists no functions");
    program.gprof("-R map prog").exits(1).says("map: line 1");
    program.gprof("-R empty prog").ok().says("empty: it lists no symbols");
    program.gprof("prog >/dev/full").exits(1).says("standard output");
    assert_eq!(program.sh("(sleep 0.2; \"$ARCPROF\" gprof prog; echo $? >&2) | true").stderr, "0\n");
}
