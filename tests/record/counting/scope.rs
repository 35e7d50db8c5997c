//! Which modules are counted, what each count is said to be, and what is left alone.

use serde_json::Value;

use super::{arc, calls, rows, with_library};
use crate::support::{Scratch, findings, function};

fn record(scratch: &Scratch, flags: &[&str]) -> Value {
    assert_eq!(scratch.arcprof(&[&["record"], flags, &["./prog"]].concat()).ok().stdout, "6000\n");
    scratch.report(&[])
}

fn counted_modules(report: &Value) -> Vec<&str> {
    rows(report, "counted_modules").map(|path| path.as_str().unwrap().rsplit('/').next().unwrap()).collect()
}

#[test]
fn every_call_counts_once_however_the_program_is_linked() {
    let scratch = with_library();
    let anywhere =
        ["gcc -Wl,-z,lazy", "gcc -Wl,-z,now", "gcc -fno-pie -no-pie", "gcc -fuse-ld=gold", "gcc -pg"];
    // On AArch64, cases of their own try lld and mold.
    let here: &[&str] = if cfg!(target_arch = "x86_64") {
        &[
            "gcc -fno-plt",
            "gcc -fcf-protection=full -Wl,-z,ibtplt",
            "gcc -fuse-ld=mold",
            "gcc -fuse-ld=lld",
            "gcc -pg -mfentry",
        ]
    } else {
        &[
            "gcc -mbranch-protection=standard",
            "gcc -mbranch-protection=pac-ret+leaf -pg",
            "gcc -mcmodel=tiny",
            "gcc -mcmodel=large -fno-pie -no-pie",
        ]
    };
    for build in anywhere.iter().chain(here) {
        scratch.sh(&format!("{build} -O2 counted.c -o prog -L. -lnear -Wl,-rpath,'$ORIGIN'")).ok();
        let report = record(&scratch, &["--count"]);
        let totals =
            ["main", "near", "near_tail", "inner", "pointed", "compare"].map(|name| calls(&report, name));
        assert_eq!(totals, ["1", "1000", "1000", "2000", "1000", "1"], "{build}");
        assert_eq!(
            [arc(&report, "main", "near"), arc(&report, "jumps", "near_tail")],
            ["1000", "1000"],
            "{build}"
        );
        assert_eq!(arc(&report, "inner", "strcmp"), "2000", "{build}");
        assert_eq!(arc(&report, "main", "mcount"), "?", "{build}");
    }
}

#[test]
fn each_count_says_what_it_is() {
    let scratch = with_library();
    let report = record(&scratch, &["--count"]);
    assert_eq!(counted_modules(&report), ["prog", "libnear.so"]);
    assert_eq!(arc(&report, "jumps_by_pointer", "pointed"), "≈1000");
    // Others call the C library too. The count is on the function that the ifunc chose, where there is one.
    const STRCMP: &str = if cfg!(target_arch = "x86_64") { "__strcmp_" } else { "strcmp" };
    let strcmp = rows(&report, "arcs").find(|arc| arc["caller"] == "inner" && arc["calls"] == 2000).unwrap();
    assert!(strcmp["callee"].as_str().unwrap().starts_with(STRCMP), "{strcmp}");
    assert_eq!(calls(&report, strcmp["callee"].as_str().unwrap()), "≥2000");

    let text = scratch.arcprof(&["report", "--focus", "pointed"]).ok().stdout;
    assert!(text.contains("calls in and from prog, libnear.so") && text.contains("≈1,000"), "{text}");
}

#[test]
fn modules_can_be_added_and_left_out() {
    let scratch = with_library();
    let report = record(&scratch, &["--no-count-in", "libnear*"]);
    assert_eq!(counted_modules(&report), ["prog"]);
    assert_eq!(
        [calls(&report, "near"), arc(&report, "main", "near"), calls(&report, "inner")],
        ["≥1000", "1000", "?"]
    );

    let report = record(&scratch, &["--count-in", "*", "--no-count-in", "prog"]);
    assert_eq!(counted_modules(&report), ["libc.so.6", "libnear.so"]);
    assert_eq!(
        [calls(&report, "near"), calls(&report, "qsort"), calls(&report, "jumps")],
        ["1000", "1", "?"]
    );
    assert!(!findings(&report).contains(&"not-counted"));

    scratch
        .arcprof(&["record", "--count-in", "libnaer", "./prog"])
        .ok()
        .says("--count-in 'libnaer' matches no module");
    scratch.arcprof(&["record", "--no-count-in", "*", "./prog"]).ok().says("--count counted nothing");
}

