//! What `record` says when it cannot do its work, and what it then leaves alone.

use crate::harness::{confined_arcprof, listing, with_work};
use crate::support::{Outcome, Scratch, findings, function};

#[test]
fn a_program_that_cannot_start_leaves_the_old_profile() {
    let scratch = with_work();
    scratch.write("profile.arcprof", "precious");
    scratch.write("script", "#!/no/such/shell\n");
    scratch.write("gone.c", "int gone;");
    scratch.sh("chmod +x script && gcc -shared gone.c -o libgone.so && gcc work.c -o needy -Wl,--no-as-needed -L. -lgone").ok();
    let before = listing(&scratch);
    for (program, status, message) in [
        ("./missing", 127, "./missing: no such program"),
        ("work", 127, "write ./work"),
        ("./work.c", 126, "chmod +x"),
        ("/", 126, "it is a folder"),
        ("./script", 127, "interpreter"),
        ("./needy", 127, "nothing was recorded"),
    ] {
        scratch.arcprof(&["record", "--", program]).exits(status).says(message);
        assert_eq!(scratch.read("profile.arcprof"), b"precious");
    }
    assert_eq!(listing(&scratch), before);
}

#[test]
fn an_unwritable_output_is_found_before_the_run() {
    let scratch = Scratch::new();
    for output in ["no/such/folder.arcprof", ".", "50%x"] {
        scratch.arcprof(&["record", "-o", output, "touch", "ran"]).exits(125).says(output);
    }
    assert!(listing(&scratch).is_empty());
}

#[test]
fn bad_usage_has_a_status_that_programs_avoid() {
    let scratch = Scratch::new();
    for flags in [&["--rate", "0"], &["--clock", "sun"], &["--repeat", "0"], &["--until-error", "nan"]] {
        scratch.arcprof(&[&["record"], &flags[..], &["true"]].concat()).exits(125).says(flags[0]);
    }
}

