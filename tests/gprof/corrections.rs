//! Each kind of wrong answer that GNU gprof gives, with the right one.

use crate::made_up::{Gmon, Random};
use crate::program::Program;
use crate::support::{Scratch, findings, function};
use crate::tables::{entry, flat, names, row};

const CALLS: [(&str, &str, u64); 2] = [("main", "stage", 10), ("stage", "leaf", 5)];

fn plain() -> Program {
    let program = Program::corpus("plain", "-DBURN_RATE=20L");
    program.save(&program.profile(&[("leaf", 30), ("stage", 10)], &CALLS));
    program
}

#[test]
fn clones_keep_their_own_time_and_calls() {
    let program = Program::corpus("clones", "-O2 -flto");
    let clones = ["by_field.isra.0", "guarded.part.0", "stage.cold", "helper.lto_priv.0"];
    let samples = [(clones[0], 10), (clones[1], 20), (clones[2], 30), (clones[3], 36), ("leaf", 4)];
    program.save(&program.profile(&samples, &[("stage", clones[0], 12)]));
    let report = program.gprof("-b -p prog").ok().stdout;
    for (name, count) in samples {
        assert_eq!(row(&report, name).percent, f64::from(count));
    }
    assert_eq!(row(&report, clones[0]).calls, Some(12));
    assert!(!program.agrees("-b -p prog").contains(".isra"));
}

#[test]
fn static_functions_of_ppc64_keep_their_time() {
    let prefix = "powerpc64-linux-gnu-";
    let build = format!(
        "{prefix}gcc -pg -DBURN_RATE=1L \"$SRC\"/cycles/main.c -o prog && qemu-ppc64 -L /usr/powerpc64-linux-gnu ./prog"
    );
    let program = Program::build(Scratch::new(), prefix, &build);
    assert_eq!(row(&program.gprof("-b -p prog").ok().stdout, ".side_door").calls, Some(1));
    assert_eq!(function(&program.report(&["prog", "gmon.out"]), "side_door")["calls"], 1);
}

#[test]
fn stubs_gaps_resolvers_and_labels_steal_nothing() {
    let source = r#"
        #include <stdio.h>
        static int chosen(void) { return 1; }
        static void *choose(void) { return chosen; }
        int picked(void) __attribute__((ifunc("choose")));
        void labelled(void) { __asm__("nop; inner: .fill 32, 1, 0x90"); }
        __asm__(".text; .type tiny, @function; tiny: ret; .size tiny, 1; .fill 64, 1, 0x90");
        int main(void) { return puts("") + picked(); }"#;
    let program = Program::from_c(source, "");
    let listing = program.sh("objdump -d prog | grep '<puts@plt>:'").ok().stdout;
    let stub = u64::from_str_radix(&listing[..16], 16).unwrap();
    let gmon = program.profile(&[("inner", 10), ("choose", 20)], &[]);
    program.save(&gmon.sample(stub, 30).sample(program.address("tiny") + 32, 40));
    let rows: Vec<_> =
        flat(&program.gprof("-b prog").ok().stdout).into_iter().map(|row| (row.name, row.percent)).collect();
    let expected = [("<unknown>", 40.0), ("puts@plt", 30.0), ("choose", 20.0), ("labelled", 10.0)];
    assert_eq!(rows, expected.map(|(name, percent)| (name.to_owned(), percent)));
    assert_eq!(names(&program.agrees("-b prog")), ["tiny", "_init", "choose", "inner"]);
}

#[test]
fn a_numbered_name_is_kept_whatever_follows_it() {
    let program = Program::corpus("symbols", "");
    program.save(&program.profile(&[("numbered.12", 7), ("dollar$1", 3)], &[]));
    assert_eq!(names(&program.gprof("-b prog").ok().stdout), ["numbered.12", "dollar$1"]);
    assert!(!program.agrees("-b prog").contains("numbered.12"));
}

