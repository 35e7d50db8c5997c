//! A program behaves under `record` as it does without it.

use crate::harness::{listing, with_work};
use crate::support::{Scratch, function};

/// Runs `setup` and then a command, by itself and on both clocks, each in a fresh folder.
fn assert_unchanged(setup: &str, command: &str) {
    let run = |recorder: &str| {
        let outcome = Scratch::with(&["tests/programs/work.c", "tests/programs/burn.h"])
            .sh(&format!("{setup}\n{recorder} {command}"));
        (outcome.status, outcome.stdout, outcome.stderr)
    };
    let plain = run("");
    assert!(!plain.1.is_empty(), "{plain:?}");
    for clock in ["cpu", "wall"] {
        assert_eq!(
            run(&format!(r#""$ARCPROF" record -q --clock {clock} --"#)),
            plain,
            "on the {clock} clock"
        );
    }
}

#[test]
fn git() {
    let setup = "export GIT_AUTHOR_DATE='@1000000000 +0000' GIT_COMMITTER_DATE='@1000000000 +0000' GIT_CONFIG_GLOBAL=/dev/null";
    let script = "git init -qb main . && git add work.c burn.h && git -c user.name=a -c user.email=a@example.com commit -qm first \
        && git clone -q --no-local . copy && git -C copy gc -q && git -C copy log --stat && git grep --threads=4 BURN; git diff --no-index work.c burn.h";
    assert_unchanged(setup, &format!("sh -c '{script}'"));
}

#[test]
fn python() {
    let script = r#"
import faulthandler, multiprocessing, signal, subprocess, sys, threading, time
faulthandler.enable()
signal.signal(signal.SIGALRM, lambda *_: print("alarm"))
signal.raise_signal(signal.SIGALRM)
thread = threading.Thread(target=lambda: print(sum(range(3000000))))
thread.start()
thread.join()
time.sleep(0.05)
with multiprocessing.get_context("fork").Pool(3) as pool:
    print(pool.map(abs, range(-5, 0)))
print(subprocess.run(["/bin/echo", "child"], env={}, capture_output=True))
print([signal.getsignal(number) for number in sorted(signal.valid_signals()) if number != signal.SIGALRM])
sys.exit(3)"#;
    assert_unchanged("", &format!("python3 -c '{script}'"));
}

#[test]
fn a_parallel_make() {
    let makefile = r"all: a b c d\n\t@cksum $^ && ./a 1 2\na b c d: work.c\n\t@gcc -O2 $< -o $@\n";
    assert_unchanged(&format!("printf '{makefile}' >Makefile"), "make -j4");
}

#[test]
fn signal_settings_limits_and_descriptors() {
    let show = "sh -c 'ulimit -n; ls /proc/self/fd; env --list-signal-handling true 2>&1'";
    assert_unchanged("ulimit -Sn 100; exec 7</dev/null", show);
    assert_unchanged("trap '' PIPE HUP", show);
    let scratch = Scratch::new();
    let inherited = |recorder| {
        scratch
            .sh(&format!(
                "env --ignore-signal=CHLD --block-signal=TERM {recorder} env --list-signal-handling true"
            ))
            .ok()
            .stderr
    };
    assert_eq!(inherited(r#""$ARCPROF" record -q"#), inherited(""));
}

#[test]
fn standard_input_and_odd_arguments() {
    assert_unchanged("exec <work.c", r#"sh -c 'cat; printf "[%s]" "$@"' - --help '' "$(printf 'a\377 b')""#);
}

#[test]
fn closed_standard_streams_stay_closed() {
    let show = "sh -c 'for n in 0 1 2; do test -e /proc/$$/fd/$n; seen=$seen$?; done; echo $seen >&3'";
    assert_unchanged("exec 3>&1", &format!("{show} <&-"));
    assert_unchanged("exec 3>&1", &format!("{show} >&- 2>&-"));
}

#[test]
fn nothing_but_the_profile_is_left_behind() {
    let scratch = with_work();
    scratch.sh(r#"mkdir tmp && TMPDIR=$PWD/tmp HOME=$PWD/tmp "$ARCPROF" record ./work 20 && rmdir tmp"#).ok();
    assert_eq!(listing(&scratch), ["burn.h", "profile.arcprof", "work", "work.c"]);
}

#[test]
fn a_child_that_the_recorder_inherited_is_not_waited_for() {
    let scratch = with_work();
    scratch.sh(r#"timeout 60 bash -c 'exec "$ARCPROF" record ./work 1 2> >(cat >log)'"#).ok();
}

#[test]
fn a_recorder_under_another_takes_over() {
    let scratch = with_work();
    scratch.sh(r#""$ARCPROF" record -o outer sh -c './work 1; "$ARCPROF" record -o inner sh -c "./work 1; ./work 1"'"#).ok();
    assert_eq!(function(&scratch.report(&["outer"]), "step")["calls"], 100);
    assert_eq!(function(&scratch.report(&["inner"]), "step")["calls"], 200);
}