#[test]
fn a_profile_whose_place_has_gone_is_rescued() {
    let scratch = Scratch::new();
    scratch
        .sh(r#"mkdir out spare && TMPDIR=spare "$ARCPROF" record -o out/p rmdir out"#)
        .exits(125)
        .says("spare/rescued-");
    scratch.sh(r#""$ARCPROF" report spare/rescued-*"#).ok();
    scratch.sh(r#"TMPDIR=spare "$ARCPROF" record -o /dev/full true"#).exits(125).says("free some space");
}

#[test]
fn without_perf_events_static_programs_are_told_how_to_relink() {
    let scratch = with_work();
    scratch.sh("gcc -O2 -static work.c -o plain && gcc -O2 -static -pg work.c -o counted").ok();
    let confined = |words: &[&str]| Outcome::of(confined_arcprof(&scratch).args(words));
    confined(&["record", "./plain", "1"]).exits(125).says("arcprof link-flags");
    confined(&["record", "--clock", "wall", "./counted", "1"]).exits(125).says("arcprof link-flags");
    // With no argument it crashes, and so writes no gmon.out.
    confined(&["record", "./counted"]).exits(125).says("wrote no gmon.out");
    scratch.arcprof(&["link-flags", "--dir", "a b"]).exits(1).says("--dir");

    scratch.sh(r#"gcc -O2 -static-pie -finstrument-functions work.c -o relinked $(XDG_CACHE_HOME=$PWD/cache "$ARCPROF" link-flags)"#).ok();
    scratch.sh("./relinked 1 5").exits(5);
    scratch.arcprof(&["record", "./relinked", "1"]).ok();
    assert_eq!(function(&scratch.report(&[]), "step")["calls"], 100);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn without_perf_events_a_32_bit_program_is_refused_or_left_alone() {
    let scratch = Scratch::new();
    scratch.write("small.c", "int main(void) { return 4; }");
    scratch.sh("i686-linux-gnu-gcc small.c -o small -Wl,--dynamic-linker=/usr/i686-linux-gnu/lib/ld-linux.so.2,-rpath=/usr/i686-linux-gnu/lib").ok();
    let confined = |words: &[&str]| Outcome::of(confined_arcprof(&scratch).args(words));
    confined(&["record", "./small"]).exits(125).says("32-bit").says("arcprof report PROGRAM gmon.out");

    // Started by another program, it behaves as ever, with no complaint from its loader.
    let script = "PATH=.:$PATH env small; echo $?";
    let recorded = confined(&["record", "-q", "sh", "-c", script]).ok();
    let plain = scratch.sh(script).ok();
    assert_eq!((recorded.stdout, recorded.stderr), (plain.stdout, plain.stderr));
    assert!(findings(&scratch.report(&[])).contains(&"programs-missed"));
}

#[test]
fn a_setuid_program_is_refused() {
    let scratch = with_work();
    // Only root can give a file away; anyone else finds `su` setuid to another user.
    let is_root = scratch.sh("id -u").ok().stdout.trim() == "0";
    let program = if is_root {
        scratch.sh("chown nobody work && chmod u+s work").ok();
        "./work"
    } else {
        "su"
    };
    scratch.arcprof(&["record", program, "--help"]).exits(125).says("is setuid").says("record a copy");
}

#[test]
fn short_shared_memory_is_reported_and_does_not_harm_the_program() {
    let scratch = Scratch::with(&["tests/programs/burn.h"]);
    let calls = "leaf();".repeat(500);
    scratch.write(
        "many.c",
        format!(
            "#include \"burn.h\"\nKEEP void leaf(void) {{}}\nint main(void) {{ {calls} BURN(50); return 6; }}"
        ),
    );
    scratch.sh("gcc -O2 -pg many.c -o many").ok();
    // The limit on file size is in blocks of 512 bytes, and bounds the shared memory file too.
    scratch.sh(r#"ulimit -f 1200; "$ARCPROF" record ./many"#).exits(6).says("Shared memory ran out");
    assert!(findings(&scratch.report(&[])).contains(&"calls-lost"));
    scratch.sh(r#"ulimit -f 20; "$ARCPROF" record ./many"#).exits(125).says("ulimit -f");
}

#[test]
fn threads_that_get_no_slot_or_no_timer_are_reported_and_run_on() {
    let scratch = Scratch::with(&["tests/programs/burn.h"]);
    scratch.write(
        "crowd.c",
        r#"#include <pthread.h>
        #include "burn.h"
        pthread_barrier_t all;
        KEEP void *meet(void *unused) { pthread_barrier_wait(&all); return unused; }
        int main(void) {
            pthread_t threads[8];
            pthread_barrier_init(&all, 0, 8);
            for (int i = 0; i < 8; i++) pthread_create(&threads[i], 0, meet, 0);
            for (int i = 0; i < 8; i++) pthread_join(threads[i], 0);
            return 6;
        }"#,
    );
    scratch.sh("gcc -O2 -pg -pthread crowd.c -o crowd").ok();
    // This size leaves room for four slots.
    scratch.sh(r#"ulimit -f 4000; "$ARCPROF" record ./crowd"#).exits(6).says("threads-missed");
    scratch.sh(r#"prlimit --sigpending=0 "$ARCPROF" record ./crowd"#).exits(6).says("threads-unsampled");
    assert_eq!(function(&scratch.report(&[]), "meet")["calls"], 8);
}

#[test]
fn calls_in_a_child_that_can_open_no_file_are_named_or_reported() {
    let scratch = Scratch::with(&["tests/programs/burn.h"]);
    scratch.write(
        "closed.c",
        r#"#include <sys/resource.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #include "burn.h"
        KEEP void work(void) {}
        int main(void) {
            work();
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
            if (fork()) wait(0); else work();
        }"#,
    );
    scratch.sh(r#"gcc -O2 -pg closed.c -o closed && "$ARCPROF" record ./closed"#).ok();
    // The recorder can read the child's mappings itself only if a sample happens to prompt it in time.
    let report = scratch.report(&[]);
    assert_eq!(function(&report, "work")["calls"] == 1, findings(&report).contains(&"calls-unnamed"));
}

#[test]
fn a_limit_on_address_space_costs_nothing() {
    let scratch = with_work();
    scratch.sh(r#""$ARCPROF" record sh -c 'ulimit -v 60000; ./work 50; ./work 50'"#).ok();
    assert_eq!(function(&scratch.report(&[]), "step")["calls"], 200);
}

#[test]
fn a_program_that_was_overwritten_gets_no_wrong_names() {
    let scratch = with_work();
    scratch.arcprof(&["record", "sh", "-c", "./work 200; sleep 0.1; echo >work"]).ok();
    let report = scratch.report(&[]);
    // Emptied while its samples still wait to be unwound, it must not bring the recorder down.
    scratch.sh(r#"gcc -O2 -g -pg work.c -o work && "$ARCPROF" record sh -c 'for i in 1 2 3; do cp work copy; ./copy 30; : >copy; done'"#).ok();
    assert!(findings(&report).contains(&"module-unreadable"));
    assert!(function(&report, "[work]")["self_seconds"].as_f64().unwrap() > 0.1);
}

#[test]
fn no_other_user_can_reach_the_session_and_no_one_can_change_the_library() {
    let scratch = Scratch::new();
    let mut as_nobody = confined_arcprof(&scratch);
    let script = r#"
        echo x 2>/dev/null >>"$LD_PRELOAD" && echo changed
        stat -L -c %a "$LD_PRELOAD" "$ARCPROF_SESSION"
        [ "$(id -u)" != 0 ] || ! ./confine head -c1 "$ARCPROF_SESSION""#;
    let outcome = scratch.arcprof(&["record", "-q", "-o", "/dev/null", "sh", "-c", script]).ok();
    assert_eq!(outcome.stdout, "600\n600\n");
    // A program that changes user starts the next one without a library that it could not load.
    assert!(!outcome.stderr.contains("preload"), "{}", outcome.stderr);
    // Nothing is put in the temporary folder, so how that is mounted does not matter.
    Outcome::of(as_nobody.env("TMPDIR", "/no/such/folder").args(["record", "true"])).ok();
}