#[test]
fn a_sum_does_not_wrap() {
    let program = plain();
    program.save(&program.profile(&[("leaf", 40_000)], &[("stage", "leaf", 3_000_000_000)]));
    program.gprof("-s prog gmon.out gmon.out").ok();
    for report in [program.gprof("-b -p prog gmon.sum"), program.reference("-b -p prog gmon.sum")] {
        let leaf = row(&report.ok().stdout, "leaf");
        assert_eq!((leaf.seconds, leaf.calls), (800.0, Some(6_000_000_000)));
    }
    program.gprof("-s prog gmon.sum gmon.out").ok();
    assert_eq!(row(&program.gprof("-b -p prog gmon.sum").ok().stdout, "leaf").seconds, 1200.0);

    program.write("bsd", program.profile(&[("leaf", 40_000)], &[]).bsd44());
    let before = program.read("gmon.sum");
    program.gprof("-s -O bsd prog bsd bsd").exits(1).says("65535");
    assert!(program.read("gmon.sum") == before);
}

#[test]
fn a_bin_is_worth_exactly_its_count() {
    let program = plain();
    let bins = program.gmon().bins.len() * 2 / 3;
    program.save(&program.gmon().with_bins(bins).sample(program.address("parse") + 40, 1000));
    let parse = row(&program.gprof("-b prog").ok().stdout, "parse");
    assert_eq!((parse.percent, parse.seconds), (100.0, 10.0));
    assert_ne!(row(&program.agrees("-b prog"), "parse").seconds, 10.0);
}

#[test]
fn calls_from_nowhere_are_counted() {
    let program = plain();
    program.save(&program.profile(&[("leaf", 12)], &CALLS).arc(8, program.within("leaf"), 7));
    let report = program.gprof("-b prog").ok().stdout;
    assert_eq!(
        entry(&report, "leaf"),
        ["0.05 0.00 5/12 stage", "0.07 0.00 7/12 <unknown>", "100.0 0.12 0.00 12 leaf"]
    );
    assert_eq!(function(&program.report(&["prog", "gmon.out"]), "leaf")["calls"], 12);
    assert_eq!(row(&program.agrees("-b prog"), "leaf").calls, Some(5));
}

#[test]
fn the_granularity_is_rounded_and_has_the_unit() {
    let program = plain();
    let gmon = program.profile(&[], &CALLS);
    let bins = gmon.bins.len() / 2 + 1;
    program.save(
        &Gmon { unit: "cycles", rate: 1, ..gmon.with_bins(bins) }.sample(program.address("parse") + 40, 50),
    );
    assert!(program.gprof("-b -q prog").ok().stdout.contains("covers 4 byte(s) for 2.00% of 50.00 cycles\n"));
    assert!(program.agrees("-b -q prog").contains("covers 2 byte(s)"));
}

#[test]
fn different_rates_and_a_rate_of_zero_are_refused() {
    let program = plain();
    let gmon = program.profile(&[("leaf", 100)], &CALLS);
    for (name, rate) in [("slow", 100), ("fast", 1000), ("zero", 0)] {
        program.write(name, Gmon { rate, ..gmon.clone() }.tagged());
    }
    assert_eq!(program.gprof("-b prog slow fast").exits(1).says("1000 Hz").says("100 Hz").stdout, "");
    assert_eq!(program.gprof("-b prog zero").exits(1).says("rate of 0").stdout, "");
    let seconds =
        function(&program.report(&["prog", "slow", "fast"]), "leaf")["self_seconds"].as_f64().unwrap();
    assert!((seconds - 1.1).abs() < 1e-9, "{seconds}");
    assert_eq!(row(&program.agrees("-b prog slow fast"), "leaf").seconds, 2.0);
    program.agrees("-b -q prog zero");
}

#[test]
fn a_cycle_that_holds_main_has_an_entry() {
    let program = plain();
    let calls = [("main", "stage", 3), ("stage", "main", 2), ("stage", "leaf", 1)];
    program.save(&program.profile(&[("main", 10), ("stage", 20), ("leaf", 70)], &calls));
    let report = program.gprof("-b -q prog").ok().stdout;
    assert_eq!(entry(&report, "<cycle 1 as a whole>")[0], "100.0 0.30 0.70 0+5 <cycle 1 as a whole>");
    assert!(!program.agrees("-b -q prog").contains("as a whole"));
}

