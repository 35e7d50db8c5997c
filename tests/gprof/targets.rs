//! Windows programs and bare-metal images, which cannot run here, with profiles made for them.

use crate::made_up::{Gmon, Random};
use crate::program::Program;
use crate::support::{Scratch, function};
use crate::tables::row;

fn windows(prefix: &'static str) -> Program {
    let build = format!("{prefix}gcc -g -O1 -pg \"$SRC\"/statics/*.c -o prog.exe && mv prog.exe prog");
    Program::build(Scratch::new(), prefix, &build)
}

fn cortex_m(origin: &str) -> Program {
    let build = format!(
        "arm-none-eabi-gcc -g -O1 -mcpu=cortex-m4 -mthumb -nostdlib -ffunction-sections \
         -Wl,--gc-sections,-e,main,-Ttext={origin} \"$SRC\"/statics/*.c -o prog"
    );
    Program::build(Scratch::new(), "arm-none-eabi-", &build)
}

fn assert_agreement(program: &Program) {
    let mut random = Random(7);
    let starts: Vec<_> = program
        .symbols
        .iter()
        .map(|&(address, _)| address)
        .filter(|&at| at + 8 < program.code().end)
        .collect();
    let mut gmon = Gmon { rate: 1000, ..program.gmon().with_bins(program.gmon().bins.len() / 2) };
    for _ in 0..starts.len() {
        gmon = gmon.sample(random.pick(&starts) + 2, random.below(50) as u16);
        gmon = gmon.arc(random.pick(&starts) + 4, random.pick(&starts) + 2, 1 + random.below(99) as u64);
    }
    program.write("gmon.out", gmon.bsd44());
    program.write("tagged", gmon.tagged());
    assert!(program.agrees("-b prog").contains("Index by function name"));
    for flags in [
        "-z",
        "-T",
        "-a",
        "-D -z",
        "-l",
        "-c",
        "-L --inline-file-names",
        "-C",
        "-A",
        "-r",
        "-i",
        "--no-demangle",
    ] {
        program.agrees(&format!("-b {flags} prog gmon.out"));
    }
    program.agrees("-b prog tagged gmon.out");
}

/// Asserts the right figures, from both commands. `underscore` is what the target puts before names.
fn assert_figures(program: &Program, underscore: &str) {
    let [stage, leaf, helper] = ["stage", "leaf", "helper"].map(|name| format!("{underscore}{name}"));
    let gmon = program.profile(&[(&leaf, 30), (&helper, 10)], &[(&stage, &leaf, 7), (&stage, &helper, 2)]);
    program.write("gmon.out", gmon.bsd44());
    let classic = program.gprof("-b prog").ok();
    assert_eq!(classic.stderr, "");
    let report = program.report(&["prog", "gmon.out"]);
    for (name, percent, calls) in [("leaf", 75.0, 7), ("helper", 25.0, 2)] {
        let row = row(&classic.stdout, name);
        assert_eq!((row.percent, row.calls), (percent, Some(calls)));
        assert!((function(&report, name)["self_percent"].as_f64().unwrap() - percent).abs() < 1e-9);
        assert_eq!(function(&report, name)["calls"], calls);
    }
    assert!(function(&report, "leaf")["file"].as_str().unwrap().ends_with("statics/main.c"));
}

#[test]
fn a_64_bit_windows_program() {
    let program = windows("x86_64-w64-mingw32-");
    assert_agreement(&program);
    assert_figures(&program, "");
}

#[test]
fn a_32_bit_windows_program() {
    let program = windows("i686-w64-mingw32-");
    assert_agreement(&program);
    assert_figures(&program, "_");
}

#[test]
fn a_cortex_m_image_in_flash_or_at_address_zero() {
    for origin in ["0x08000000", "0"] {
        let program = cortex_m(origin);
        if origin != "0" {
            assert_agreement(&program);
        }
        assert_figures(&program, "");
    }
}

#[test]
fn the_padding_after_a_mingw_count_is_not_part_of_it() {
    let program = windows("x86_64-w64-mingw32-");
    program.write("gmon.out", program.profile(&[], &[("stage", "leaf", 0xdead_0000_0007)]).bsd44());
    assert_eq!(row(&program.gprof("-b prog").ok().stdout, "leaf").calls, Some(7));
    program.agrees("-b prog");
}

#[test]
fn a_windows_profile_from_a_moved_image_is_relocated() {
    let program = windows("x86_64-w64-mingw32-");
    let gmon = Gmon::new(8, program.address("stage") & !0xff..program.address("etext"));
    let gmon =
        gmon.sample(program.within("stage"), 5).arc(program.within("main"), program.within("stage"), 3);
    program.write("gmon.out", gmon.loaded_at(0x7ff5_1234_0000).bsd44());
    let stage = row(&program.gprof("-b prog").ok().says("moved by 0x7ff512340000").stdout, "stage");
    assert_eq!((stage.seconds, stage.calls), (0.05, Some(3)));
}
