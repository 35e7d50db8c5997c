//! Code whose name is not simply its symbol in a file on disk.

use serde_json::json;

use crate::stored;
use crate::support::{findings, function, project};
use crate::{after, names, recorded, total_percent};

#[test]
fn folded_functions_show_all_their_names() {
    for build in ["gcc", "clang -ffunction-sections -fuse-ld=lld -Wl,--icf=all"] {
        let scratch = recorded(&format!("{build} -O2 -g twins.c -o prog"));
        let report = scratch.report(&[]);
        let row = &report["functions"][0];
        assert!(
            [json!(["parse", ["zip"]]), json!(["zip", ["parse"]])]
                .contains(&json!([row["name"], row["aliases"]])),
            "{row}"
        );
        assert_eq!(function(&report, "main")["aliases"], json!([]));
        let shown = scratch.arcprof(&["report"]).ok().stdout;
        assert!(shown.contains("parse (= zip)") || shown.contains("zip (= parse)"), "{shown}");
        for name in ["parse", "zip"] {
            assert_eq!(scratch.report(&["--focus", name])["focus"], json!([0]));
        }
        scratch.arcprof(&["merge", "-o", "sum", "profile.arcprof", "profile.arcprof"]).ok();
        assert_eq!(scratch.report(&["sum"])["functions"][0]["aliases"], row["aliases"]);
    }
}

#[test]
fn the_pieces_that_clang_makes_are_one_function() {
    let scratch =
        recorded("clang -O2 -g -funique-internal-linkage-names -fbasic-block-sections=all twins.c -o prog");
    assert!(scratch.sh("nm prog").ok().stdout.contains(".__part."));
    assert_eq!(names(&scratch.report(&[]), "parse"), ["parse(int)"]);
}

#[test]
fn a_dropped_function_at_the_highest_address_costs_the_others_nothing() {
    let scratch = recorded(
        "echo 'int dropped(int x) { return x * 3; }' | cat strings.c - >both.c
         gcc -O2 -g -fno-builtin -ffunction-sections both.c -o prog -fuse-ld=lld \
             -Wl,--gc-sections,-z,dead-reloc-in-nonalloc=.debug_info=0xffffffffffffffff",
    );
    assert!(scratch.sh("llvm-dwarfdump prog").ok().stdout.contains("dead code"));
    assert_eq!(function(&scratch.report(&[]), "main")["line"], 8);
}

#[test]
fn the_stubs_of_each_linker_are_named() {
    let linkers =
        ["bfd", "bfd -Wl,-z,ibtplt", "gold", "lld", "lld -Wl,-z,force-ibt", "mold", "mold -Wl,-z,now"];
    for linker in linkers {
        let report = recorded(&format!("gcc -O2 -fno-builtin -fuse-ld={linker} stub.c -o prog")).report(&[]);
        assert!(names(&report, "plt").contains(&"strlen@plt"), "{linker}: {:?}", names(&report, "plt"));
    }
}

#[test]
fn without_its_debug_file_the_c_library_still_has_strcmp() {
    // Without these two sections, nothing leads from the copy to a debug file.
    let scratch = recorded(
        "mkdir lib; objcopy -R .note.gnu.build-id -R .gnu_debuglink $(gcc -print-file-name=libc.so.6) lib/libc.so.6
         gcc -O2 -fno-builtin strings.c -Wl,-rpath,$PWD/lib -o prog",
    );
    let report = scratch.report(&[]);
    for name in ["strcmp", "strlen"] {
        let row = function(&report, name);
        assert!(
            row["module_path"].as_str().unwrap().ends_with("/lib/libc.so.6") && row["file"].is_null(),
            "{row}"
        );
    }
    assert!(total_percent(&report, "strcmp") > 5.0);
}

#[test]
fn a_nameless_function_is_called_after_the_one_that_jumps_to_it() {
    let scratch = recorded(
        "gcc -O2 -shared -fPIC -s plugin.c -o libplugin.so; gcc -DLINKED loader.c -L. -lplugin -Wl,-rpath,$PWD -o prog",
    );
    assert_eq!(scratch.report(&[])["functions"][0]["name"], "work");
}

#[test]
fn code_that_was_copied_over_itself_keeps_its_names() {
    for flags in ["", "-no-pie", "-fuse-ld=lld"] {
        let report = recorded(&format!("gcc -O2 -g {flags} moved.c -o prog")).report(&[]);
        assert!(total_percent(&report, "heavy") > 80.0 && total_percent(&report, "main") > 80.0, "{flags}");
        assert!(function(&report, "heavy")["file"].as_str().unwrap().ends_with("moved.c"));
    }
}

#[test]
fn code_from_a_memfd_is_named_even_without_privileges() {
    let scratch = after(&format!(
        "gcc -O2 -g -shared -fPIC plugin.c -o first.so; gcc -O2 -g -shared -fPIC -Dinner=other plugin.c -o second.so
         gcc loader.c -o prog; gcc {} -o confine; cp $ARCPROF arcprof; chmod 777 .",
        project("tests/programs/confine.c").display()
    ));
    // Both memfds have one name.
    scratch.sh("./confine ./arcprof record -q -o kept ./prog keep first.so second.so").ok();
    let kept = scratch.report(&["kept"]);
    assert!(total_percent(&kept, "inner") > 25.0 && total_percent(&kept, "other") > 25.0);
    // Once it is closed, only what was loaded of it is left.
    scratch.sh("./confine ./arcprof record -q -o closed ./prog close first.so").ok();
    let closed = scratch.report(&["closed"]);
    assert!(total_percent(&closed, "work") > 80.0 && total_percent(&closed, "main") > 80.0);
}

#[test]
fn a_program_that_is_deleted_as_it_runs_gets_no_finding() {
    let scratch = recorded("gcc -O2 -g -pg -DDELETES moved.c -o prog");
    let report = scratch.report(&[]);
    assert!(!findings(&report).contains(&"module-unreadable"), "{report:#}");
    let locations = stored::locations(&scratch.read("profile.arcprof"));
    assert!(locations.iter().all(|location| location.frames[0].name != "[prog]"));
}

#[test]
fn time_that_a_recursive_function_has_is_not_missing_from_it() {
    let scratch = recorded("gcc -O2 -g -pg recursive.c -o prog");
    assert!(
        scratch
            .sh("objdump -d prog")
            .ok()
            .stdout
            .lines()
            .any(|line| line.contains("\tj") && line.ends_with("<leaf>"))
    );
    let report = scratch.report(&[]);
    assert!(
        total_percent(&report, "walk") > 90.0 && !findings(&report).contains(&"tail-calls"),
        "{report:#}"
    );
}
