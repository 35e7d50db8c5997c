//! Operands, and what is said when they are wrong.

use crate::support::function;
use crate::{after, with_fixture};

#[test]
fn operands_are_told_apart_by_content() {
    let scratch = after("cc -O2 -pg split.c -o prog; ./prog 10; cp gmon.out 'a b.arcprof'; cp prog gmon.bin");
    for operands in [&["prog"][..], &["gmon.out", "prog"], &["gmon.bin", "a b.arcprof"]] {
        assert_eq!(function(&scratch.report(operands), "quarter")["calls"], 40, "{operands:?}");
    }
    let piped = scratch.sh("cat gmon.out | $ARCPROF report --format json prog /dev/stdin gmon.out").json();
    assert_eq!((&piped["runs"], &function(&piped, "quarter")["calls"]), (&2.into(), &80.into()));
}

#[test]
fn the_default_is_profile_arcprof() {
    let scratch = with_fixture();
    scratch
        .arcprof(&["report"])
        .exits(1)
        .says("profile.arcprof: there is no such file")
        .says("arcprof record");
    scratch.write("gmon.out", "gmon");
    scratch.arcprof(&["report"]).exits(1).says("name the executable that wrote it");
    scratch.write("profile.arcprof", scratch.read("a.arcprof"));
    assert_eq!(scratch.report(&[]), scratch.report(&["a.arcprof"]));
    assert_eq!(
        scratch.report(&[]),
        scratch.sh("cat a.arcprof | $ARCPROF report --format json /dev/stdin").json()
    );
}

#[test]
fn a_wrong_operand_gets_its_cause_and_remedy() {
    let scratch = with_fixture();
    let sound = scratch.read("a.arcprof");
    scratch.write("cut", &sound[..sound.len() - 1]);
    scratch.write("newer", [&sound[..8], &[2], &sound[9..]].concat());
    scratch.write("flipped", [&sound[..99], &[!sound[99]], &sound[100..]].concat());
    scratch.sh("touch empty; echo gmon >gmon; echo hello >text; cp a.arcprof huge; truncate -s 2G huge").ok();
    for (operand, cause, remedy) in [
        ("cut", "cut off after", "full disk"),
        ("newer", "format 2", "upgrade"),
        ("flipped", "damaged", "again"),
        ("empty", "it is empty", "again"),
        ("gmon", "holds only addresses", "name the executable"),
        ("text", "not an .arcprof file", "arcprof record"),
        ("/dev/zero", "not an .arcprof file", "arcprof record"),
        ("huge", "limit of 1 GiB", "fewer runs"),
        ("absent", "No such file", "check the path"),
        (".", "directory", "name a file"),
    ] {
        let outcome = scratch.arcprof(&["report", "a.arcprof", operand]).exits(1);
        outcome.says(&format!("{operand}: ")).says(cause).says(remedy);
    }
    scratch.arcprof(&["report", "/bin/sh", "/bin/cat"]).exits(1).says("/bin/cat: it is a second executable");
}

#[test]
fn unlike_profiles_are_not_summed() {
    let scratch = after(
        "cc -O2 -pg work.c -o prog; ./prog 3e8
         $ARCPROF record -o cpu -- ./prog 10; $ARCPROF record -o wall --clock wall -- ./prog 10",
    );
    scratch.arcprof(&["report", "cpu", "wall"]).exits(1).says("wall: ").says("same --clock");
    scratch
        .arcprof(&["report", "prog", "cpu", "gmon.out"])
        .exits(1)
        .says("gmon.out: ")
        .says("report them apart");
    let mut cycles = scratch.read("gmon.out");
    cycles[45..52].copy_from_slice(b"cycles\0");
    scratch.write("cycles.out", cycles);
    scratch.arcprof(&["merge", "-o", "cycles", "prog", "cycles.out"]).ok();
    scratch.arcprof(&["report", "prog", "gmon.out", "cycles"]).exits(1).says("counts \"cycles\"");
}
