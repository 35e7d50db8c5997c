//! `--gnu-exact` against GNU gprof itself.

use std::fmt::Write;

use crate::made_up::{Gmon, Random};
use crate::program::Program;
use crate::support::{Scratch, project};

fn compare_corpus(kind: &str) -> String {
    let corpus = project("tests/gprof/corpus");
    let script = format!(
        "'{0}/build' {kind} out >&2 && '{0}/compare' out -- \"$ARCPROF\" gprof --gnu-exact",
        corpus.display()
    );
    Scratch::new().sh(&script).ok().stdout
}

#[test]
fn the_native_corpus_gives_gnus_bytes() {
    assert_eq!(compare_corpus("native"), "1704 passed, 0 failed\n");
}

#[test]
fn the_cross_corpus_gives_gnus_bytes() {
    assert_eq!(compare_corpus("cross"), "562 passed, 0 failed\n");
}

const FUNCTIONS: usize = 400;

fn function_name(number: usize) -> String {
    format!("{}f{number}", if number.is_multiple_of(7) { "_" } else { "" })
}

/// Functions in eight objects, some static, each with a call for `-c` to find.
fn many_functions() -> Program {
    let scratch = Scratch::new();
    for object in 0..8 {
        let mut source = String::from("void last(void);\n");
        for number in (object..FUNCTIONS).step_by(8) {
            let linkage = if number % 5 == 4 { "static " } else { "" };
            writeln!(source, "{linkage}void {}(int n)\n{{\n if (n)\n  last();\n}}", function_name(number))
                .unwrap();
        }
        scratch.write(&format!("part{object}.c"), source);
    }
    scratch.write("z.c", "void last(void) {}\nint main(void) { return 0; }\n");
    let build = "gcc -g -c *.c && gcc *.o -o prog && nm prog >syms.txt && nm -g --defined-only -v -A *.o >objects.map";
    Program::build(scratch, "", build)
}

/// Small counts make ties, which the last bit of a sum then breaks. Arcs that lead back make cycles.
fn random_profile(program: &Program, random: &mut Random, size: usize) -> (Gmon, Vec<String>) {
    let names: Vec<_> = (0..size).map(|_| function_name(random.below(FUNCTIONS))).collect();
    let bins = program.gmon().bins.len();
    let mut gmon = program.gmon().with_bins(*random.pick(&[bins, bins / 2, bins / 2 + 3, bins / 7]));
    let (most, back_in_100) = (*random.pick(&[2, 9, 1000]), *random.pick(&[2, 10, 40]));
    for _ in 0..size {
        gmon = gmon.sample(
            program.address(random.pick(&names).as_str()) + random.below(20) as u64,
            random.below(most) as u16,
        );
    }
    for _ in 0..size * (1 + random.below(4)) {
        let (a, b) = (random.below(size), random.below(size));
        let (caller, callee) =
            if random.below(100) < back_in_100 { (a.max(b), a.min(b)) } else { (a.min(b), a.max(b)) };
        let from = program.address(&names[caller]) + random.below(24) as u64;
        gmon = gmon.arc(from, program.within(&names[callee]), random.below(most + 1) as u64);
    }
    (gmon, names)
}

#[test]
fn random_call_graphs_give_gnus_bytes() {
    let program = many_functions();
    let mut with_cycles = 0;
    for seed in 0..40 {
        let mut random = Random(seed);
        let size = *random.pick(&[4, 12, 40, 150, 600]);
        let (gmon, names) = random_profile(&program, &mut random, size);
        program.save(&gmon);
        println!("seed {seed}");
        with_cycles += usize::from(program.agrees("-b prog").contains("as a whole"));
        program.agrees("-r prog");
        let layout =
            random.pick(&["-z", "-T", "-a", "-c", "-l", "-S syms.txt", "-R objects.map", "-C", "-w 50"]);
        program.agrees(&format!("-b {layout} prog"));
        for _ in 0..2 {
            let mut symspecs = String::new();
            for _ in 0..=random.below(3) {
                let option =
                    random.pick(&["-e ", "-E ", "-f ", "-F ", "-n ", "-N ", "-q", "-Q", "-P", "-k /", "-q/"]);
                write!(symspecs, "{option}{} ", random.pick(&names)).unwrap();
            }
            program.agrees(&format!("-b -p -q {symspecs} prog"));
        }
    }
    assert!(with_cycles >= 15, "only {with_cycles} graphs had cycles");
}

#[test]
fn sums_give_gnus_bytes_in_each_format() {
    let program = many_functions();
    let (gmon, _) = random_profile(&program, &mut Random(1), 100);
    program.write("tagged", gmon.tagged());
    program.write("slow", gmon.bsd44());
    program.write("fast", Gmon { rate: 1000, ..gmon }.bsd44());
    for arguments in
        ["tagged tagged", "-k f1/ tagged slow", "-O bsd slow slow", "-O 4.4bsd slow", "-O bsd fast"]
    {
        program.reference(&format!("-s prog {arguments}")).ok();
        let mut theirs = program.read("gmon.sum");
        if theirs.starts_with(b"gmon") {
            theirs[8..20].fill(0);
        }
        program.gprof(&format!("--gnu-exact -s prog {arguments}")).ok();
        assert!(program.read("gmon.sum") == theirs, "{arguments}");
    }
}

/// The corpus stays clear of this fault, which later versions of GNU gprof do not have.
#[test]
fn a_function_from_a_header_is_in_that_header_unless_gnu_is_copied() {
    let program = Program::corpus("statics", "-gdwarf-5");
    program.save(&program.profile(&[("from_header", 3)], &[("stage", "from_header", 1)]));
    assert!(program.gprof("-b prog").ok().stdout.contains("from_header (parts.h)"));
    program.agrees("-b -z prog");
    program.agrees("-b -l -z prog");
}
