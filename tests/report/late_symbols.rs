//! Symbols that turn up after the recording.

use std::net::{TcpListener, TcpStream};
use std::process::Child;

use serde_json::Value;

use crate::support::{ARCPROF, Outcome, Scratch, findings, function};

const LIBRARY: &str = "
    struct shape { int sides; };
    static __attribute__((noipa)) void grind(struct shape *s) { for (volatile long i = 0; i < 60000000; i++); }
    void mill(void) { grind(&(struct shape){ 3 }); }";
const PROGRAM: &str = "
    void mill(void);
    volatile long v;
    static inline void spin(void) { for (long i = 0; i < 30000000; i++) v += i; }
    static __attribute__((noipa)) void hot(void) { spin(); }
    int main(void) { hot(); hot(); mill(); return 0; }";

/// A recording of a stripped `prog` and `libmill.so`. The files as they were built are in `built`.
fn recorded(after_building: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("mill.c", LIBRARY);
    scratch.write("main.c", PROGRAM);
    scratch
        .sh(&format!(
            "mkdir built && gcc -O1 -g -fPIC -shared mill.c -o built/libmill.so &&
             gcc -O1 -g -pg main.c -Lbuilt -lmill -Wl,-rpath,'$ORIGIN' -o built/prog && {after_building} &&
             strip built/prog -o prog && strip built/libmill.so -o libmill.so"
        ))
        .ok();
    run(&scratch, "", &["record", "-q", "./prog"]).ok();
    scratch
}

/// Runs arcprof with a cache of its own, and with only this server.
fn run(scratch: &Scratch, server: &str, arguments: &[&str]) -> Outcome {
    let mut command = scratch.command(ARCPROF);
    command.env("DEBUGINFOD_CACHE_PATH", scratch.path("cache")).env("DEBUGINFOD_URLS", server);
    Outcome::of(command.env("no_proxy", "127.0.0.1").args(arguments))
}

fn report(scratch: &Scratch, server: &str, arguments: &[&str]) -> Value {
    run(scratch, server, &[&["report", "--format", "json", "--inline"], arguments].concat()).json()
}

#[track_caller]
fn assert_named(report: &Value) {
    assert_eq!((&function(report, "hot")["calls"], &function(report, "hot")["line"]), (&2.into(), &5.into()));
    let percent = |name| function(report, name)["self_percent"].as_f64().unwrap();
    assert!(percent("spin") + percent("grind") > 80.0, "{report:#}");
    assert!(!findings(report).iter().any(|code| ["stripped", "other-build"].contains(code)), "{report:#}");
}

#[track_caller]
fn assert_nameless(report: &Value) {
    assert!(findings(report).contains(&"stripped") && !report["functions"].to_string().contains("\"hot\""));
}

#[test]
fn unstripped_files_of_the_same_build_name_a_recording() {
    let scratch = recorded("gcc -O2 -g main.c -Lbuilt -lmill -o other");
    let nameless = report(&scratch, "", &[]);
    assert_nameless(&nameless);
    let named = report(&scratch, "", &["built/prog", "profile.arcprof", "built/libmill.so"]);
    assert_named(&named);
    assert_eq!(named["total_seconds"], nameless["total_seconds"]);
    let wrong = report(&scratch, "", &["other", "profile.arcprof"]);
    assert_nameless(&wrong);
    assert!(findings(&wrong).contains(&"other-build"));

    let listing = run(&scratch, "", &["annotate", "hot", "built/prog", "profile.arcprof"]).ok().stdout;
    assert!(listing.contains("hot(void) { spin(); }"), "{listing}");
    run(&scratch, "", &["merge", "-o", "named.arcprof", "--debug-dir", "built", "profile.arcprof"]).ok();
    run(&scratch, "", &["record", "-qo", "again.arcprof", "--debug-dir", "built", "./prog"]).ok();
    scratch.sh("rm -r built").ok();
    for file in ["named.arcprof", "again.arcprof"] {
        assert_named(&report(&scratch, "", &[file]));
    }
    run(&scratch, "", &["report", "--debug-dir", "built"]).exits(1).says("built");
}

#[test]
fn a_folder_of_debug_files_names_recordings_and_gmon_files() {
    let scratch = recorded(
        "mkdir -p 'kept files/deep' && objcopy --only-keep-debug built/prog 'kept files/deep/one' &&
         objcopy --only-keep-debug built/libmill.so 'kept files/two' && strip built/prog -o 'kept files/bare'",
    );
    assert_named(&report(&scratch, "", &["--debug-dir", "kept files"]));
    scratch.sh("./prog").ok();
    let from_gmon = report(&scratch, "", &["--debug-dir", "kept files", "prog", "gmon.out"]);
    assert_eq!(function(&from_gmon, "hot")["calls"], 2);
}

/// debuginfod has no option for its address, so this narrows what it binds to.
const LOOPBACK_ONLY: &str = r#"
    #include <arpa/inet.h>
    #include <string.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int bind(int socket, const struct sockaddr *address, socklen_t length) {
        union { struct sockaddr_in old; struct sockaddr_in6 new; char room[128]; } narrow;
        memcpy(&narrow, address, length);
        if (address->sa_family == AF_INET) inet_pton(AF_INET, "127.0.0.1", &narrow.old.sin_addr);
        if (address->sa_family == AF_INET6) inet_pton(AF_INET6, "::ffff:127.0.0.1", &narrow.new.sin6_addr);
        return syscall(SYS_bind, socket, &narrow, length);
    }"#;

/// Debian's debuginfod, serving the folder `built` on loopback.
struct Server(Child, String);

impl Server {
    fn start(scratch: &Scratch) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let log = std::fs::File::create(scratch.path("server.log")).unwrap();
        scratch.write("loopback.c", LOOPBACK_ONLY);
        scratch.sh("gcc -shared -fPIC loopback.c -o loopback.so").ok();
        let mut command = scratch.command("debuginfod");
        command.env("LD_PRELOAD", scratch.path("loopback.so"));
        command
            .args(["-vvv", "-F", "-d", ":memory:", "-p", &port.to_string(), "built"])
            .env("DEBUGINFOD_URLS", "");
        command.env("DEBUGINFOD_CACHE_PATH", scratch.path("server-cache"));
        let server = Self(
            command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap(),
            format!("http://127.0.0.1:{port}"),
        );
        for _ in 0..1200 {
            let log = String::from_utf8(scratch.read("server.log")).unwrap();
            if log.matches("recorded buildid").count() >= 3 && TcpStream::connect(("127.0.0.1", port)).is_ok()
            {
                return server;
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        panic!("debuginfod did not index its files within a minute");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn debuginfod_is_asked_only_on_request_and_its_cache_always() {
    // As distributions do, dwz moves what the files share into a third, which must be fetched too.
    let scratch = recorded("cp built/prog twin && dwz -m built/shared -M /absent/shared built/prog twin");
    let server = Server::start(&scratch);
    assert_nameless(&report(&scratch, &server.1, &[]));
    assert!(!String::from_utf8(scratch.read("server.log")).unwrap().contains("/buildid/"));

    run(&scratch, "", &["report", "--debuginfod"]).exits(1).says("DEBUGINFOD_URLS");
    let fetched = run(&scratch, &server.1, &["report", "--format", "json", "--inline", "--debuginfod"]);
    assert_named(&fetched.says("downloading debug information for libmill.so").json());
    assert!(String::from_utf8(scratch.read("server.log")).unwrap().contains("/buildid/"));
    drop(server);
    assert_named(&report(&scratch, "", &[]));
}
