//! Damaged files give a report or an error, within 10 s and 2 GiB, and never a panic.

use crate::support::Scratch;
use crate::{after, with_fixture};

/// A linear congruential generator, so that every run tries the same damage.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// One case in four is cut. The rest have up to eight bytes changed, near those that are not 0:
/// much of a gmon or ELF file is empty bins or padding, where damage shows nothing.
fn damaged(sound: &[u8], random: &mut Random) -> Vec<u8> {
    if random.below(4) == 0 {
        return sound[..random.below(sound.len())].to_vec();
    }
    let used: Vec<usize> = (0..sound.len()).filter(|&at| sound[at] != 0).collect();
    let mut file = sound.to_vec();
    for _ in 0..=random.below(8) {
        let at = (used[random.below(used.len())] + random.below(4)).min(file.len() - 1);
        file[at] ^= [0xff, 0x80, 1 << random.below(8)][random.below(3)];
    }
    file
}

/// Runs the commands in turn, each on a newly damaged copy of `file` called `damaged`, and gives
/// the number that succeeded.
fn survivors(scratch: &Scratch, file: &str, cases: usize, commands: &[&str]) -> usize {
    let (sound, mut random) = (scratch.read(file), Random(cases as u64));
    let survives = |(case, command): &(usize, &&str)| {
        scratch.write("damaged", damaged(&sound, &mut random));
        let outcome = scratch.sh(&format!("ulimit -v 2097152; exec timeout 10 $ARCPROF {command}"));
        let is_explained = match outcome.status {
            0 => !outcome.stdout.is_empty() || !outcome.stderr.is_empty(),
            1 => !outcome.stderr.is_empty(),
            _ => false,
        };
        assert!(
            is_explained,
            "case {case} of {file}, `{command}`: status {}\n{}",
            outcome.status, outcome.stderr
        );
        outcome.status == 0
    };
    (0..cases).zip(commands.iter().cycle()).filter(survives).count()
}

fn with_gmon() -> Scratch {
    after("cc -O2 -g -pg shapes.c -o prog; ./prog cycle")
}

#[test]
fn gmon_files() {
    let commands =
        ["report prog damaged", "gprof -b prog damaged", "report -f json --lines prog damaged gmon.out"];
    let reports = survivors(&with_gmon(), "gmon.out", 400, &commands);
    assert!((40..360).contains(&reports), "{reports} reports");
}

#[test]
fn executables() {
    let commands = [
        "report --lines damaged gmon.out",
        "gprof -b -l -c damaged gmon.out",
        "doctor damaged",
        "report -f html damaged",
    ];
    let reports = survivors(&with_gmon(), "prog", 400, &commands);
    assert!((40..360).contains(&reports), "{reports} reports");
}

#[test]
fn recordings() {
    let commands = ["report damaged", "compare a.arcprof damaged", "merge -o sum a.arcprof damaged"];
    let reports = survivors(&with_fixture(), "a.arcprof", 200, &commands);
    assert!(reports < 10, "the checksum let {reports} through");
}
