//! A process that cannot be recorded runs as if the recorder were not there, and the report says so.

use crate::harness::with_work;
use crate::support::{Scratch, findings};

/// Runs `command` by itself and under the recorder, and returns the codes of the report's findings.
#[track_caller]
fn unharmed(scratch: &Scratch, command: &str) -> Vec<String> {
    let plain = scratch.sh(command).ok();
    let recorded = scratch.sh(&format!(r#""$ARCPROF" record -q {command}"#)).ok();
    assert_eq!((recorded.stdout, recorded.stderr), (plain.stdout, plain.stderr));
    findings(&scratch.report(&[])).into_iter().map(str::to_owned).collect()
}

#[track_caller]
fn assert_left_alone(scratch: &Scratch, command: &str, finding: &str) {
    let found = unharmed(scratch, command);
    assert!(found.iter().any(|code| code == finding), "{command}: {found:?}");
}

#[test]
fn go_programs_keep_their_signals() {
    let scratch = Scratch::new();
    let source =
        "package main\nfunc main() { sum := 0; for i := 0; i < 1e8; i++ { sum += i % 7 }; println(sum) }";
    scratch.write("main.go", source);
    scratch.write("with_c.go", "package main\nimport \"C\"");
    let go = "GOCACHE=$(dirname \"$ARCPROF\")/go-cache GOPROXY=off go build -buildmode=pie";
    scratch.sh(&format!("CGO_ENABLED=0 {go} -o alone main.go && {go} -o with_c main.go with_c.go")).ok();
    // The user's own library brings the C library in, which the program still does not use.
    for command in ["./alone", "sh -c './alone; exit $?'", "env LD_PRELOAD=libm.so.6 ./alone", "./with_c"] {
        unharmed(&scratch, command);
    }
    assert!(scratch.report(&[])["total_seconds"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_debugger_never_stops_at_a_sample() {
    let gdb = r#"sh -c 'DEBUGINFOD_URLS= gdb -q -nx -batch -ex run --args ./work 50 2>&1 | tr -d 0-9'"#;
    let scratch = with_work();
    assert!(scratch.sh(gdb).ok().stdout.contains("exited normally"));
    assert_left_alone(&scratch, gdb, "programs-debugged");
}

#[test]
fn a_child_that_asks_to_be_traced_is_never_stopped_by_a_sample() {
    let scratch = Scratch::with(&["tests/programs/traced_child.c", "tests/programs/burn.h"]);
    scratch.sh("gcc -O2 traced_child.c -o prog").ok();
    unharmed(&scratch, "./prog");
}

#[test]
fn a_tracer_of_the_recorder_itself_is_no_obstacle() {
    let scratch = with_work();
    scratch.sh(r#"strace -f -o /dev/null -e trace=none "$ARCPROF" record ./work 1"#).ok();
    assert_eq!(crate::support::function(&scratch.report(&[]), "step")["calls"], 100);
}

#[test]
fn valgrind_finds_no_errors() {
    let scratch = with_work();
    scratch.sh("gcc -O2 work.c -o work").ok();
    assert_left_alone(&scratch, "valgrind -q --error-exitcode=9 ./work 20", "programs-debugged");
}

/// In a user namespace anyone is root, with capabilities to give up.
#[test]
fn giving_up_rights_brings_no_message_from_the_loader() {
    let scratch = Scratch::new();
    let mut commands = vec![
        ("unshare -r", "setpriv --bounding-set -all"),
        ("unshare -r", "setpriv --securebits +noroot"),
        ("", "unshare -r"),
    ];
    if scratch.sh("id -u").ok().stdout == "0\n" {
        commands.push(("", "setpriv --reuid 65534 --regid 65534 --clear-groups"));
        commands.push(("", "setpriv --euid 65534"));
    }
    for (outer, inner) in commands {
        let outcome = scratch.sh(&format!(r#"{outer} "$ARCPROF" record -q {inner} true"#)).ok();
        assert_eq!(outcome.stderr, "", "{inner}");
        assert!(findings(&scratch.report(&[])).contains(&"programs-missed"), "{inner}");
    }
}

/// A static program passes the environment on unchanged, so no wrapper can take the runtime out of it.
#[test]
fn a_loader_other_than_glibcs_accepts_the_runtime_in_silence() {
    let scratch = Scratch::with(&["tests/programs/work.c", "tests/programs/burn.h"]);
    scratch
        .write("run.c", "#include <unistd.h>\nint main(int c, char **v) { execv(v[1], v + 1); return 9; }");
    scratch.sh("gcc -static run.c -o run && musl-gcc -O2 run.c -o musl && gcc -O2 work.c -o work").ok();
    unharmed(&scratch, "env ./run ./musl ./work 20");
}
