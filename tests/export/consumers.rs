//! Each export's totals, as its consumer reads them, against the JSON report's.

use serde_json::Value;

use crate::profiles::{GMON, export, number, rows, shop, shop_gmon, text};
use crate::readers::{self, Amounts};
use crate::support::{Scratch, function};

const TIMES: [&str; 2] = ["self_seconds", "total_seconds"];
const WAITS: [&str; 2] = ["self_waiting_seconds", "total_waiting_seconds"];
/// For formats that round each stack to a microsecond.
const ROUNDING: f64 = 1e-4;
const ESTIMATED_ROOT: &str = "[stacks estimated from call counts]";

/// Asserts that both have the same functions, and that `keys` of the report equal the amounts.
#[track_caller]
fn assert_agree(found: &Amounts, report: &Value, keys: &[&str], tolerance: f64) {
    let mut expected = Amounts::new();
    for row in rows(&report["functions"]) {
        for (amount, &key) in expected.entry(text(&row["name"]).to_owned()).or_default().iter_mut().zip(keys)
        {
            *amount += row[key].as_f64().unwrap_or(0.0);
        }
    }
    assert!(
        expected.values().any(|amounts| amounts[0] > 5.0 * tolerance),
        "nothing to compare: {expected:?}"
    );
    for name in expected.keys().chain(found.keys()) {
        let [ours, theirs] = [&expected, found].map(|side| side.get(name).copied().unwrap_or_default());
        for (column, key) in keys.iter().enumerate() {
            let (ours, theirs) = (ours[column], theirs[column]);
            assert!(
                (ours - theirs).abs() <= tolerance,
                "{key} of {name} is {ours}, but was read as {theirs}"
            );
        }
    }
}

fn export_all(scratch: &Scratch, arguments: &[&str]) -> Value {
    for file in ["out.pb.gz", "callgrind.out", "out.folded", "out.speedscope.json", "out.firefox.json"] {
        export(scratch, file, arguments);
    }
    for file in ["out.csv", "out.dot", "out.svg"] {
        export(scratch, file, arguments);
    }
    scratch.report(arguments)
}

fn assert_stack_formats_agree(scratch: &Scratch, report: &Value) {
    assert_agree(&readers::pprof_top(scratch, ""), report, &TIMES, 1e-6);
    assert_agree(&readers::callgrind_times(scratch, "Time"), report, &TIMES, ROUNDING);
    assert_agree(&readers::folded(scratch), report, &TIMES, ROUNDING);
    assert_agree(&readers::speedscope(scratch), report, &TIMES, 1e-9);
    // Each stack is within a millisecond, and a function has several.
    assert_agree(&readers::firefox(scratch, None), report, &TIMES, 0.008);
}

#[test]
fn times_agree_on_the_cpu_clock() {
    let scratch = shop("cpu");
    assert_stack_formats_agree(&scratch, &export_all(&scratch, &[]));
}

#[test]
fn times_and_waits_agree_on_the_wall_clock() {
    let scratch = shop("wall");
    let report = export_all(&scratch, &[]);
    assert_stack_formats_agree(&scratch, &report);
    assert_agree(&readers::pprof_top(&scratch, "-sample_index=waiting"), &report, &WAITS, 1e-6);
    assert_agree(&readers::callgrind_times(&scratch, "Waiting"), &report, &WAITS, ROUNDING);
    assert_agree(&readers::firefox(&scratch, Some("Waiting")), &report, &WAITS, 0.008);
    assert!(String::from_utf8(scratch.read("out.svg")).unwrap().contains(", waiting "));
}

#[test]
fn filters_apply_to_every_format() {
    let scratch = shop("cpu");
    for filter in [["--focus", "haggle"], ["--thread", "clerk"]] {
        let report = export_all(&scratch, &filter);
        assert_stack_formats_agree(&scratch, &report);
        for file in ["out.folded", "out.csv", "out.dot", "out.svg", "callgrind.out"] {
            let contents = String::from_utf8(scratch.read(file)).unwrap();
            assert!(
                contents.contains("price") && !contents.contains("count_down"),
                "{file} under {filter:?}"
            );
        }
    }
}

