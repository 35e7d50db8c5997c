//! Functions that the source does not name, or names once for many: lambdas, closures, instances of
//! generic functions, inlined copies and OpenMP regions.

use crate::support::function;
use crate::{names, recorded, rows, total_percent};

#[test]
fn a_call_within_a_block_is_no_child_of_the_call_before_it() {
    let report = recorded("clang -O2 -g inlined.c -o prog").report(&["--inline"]);
    let mut callers =
        report["arcs"].as_array().unwrap().iter().filter(|arc| arc["callee"] == "mix").peekable();
    assert!(callers.peek().is_some() && callers.all(|arc| arc["caller"] != "set_up"), "{report:#}");
}

#[test]
fn an_inlined_copy_and_its_original_are_one_function() {
    for (compiler, name) in [
        ("gcc", "mix"),
        ("g++ -x c++", "mix(unsigned long)"),
        ("g++ -x c++ -flto -flto-partition=max", "mix(unsigned long)"),
        ("clang -funique-internal-linkage-names", "mix(unsigned long)"),
    ] {
        let report = recorded(&format!("{compiler} -O2 -g inlined.c -o prog")).report(&["--inline"]);
        assert_eq!(names(&report, "mix"), [name], "{compiler}");
        assert!(total_percent(&report, name) > 75.0, "{compiler}");
    }
}

#[test]
fn lambdas_have_their_host_and_line_and_stay_apart() {
    let in_gcc = [
        "app::load()::{lambda#1}::operator() [lambdas.cc:22]",
        "app::save()::{lambda#1}::operator() [lambdas.cc:26]",
        "app::save()::{lambda#2}::operator() [lambdas.cc:26]",
    ];
    for compiler in ["g++", "clang++"] {
        let scratch = recorded(&format!("{compiler} -O2 -g lambdas.cc -o prog"));
        let report = scratch.report(&["--inline"]);
        let found = names(&report, "[lambdas.cc:");
        let expected = [
            ("app::load()::", ":22]"),
            ("app::save()::", ":26]"),
            ("app::save()::", ":26]"),
            ("main::", ":33]"),
        ];
        let is_right =
            |(name, (host, line)): (&&str, (&str, &str))| name.starts_with(host) && name.ends_with(line);
        assert!(
            found.len() == 4 && found[1] != found[2] && found.iter().zip(expected).all(is_right),
            "{found:#?}"
        );
        assert!(compiler != "g++" || found[..3] == in_gcc, "{found:#?}");
        // g++ gives this one no symbol, so its scopes are DWARF's.
        assert!(names(&report, "step")[0].starts_with("app::(anonymous namespace)::Counter::step"));
        let narrow = scratch.sh("COLUMNS=80 $ARCPROF report --inline").ok().stdout;
        assert!(narrow.contains("[lambdas.cc:22]") && narrow.contains("[lambdas.cc:33]"), "{narrow}");
    }
}

#[test]
fn a_return_type_with_a_comparison_in_it_is_no_part_of_the_name() {
    let scratch = recorded("g++ -O2 -g lambdas.cc -o prog");
    assert!(scratch.sh("COLUMNS=90 $ARCPROF report").ok().stdout.contains(" app::is_less<"));
    assert_eq!(scratch.report(&["--focus", "is_less"])["focus"].as_array().unwrap().len(), 1);
    assert!(rows(&scratch.report(&["--hide", "app::*"]), "is_less").is_empty());
}

#[test]
fn rust_instances_and_closures_are_told_apart() {
    // Which scheme is the default depends on rustc's version.
    for flags in ["", "-C symbol-mangling-version=v0"] {
        rust_names_with(flags);
    }
}

fn rust_names_with(flags: &str) {
    let scratch = recorded(&format!("rustc -O -g {flags} generics.rs -o prog"));
    let report = scratch.report(&["--inline", "--lines"]);
    let is_v0 = scratch.sh("nm prog").ok().stdout.contains("_8generics3sum");
    let sum = if is_v0 { "generics::sum::" } else { "generics::sum" };
    assert!(["f32", "u32", "u8"].iter().all(|of| total_percent(&report, &format!("{sum}<{of}>")) > 3.0));
    assert_eq!(scratch.report(&["--focus", "sum<u8>"])["focus"].as_array().unwrap().len(), 1);
    let closures =
        ["generics::main::{closure#0} [generics.rs:17]", "generics::main::{closure#1} [generics.rs:18]"];
    assert_eq!(
        names(&report, "generics::main::{closure#")
            .into_iter()
            .filter(|it| it.starts_with("gen"))
            .collect::<Vec<_>>(),
        closures
    );
    assert_eq!(scratch.report(&["--focus", "generics::sum"])["focus"].as_array().unwrap().len(), 3);
    let api = arcprof::Profile::open(scratch.path("profile.arcprof")).unwrap();
    assert!(api.function("generics::sum").is_some());
    let listing = scratch.arcprof(&["annotate", "main"]).ok().stdout;
    assert!(listing.starts_with("generics::main\n") && listing.contains("sum(&bytes)"), "{listing}");

    if is_v0 {
        return;
    }
    // Without DWARF only their addresses differ.
    let shown = recorded("rustc -O generics.rs -o prog").arcprof(&["report", "--full-names"]).ok().stdout;
    let mut labels: Vec<_> =
        shown.lines().filter_map(|line| line.split_once("generics::sum (0x")?.1.split(')').next()).collect();
    labels.sort_unstable();
    labels.dedup();
    assert_eq!(labels.len(), 3, "{shown}");
}

#[test]
fn openmp_regions_stay_apart_and_are_annotated_with_their_function() {
    for compiler in ["g++", "clang++"] {
        let scratch = recorded(&format!("{compiler} -O2 -g -fopenmp regions.cc -o prog"));
        let report = scratch.report(&[]);
        let regions: Vec<_> =
            names(&report, "omp_").into_iter().filter(|name| name.starts_with("relax(")).collect();
        assert_eq!(regions.len(), 2, "{compiler}: {:?}", names(&report, "omp_"));
        let narrow = scratch.sh("COLUMNS=80 $ARCPROF report").ok().stdout;
        for region in regions {
            assert!(function(&report, region)["self_percent"].as_f64().unwrap() > 10.0);
            assert!(narrow.contains(&format!("relax(…){}", region.rsplit(')').next().unwrap())), "{narrow}");
        }
        let listing = scratch.arcprof(&["annotate", "relax"]).ok().stdout;
        for work in ["BURN(60)", "BURN(30)"] {
            let lines: Vec<_> = listing.lines().filter(|line| line.contains(work)).collect();
            assert!(lines.len() == 1 && lines[0].contains('±'), "{compiler}: {listing}");
        }
    }
}
