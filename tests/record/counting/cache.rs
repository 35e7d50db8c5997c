//! The cache of plans.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::{calls, with_library};
use crate::support::Scratch;

/// Records the program with a cache of its own, and returns the plans that are there afterwards.
fn record(scratch: &Scratch, cache: &str) -> Vec<PathBuf> {
    let outcome = scratch.sh(&format!(r#"XDG_CACHE_HOME="{cache}" "$ARCPROF" record --count ./prog"#)).ok();
    assert_eq!(outcome.stdout, "6000\n");
    assert_eq!(calls(&scratch.report(&[]), "inner"), "2000");
    let mut plans: Vec<_> =
        scratch.path("arcprof/plans").read_dir().into_iter().flatten().map(|it| it.unwrap().path()).collect();
    plans.sort();
    plans
}

#[test]
fn a_plan_is_made_once_and_again_if_it_is_damaged() {
    let scratch = with_library();
    let plans = record(&scratch, "$PWD");
    let notes = scratch.sh("readelf -n prog libnear.so").ok().stdout;
    let is_of_a_build = |plan: &PathBuf| {
        notes.contains(plan.file_name().unwrap().to_str().unwrap().split('-').next().unwrap())
    };
    assert!(plans.len() == 2 && plans.iter().all(is_of_a_build), "{plans:?}");

    let inode = || plans[0].metadata().unwrap().ino();
    let (first, sound) = (inode(), std::fs::read(&plans[0]).unwrap());
    assert_eq!((record(&scratch, "$PWD"), inode()), (plans.clone(), first));

    let mut flipped = sound.clone();
    flipped[sound.len() / 4] ^= 1;
    for damaged in [flipped, sound[..sound.len() / 2].to_vec(), Vec::new(), std::fs::read(&plans[1]).unwrap()]
    {
        std::fs::write(&plans[0], damaged).unwrap();
        record(&scratch, "$PWD");
        assert!(std::fs::read(&plans[0]).unwrap() == sound);
    }
}

#[test]
fn other_code_under_the_same_build_id_gets_its_own_plan() {
    let scratch = with_library();
    for (level, plans) in [("-O2", 2), ("-O0", 3)] {
        scratch
            .sh(&format!(
                "gcc {level} -DLIBRARY -shared -fPIC -Wl,--build-id=0x0123456789 counted.c -o libnear.so"
            ))
            .ok();
        assert_eq!(record(&scratch, "$PWD").len(), plans);
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    assert!(record(&with_library(), "/dev/null").is_empty());
}