#[test]
fn pprof_has_calls_lines_mappings_and_threads() {
    let scratch = shop("cpu");
    let report = export_all(&scratch, &[]);
    assert_agree(&readers::pprof_top(&scratch, "-sample_index=calls"), &report, &["calls"], 0.0);
    let callers = readers::go_pprof(&scratch, "-sample_index=calls -peek '^price$'");
    let calls_from =
        |name| callers.lines().find(|line| line.ends_with(name)).unwrap().split_whitespace().next();
    assert_eq!([calls_from(" main"), calls_from(" haggle")], [Some("6"), Some("4")]);

    let listing = readers::go_pprof(&scratch, "-list '^price$'");
    let hot = listing.lines().find(|line| line.contains("the hot line")).unwrap();
    assert!(hot.split_whitespace().next().unwrap().ends_with("ms"), "{listing}");

    let build_id = scratch.sh("readelf -n shop | sed -n 's/.*Build ID: //p'").ok().stdout;
    let raw = readers::go_pprof(&scratch, "-raw");
    let first_mapping = raw.lines().skip_while(|line| *line != "Mappings").nth(1).unwrap();
    assert!(first_mapping.contains(&format!("/shop {}", build_id.trim())), "{first_mapping}");

    let clerk = scratch.report(&["--thread", "clerk"]);
    assert_agree(&readers::pprof_top(&scratch, "-tagfocus=thread=clerk"), &clerk, &TIMES, 1e-6);
}

#[test]
fn callgrind_has_the_counted_calls_and_the_lines() {
    let scratch = shop("cpu");
    let report = export_all(&scratch, &[]);
    let tree = readers::callgrind_annotate(&scratch, "--auto=no --tree=caller");
    let counted: Vec<_> = rows(&report["arcs"]).iter().filter(|arc| !arc["calls"].is_null()).collect();
    assert!(counted.len() >= 10);
    for arc in counted {
        let (caller, callee) = (text(&arc["caller"]), text(&arc["callee"]));
        let is_callee = |line: &str| {
            line.contains(" *  ") && line.split(':').nth(1).unwrap().split(' ').next() == Some(callee)
        };
        let callers = format!(":{caller} ({}x)", arc["calls"]);
        assert!(
            tree.split("\n\n").any(|entry| entry.lines().any(is_callee) && entry.contains(&callers)),
            "{arc}\n{tree}"
        );
    }
    let listing = readers::callgrind_annotate(&scratch, "--auto=yes");
    let hot = listing.lines().find(|line| line.contains("the hot line")).unwrap();
    let microseconds: f64 = hot.split_whitespace().next().unwrap().replace(',', "").parse().unwrap();
    assert!(microseconds / 1e6 > 0.9 * number(&function(&report, "price")["self_seconds"]), "{hot}");
}

#[test]
fn graphviz_draws_counts_shares_and_cycles() {
    let scratch = shop("cpu");
    let report = export_all(&scratch, &[]);
    let drawn = readers::graphviz(&scratch);
    assert_eq!(drawn.nodes.len(), rows(&report["functions"]).len());
    for name in ["price", "count_down", "by_weight"] {
        let row = function(&report, name);
        let shares =
            format!("total {:.1}%, self {:.1}%", number(&row["total_percent"]), number(&row["self_percent"]));
        assert_eq!(drawn.nodes[name][1], shares);
    }
    assert_eq!(drawn.nodes["price"][2..], ["10 calls"]);
    assert_eq!(drawn.nodes["haggle"][2..], ["4 calls", "cycle 1"]);
    for arc in rows(&report["arcs"]) {
        let label = &drawn.edges[&["caller", "callee"].map(|end| text(&arc[end]).to_owned())];
        if let Some(calls) = arc["calls"].as_u64() {
            assert!(label[label.len() - 1].starts_with(&format!("{calls} call")), "{arc}: {label:?}");
        }
        if let Some(milliseconds) = label[0].strip_suffix("ms") {
            assert!(
                (milliseconds.parse::<f64>().unwrap() - 1e3 * number(&arc["total_seconds"])).abs() <= 0.5
            );
        }
    }
    assert!(drawn.edges[&["main", "price"].map(String::from)][0].ends_with("ms"));
}

#[test]
fn a_pruned_graph_stays_connected() {
    let scratch = shop("cpu");
    export(&scratch, "out.dot", &["--thread", "porter", "--top", "3"]);
    let drawn = readers::graphviz(&scratch);
    assert_eq!(drawn.nodes.len(), 3);
    for leaf in ["count_down", "by_weight"] {
        assert!(drawn.edges.keys().any(|[from, to]| to == leaf && from != leaf), "{:?}", drawn.edges);
    }
}

#[test]
fn csv_has_the_figures_of_the_json() {
    let scratch = shop("wall");
    let report = export_all(&scratch, &[]);
    let table = readers::csv(&scratch);
    assert_eq!(table.len(), rows(&report["functions"]).len());
    for (ours, theirs) in rows(&report["functions"]).iter().zip(&table) {
        assert_eq!([&ours["name"], &ours["module"]], [theirs["name"].as_str(), &theirs["module"]]);
        let bounds = [
            ("self_percent_low", &ours["self_percent_interval"][0]),
            ("total_percent_high", &ours["total_percent_interval"][1]),
        ];
        for (key, value) in
            TIMES.into_iter().chain(WAITS).chain(["calls"]).map(|key| (key, &ours[key])).chain(bounds)
        {
            match value.as_f64() {
                Some(figure) => {
                    assert!((theirs[key].parse::<f64>().unwrap() - figure).abs() < 1e-12, "{key}")
                }
                None => assert_eq!(theirs[key], ""),
            }
        }
    }
    export(&scratch, "out.csv", &["--lines"]);
    let lines = readers::csv(&scratch);
    assert!(
        lines.iter().any(|row| row["name"] == "haggle" && row["line"] == "28" && row["calls_made"] == "4")
    );
}

