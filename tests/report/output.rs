//! Terminals, pipes, files and exit statuses.

use std::process::Stdio;

use crate::support::{ARCPROF, Outcome, Scratch};
use crate::{line, stages, text};

const FORMATS: [&str; 11] =
    ["text", "json", "csv", "html", "svg", "dot", "folded", "pprof", "callgrind", "speedscope", "firefox"];

/// Runs a shell command on a terminal of 64 columns.
fn on_terminal(scratch: &Scratch, command: &str) -> Outcome {
    let mut script = scratch.command("script");
    script.args(["-qec", &format!("stty cols 64 rows 24; {command}"), "/dev/null"]);
    script.envs([("ARCPROF", ARCPROF), ("TERM", "xterm"), ("SHELL", "/bin/sh")]);
    Outcome::of(script.env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE"))
}

#[test]
fn a_terminal_gets_colour_its_own_width_and_no_binary() {
    let scratch = stages();
    assert!(on_terminal(&scratch, "$ARCPROF report").ok().stdout.contains("\x1b["));
    let plain = on_terminal(&scratch, "NO_COLOR=1 $ARCPROF report").ok().stdout;
    assert_eq!(plain.replace('\r', ""), scratch.sh("COLUMNS=64 $ARCPROF report").ok().stdout);
    assert!(plain.lines().all(|line| line.chars().count() <= 64 && !line.contains('\x1b')), "{plain}");
    for destination in ["", "-o /dev/stdout"] {
        let refused =
            on_terminal(&scratch, &format!("$ARCPROF report --format pprof {destination}")).exits(2);
        line(&refused.stdout, "-o FILE");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let scratch = stages();
    let others =
        ["annotate lex", "gprof profile.arcprof", "doctor prog -f json", "--help"].map(str::to_owned);
    for command in FORMATS.map(|format| format!("report --format {format}")).into_iter().chain(others) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut arcprof = scratch.command(ARCPROF);
        let outcome = Outcome::of(arcprof.args(command.split(' ')).stdout(Stdio::from(writer))).ok();
        assert_eq!(outcome.stderr, "", "{command}");
        scratch
            .sh(&format!("$ARCPROF {command} > /dev/full"))
            .exits(1)
            .says("standard output")
            .says("free some space");
    }
}

#[test]
fn a_limit_on_file_size_is_an_error_that_loses_nothing() {
    let scratch = stages();
    scratch.write("old", "old");
    let before = scratch.sh("ls -A").ok().stdout;
    let others = ["compare profile.arcprof profile.arcprof", "merge profile.arcprof"].map(str::to_owned);
    for command in FORMATS.map(|format| format!("report --format {format}")).into_iter().chain(others) {
        scratch.sh(&format!("ulimit -f 0; $ARCPROF {command} -o old")).exits(1).says("ulimit -f");
    }
    assert_eq!((scratch.read("old"), scratch.sh("ls -A").ok().stdout), (b"old".to_vec(), before));
    scratch.sh("ulimit -f 0; $ARCPROF gprof profile.arcprof > new").exits(1).says("ulimit -f");
}

#[test]
fn an_output_file_chooses_the_format_and_never_replaces_the_input() {
    let scratch = stages();
    let written = |arguments: &[&str]| {
        assert_eq!(text(&scratch, arguments), "");
        String::from_utf8(scratch.read(arguments[1])).unwrap()
    };
    assert_eq!(written(&["-o", "my report.JSON"]), text(&scratch, &["--format", "json"]));
    assert_eq!(written(&["-o", "report.log"]), text(&scratch, &["-o", "-"]));
    assert_eq!(written(&["-o", "not.json", "--format", "text"]), text(&scratch, &[]));

    let (profile, report) = (scratch.read("profile.arcprof"), scratch.read("report.log"));
    scratch.arcprof(&["report", "-o", "./profile.arcprof"]).exits(1).says("would replace");
    scratch.arcprof(&["report", "-o", "report.log", "--focus", "absent"]).exits(1);
    assert_eq!((scratch.read("profile.arcprof"), scratch.read("report.log")), (profile, report));
}

#[test]
fn exit_statuses_tell_bad_usage_from_bad_input() {
    let scratch = Scratch::new();
    scratch.arcprof(&[]).exits(2).says("Usage");
    scratch.arcprof(&["report", "--top", "0"]).exits(2);
    scratch.arcprof(&["report", "--min-percent", "NaN"]).exits(2);
    scratch.arcprof(&["report", "--top-down", "--format", "svg"]).exits(2).says("--format text or json");
    scratch.arcprof(&["report"]).exits(1).says("profile.arcprof");
    scratch.arcprof(&["record", "--no-such-flag", "--", "true"]).exits(125);
    scratch.arcprof(&["record", "--help"]).ok();
}
