//! The order and times of samples, in the exports that draw them and on the page.

use serde_json::Value;

use crate::profiles::{export, number, rows, text};
use crate::readers::{json_file, node};
use crate::support::{ARCPROF, Scratch};

/// `phases.c` recorded, and when each phase ended.
fn phases(clock: &str) -> (Scratch, Vec<f64>) {
    let scratch = Scratch::with(&["tests/programs/burn.h", "tests/programs/phases.c"]);
    scratch.sh("gcc -O0 -g -pg -pthread phases.c -o phases").ok();
    let printed = scratch.arcprof(&["record", "--clock", clock, "--", "./phases"]).ok().stdout;
    (scratch, printed.lines().map(|line| line.parse().unwrap()).collect())
}

/// Samples, each as the second at which it starts and its innermost function.
type Timed = Vec<(f64, String)>;

fn speedscope(file: &Value) -> Timed {
    let mut timed = Timed::new();
    for profile in rows(&file["profiles"]) {
        let mut time = number(&profile["startValue"]);
        for (stack, weight) in rows(&profile["samples"]).iter().zip(rows(&profile["weights"])) {
            let name = |frame| text(&file["shared"]["frames"][number(frame) as usize]["name"]).to_owned();
            timed.extend(rows(stack).last().map(|frame| (time, name(frame))));
            time += number(weight);
        }
        assert!((time - number(&profile["endValue"])).abs() < 1e-9);
    }
    timed
}

fn firefox(file: &Value) -> Timed {
    let mut timed = Timed::new();
    for thread in rows(&file["threads"]) {
        let cell = |table: &str, column: &str, row: &Value| &thread[table][column][number(row) as usize];
        let mut time = 0.0;
        for (stack, delta) in
            rows(&thread["samples"]["stack"]).iter().zip(rows(&thread["samples"]["timeDeltas"]))
        {
            assert!(number(delta) >= 0.0);
            time += number(delta) / 1e3;
            if !stack.is_null() {
                let name =
                    cell("funcTable", "name", cell("frameTable", "func", cell("stackTable", "frame", stack)));
                timed.push((time, text(&thread["stringArray"][number(name) as usize]).to_owned()));
            }
        }
    }
    timed
}

/// On the CPU clock, so that the first thread has a gap where it slept.
#[test]
fn speedscope_and_firefox_have_each_phase_at_its_time() {
    let (scratch, ends) = phases("cpu");
    export(&scratch, "out.speedscope.json", &[]);
    export(&scratch, "out.firefox.json", &[]);
    node(&scratch, "speedscope-schema.mjs", &["out.speedscope.json"]);
    // The program starts its own watch this much after the recording, at most.
    let late = number(&scratch.report(&[])["executions"][0]["wall_seconds"]) - ends[2];
    let files = ["out.speedscope.json", "out.firefox.json"].map(|name| json_file(&scratch, name));
    for timed in [speedscope(&files[0]), firefox(&files[1])] {
        for (name, from, to) in
            [("load", 0.0, ends[0]), ("assist", ends[0], ends[1]), ("step", ends[1], ends[2])]
        {
            let times: Vec<f64> =
                timed.iter().filter(|(_, found)| found == name).map(|&(time, _)| time).collect();
            let is_within = |time: &f64| (from - 0.05..to + late + 0.05).contains(time);
            assert!(
                !times.is_empty() && times.iter().all(is_within),
                "{name} from {from} to {to}: {times:?}"
            );
        }
    }
}

#[test]
fn dragging_across_the_timeline_limits_every_view_as_from_and_to_do() {
    let (scratch, ends) = phases("wall");
    export(&scratch, "out.html", &[]);
    node(&scratch, "browser/timeline.mjs", &[ARCPROF, &ends[0].to_string()]);
}

#[test]
fn the_page_leaves_out_idle_threads_and_gives_a_pool_one_strip() {
    let scratch = Scratch::with(&["tests/programs/burn.h", "tests/report/programs/pool.c"]);
    scratch.sh("gcc -O1 -g -pthread pool.c -o server && $ARCPROF record --clock wall -- ./server").ok();
    export(&scratch, "out.html", &["--no-source"]);
    export(&scratch, "all.html", &["--no-source", "--idle"]);
    node(&scratch, "browser/pool.mjs", &[]);
}
