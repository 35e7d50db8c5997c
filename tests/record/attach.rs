//! `record --pid`, on processes that the tests start.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::harness::{arcprof, assert_near, confined_arcprof, figure, is_root};
use crate::support::{Outcome, Scratch, findings};

/// A folder with `./server` and `./arcprof`, which any user may use.
fn with_server() -> Scratch {
    let scratch = Scratch::with(&["tests/programs/server.c", "tests/programs/burn.h"]);
    scratch.sh("gcc -O2 -g -fno-optimize-sibling-calls -pthread server.c -o server").ok();
    scratch.sh(r#"cp "$ARCPROF" arcprof && chmod -R a+rwX ."#).ok();
    scratch
}

/// A command that runs as `nobody`, if we are root.
fn unprivileged(scratch: &Scratch, words: &[&str]) -> Command {
    let mut command = scratch.command(if is_root() { "setpriv" } else { "env" });
    if is_root() {
        command.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
    }
    command.args(words);
    command
}

/// It ends when its input does, and so when this is dropped.
struct Server {
    child: Child,
    pid: String,
}

impl Server {
    fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = [0; 6];
        child.stdout.as_mut().unwrap().read_exact(&mut line).unwrap();
        assert_eq!(&line, b"ready\n");
        Self { pid: child.id().to_string(), child }
    }

    /// Fails if any of its waits was disturbed. Returns what it printed.
    fn stop(self) -> String {
        let output = self.child.wait_with_output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    }

    /// Gives it this input while `recorder` watches, until it ends. Returns the report and what it printed.
    fn finish(self, scratch: &Scratch, recorder: Child, input: &[u8]) -> (Value, String) {
        self.child.stdin.as_ref().unwrap().write_all(input).unwrap();
        assert!(recorder.wait_with_output().unwrap().status.success());
        (scratch.report(&[]), self.stop())
    }

    /// The same, with an unprivileged recorder.
    fn record(self, scratch: &Scratch, flags: &[&str], input: &[u8]) -> (Value, String) {
        let recorder = self.recorder(unprivileged(scratch, &["./arcprof"]), flags);
        self.finish(scratch, recorder, input)
    }

    /// A recorder that has attached.
    fn recorder(&self, mut arcprof: Command, flags: &[&str]) -> Child {
        let mut recorder =
            arcprof.args(["record", "--pid", &self.pid]).args(flags).stderr(Stdio::piped()).spawn().unwrap();
        let mut start = [0; 20];
        recorder.stderr.as_mut().unwrap().read_exact(&mut start).unwrap();
        assert_eq!(String::from_utf8_lossy(&start), "arcprof: attached to");
        recorder
    }
}

#[test]
fn an_unprivileged_user_gets_the_split_on_both_clocks_and_disturbs_nothing() {
    let scratch = with_server();
    let start = || Server::start(unprivileged(&scratch, &["./server", "split"]));
    for clock in ["cpu", "wall"] {
        let server = start();
        let pid = server.pid.clone();
        let (report, printed) = server.record(&scratch, &["--clock", clock, "--rate", "1000"], &[16]);
        // Waits for a CPU can move the true split of the wall time away from 75:25.
        let heavy = if clock == "wall" { printed.parse().unwrap() } else { 75.0 };
        assert_near(&report, "heavy", "total_percent", heavy, 6.0);
        assert_near(&report, "light", "total_percent", 100.0 - heavy, 6.0);
        assert_near(&report, "main", "total_percent", 100.0, 4.0);
        assert!(crate::support::function(&report, "heavy")["calls"].is_null());
        assert!(!findings(&report).contains(&"not-compiled-with-pg"));
        let run = &report["executions"][0];
        assert_eq!(
            (run["attached_pid"].to_string(), &run["command"]),
            (pid, &serde_json::json!(["./server", "split"]))
        );
        if clock == "wall" {
            let covered = report["total_seconds"].as_f64().unwrap() / run["wall_seconds"].as_f64().unwrap();
            assert!(
                (0.85..1.05).contains(&covered) && figure(&report, "rest", "total_seconds") > 1.1,
                "{report}"
            );
        }
    }
    let server = start();
    let mut recorder =
        server.recorder(unprivileged(&scratch, &["./arcprof"]), &["--clock", "wall", "--rate", "5000"]);
    std::thread::sleep(std::time::Duration::from_millis(300));
    recorder.kill().unwrap();
    recorder.wait().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(200));
    server.stop();
}

#[test]
fn present_and_future_threads_and_children_are_recorded_until_the_process_ends() {
    let scratch = with_server();
    let (report, _) =
        Server::start(unprivileged(&scratch, &["./server", "family"])).record(&scratch, &[], b"go");
    for name in ["old_thread", "new_thread", "old_child", "new_child", "new_program"] {
        assert_near(&report, name, "total_seconds", 0.2, 0.05);
    }
    assert!(!findings(&report).contains(&"cut-stacks"));
    assert_near(&scratch.report(&["--thread", "newcomer"]), "new_thread", "total_percent", 100.0, 8.0);
}

