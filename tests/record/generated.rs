//! Names for generated code, from `/tmp/perf-PID.map`.

use serde_json::Value;

use crate::harness::{assert_near, figure, is_root};
use crate::support::{Scratch, findings, function};

/// Records a command with the shell's pid, after `before`, in which `$map` is the path of its map.
fn record(scratch: &Scratch, before: &str, command: &str) -> Value {
    scratch.write("start", format!("map=/tmp/perf-$$.map; echo $map >path; {before}\nexec {command}"));
    let outcome = scratch.arcprof(&["record", "sh", "start"]);
    scratch.sh("rm -f $(cat path)").ok();
    outcome.ok();
    scratch.report(&[])
}

fn with_jit(flags: &str) -> Scratch {
    let scratch = Scratch::with(&["tests/programs/jit.c", "tests/programs/burn.h"]);
    scratch.sh(&format!("gcc -O2 -g -fno-optimize-sibling-calls {flags} jit.c -o jit")).ok();
    scratch
}

fn advice(report: &Value, code: &str) -> String {
    let found = report["diagnostics"].as_array().unwrap().iter().find(|finding| finding["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {report:#}")).to_string()
}

#[test]
fn code_has_the_name_that_it_had_when_it_ran_and_stacks_go_through_it() {
    for flags in ["", "-static"] {
        let report = record(&with_jit(flags), "", "./jit");
        assert!(figure(&report, "first", "self_seconds") > 0.08, "{report:#}");
        assert_near(&report, "second", "self_seconds", 0.4, 0.06);
        assert_near(&report, "bridge", "total_seconds", 0.2, 0.05);
        assert_near(&report, "cross", "total_seconds", 0.2, 0.05);
        assert_near(&report, "main", "total_percent", 100.0, 6.0);
        assert!(!findings(&report).contains(&"generated-code-unnamed"));
    }
}

#[test]
fn a_map_that_is_stale_or_a_link_or_a_strangers_is_not_believed() {
    let scratch = with_jit("");
    scratch.write("lies", "0 7fffffffffff lie\n");
    let mut cases =
        vec![("cp lies $map; touch -d yesterday $map", "older"), ("ln -s $PWD/lies $map", "regular file")];
    cases.extend(is_root().then_some(("cp lies $map; chown nobody $map", "belongs to user")));
    for (before, why) in cases {
        let report = record(&scratch, before, "./jit nameless");
        assert_near(&report, "[generated code]", "self_percent", 75.0, 7.0);
        assert!(advice(&report, "perf-map-ignored").contains(why), "{report:#}");
    }
}

#[test]
fn node_js() {
    let scratch = Scratch::new();
    scratch.write(
        "a.js",
        "const used = () => process.cpuUsage().user / 1000;
        function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        function work(ms) { for (const end = used() + ms; used() < end;) fib(25); }
        function heavy() { work(600); }
        function light() { work(200); }
        heavy(); light();",
    );
    let report = record(&scratch, "", "node --perf-basic-prof --interpreted-frames-native-stack a.js");
    assert_eq!(function(&report, "fib")["line"], 2);
    let [heavy, light] = ["heavy", "light"].map(|name| figure(&report, name, "total_seconds"));
    assert!((heavy / (heavy + light) - 0.75).abs() < 0.07 && heavy > 0.45, "{report:#}");
    assert!(
        advice(&record(&scratch, "", "node a.js"), "generated-code-unnamed").contains("--perf-basic-prof")
    );
}

#[test]
fn java_whose_map_is_written_at_exit() {
    let scratch = Scratch::new();
    scratch.write(
        "Main.java",
        "public class Main {
            static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
            public static void main(String[] words) { System.out.println(fib(42)); }
        }",
    );
    scratch.sh("javac Main.java").ok();
    let flags = "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit";
    let report = record(&scratch, "", &format!("java {flags} Main"));
    let fib = figure(&report, "int Main.fib(int)", "self_percent");
    assert!(fib > 50.0 && figure(&report, "JavaMain", "total_percent") >= 0.9 * fib, "{report:#}");
    assert!(advice(&record(&scratch, "", "java Main"), "generated-code-unnamed").contains(flags));
}
