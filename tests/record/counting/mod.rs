//! `arcprof record --count`. The cases whose names begin with `count_` hold a program for each trap.

mod cache;
#[cfg(target_arch = "x86_64")]
mod callgrind;
mod generated;
mod real;
mod scope;

use serde_json::Value;

use crate::support::Scratch;

/// A scratch folder with `./prog`, which calls into `libnear.so`, and that into the C library.
fn with_library() -> Scratch {
    let scratch = Scratch::with(&["tests/programs/counted.c"]);
    scratch.sh("gcc -O2 -g -DLIBRARY -shared -fPIC counted.c -o libnear.so").ok();
    scratch.sh("gcc -O2 -g counted.c -o prog -L. -lnear -Wl,-rpath,'$ORIGIN'").ok();
    scratch
}

fn rows<'a>(report: &'a Value, table: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    report[table].as_array().unwrap().iter()
}

/// A count as the text report writes it: a number, with a sign before it unless it is exact.
fn count(row: &Value) -> String {
    let sign = match (row["calls_are_lower_bound"] == true, row["caller_is_inferred"] == true) {
        (_, true) => "≈",
        (true, false) => "≥",
        (false, false) => "",
    };
    row["calls"].as_u64().map_or("?".to_owned(), |calls| format!("{sign}{calls}"))
}

fn calls(report: &Value, name: &str) -> String {
    rows(report, "functions").find(|row| row["name"] == name).map_or("?".to_owned(), count)
}

/// Of the one counted arc from `caller` to a function whose name holds `callee`.
fn arc(report: &Value, caller: &str, callee: &str) -> String {
    let is_meant = |row: &&Value| row["caller"] == caller && row["callee"].as_str().unwrap().contains(callee);
    let counts: Vec<_> =
        rows(report, "arcs").filter(is_meant).filter(|row| !row["calls"].is_null()).map(count).collect();
    if counts.is_empty() { "?".to_owned() } else { counts.join(" and ") }
}
