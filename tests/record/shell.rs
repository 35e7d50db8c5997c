//! What a shell and its user see of `record`: crashes, Ctrl-C and stops.

use crate::harness::with_work;
use crate::support::{Scratch, function};

/// Types at an interactive bash. Each step waits for a file, if it names one, and then sends its keys.
fn type_at_shell(scratch: &Scratch, steps: &[(&str, &str)]) -> String {
    let mut typist = String::new();
    for (number, (file, keys)) in steps.iter().enumerate() {
        scratch.write(&format!("keys{number}"), keys);
        typist +=
            &format!("for i in $(seq 1200); do [ -e ./{file} ] || sleep 0.05; done; cat keys{number}; ");
    }
    let shell = "HISTFILE=/dev/null exec env --default-signal bash --norc -i";
    scratch.sh(&format!("({typist}) | SHELL=/bin/sh timeout 100 script -qec '{shell}' /dev/null")).ok().stdout
}

#[test]
fn the_summary_starts_with_a_crash() {
    let scratch = Scratch::new();
    let first_line = |script: &str, status| {
        let said = scratch
            .sh(&format!(r#"ulimit -c 0; exec "$ARCPROF" record sh -c '{script}'"#))
            .exits(status)
            .stderr;
        said.lines().next().unwrap().to_owned()
    };
    assert_eq!(
        first_line("kill -SEGV $$", 139),
        "arcprof: the program crashed: SIGSEGV (segmentation fault)"
    );
    assert_eq!(first_line("kill -ABRT $$", 134), "arcprof: the program crashed: SIGABRT (aborted)");
    assert_eq!(first_line("kill -KILL $$", 137), "arcprof: the program was killed by SIGKILL");
    assert!(first_line("exit 139", 139).starts_with("arcprof: wrote "));
}

#[test]
fn ctrl_c_ends_a_loop_unless_the_program_takes_it_as_a_key() {
    let scratch = with_work();
    scratch
        .write("loop", r#"for i in 1 2; do "$ARCPROF" record -q sh -c "$1"; echo "went on, $?" >>log; done"#);
    type_at_shell(
        &scratch,
        &[
            (
                "",
                "PROMPT_COMMAND='[ ! -e ready ] || touch prompt'; bash loop './work 1; touch ready; exec sleep 100'\n",
            ),
            ("ready", "\x03"),
            ("prompt", "echo $? >status; cp profile.arcprof first.arcprof\n"),
            (
                "",
                "bash loop 'trap \"exit 9\" INT; [ -e again ] && exit; touch again; while :; do sleep 0.05; done'\n",
            ),
            ("again", "\x03"),
            ("log", "exit 0\n"),
        ],
    );
    assert_eq!(scratch.read("status"), b"130\n");
    assert_eq!(function(&scratch.report(&["first.arcprof"]), "step")["calls"], 100);
    assert_eq!(scratch.read("log"), b"went on, 9\nwent on, 0\n");
}

#[test]
fn a_program_that_stops_itself_gives_the_prompt_back_and_goes_on_after_fg() {
    for signal in ["TSTP", "STOP"] {
        let scratch = with_work();
        let line =
            format!("\"$ARCPROF\" record -q sh -c 'kill -{signal} $$; ./work 1; exit 5'; touch prompt\n");
        let screen = type_at_shell(
            &scratch,
            &[("", &line), ("prompt", "fg; echo $? >status\n"), ("status", "exit 0\n")],
        );
        assert!(screen.contains("Stopped"), "{screen}");
        assert_eq!(scratch.read("status"), b"5\n");
        assert_eq!(function(&scratch.report(&[]), "step")["calls"], 100);
    }
}

#[test]
fn the_recorder_goes_on_when_only_the_program_is_continued() {
    let scratch = with_work();
    let line = "\"$ARCPROF\" record -q sh -c 'echo $$ >pid; kill -TSTP $$; ./work 1'; touch prompt\n";
    type_at_shell(
        &scratch,
        &[("", line), ("prompt", "kill -CONT $(cat pid)\n"), ("profile.arcprof", "wait; exit 0\n")],
    );
    assert_eq!(function(&scratch.report(&[]), "step")["calls"], 100);
}
