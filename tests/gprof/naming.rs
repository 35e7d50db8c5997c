//! From addresses to the functions and lines of the source, as `arcprof report` shows them.

use serde_json::Value;

use crate::made_up::Gmon;
use crate::program::Program;
use crate::support::{Scratch, findings, function};
use crate::tables::row;

fn report(program: &Program) -> Value {
    program.report(&["--lines", "prog", "gmon.out"])
}

/// The samples of every function of this name, fewest first.
fn samples(report: &Value, name: &str) -> Vec<u64> {
    let rows = report["functions"].as_array().unwrap().iter().filter(|row| row["name"] == name);
    let mut samples: Vec<_> = rows.map(|row| row["self_samples"].as_f64().unwrap().round() as u64).collect();
    samples.sort();
    samples
}

#[test]
fn clones_are_folded_and_namesakes_are_not() {
    for strip in ["true", "strip --strip-debug prog"] {
        let program = Program::corpus("clones", "-O2 -flto");
        program.sh(strip).ok();
        let counts = [
            ("stage", 1),
            ("stage.cold", 2),
            ("by_field.isra.0", 4),
            ("helper.lto_priv.0", 8),
            ("helper.lto_priv.1", 16),
        ];
        program.save(&program.profile(&counts, &[]));
        let report = report(&program);
        assert_eq!(
            ["stage", "by_field", "helper"].map(|name| samples(&report, name)),
            [&[3][..], &[4], &[8, 16]]
        );
    }
}

#[test]
fn a_clone_of_a_static_function_stays_apart_from_a_global_namesake() {
    let scratch = Scratch::new();
    let header = "volatile int sink;\n__attribute__((noinline))";
    scratch.write(
        "a.c",
        format!(
            "{header} static void work(int n) {{ while (n--) sink++; }}\nvoid enter(void) {{ work(9); }}"
        ),
    );
    scratch.write("b.c", "extern volatile int sink; void enter(void);\nvoid work(int n) { while (n--) sink--; }\nint main(void) { enter(); }");
    let program = Program::build(scratch, "", "gcc -g -O2 a.c b.c -o prog");
    program.save(&program.profile(&[("work.constprop.0", 1), ("work", 2)], &[]));
    assert_eq!(samples(&report(&program), "work"), [1, 2]);
}

#[test]
fn names_with_variadic_lambdas_are_spelt_as_binutils_spells_them() {
    let scratch = Scratch::new();
    scratch.write(
        "main.cc",
        "template <class F> struct Box { F f; int run() { return f(1, 2, 3L, 4.0); } };\n\
         template <class F> int call(F f) { return Box<F>{f}.run(); }\n\
         int main() { return call([](int, auto first, auto &&...rest) { return (first + ... + rest); }); }",
    );
    let rename = "-O0 -c main.cc && nm main.o | awk '/ _Z4call/ { print $3, $3 \".constprop.0\" }' >names";
    let build = format!("g++ {rename} && objcopy --redefine-syms names main.o && g++ main.o -o prog");
    let program = Program::build(scratch, "", &build);
    let lambdas = program.symbols.iter().filter(|(_, symbol)| symbol.contains("UliT_Dp"));
    let samples: Vec<_> = lambdas.map(|(_, symbol)| (symbol.as_str(), 1)).collect();
    program.save(&program.profile(&samples, &[]));

    let ours = program.gprof("--gnu-exact -b -p prog").ok().stdout;
    assert!(ours.contains(") [clone .constprop.0]\n"), "{ours}");
    // The lambda's own return type is the one thing that may be missing.
    let without_auto = |text: String| text.replace("  auto main::", "  main::");
    assert_eq!(without_auto(ours), without_auto(program.reference("-b -p prog").ok().stdout));
    let report = report(&program);
    for row in report["functions"].as_array().unwrap() {
        assert!(
            row["name"].as_str().unwrap().contains("main::{lambda(int, auto:1, (auto:2&&)...)#1}"),
            "{row}"
        );
    }
    assert_eq!(report["functions"].as_array().unwrap().len(), 3);
}

