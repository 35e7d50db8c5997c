//! One recorder for each rank of a parallel job.

use crate::harness::{listing, with_work};
use crate::support::{Scratch, function};

#[test]
fn each_mpi_rank_gets_a_file_and_their_imbalance_shows() {
    let scratch = Scratch::with(&["tests/programs/ranks.c", "tests/programs/burn.h"]);
    scratch.sh("mpicc -O2 -g -pg ranks.c -o ranks").ok();
    let loopback = "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca plm isolated";
    scratch
        .sh(&format!(
            r#"mpirun --allow-run-as-root --oversubscribe {loopback} -n 3 "$ARCPROF" record ./ranks"#
        ))
        .ok()
        .says("rank 2 wrote profile.2.arcprof");
    scratch
        .arcprof(&["merge", "-o", "job", "profile.0.arcprof", "profile.1.arcprof", "profile.2.arcprof"])
        .ok();

    let report = scratch.report(&["job"]);
    let solve = function(&report, "solve_block");
    assert_eq!(solve["calls"], 6);
    for (key, seconds) in [("min", 0.1), ("mean", 0.2), ("max", 0.3)] {
        let found = solve["self_over_ranks"][format!("{key}_seconds")]
            .as_f64()
            .unwrap_or_else(|| panic!("{solve:#}"));
        assert!((found - seconds).abs() < 0.06, "the {key} is {found}");
    }
}

#[test]
fn names_follow_the_pattern_or_the_gmon_prefix() {
    let scratch = with_work();
    let pid =
        scratch.sh(r#"echo $$; SLURM_PROCID=5 exec "$ARCPROF" record -o %h.%r.%p ./work 1"#).ok().stdout;
    let host = scratch.sh("uname -n").ok().stdout;
    assert_eq!(scratch.report(&[&format!("{}.5.{}", host.trim(), pid.trim())])["executions"][0]["rank"], 5);

    let pid = scratch.sh(r#"echo $$; GMON_OUT_PREFIX=old exec "$ARCPROF" record ./work 1"#).ok().stdout;
    let written: Vec<_> = listing(&scratch).into_iter().filter(|name| name.starts_with("old")).collect();
    assert_eq!(written, [format!("old.{}.arcprof", pid.trim())]);
}
