//! A baseline that was stored before names had places, arguments and aliases.
//!
//! `tests/fixtures/plain-names.arcprof` is `arcprof record ./all`, as of commit 8113831, after `BUILD`.

use crate::after;
use crate::support::project;

const BUILD: &str = "g++ -O2 -g lambdas.cc -o lambdas; rustc -O -g generics.rs; gcc -O2 -g twins.c -o twins
    clang -O2 -g -funique-internal-linkage-names inlined.c -o inlined; clang++ -O2 -g -fopenmp regions.cc -o regions
    printf '#!/bin/sh\\n./lambdas; ./generics; ./twins; ./inlined; OMP_WAIT_POLICY=passive ./regions\\n' > all; chmod +x all";
const PROGRAMS: [&str; 5] = ["lambdas", "generics", "twins", "inlined", "regions"];

#[test]
fn each_of_its_functions_is_matched_in_a_new_recording() {
    let scratch = after(&format!("{BUILD}; $ARCPROF record -q ./all"));
    let old = project("tests/fixtures/plain-names.arcprof");
    for sides in [[old.to_str().unwrap(), "profile.arcprof"], ["profile.arcprof", old.to_str().unwrap()]] {
        let comparison = scratch.arcprof(&["compare", "--format", "json", sides[0], sides[1]]).json();
        let rows = comparison["functions"].as_array().unwrap().iter();
        // A function with a few samples can be missed by one side.
        let weighty: Vec<_> = rows
            .filter(|row| PROGRAMS.iter().any(|program| row["module"] == *program))
            .filter(|row| {
                ["base_seconds", "new_seconds"].iter().any(|key| row[key].as_f64().unwrap() > 0.012)
            })
            .collect();
        let unmatched: Vec<_> = weighty.iter().filter(|row| row["presence"] != "both").collect();
        assert!(unmatched.is_empty(), "{unmatched:#?}");
        for kind in ["operator()", "generics::sum", "closure", "mix", "omp_outlined"] {
            assert!(
                weighty.iter().any(|row| row["name"].as_str().unwrap().contains(kind)),
                "no {kind} in {weighty:#?}"
            );
        }
    }
}

#[test]
fn rust_functions_are_followed_into_the_other_scheme_of_symbols() {
    for debug in ["", "-g"] {
        let scratch = after(&format!(
            "rustc -O {debug} methods.rs; $ARCPROF record -q -o base ./methods
             rustc -O {debug} -C symbol-mangling-version=v0 methods.rs; $ARCPROF record -q -o new ./methods"
        ));
        for [base, new] in [["base", "new"], ["new", "base"]] {
            let comparison = scratch.arcprof(&["compare", "--format", "json", base, new]).json();
            for name in ["::run", "::step", "::scan", "::spin"] {
                let rows = crate::rows(&comparison, name);
                let rows: Vec<_> = rows.iter().filter(|row| crate::name(row).contains("methods")).collect();
                assert!(!rows.is_empty() && rows.iter().all(|row| row["presence"] == "both"), "{rows:#?}");
            }
            for method in ["Parser::run", "Parser::step", "methods::kinds::Stack::scan"] {
                assert_eq!(scratch.report(&["--focus", method, base])["focus"].as_array().unwrap().len(), 1);
            }
        }
    }
}

#[test]
fn a_lambda_is_still_itself_on_another_line() {
    let scratch = after(
        "g++ -O2 -g lambdas.cc -o prog; $ARCPROF record -q -o base ./prog
         sed -i '1s/^/\\n\\n/' lambdas.cc; g++ -O2 -g lambdas.cc -o prog; $ARCPROF record -q -o new ./prog",
    );
    let comparison = scratch.arcprof(&["compare", "--format", "json", "base", "new"]).json();
    let lambdas = crate::rows(&comparison, "[lambdas.cc:");
    assert!(lambdas.len() == 1 && lambdas[0]["presence"] == "both", "{lambdas:#?}");
}
