//! gmon files whose bins span functions, and those of programs that `record` cannot run.

use serde_json::Value;

use crate::made_up::Gmon;
use crate::program::Program;
use crate::support::{Scratch, findings, function};
use crate::tables::flat;

const FIRMWARE: &str = "
    volatile int v;
    #define BODY(name, n) __attribute__((noipa)) void name(void) { for (int i = 0; i < n; i++) v = v * 3 + i; }
    BODY(idle, 6) BODY(filter, 7) BODY(draw, 8) BODY(HOOK, 9)
    __asm__(\".space 1024\");
    BODY(isr, 5)
    void both(void) { filter(); draw(); v++; }
    int main(void) { for (;;) { idle(); filter(); both(); isr(); HOOK(); } }";

fn firmware(hook: &str) -> Program {
    let scratch = Scratch::new();
    scratch.write("main.c", FIRMWARE);
    let build = format!(
        "arm-none-eabi-gcc -g -O1 -fno-toplevel-reorder -mcpu=cortex-m4 -mthumb -nostdlib -DHOOK={hook} \
         -Wl,-e,main,-Ttext=0x08000000 main.c -o prog"
    );
    Program::build(scratch, "arm-none-eabi-", &build)
}

fn windows(prefix: &'static str, source: &str) -> Program {
    let scratch = Scratch::new();
    scratch.write("main.c", source);
    scratch.write("library.c", "__declspec(dllexport) int flag;");
    let build = format!(
        "{prefix}gcc -shared library.c -o library.dll && {prefix}gcc -g -O1 main.c library.dll -o prog.exe && mv prog.exe prog"
    );
    Program::build(scratch, prefix, &build)
}

fn interval(report: &Value, name: &str) -> [f64; 2] {
    [0, 1].map(|end| function(report, name)["self_percent_interval"][end].as_f64().unwrap())
}

fn messages(report: &Value) -> String {
    report["diagnostics"].as_array().unwrap().iter().map(|row| format!("{}\n", row["message"])).collect()
}

#[test]
fn both_commands_share_out_glibcs_bins_and_find_its_callers_alike() {
    let mut source = String::from("volatile unsigned long v;\n");
    for number in 0..40 {
        let call = if number % 2 == 1 { format!("f{}();", number - 1) } else { String::new() };
        source += &format!("__attribute__((noipa)) void f{number}(void) {{ {call} v += {number}; }}\n");
    }
    let calls: String = (0..40).map(|number| format!("f{number}();")).collect();
    let program = Program::from_c(
        &format!("{source} int main(void) {{ {calls} }}"),
        "-Os -pg -mfentry -fno-pie -no-pie",
    );
    program.sh("./prog").ok();
    // The file is glibc's own, with samples put into every bin.
    let mut file = program.read("gmon.out");
    let bins = u32::from_le_bytes(file[37..41].try_into().unwrap()) as usize;
    (0..bins).for_each(|bin| file[61 + 2 * bin] = (bin * 37 % 101) as u8);
    program.write("gmon.out", file);

    let (report, classic) = (program.report(&["prog", "gmon.out"]), program.gprof("-b prog").ok().stdout);
    let rows: Vec<_> =
        flat(&classic).into_iter().filter(|row| row.name[1..].parse::<u32>().is_ok()).collect();
    assert_eq!(rows.len(), 40);
    for row in rows {
        let seconds = function(&report, &row.name)["self_seconds"].as_f64().unwrap();
        assert!((row.seconds - seconds).abs() < 0.0051, "{}: {} or {seconds}", row.name, row.seconds);
    }
    for number in (0..40).step_by(2) {
        let entry = crate::tables::entry(&classic, &format!("f{number}"));
        for caller in ["main".to_owned(), format!("f{}", number + 1)] {
            assert!(entry.iter().any(|line| line.ends_with(&format!("1/2 {caller}"))), "{entry:?}");
        }
    }
}

#[test]
fn the_interval_covers_all_that_a_shared_bin_leaves_open() {
    let program = firmware("spare");
    let start = program.address("idle") & !3;
    let gmon = Gmon::new(4, start..start + 2048).with_bins(8);
    program.save(&gmon.sample(program.within("filter"), 900).sample(program.address("spare") + 512, 100));
    program.arcprof(&["merge", "-o", "sum.arcprof", "prog", "gmon.out", "gmon.out"]).ok();
    for operands in [&["prog", "gmon.out"][..], &["sum.arcprof"], &["sum.arcprof", "--inline"]] {
        let report = program.report(operands);
        for name in ["idle", "filter", "draw"] {
            let [low, high] = interval(&report, name);
            assert!(low == 0.0 && (90.0..93.0).contains(&high), "{name}: {low} to {high}");
        }
        assert!(findings(&report).contains(&"coarse-bins") && messages(&report).contains("256 bytes wide"));
    }

    program.save(&program.profile(&[("filter", 900), ("isr", 100)], &[]));
    let report = program.report(&["prog", "gmon.out"]);
    assert!(interval(&report, "filter")[0] > 87.0 && !findings(&report).contains(&"coarse-bins"));
}

#[test]
fn the_hooks_of_ports_are_overhead() {
    for hook in ["_mcount_internal", "mcount_internal"] {
        let program = firmware(hook);
        program.save(
            &program.profile(&[(hook, 600), ("filter", 300), ("draw", 100)], &[("main", "filter", 3000)]),
        );
        let report = program.report(&["prog", "gmon.out"]);
        assert!((function(&report, "filter")["self_percent"].as_f64().unwrap() - 75.0).abs() < 1e-9);
        assert!(
            findings(&report).contains(&"hook-overhead") && !messages(&report).contains("arcprof record")
        );
        assert_eq!(flat(&program.gprof("-b prog").ok().stdout)[0].percent, 75.0);
        program.agrees("-b prog");
    }
}

#[test]
fn labels_in_a_windows_program_are_not_functions() {
    let source = r#"
        extern int flag;
        volatile int v;
        __attribute__((noipa)) void scan(void) { __asm__("nop; again: .fill 32, 1, 0x90"); }
        __attribute__((noipa)) void play(void) { v = flag; __asm__("nop; _later: .fill 32, 1, 0x90"); }
        int main(void) { scan(); play(); }"#;
    for prefix in ["i686-w64-mingw32-", "x86_64-w64-mingw32-"] {
        let program = windows(prefix, source);
        program.save(&program.profile(&[("again", 60), ("_later", 40)], &[]));
        let (report, classic) =
            (program.report(&["prog", "gmon.out"]), program.gprof("-b -p prog").ok().stdout);
        for (row, (name, percent)) in flat(&classic).into_iter().zip([("scan", 60.0), ("play", 40.0)]) {
            assert_eq!((row.name.as_str(), row.percent), (name, percent));
            assert!((function(&report, name)["self_percent"].as_f64().unwrap() - percent).abs() < 1e-9);
        }
        program.agrees("-b -p prog");
    }
}

#[test]
fn no_cure_asks_to_record_what_cannot_be_recorded() {
    let hosted = FIRMWARE.replace("HOOK", "spare");
    let scratch = Scratch::new();
    scratch.write("main.c", &hosted);
    let foreign =
        Program::build(scratch, "arm-linux-gnueabihf-", "arm-linux-gnueabihf-gcc -O1 -pg main.c -o prog");
    let targets = [
        (firmware("spare"), "", "timer"),
        (windows("i686-w64-mingw32-", &hosted), "_", ""),
        (foreign, "", ""),
    ];
    for (program, underscore, hint) in targets {
        let [main, both, filter] = ["main", "both", "filter"].map(|name| format!("{underscore}{name}"));
        let calls = [(&*main, &*filter, 30_000_000), (&both, &filter, 7), (&main, &both, 7)];
        let cycle = [&calls[..], &[(&filter, &both, 1)]].concat();
        let mut codes = Vec::new();
        for (samples, calls) in [(0, &calls[..]), (9, &calls), (u16::MAX, &cycle), (100, &[])] {
            program.save(&program.profile(&[(&filter, samples)], calls));
            program.arcprof(&["merge", "-o", "stored.arcprof", "prog", "gmon.out"]).ok();
            let report = program.report(&["stored.arcprof"]);
            let said = messages(&report)
                + &program.arcprof(&["doctor", "prog", "gmon.out"]).ok().stdout.replace('\n', " ");
            assert!(!said.contains(" record") && (samples > 0 || said.contains(hint)), "{said}");
            codes.extend(findings(&report).into_iter().map(str::to_owned));
        }
        for code in
            ["few-samples", "hook-overhead", "totals-from-averages", "totals-in-cycle", "saturated-bins"]
        {
            assert!(codes.iter().any(|found| found == code), "no {code} in {codes:?}");
        }
        let missing = program.arcprof(&["report", "prog", "absent.out"]).exits(1).stderr;
        assert!(!missing.contains(" record"), "{missing}");
    }
}