#[test]
fn kernel_time_is_shown_apart_unless_its_stacks_can_be_seen() {
    let scratch = with_server();
    let start = || Server::start(unprivileged(&scratch, &["./server", "kernel"]));
    let flags = ["--rate", "500"];
    let (report, _) = start().record(&scratch, &flags, &[16]);
    let paranoia = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap();
    let is_hidden = paranoia.trim() == "2";
    assert_near(&report, "in_user", "total_percent", 50.0, 6.0);
    assert_near(&report, if is_hidden { "[kernel]" } else { "in_kernel" }, "total_percent", 50.0, 6.0);
    assert_eq!(findings(&report).contains(&"kernel-stacks-hidden"), is_hidden);
    if is_root() {
        let server = start();
        let recorder = server.recorder(arcprof(&scratch), &flags);
        let (report, _) = server.finish(&scratch, recorder, &[16]);
        assert_near(&report, "in_kernel", "total_percent", 50.0, 6.0);
        let kernel_share =
            report["kernel_seconds"].as_f64().unwrap() / report["total_seconds"].as_f64().unwrap();
        assert!((0.44..0.56).contains(&kernel_share), "{kernel_share}");
    }
}

#[test]
fn a_stack_past_64_kb_is_cut_and_lends_no_time_to_the_others() {
    let scratch = with_server();
    let server = Server::start(unprivileged(&scratch, &["./server", "deep"]));
    let (report, _) = server.record(&scratch, &["--rate", "500"], &[16]);
    assert_near(&report, "descend", "self_percent", 50.0, 7.0);
    assert_near(&report, "main", "total_percent", 50.0, 7.0);
    assert!(findings(&report).contains(&"stacks-too-deep"), "{report:#}");
}

#[test]
fn a_process_in_another_mount_namespace_gets_the_names_of_its_own_files() {
    let scratch = with_server();
    // Outside the namespace, other files are at the same paths.
    let build = "gcc -O2 -g -fno-optimize-sibling-calls -shared -fPIC -Dmain=serve server.c";
    scratch.write(
        "start.c",
        "int serve(int, char **); int main(int n, char **words) { return serve(n, words); }",
    );
    scratch
        .sh(&format!("mkdir inside seen && {build} -o inside/lib.so && {build} -Dheavy=wrong -o seen/lib.so"))
        .ok();
    scratch
        .sh("gcc start.c -Linside -l:lib.so -Wl,-rpath,$PWD/seen -o inside/prog && cp server seen/prog")
        .ok();
    let mut unshare = scratch.command("unshare");
    unshare.args([
        if is_root() { "-m" } else { "-rm" },
        "sh",
        "-c",
        "mount --bind inside seen && exec seen/prog",
    ]);
    let server = Server::start(unshare);
    let recorder = server.recorder(arcprof(&scratch), &[]);
    let (report, _) = server.finish(&scratch, recorder, &[5]);
    assert!(figure(&report, "heavy", "total_percent") > 50.0, "{report:#}");
    assert_near(&report, "main", "total_percent", 100.0, 6.0);
}

#[test]
fn a_server_whose_file_has_been_replaced_keeps_its_names() {
    let scratch = with_server();
    let server = Server::start(unprivileged(&scratch, &["./server"]));
    scratch.sh("rm server && cp arcprof server").ok();
    assert!(figure(&server.record(&scratch, &[], &[5]).0, "heavy", "total_percent") > 50.0);
}

#[test]
fn ctrl_c_ends_the_recording_and_never_reaches_the_process() {
    let scratch = with_server();
    let server = Server::start(unprivileged(&scratch, &["./server"]));
    for (signal, status) in [("INT", 0), ("TERM", 143)] {
        let recorder = server.recorder(unprivileged(&scratch, &["./arcprof"]), &["-o", signal]);
        scratch.sh(&format!("sleep 0.4; kill -USR1 {0}; kill -{signal} {0}", recorder.id())).ok();
        assert_eq!(recorder.wait_with_output().unwrap().status.code(), Some(status));
        assert!(scratch.report(&[signal])["executions"][0]["wall_seconds"].as_f64().unwrap() > 0.4);
    }
    let on_terminal =
        format!("TERM=xterm script -qec './arcprof record --pid {} --duration 0.6' /dev/null", server.pid);
    let shown = scratch.sh(&on_terminal).ok().stdout;
    assert!(shown.contains("recording: ") && shown.contains(" of 0.6 s"), "{shown}");
    server.stop();
}

#[test]
fn a_refusal_names_its_cause_and_leaves_the_old_profile() {
    let scratch = with_server();
    scratch.write("profile.arcprof", "precious");
    let mut server = scratch.command("./server");
    server.arg("split");
    let server = Server::start(server);
    let attach = ["record", "--duration", "0.1", "--pid", &server.pid];
    Outcome::of(confined_arcprof(&scratch).args(attach))
        .exits(125)
        .says("seccomp")
        .says("perf_event_paranoid");
    if is_root() {
        Outcome::of(unprivileged(&scratch, &["./arcprof"]).args(attach)).exits(125).says("another user");
    }
    // Linux gives no pid this high.
    scratch.arcprof(&["record", "--pid", "4194305"]).exits(125).says("no such process");
    scratch.sh("exec ./arcprof record --pid $$").exits(125).says("arcprof itself");
    for extra in [&["true"][..], &["--repeat", "2"], &["--paused"]] {
        scratch.arcprof(&[&attach[..], extra].concat()).exits(125);
    }
    assert_eq!(scratch.read("profile.arcprof"), b"precious");
    server.stop();
}
