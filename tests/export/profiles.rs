//! The profiles that this suite exports.

use serde_json::Value;

use crate::support::Scratch;

pub const GMON: &[&str] = &["shop", "gmon.out"];

/// A folder with `name`.c, built as `name`.
pub fn built(name: &str) -> Scratch {
    let scratch = Scratch::with(&[&format!("tests/export/programs/{name}.c"), "tests/programs/burn.h"]);
    scratch.sh(&format!("gcc -O0 -g -pg -pthread {name}.c -o {name}")).ok();
    scratch
}

/// The shop, recorded into profile.arcprof.
pub fn shop(clock: &str) -> Scratch {
    let scratch = built("shop");
    scratch.arcprof(&["record", "--clock", clock, "--", "./shop"]).ok();
    scratch
}

/// The shop, with the gmon.out that glibc writes for it.
pub fn shop_gmon() -> Scratch {
    let scratch = built("shop");
    scratch.sh("./shop").ok();
    scratch
}

/// Writes `file` in the format that its name asks for.
#[track_caller]
pub fn export(scratch: &Scratch, file: &str, arguments: &[&str]) {
    scratch.arcprof(&[&["report", "-o", file], arguments].concat()).ok();
}

pub fn rows(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}
