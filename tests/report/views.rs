//! The tables, trees and filters of a recording and of a gmon file.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{function, project};
use crate::{assert_percent, built, line, number, row, stages, text};

#[test]
fn the_overview_agrees_with_the_json() {
    let scratch = stages();
    let (report, shown) = (scratch.report(&[]), text(&scratch, &[]));
    let lex = function(&report, "lex");
    assert_percent(&lex["self_percent"], 50.0);
    assert_percent(&function(&report, "parse")["total_percent"], 75.0);
    assert_eq!((&lex["calls"], &lex["module"], &lex["line"]), (&json!(3), &json!("prog"), &json!(4)));
    assert_eq!(report["executions"][0]["exit_status"], 3);

    let cells: Vec<&str> = line(&shown, " lex ").split_whitespace().collect();
    assert_eq!((cells[0], cells[6]), (format!("{:.1}", number(&lex["self_percent"])).as_str(), "3"));
    assert!(line(&shown, "Command").ends_with("./prog") && line(&shown, "Ended").contains("exit status 3"));
    assert!(line(&shown, "Clock").contains(&format!("CPU time, {} samples", report["samples"])));
    assert!(line(&shown, " tick ").contains("1,234") && line(&shown, "→ lex").contains(" 3 "));
    assert!(!shown.contains(" _start") && text(&scratch, &["--all"]).contains(" _start"));

    let by_calls = text(&scratch, &["--sort", "calls", "--top", "1"]);
    assert!(by_calls.lines().skip_while(|line| !line.starts_with("Flat")).nth(3).unwrap().contains("tick"));
    assert!(line(&by_calls, "more functions").contains("--all"));
}

#[test]
fn focus_shows_one_function_and_narrows_every_format() {
    let scratch = stages();
    let shown = text(&scratch, &["--focus", "pars*"]);
    let table = shown.split("Findings").next().unwrap();
    assert!(line(table, "Source").ends_with("stages.c:8") && line(table, "Self").contains("per call"));
    assert!(line(table, " main ").contains(" 1 ") && line(table, " lex ").contains(" 3 "));
    assert!(!table.contains("render"));

    let (whole, part) = (scratch.report(&[]), scratch.report(&["--focus", "parse"]));
    assert!(
        (number(&part["total_seconds"]) - number(&function(&whole, "parse")["total_seconds"])).abs() < 1e-9
    );
    assert_eq!((&part["filters"], &part["diagnostics"]), (&json!(["--focus parse"]), &whole["diagnostics"]));
    let folded = text(&scratch, &["--focus", "lex", "--format", "folded"]);
    assert!(folded.contains("parse;lex") && folded.lines().all(|stack| stack.contains(";lex")), "{folded}");

    scratch.arcprof(&["report", "--focus", "prase"]).exits(1).says("did you mean").says("  parse");
}

#[test]
fn trees_and_hiding() {
    let scratch = stages();
    let shown = text(&scratch, &["--top-down"]);
    assert!(line(&shown, "├ parse").contains('*') && line(&shown, "│ └ lex").contains('*'));
    assert!(!line(&shown, " render").contains('*'));
    let report = scratch.report(&["--bottom-up"]);
    let callers: Vec<&Value> = (0..3).map(|at| &report["bottom_up"][at]["function"]).collect();
    assert_eq!(callers, ["lex", "parse", "main"]);

    let hidden = scratch.report(&["--hide", "lex"]);
    assert_percent(&function(&hidden, "parse")["self_percent"], 75.0);
    assert!(hidden["functions"].as_array().unwrap().iter().all(|row| row["name"] != "lex"));
    scratch.arcprof(&["report", "--hide", "absent"]).ok().says("warning: --hide: no function");
}

#[test]
fn inlined_time_stays_with_its_host_until_asked_for() {
    let scratch = stages();
    let (plain, expanded) = (scratch.report(&["--lines"]), scratch.report(&["--lines", "--inline"]));
    assert_percent(&function(&plain, "render")["self_percent"], 25.0);
    assert_percent(&row(&plain["lines"], "line", 19)["self_percent"], 25.0);
    assert_percent(&function(&expanded, "fill")["self_percent"], 25.0);
    assert_percent(&row(&expanded["lines"], "line", 15)["self_percent"], 25.0);
    assert_percent(&function(&expanded, "render")["total_percent"], 25.0);
    assert_eq!(function(&expanded, "fill")["calls"], Value::Null);

    let call = row(&plain["lines"], "line", 10);
    assert_eq!(call["calls"], 3);
    assert_percent(&call["total_percent"], 50.0);
    assert!(line(&text(&scratch, &["--lines"]), "stages.c:").contains("stages.c:5 "));
    assert!(line(&text(&scratch, &["--focus", "fill"]), "Filters").ends_with("--inline"));
}

#[test]
fn a_gmon_file_gives_labelled_estimates() {
    let scratch = built("stages.c", "gcc -O2 -g -pg -fno-optimize-sibling-calls");
    scratch.sh("./prog").exits(3);
    let report = scratch.report(&["prog", "gmon.out", "--top-down"]);
    let (parse, lex) = (function(&report, "parse"), function(&report, "lex"));
    let sum = number(&parse["self_seconds"]) + number(&lex["self_seconds"]);
    assert!(sum > 0.0 && (number(&parse["total_seconds"]) - sum).abs() < 1e-9);
    assert_eq!((&report["estimated"], &parse["total_percent_interval"]), (&json!(true), &Value::Null));
    assert!(lex["self_percent_interval"].is_array());
    assert_eq!(row(&report["top_down"], "function", "main")["parent"], Value::Null);
    assert!(line(&text(&scratch, &["gmon.out", "prog"]), "Note").contains("estimated"));
    let source = scratch.arcprof(&["annotate", "parse", "prog", "gmon.out"]).ok().stdout;
    assert!(line(&source, "the call of lex").contains(" 3 "));
}

fn collect_keys(value: &Value, keys: &mut BTreeSet<String>) {
    match value {
        Value::Array(rows) => rows.iter().for_each(|row| collect_keys(row, keys)),
        Value::Object(row) => {
            keys.extend(row.keys().cloned());
            row.values().for_each(|value| collect_keys(value, keys));
        }
        _ => {}
    }
}

#[test]
fn every_json_key_is_documented() {
    let scratch = built("crew.c", "gcc -O2 -g -pg -pthread");
    scratch.sh("for r in 0 1; do OMPI_COMM_WORLD_RANK=$r $ARCPROF record -o %r.arcprof -- ./prog; done").ok();
    let views = "0.arcprof 1.arcprof --top-down --bottom-up --lines --by thread --focus hammer";
    let mut keys = BTreeSet::new();
    collect_keys(&scratch.report(&views.split(' ').collect::<Vec<_>>()), &mut keys);
    assert!(keys.contains("max_rank") && keys.contains("hot"));
    let page = std::fs::read_to_string(project("docs/json.md")).unwrap();
    keys.retain(|key| !page.contains(&format!("`{key}`")));
    assert_eq!(keys, BTreeSet::new());
}