#[test]
fn descendants_are_counted_unless_they_are_the_systems() {
    let scratch = with_library();
    scratch.arcprof(&["record", "--count", "./prog", "cp prog other && ./other && ./prog"]).ok();
    let report = scratch.report(&[]);
    assert_eq!(counted_modules(&report), ["other", "prog", "libnear.so"]);
    assert_eq!(calls(&report, "inner"), "6000");
}

#[test]
fn a_library_with_hooks_that_is_left_out_counts_each_call_once() {
    let scratch = with_library();
    scratch.sh("gcc -O2 -pg -DLIBRARY -shared -fPIC counted.c -o libnear.so").ok();
    assert_eq!(calls(&record(&scratch, &["--no-count-in", "libnear"]), "near"), "1000");
}

#[test]
fn code_is_written_only_when_asked_and_files_never() {
    let scratch = with_library();
    // A page of code that has been written to is no longer the file's.
    let changed = r#"awk '/^[0-9a-f]+-/ { ours = /r-xp.*(prog|libnear.so|ld-linux.*)$/ } ours && /^Anonymous/ { n += $2 > 0 } END { print n }' /proc/$PPID/smaps"#;
    let files = || [scratch.read("prog"), scratch.read("libnear.so")];
    let before = files();
    assert_eq!(scratch.arcprof(&["record", "./prog", changed]).ok().stdout, "6000\n0\n");
    assert_eq!(scratch.arcprof(&["record", "--count", "./prog", changed]).ok().stdout, "6000\n3\n");
    assert!(files() == before);
}

#[test]
fn a_failure_says_how_to_rule_patching_out() {
    let scratch = with_library();
    scratch.arcprof(&["record", "--count", "./prog", "false"]).exits(1).says("--no-count-in");
    assert!(findings(&scratch.report(&[])).contains(&"failed-while-counted"));
    assert!(!findings(&record(&scratch, &["--count"])).contains(&"failed-while-counted"));
}