#[test]
fn gmon_exports_keep_self_times_and_label_estimates() {
    let scratch = shop_gmon();
    let report = export_all(&scratch, GMON);
    let own = &TIMES[..1];
    assert_agree(&readers::pprof_top(&scratch, ""), &report, own, 1e-6);
    assert_agree(&readers::pprof_top(&scratch, "-sample_index=calls"), &report, &["calls"], 0.0);
    assert!(readers::go_pprof(&scratch, "-comments").contains("gmon"));

    let callgrind = readers::callgrind_times(&scratch, "Time");
    assert_agree(&callgrind, &report, own, ROUNDING);
    assert!(readers::callgrind_annotate(&scratch, "").contains("estimated from call counts"));
    let main = number(&function(&report, "main")["total_seconds"]);
    assert!((callgrind["main"][1] - main).abs() < ROUNDING);

    let total = number(&report["total_seconds"]);
    for amounts in
        [readers::folded(&scratch), readers::speedscope(&scratch), readers::firefox(&scratch, None)]
    {
        assert_agree(&amounts, &report, own, 0.002);
        assert!(
            (amounts[ESTIMATED_ROOT][1] - total).abs() < 0.002 && (amounts["main"][1] - main).abs() < 0.002
        );
    }
    let drawn = readers::graphviz(&scratch);
    assert!(drawn.title[2].contains("estimated") && drawn.nodes["main"][1].starts_with("total ≈"));
    assert!(readers::csv(&scratch).iter().all(|row| row["total_is_estimated"] == "true"));
    assert!(String::from_utf8(scratch.read("out.svg")).unwrap().contains("stacks are estimated"));
}

#[test]
fn a_profile_without_samples_exports_to_valid_files() {
    let scratch = Scratch::new();
    scratch.write("idle.c", "int main(void) { return 0; }");
    scratch.sh("gcc -pg idle.c -o idle && ./idle").ok();
    export_all(&scratch, &["idle", "gmon.out"]);
    assert!(readers::go_pprof(&scratch, "-raw").contains("Samples:"));
    assert!(readers::callgrind_annotate(&scratch, "").contains("PROGRAM TOTALS"));
    assert!(readers::speedscope(&scratch).is_empty() && readers::folded(&scratch).is_empty());
    assert!(readers::firefox(&scratch, None).is_empty());
    assert!(readers::graphviz(&scratch).title[1].starts_with("CPU time: 0;"));
    assert!(scratch.read("out.csv").starts_with(b"name,module,"));
    export(&scratch, "out.html", &["idle", "gmon.out"]);
    readers::node(&scratch, "browser/empty.mjs", &[]);
}

#[test]
fn pprof_disassembles_a_function_with_its_own_samples() {
    // The padding makes `hot` cover the link addresses of the C library's frames, which are under all samples.
    let source = r#"
        volatile long v;
        __attribute__((noipa)) void spin(void) { for (long i = 0; i < 40000000; i++) v += i; }
        __attribute__((noipa)) void hot(void) {
            __asm__("jmp 1f; .rept 20000; movabs $0x1122334455667788, %%rax; .endr; 1:" ::: "rax");
            for (long i = 0; i < 40000000; i++) v += i;
        }
        int main(void) { spin(); hot(); }"#;
    for flags in ["-pie", "-no-pie", "-fuse-ld=lld"] {
        let scratch = Scratch::new();
        scratch.write("main.c", source);
        scratch.sh(&format!(r#"gcc -O1 -g {flags} main.c -o prog && "$ARCPROF" record -q ./prog"#)).ok();
        export(&scratch, "out.pb.gz", &[]);
        let listing = readers::go_pprof(&scratch, "-unit=ns -disasm hot");
        let heading = listing.lines().find(|line| line.contains("(flat, cum)")).unwrap();
        let own = number(&function(&scratch.report(&[]), "hot")["self_seconds"]);
        for amount in heading.split_whitespace().take(2) {
            let seconds = amount.trim_end_matches("ns").parse::<f64>().unwrap() / 1e9;
            assert!((seconds - own).abs() < 1e-6, "{flags}: {heading}, not {own}");
        }
        assert!(
            listing.lines().any(|line| line.contains("ns ") && line.contains("Q ")),
            "{flags}: no instruction has time"
        );
    }
}