/// Hand-written, so that the split does not depend on the compiler's mood.
fn split_function(body_of_head: &str, main: &str) -> Value {
    let function = |name: &str, body: &str| {
        format!(
            ".type {name}, @function\n.p2align 4\n{name}: push %rbp; mov %rsp, %rbp; call mcount@PLT\n{body}\n.size {name}, .-{name}\n"
        )
    };
    let part = "dec %edi; js 1f; .p2align 4; call f.part.0; 1: leave; ret";
    let main = format!("{main}; xor %eax, %eax; leave; ret");
    let scratch = Scratch::new();
    let functions =
        [function("f.part.0", part), function("f", body_of_head), function("main", &main)].concat();
    scratch.write("f.s", format!(".globl main\n{functions}.section .note.GNU-stack, \"\", @progbits\n"));
    function_f(&report(&Program::build(scratch, "", "gcc -pg f.s -o prog && ./prog")))
}

fn function_f(report: &Value) -> Value {
    let f = function(report, "f");
    serde_json::json!([f["calls"], f["calls_are_lower_bound"]])
}

#[test]
fn going_from_a_head_into_its_part_is_no_call() {
    let call = |callee: &str, depth: u32| format!(".p2align 4; mov ${depth}, %edi; call {callee}");
    for head in ["call f.part.0; leave; ret", "leave; jmp f.part.0"] {
        assert_eq!(split_function(head, &call("f", 0)), serde_json::json!([1, false]), "{head}");
        let from_outside = format!("{}; {}", call("f", 0), call("f.part.0", 0));
        assert_eq!(split_function(head, &from_outside), serde_json::json!([2, true]), "{head}");
        assert_eq!(split_function(head, &call("f", 3)), serde_json::json!([4, true]), "{head}");
    }
}

#[test]
fn a_call_is_on_its_own_line_although_glibc_rounds_its_address() {
    let lines: String = (0..8).map(|number| format!("  f{number}();\n")).collect();
    let functions: String = (0..8).map(|number| format!("void f{number}(void) {{}} ")).collect();
    let program = Program::from_c(&format!("{functions}\nint main(void) {{\n{lines}}}\n"), "-pg");
    program.sh("./prog").ok();
    let report = report(&program);
    let with_calls = report["lines"].as_array().unwrap().iter().filter(|line| line["calls"] == 1);
    let mut numbers: Vec<_> = with_calls.map(|line| line["line"].as_u64().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(3..11));
}

#[test]
fn the_public_name_is_chosen_among_aliases() {
    let source = r#"
        int __lib_grow(int n) { return n + 1; }
        int grow64(int) __attribute__((alias("__lib_grow")));
        int grow(int) __attribute__((weak, alias("__lib_grow")));
        static int a(int) __attribute__((used, alias("__lib_grow")));
        int main(void) { return 0; }"#;
    let program = Program::from_c(source, "");
    program.save(&program.profile(&[("__lib_grow", 3)], &[]));
    assert_eq!(samples(&report(&program), "grow"), [3]);
}

#[test]
fn symbols_and_lines_come_from_a_separate_debug_file() {
    let by_link = "objcopy --add-gnu-debuglink=prog.debug prog && mkdir .debug && mv prog.debug .debug/";
    let by_id = "mkdir -p .build-id/ab && mv prog.debug .build-id/ab/cdef0123.debug";
    for (id, install) in [("none", by_link), ("0xabcdef0123", by_id)] {
        let program = Program::corpus("plain", &format!("-Wl,--build-id={id}"));
        program.save(&program.profile(&[("parse", 3)], &[("main", "parse", 1)]));
        let expected = program.gprof("-b -l prog").ok().stdout;
        program.sh(&format!("objcopy --only-keep-debug --compress-debug-sections prog prog.debug && strip prog && {install}")).ok();
        assert_eq!(program.gprof("-b -l prog").ok().stdout, expected);
        assert_eq!(function(&report(&program), "parse")["line"], 16);

        let other = Program::corpus("cycles", "");
        let replace = format!("cp '{}' $(find . -type f -name '*.debug')", other.path("prog").display());
        program.sh(&replace).ok();
        program.gprof("prog").exits(1).says("no symbols");
    }
}

