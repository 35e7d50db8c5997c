//! A file in each format that was ever released must open, and mean the same, for ever.

use serde_json::Value;

use crate::support::project;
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
