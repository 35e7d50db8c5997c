//! `arcprof merge`, and how output files are written.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};

use crate::support::function;
use crate::{after, with_fixture};

#[test]
fn a_merged_file_reports_as_its_parts_do() {
    let scratch =
        after("cc -O2 -g -pg split.c -o prog; for n in 1 2 3; do ./prog 50; mv gmon.out gmon.$n; done");
    let apart = scratch.report(&["prog", "gmon.1", "gmon.2", "gmon.3"]);
    assert_eq!((&apart["runs"], &function(&apart, "rest")["calls"]), (&3.into(), &120.into()));
    scratch.arcprof(&["merge", "-o", "sum", "prog", "gmon.1", "gmon.2"]).ok().says("merged 2 runs");
    scratch.arcprof(&["merge", "-o", "sum", "sum", "prog", "gmon.3"]).ok();
    scratch.sh("rm prog gmon.*").ok();
    let merged = scratch.report(&["sum"]);
    for key in ["runs", "total_seconds", "functions", "arcs"] {
        assert_eq!(merged[key], apart[key], "{key}");
    }
}

#[test]
fn more_files_than_descriptors_are_summed() {
    let scratch = with_fixture();
    (0..2000).for_each(|rank| scratch.write(&format!("rank.{rank}"), scratch.read("a.arcprof")));
    let outcome = scratch.sh("ulimit -n 32; $ARCPROF merge -o sum rank.*").ok();
    assert_eq!(outcome.stderr.lines().count(), 1, "no progress without a terminal: {}", outcome.stderr);
    let calls = |file| function(&scratch.report(&[file]), "checksum")["calls"].as_u64().unwrap();
    assert_eq!(calls("sum"), 2000 * calls("a.arcprof"));
}

#[test]
fn a_slow_job_shows_progress_on_a_terminal() {
    let scratch = with_fixture();
    // The second operand is slow to come.
    let job = "(sleep 0.5; cat a.arcprof) | $ARCPROF merge -o sum a.arcprof /dev/stdin a.arcprof";
    let terminal = scratch.sh(&format!("TERM=xterm script -qec '{job}' /dev/null")).ok().stdout;
    assert!(terminal.contains("reading profiles") && terminal.contains("/3"), "{terminal}");
}

#[test]
fn a_failed_merge_destroys_nothing() {
    let scratch = with_fixture();
    scratch.sh("echo precious >sum; echo junk >junk; cp /bin/sh prog; echo gmon >gmon.out").ok();
    scratch.arcprof(&["merge", "-o", "sum", "a.arcprof", "junk"]).exits(1).says("junk: ");
    scratch
        .sh("trap '' XFSZ; ulimit -f 0; $ARCPROF merge -o sum a.arcprof")
        .exits(1)
        .says("sum: cannot write");
    assert_eq!(scratch.read("sum"), b"precious\n");
    for output in ["prog", "gmon.out"] {
        scratch.arcprof(&["merge", "-o", output, "a.arcprof"]).exits(1).says("would replace");
    }
    for output in ["absent/sum", "absent/", "."] {
        scratch.arcprof(&["merge", "-o", output, "junk"]).exits(1).says(&format!("{output}: cannot write"));
    }
    scratch.arcprof(&["merge", "-o", "/dev/full", "a.arcprof"]).exits(1).says("free some space");
    assert_eq!(scratch.sh("ls -A | xargs").stdout, "a.arcprof gmon.out junk prog sum\n");
}

#[test]
fn links_pipes_and_descriptors_are_written_through() {
    let scratch = with_fixture();
    let script = "set -e; merge() { $ARCPROF merge -o $1 a.arcprof; }
        umask 027; merge plain
        mkdir folder; ln -s ../target folder/link; merge folder/link
        chmod 604 target; merge folder/link
        mkfifo pipe; cat pipe >piped & merge pipe; wait
        touch redirected; ln redirected same; merge /dev/stdout >redirected";
    scratch.sh(script).ok();
    for file in ["target", "piped", "same"] {
        assert_eq!(scratch.read(file), scratch.read("plain"), "{file}");
    }
    let metadata = |name| scratch.path(name).symlink_metadata().unwrap();
    assert!(metadata("folder/link").is_symlink() && metadata("pipe").file_type().is_fifo());
    assert_eq!(["plain", "target"].map(|name| metadata(name).permissions().mode() & 0o777), [0o640, 0o604]);
}
