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
fn a_lambda_is_still_itself_on_another_line() {
    let scratch = after(
        "g++ -O2 -g lambdas.cc -o prog; $ARCPROF record -q -o base ./prog
         sed -i '1s/^/\\n\\n/' lambdas.cc; g++ -O2 -g lambdas.cc -o prog; $ARCPROF record -q -o new ./prog",
    );
    let comparison = scratch.arcprof(&["compare", "--format", "json", "base", "new"]).json();
    let lambdas = crate::rows(&comparison, "[lambdas.cc:");
    assert!(lambdas.len() == 1 && lambdas[0]["presence"] == "both", "{lambdas:#?}");
}
