//! Kernels that sample otherwise than the usual one.

use crate::harness::with_work;
use crate::support::{Scratch, findings, function};

/// Runs a shell command under gVisor, with no network. Only its output outlives it.
fn under_gvisor(scratch: &Scratch, command: &str) -> crate::support::Outcome {
    scratch.write("inside", command);
    scratch.sh(r#"runsc --root "$PWD/state" --rootless --network=none --ignore-cgroups do sh -c "cd $PWD && ARCPROF=$ARCPROF sh -e inside""#)
}

#[test]
fn gvisor_gives_samples_and_counts_and_leaves_waits_whole() {
    let scratch = Scratch::with(&["tests/programs/short_waits.c", "tests/programs/burn.h"]);
    scratch.sh("gcc -O2 -g -pg -pthread short_waits.c -o prog").ok();
    let record = r#""$ARCPROF" record -q ./prog; "$ARCPROF" report --format json"#;
    let report = under_gvisor(&scratch, record).json();
    assert_eq!(function(&report, "in_thread")["calls"], 20);
    assert!(function(&report, "compute")["total_seconds"].as_f64().unwrap() > 0.15, "{report:#}");
    let found = findings(&report);
    assert!(!found.contains(&"programs-missed") && !found.contains(&"waits-cut-short"), "{found:?}");

    let record = r#""$ARCPROF" record -q --clock wall sleep 0.5; "$ARCPROF" report --format json"#;
    assert!(findings(&under_gvisor(&scratch, record).json()).contains(&"blocked-threads-hidden"));
}

/// The limit is faked in a mount namespace of our own, and the kernel's stays as it is.
#[test]
fn a_rate_is_kept_below_the_kernels_limit() {
    let scratch = with_work();
    scratch.write("limit", "1100\n");
    let record = r#"mount --bind limit /proc/sys/kernel/perf_event_max_sample_rate && "$ARCPROF" record --rate 5000 ./work 300"#;
    scratch.sh(&format!("unshare -rm sh -c '{record}'")).ok().says("rate-limited").says("max_sample_rate");
    let rate = scratch.report(&[])["rate_hz"].as_f64().unwrap();
    assert!((700.0..1150.0).contains(&rate), "{rate}");
}
