//! What was ever released must keep working: a file in each format must open and mean the same, and flags stay.

use serde_json::Value;

use crate::support::{Scratch, project};
use crate::with_fixture;

pub const FORMAT_1: &str = "tests/fixtures/format-1.arcprof";

/// Later versions may add keys, but may not drop or change one.
#[track_caller]
fn assert_covers(actual: &Value, expected: &Value, path: &str) {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, value) in fields {
                let found = actual.get(key).unwrap_or_else(|| panic!("{path}.{key} is missing"));
                assert_covers(found, value, &format!("{path}.{key}"));
            }
        }
        (Value::Array(found), Value::Array(items)) => {
            assert_eq!(found.len(), items.len(), "the length of {path}");
            for (at, (found, item)) in found.iter().zip(items).enumerate() {
                assert_covers(found, item, &format!("{path}[{at}]"));
            }
        }
        (Value::Number(a), Value::Number(b)) => {
            assert!((a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-6, "{path} is {a}, not {b}");
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

#[test]
fn format_1_gives_its_report() {
    let expected = std::fs::read(project("tests/fixtures/format-1.json")).unwrap();
    let report = with_fixture().report(&["--lines", "a.arcprof"]);
    assert_covers(&report, &serde_json::from_slice(&expected).unwrap(), "the report");
}

#[test]
fn the_tables_added_to_format_1_give_their_reports() {
    let expected = std::fs::read(project("tests/fixtures/format-1-full.json")).unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    let (scratch, file) = (Scratch::new(), project("tests/fixtures/format-1-full.arcprof"));
    let file = file.to_str().unwrap();
    assert_covers(&scratch.report(&[file]), &expected["whole"], "the report");
    let range = scratch.report(&["--from", "0.5", "--to", "1", file]);
    assert_covers(&range, &expected["from 0.5 to 1"], "the range");
}

#[test]
fn every_released_flag_is_still_offered() {
    let released = std::fs::read_to_string(project("tests/fixtures/flags.txt")).unwrap();
    for line in released.lines().filter(|line| !line.starts_with('#')) {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = Scratch::new().arcprof(&[command, "--help"]).ok().stdout;
        let words: Vec<_> = help.split(|it: char| it != '-' && !it.is_ascii_alphabetic()).collect();
        for flag in flags.split(' ') {
            assert!(words.contains(&flag), "`arcprof {command}` has lost {flag}");
        }
    }
}
