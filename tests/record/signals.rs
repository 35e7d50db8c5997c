//! Signals sent to the recorder.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::harness::{arcprof, wait_until, with_work};
use crate::support::{Scratch, function};

/// Records a script in a process group of its own, and waits until it has made the file `ready`.
fn start(scratch: &Scratch, script: &str) -> Child {
    let log = std::fs::File::create(scratch.path("log")).unwrap();
    let mut command = arcprof(scratch);
    command.args(["record", "sh", "-c", script]).process_group(0).stdout(Stdio::null()).stderr(log);
    let child = command.spawn().unwrap();
    wait_until(|| scratch.path("ready").exists());
    child
}

fn finish(scratch: &Scratch, mut recorder: Child, status: i32) {
    let group = Pid::from_child(&recorder);
    let found = recorder.wait().unwrap().code();
    let _ = kill_process_group(group, Signal::KILL);
    assert_eq!(found, Some(status), "{}", log(scratch));
    assert_eq!(function(&scratch.report(&[]), "step")["calls"], 100);
}

fn log(scratch: &Scratch) -> String {
    String::from_utf8(scratch.read("log")).unwrap()
}

#[test]
fn a_signal_to_the_recorder_alone_ends_the_program_and_the_profile_is_written() {
    let scratch = with_work();
    let recorder = start(&scratch, "./work 1; touch ready; exec sleep 100");
    kill_process(Pid::from_child(&recorder), Signal::TERM).unwrap();
    finish(&scratch, recorder, 143);
}

#[test]
fn a_program_that_handles_the_signal_is_recorded_to_its_own_end() {
    let scratch = with_work();
    let recorder = start(
        &scratch,
        "trap 'trap \"\" TERM; ./work 1; exit 9' TERM; touch ready; while :; do sleep 0.05; done",
    );
    kill_process_group(Pid::from_child(&recorder), Signal::TERM).unwrap();
    finish(&scratch, recorder, 9);
}

#[test]
fn a_program_that_ignores_the_signal_does_not_hold_the_profile_back() {
    let scratch = with_work();
    let recorder = start(&scratch, "trap '' TERM; ./work 1; touch ready; exec sleep 100");
    kill_process(Pid::from_child(&recorder), Signal::TERM).unwrap();
    finish(&scratch, recorder, 143);
}

#[test]
fn a_signal_ends_the_wait_for_a_daemon() {
    let scratch = with_work();
    let recorder = start(&scratch, "./work 1; sleep 100 & touch ready; exit 4");
    wait_until(|| log(&scratch).contains("waiting for "));
    kill_process(Pid::from_child(&recorder), Signal::TERM).unwrap();
    finish(&scratch, recorder, 4);
}

#[test]
fn a_request_to_checkpoint_is_passed_on() {
    let scratch = with_work();
    let recorder = start(&scratch, "trap './work 1; exit 0' USR1; touch ready; while :; do sleep 0.05; done");
    kill_process(Pid::from_child(&recorder), Signal::USR1).unwrap();
    finish(&scratch, recorder, 0);
}

#[test]
fn ctrl_c_at_a_terminal_reaches_the_program_and_the_profile_is_written() {
    let scratch = with_work();
    let typist = "(until [ -e ready ]; do sleep 0.05; done; printf '\\003'; until [ -e profile.arcprof ]; do sleep 0.05; done)";
    let recorder =
        r#"exec env --default-signal=INT "$ARCPROF" record sh -c "./work 1; touch ready; exec sleep 100""#;
    scratch.sh(&format!("{typist} | SHELL=/bin/sh script -qec '{recorder}' /dev/null")).exits(130);
    assert_eq!(function(&scratch.report(&[]), "step")["calls"], 100);
}

#[test]
fn the_program_runs_on_unharmed_when_the_recorder_is_killed() {
    let scratch = with_work();
    scratch.write("later.py", "import os, threading\nthread = threading.Thread(target=os.system, args=['./work 20 || echo failed >&2'])\nopen('ready', 'w')\nwhile not os.path.exists('go'): pass\nthread.start()\n");
    let script = "python3 later.py; ./work 50 && env -i /bin/touch done";
    let mut recorder = start(&scratch, script);
    recorder.kill().unwrap();
    assert_eq!(recorder.wait().unwrap().signal(), Some(9));
    scratch.write("go", "");
    wait_until(|| scratch.path("done").exists());
    assert_eq!(log(&scratch), "");
}

#[test]
fn what_the_program_sends_to_its_own_group_is_neither_doubled_nor_taken_as_a_stop() {
    let scratch = with_work();
    let script =
        "touch ready; trap 'echo got >>count' USR1; trap '' TERM 34; kill -TERM 0; kill -34 0; kill -USR1 0
        sleep 0.2; trap - TERM; sleep 0.6; ./work 1";
    let recorder = start(&scratch, script);
    finish(&scratch, recorder, 0);
    assert_eq!(scratch.read("count"), b"got\n");
}
