//! Cut and byte-flipped files give a report or a message, and never a panic.

use crate::made_up::Random;
use crate::program::Program;

const FLAGS: [&str; 6] = ["-b", "-b -l -z", "-c -T -C", "-A -l -x -r", "-s", "-b -a -D"];

fn damage(file: &[u8], random: &mut Random) -> Vec<u8> {
    let mut file = file.to_vec();
    if random.below(8) == 0 {
        file.truncate(random.below(file.len()));
        return file;
    }
    for _ in 0..=random.below(12) {
        // Headers are at the start, and tables at the end.
        let at = match random.below(3) {
            0 => random.below(file.len().min(64)),
            _ => file.len() - 1 - random.below(file.len() / 2),
        };
        let length = (*random.pick(&[1, 1, 1, 4, 8])).min(file.len() - at);
        let any = random.below(256) as u8;
        file[at..at + length].fill(*random.pick(&[0, 0xff, 0x7f, any]));
    }
    file
}

fn assert_survives(program: &Program, target: &str) {
    let rounds = std::env::var("ARCPROF_DAMAGE_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let original = program.read(target);
    let mut reported = 0;
    for seed in 0..rounds {
        let mut random = Random(seed);
        program.write(target, damage(&original, &mut random));
        let classic = format!("gprof {} {}", random.pick(&["", "--gnu-exact"]), random.pick(&FLAGS));
        for command in [classic.as_str(), "report --lines"] {
            let outcome =
                program.sh(&format!("ulimit -d 2097152; ulimit -t 10; \"$ARCPROF\" {command} prog gmon.out"));
            let is_refused = outcome.status == 1 && outcome.stderr.contains("arcprof: error: ");
            assert!(
                outcome.status == 0 || is_refused,
                "seed {seed}, {command}: {} {}",
                outcome.status,
                outcome.stderr
            );
            reported += u64::from(outcome.status == 0);
        }
    }
    assert!(reported > rounds / 5, "only {reported} runs got as far as a report");
}

fn profiled() -> Program {
    let program = Program::corpus("clones", "-O2 -DBURN_RATE=100L");
    program.sh("./prog").ok();
    program
}

#[test]
fn damaged_executables() {
    assert_survives(&profiled(), "prog");
}

#[test]
fn damaged_tagged_profiles() {
    assert_survives(&profiled(), "gmon.out");
}

#[test]
fn damaged_untagged_profiles() {
    let program = profiled();
    let calls = [("main", "stage", 3), ("stage", "leaf", 2), ("leaf", "stage", 1)];
    let gmon = program.profile(&[], &calls).with_bins(20).sample(program.within("leaf"), 9);
    program.write("gmon.out", gmon.bsd44());
    assert_survives(&program, "gmon.out");
}