#[test]
fn a_stripped_function_is_one_row_named_by_its_offset() {
    let program = Program::corpus("plain", "");
    program.save(&program.profile(&[("parse", 3)], &[]).sample(program.address("parse") + 60, 4));
    program.sh("strip prog").ok();
    assert_eq!(samples(&report(&program), &format!("prog+{:#x}", program.address("parse"))), [7]);
}

#[test]
fn stubs_are_named_on_each_machine() {
    for (prefix, flags) in [
        ("", "-fcf-protection -Wl,-z,ibtplt"),
        ("i686-linux-gnu-", ""),
        ("i686-linux-gnu-", "-fno-pie -no-pie"),
        ("aarch64-linux-gnu-", ""),
        ("arm-linux-gnueabihf-", "-marm"),
        ("riscv64-linux-gnu-", ""),
    ] {
        let scratch = Scratch::new();
        scratch.write("main.c", "int puts(const char *); int main(void) { return puts(\"\"); }");
        let program = Program::build(scratch, prefix, &format!("{prefix}gcc {flags} main.c -o prog"));
        let listing = program.sh(&format!("{prefix}objdump -d prog | grep '<puts@plt>:'")).ok().stdout;
        let stub = u64::from_str_radix(listing.split(' ').next().unwrap(), 16).unwrap();
        let gmon = Gmon::new(program.gmon().word_size, stub - 16..program.code().end);
        program.save(&gmon.sample(stub + 4, 2));
        assert_eq!(row(&program.gprof("-b prog").ok().stdout, "puts@plt").percent, 100.0, "{prefix}");
    }
}

#[test]
fn samples_in_the_hook_are_overhead() {
    let program = Program::corpus("plain", "-static");
    program.save(&program.profile(&[("leaf", 10), ("__mcount_internal", 30)], &[("stage", "leaf", 9)]));
    let report = report(&program);
    assert_eq!(
        (report["total_seconds"].as_f64(), report["overhead_seconds"].as_f64()),
        (Some(0.1), Some(0.3))
    );
    assert_eq!(samples(&report, "__mcount_internal"), [0; 0]);
}

#[test]
fn optimisation_is_told_for_both_compilers() {
    for (compiler, is_optimised) in
        [("gcc", false), ("gcc -O2", true), ("gcc -O2 -O0", false), ("clang", false), ("clang -O1", true)]
    {
        let program =
            Program::build(Scratch::new(), "", &format!("{compiler} -g -pg \"$SRC\"/plain/main.c -o prog"));
        program.save(&program.profile(&[("leaf", 500)], &[("stage", "leaf", 9)]));
        let report = report(&program);
        assert_eq!(
            findings(&report).contains(&"unoptimised"),
            !is_optimised,
            "{compiler}: {:?}",
            findings(&report)
        );
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_sample_on_a_first_instruction_goes_to_its_own_function() {
    let scratch = Scratch::new();
    // All the time is spent at the first byte of `spin`, and `idle` ends just before it.
    scratch.write(
        "main.c",
        r#"void spin(long, long, long, long count);
           __asm__(".text; .balign 16; .type idle, @function; idle: .fill 16, 1, 0x90; .size idle, 16;"
                   ".type spin, @function; spin: loop spin; ret; .fill 13; .size spin, 16");
           int main(void) { spin(0, 0, 0, 800000000); }"#,
    );
    // In a large program the bins are 4 bytes wide, though the header makes them seem narrower.
    for padding in [300_000, 300_008] {
        scratch.write("pad.s", format!(".text; .fill {padding}; .section .note.GNU-stack"));
        scratch.sh("gcc -pg pad.s main.c -o prog && ./prog").ok();
        let report = scratch.report(&["prog", "gmon.out"]);
        assert!(function(&report, "spin")["self_percent"].as_f64().unwrap() > 90.0, "{report:#}");
    }
}