/// The histogram's range and the arcs of a file that glibc wrote.
fn written_by_glibc(program: &Program) -> Gmon {
    program.sh("./prog").ok();
    let file = program.read("gmon.out");
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    let bins = word(&file[37..41]) as usize;
    let arcs =
        file[61 + 2 * bins..].chunks(21).map(|arc| (word(&arc[1..9]), word(&arc[9..17]), word(&arc[17..])));
    Gmon { arcs: arcs.collect(), ..Gmon::new(8, word(&file[21..29])..word(&file[29..37])).with_bins(bins) }
}

#[test]
fn a_profile_with_load_addresses_is_relocated() {
    let program = plain();
    let gmon = written_by_glibc(&program).sample(program.address("parse") + 40, 9);
    program.save(&gmon);
    let right = program.gprof("-b prog").ok();
    assert_eq!((right.stderr.as_str(), row(&right.stdout, "leaf").calls), ("", Some(306)));

    let moved = gmon.loaded_at(0x55d0_1234_5000).tagged();
    program.write("gmon.out", &moved);
    assert_eq!(program.gprof("-b prog").ok().says("moved by 0x55d012345000").stdout, right.stdout);
    assert!(findings(&program.report(&["prog", "gmon.out"])).contains(&"relocated"));
    assert!(flat(&program.agrees("-b -p prog")).is_empty());

    let histogram_size = 41 + 2 * u32::from_le_bytes(moved[37..41].try_into().unwrap()) as usize;
    program.write("gmon.out", [&moved[..20], &moved[20 + histogram_size..]].concat());
    assert!(
        program.gprof("-C prog").ok().says("moved by 0x55d012345000").stdout.contains(") 306 executions")
    );
}

#[test]
fn a_profile_of_another_program_or_build_gets_a_warning() {
    let program = plain();
    let gmon = written_by_glibc(&program);
    for other in
        [Program::corpus("cycles", ""), Program::corpus("plain", "-O1"), Program::corpus("plain", "-no-pie")]
    {
        other.save(&gmon);
        other.gprof("-b prog").ok().says("does not belong to this build of prog");
    }
    // The offset is not a whole number of pages, so it is not certain.
    program.save(&gmon.loaded_at(0x55d0_1234_5008));
    program.gprof("-b prog").ok().says("does not belong");

    // The same size, with two functions the other way round.
    let (short, long) = ("void a(void) {}\n", "void b(void) { volatile int x = 1; x += 2; }\n");
    let main = "int main(void) { a(); b(); return 0; }\n";
    let (before, after) = (
        Program::from_c(&[short, long, main].concat(), "-pg"),
        Program::from_c(&[long, short, main].concat(), "-pg"),
    );
    assert_eq!(before.code(), after.code());
    after.save(&written_by_glibc(&before));
    after.gprof("-b prog").ok().says("do not match its code");
}

#[test]
fn lines_that_never_ran_do_not_count_as_executed() {
    let program = plain();
    let report = program.gprof("-A prog").ok().stdout;
    let summary =
        "        9   Executable lines in this file\n        2   Lines executed\n    22.22   Percent";
    assert!(report.contains(summary), "{report}");
    assert!(program.agrees("-A prog").contains("100.00   Percent"));
}

#[test]
fn a_function_order_has_each_function_once() {
    let functions: Vec<_> = (0..200).map(|number| format!("f{number}")).collect();
    let source: String = functions.iter().map(|name| format!("void {name}(int n) {{}}\n")).collect();
    let program = Program::from_c(&(source + "int main(void) { return 0; }"), "");
    let mut random = Random(3);
    let mut calls: Vec<_> =
        functions.iter().map(|name| ("main", name.as_str(), 1 + random.below(50) as u64)).collect();
    calls.extend(
        functions[2..].iter().flat_map(|name| [(name.as_str(), "f0", 1000), (name.as_str(), "f1", 900)]),
    );
    program.save(&program.profile(&[], &calls));
    let occurrences = |order: &str, name: &str| order.lines().filter(|&line| line == name).count();
    let order = program.gprof("-r prog").ok().stdout;
    assert!(["f0", "f1"].iter().all(|hub| order.lines().take(3).any(|line| line == *hub)), "{order}");
    assert!(functions.iter().all(|name| occurrences(&order, name) == 1) && occurrences(&order, "main") == 1);
    assert_eq!(occurrences(&program.agrees("-r prog"), "f1"), 0);
}

