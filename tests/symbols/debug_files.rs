//! Symbols and DWARF that are packed away, in other files, missing, or made to do harm.

use crate::support::{findings, function};
use crate::{after, names, recorded, total_percent};

#[test]
fn mini_debug_info_names_what_the_dynamic_symbols_lack() {
    let scratch = recorded(
        "gcc -O2 -g -rdynamic -fno-ipa-icf twins.c -o prog; objcopy --only-keep-debug prog all; objcopy -S -K parse all mini
         strip prog; cp prog bare; xz mini; objcopy --add-section .gnu_debugdata=mini.xz prog",
    );
    let report = scratch.report(&[]);
    assert!(total_percent(&report, "parse") > 80.0 && total_percent(&report, "main") > 80.0);
    assert!(!findings(&report).contains(&"stripped"));

    // 2 GB of zeros, as one block.
    let outcome = scratch.sh(
        "head -c 2000000 /dev/zero | xz > one.xz; python3 bomb.py < one.xz > bomb.xz
         objcopy --add-section .gnu_debugdata=bomb.xz bare; ulimit -v 800000; timeout 60 $ARCPROF doctor bare",
    );
    assert!(outcome.stdout.contains("stripped"), "{outcome:?}");
}

#[test]
fn split_dwarf_is_found_beside_the_program_but_never_from_another_build() {
    let scratch = after(
        "mkdir build; cd build; gcc -O2 -g -gsplit-dwarf -c ../inlined.c; gcc inlined.o -o ../prog; mv *.dwo ..",
    );
    let record = || {
        scratch.arcprof(&["record", "-q", "./prog"]).ok();
        scratch.report(&["--inline"])
    };
    let report = record();
    assert!(total_percent(&report, "mix") > 75.0 && !findings(&report).contains(&"split-dwarf-missing"));

    scratch.sh("gcc -O2 -g -gsplit-dwarf -Dmix=blend -c inlined.c").ok();
    let report = record();
    assert!(names(&report, "blend").is_empty() && findings(&report).contains(&"split-dwarf-missing"));
    assert!(function(&report, "direct")["file"].as_str().unwrap().ends_with("inlined.c"));
}

#[test]
fn a_dropped_function_does_not_cover_the_code_that_is_left() {
    // The linker leaves its DWARF at address 0, from where it reaches over all the rest.
    let report = recorded("gcc -O2 -g -DDROPPED -ffunction-sections -Wl,--gc-sections inlined.c -o prog")
        .report(&["--inline"]);
    assert!(total_percent(&report, "mix") > 75.0);
    assert_eq!(function(&report, "direct")["line"], 15);
}

#[test]
fn the_finding_about_stripped_code_adds_up_the_modules() {
    let scratch = after(
        "for level in 1 2; do gcc -O$level -shared -fPIC -s -fno-optimize-sibling-calls plugin.c -o $level.so; done
         gcc loader.c -o prog; $ARCPROF record -q ./prog keep 1.so 2.so",
    );
    let report = scratch.report(&[]);
    let finding =
        report["diagnostics"].as_array().unwrap().iter().find(|it| it["code"] == "stripped").unwrap();
    let share: f64 = finding["message"].as_str().unwrap().split('%').next().unwrap().parse().unwrap();
    assert!(share > 80.0, "{finding}");
}