#[test]
fn where_code_may_not_be_changed_the_program_runs_and_is_told_of() {
    let scratch = with_library();
    scratch.write("deny.c", include_str!("../../programs/no_new_code.c"));
    let outcome = scratch.sh(r#"gcc deny.c -o deny && ./deny "$ARCPROF" record --count ./prog"#).ok();
    assert_eq!(outcome.says("does not let code be changed").stdout, "6000\n");
    let report = scratch.report(&[]);
    assert!(counted_modules(&report).is_empty() && findings(&report).contains(&"not-counted"));
}

#[test]
fn code_that_differs_from_its_file_is_left_alone() {
    let scratch = with_library();
    // The loader calls an ifunc's resolver before the runtime starts. This one sets a breakpoint.
    scratch.write(
        "probe.c",
        "#include <stdint.h>\n#include <sys/mman.h>\n\
         static __attribute__((noipa)) void unused(void) {}\n\
         static void *resolve(void) {\n\
             uintptr_t page = (uintptr_t)unused & -4096;\n\
         #ifdef __x86_64__\n\
             long result = 10;\n\
             __asm__ volatile(\"syscall\" : \"+a\"(result) : \"D\"(page), \"S\"(4096), \"d\"(7) : \"rcx\", \"r11\", \"memory\");\n\
         #else\n\
             __asm__ volatile(\"and x0, %0, -65536; mov x1, 4096; add x1, x1, %0; sub x1, x1, x0; mov x2, 7; mov x8, 226; svc 0\"\n\
                              : : \"r\"(page) : \"x0\", \"x1\", \"x2\", \"x8\", \"memory\");\n\
         #endif\n\
             *(volatile char *)unused = 0xcc; return unused; }\n\
         static void chosen(void) __attribute__((ifunc(\"resolve\")));\n\
         void (*keep)(void) = chosen;",
    );
    scratch.sh("gcc -O2 -DLIBRARY -shared -fPIC counted.c probe.c -o libnear.so").ok();
    scratch.arcprof(&["record", "--count", "./prog"]).ok().says("libnear.so differs in memory from its file");
    let report = scratch.report(&[]);
    assert_eq!((counted_modules(&report), calls(&report, "near")), (vec!["prog"], "≥1000".to_owned()));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_library_that_takes_gs_later_ends_the_counting_and_harms_nothing() {
    let scratch = Scratch::with(&["tests/record/cases/count_own_gs/main.c"]);
    scratch.write(
        "host.c",
        "#include <dlfcn.h>\n__attribute__((noipa)) int step(int x) { return x + 1; }\n\
         int main(void) { step(0); ((int (*)(void))dlsym(dlopen(\"./libgs.so\", RTLD_NOW), \"main\"))(); return step(-1); }",
    );
    scratch.sh("gcc -O2 -shared -fPIC main.c -o libgs.so && gcc -O2 host.c -o host").ok();
    let outcome =
        scratch.arcprof(&["record", "--count", "./host"]).ok().says("libgs.so sets the gs register");
    assert_eq!(outcome.stdout, "1000 calls, 0 words changed\n");
    assert_eq!(calls(&scratch.report(&[]), "step"), "≥1");
}

#[test]
#[cfg(target_arch = "aarch64")]
fn a_library_that_sets_the_thread_pointer_later_ends_the_counting_and_harms_nothing() {
    let scratch = Scratch::new();
    scratch.write(
        "lib.c",
        r#"int apart(int (*call)(int)) {
            void *own = __builtin_thread_pointer();
            __asm__ volatile("msr tpidr_el0, xzr" : : : "memory");
            int result = call(1);
            __asm__ volatile("msr tpidr_el0, %0" : : "r"(own) : "memory");
            return result; }"#,
    );
    scratch.write(
        "host.c",
        "#include <dlfcn.h>\n__attribute__((noipa)) int step(int x) { return x + 1; }\n\
         int main(void) { step(0); return ((int (*)(void *))dlsym(dlopen(\"./lib.so\", RTLD_NOW), \"apart\"))(step) - 2; }",
    );
    scratch.sh("gcc -O2 -shared -fPIC lib.c -o lib.so && gcc -O2 host.c -o host").ok();
    scratch
        .arcprof(&["record", "--count", "./host"])
        .ok()
        .says("sets the thread pointer, which the counters need");
    assert_eq!(calls(&scratch.report(&[]), "step"), "≥1");
}

#[test]
#[cfg(target_arch = "aarch64")]
fn without_a_plt_a_call_into_a_library_is_one_through_a_pointer() {
    let scratch = with_library();
    scratch.sh("gcc -O2 -fno-plt counted.c -o prog -L. -lnear -Wl,-rpath,'$ORIGIN'").ok();
    let report = record(&scratch, &["--count"]);
    assert_eq!(
        [arc(&report, "main", "near"), arc(&report, "jumps", "near_tail"), calls(&report, "qsort")],
        ["1000", "≈1000", "?"]
    );
}

#[test]
fn compare_tells_a_function_that_is_not_called_from_one_that_is_not_counted() {
    let scratch = Scratch::new();
    // It reads the flags that it is entered with, or starts within a frame, so counting it is not safe.
    let hidden = if cfg!(target_arch = "x86_64") {
        r#"__asm__(".type f, @function; f: adc $0, %eax; ret; .size f, . - f");"#
    } else {
        r#"__asm__(".type f, @function; f: .cfi_startproc; .cfi_def_cfa_offset 16; ret; .cfi_endproc; .size f, . - f");"#
    };
    for (name, f, call) in
        [("base", "void f(void) {}", "f()"), ("unused", "void f(void) {}", ""), ("hidden", hidden, "f()")]
    {
        scratch.write("f.c", format!("void f(void); {f} int main(void) {{ {call}; }}"));
        scratch.sh(&format!(r#"gcc f.c -o prog && "$ARCPROF" record --count -o {name} ./prog"#)).ok();
    }
    let new_calls = |name| {
        function(&scratch.arcprof(&["compare", "--format", "json", "base", name]).json(), "f")["new_calls"]
            .as_f64()
    };
    assert_eq!([new_calls("unused"), new_calls("hidden")], [Some(0.0), None]);
}

#[test]
fn a_static_program_is_refused() {
    let scratch = Scratch::new();
    scratch.sh("echo 'int main(void) {}' | gcc -static -xc - -o prog").ok();
    scratch.arcprof(&["record", "--count", "./prog"]).exits(125).says("--count");
}