#[test]
fn an_object_order_does_not_depend_on_the_heap() {
    let build =
        "gcc -g -c \"$SRC\"/statics/*.c && gcc *.o -o prog && nm -g --defined-only -v -A *.o >objects.map";
    let program = Program::build(Scratch::new(), "", build);
    program.save(
        &program
            .profile(&[], &[("stage", "run_right", 90), ("stage", "run_left", 50), ("stage", "reset", 9)]),
    );
    for filler in [0, 1, 165] {
        let order =
            program.sh(&format!("MALLOC_PERTURB_={filler} \"$ARCPROF\" gprof -R objects.map prog")).ok();
        assert_eq!(order.stdout, "left.o\nmain.o\nright.o\n");
    }
}

#[test]
fn static_arcs_are_found_in_every_code_section_and_direction() {
    let program = Program::corpus("symbols", "");
    program.save(&program.profile(&[("leaf", 1)], &[("main", "stage", 1), ("stage", "leaf", 1)]));
    let main = entry(&program.gprof("-b -q -c prog").ok().stdout, "main");
    for callee in ["elsewhere", "hidden", "numbered.12"] {
        assert!(main.contains(&format!("0.00 0.00 0/0 {callee}")), "{main:?}");
    }
    assert_eq!(main.len(), 2 + 9, "{main:?}");

    let source = r#"void inner(void) {} __attribute__((section("far"))) void outer(void) { inner(); } int main(void) {}"#;
    let program = Program::from_c(source, "");
    program.save(&program.profile(&[], &[("main", "outer", 1)]));
    assert_eq!(entry(&program.gprof("-b -q -c prog").ok().stdout, "outer")[2], "0.00 0.00 0/0 inner");
}

#[test]
fn symspecs_take_demangled_names_and_warn_of_misses() {
    let scratch = Scratch::new();
    scratch.write(
        "a.cc",
        "namespace geo { int area(int n) { return n; } int area(long n) { return n; } }\nint main() {}",
    );
    let program = Program::build(scratch, "", "g++ -g a.cc -o prog");
    program.save(&program.profile(&[("_ZN3geo4areaEi", 3), ("_ZN3geo4areaEl", 2), ("main", 1)], &[]));
    let selected = |symspec: &str| names(&program.gprof(&format!("-b '-p{symspec}' prog")).ok().stdout);
    for symspec in ["geo::area(long)", "_ZN3geo4areaEl", "a.cc:geo::area(long)"] {
        assert_eq!(selected(symspec), ["geo::area(long)"]);
    }
    assert_eq!(selected("geo::area"), ["geo::area(int)", "geo::area(long)"]);
    assert!(flat(&program.gprof("-b -pmian prog").ok().says("`mian` matches no function").stdout).is_empty());
    assert_eq!(flat(&program.agrees("-b -pmian prog")).len(), 3);
}

#[test]
fn symspecs_that_overlap_all_count() {
    let program = plain();
    program.save(&program.profile(&[], &[CALLS[0], CALLS[1], ("stage", "tie_a", 1)]));
    for (symspecs, expected) in
        [("-k stage/leaf -k stage/tie_a", &["stage"][..]), ("-pmain.c -pleaf", &["stage", "leaf", "tie_a"])]
    {
        assert_eq!(names(&program.gprof(&format!("-b -p {symspecs} prog")).ok().stdout), expected);
        assert_ne!(names(&program.agrees(&format!("-b -p {symspecs} prog"))), expected);
    }
}

#[test]
fn a_misread_file_is_refused_in_little_memory() {
    let program = plain();
    program.write("huge", [&[0; 8][..], &[0xff; 8], &[0xf0, 0xff, 0xff, 0x7f], &[0; 100]].concat());
    for arguments in
        ["-O bsd prog gmon.out", "prog huge", "--gnu-exact -O bsd prog gmon.out", "--gnu-exact prog huge"]
    {
        let outcome = program.sh(&format!("ulimit -d 100000; \"$ARCPROF\" gprof {arguments}"));
        outcome.exits(1).says(arguments.rsplit(' ').next().unwrap());
    }
}
