//! Programs whose right profile is known by construction. cases/README.md describes them.

use serde_json::Value;

use crate::harness::{arcprof, confined_arcprof};
use crate::support::{Outcome, Scratch, findings, project};

macro_rules! cases {
    ($($name:ident)*) => {
        const CASES: &[&str] = &[$(stringify!($name)),*];
        $(
            #[test]
            fn $name() {
                check(stringify!($name), false);
            }
        )*
    };
}

cases! {
    address_sanitizer
    arm_branch_protection
    arm_clang
    arm_leaf_waits
    arm_leaf_waits_clang
    arm_long_vectors
    arm_without_tables
    assembly
    average_cost
    awaited_signals
    before_main
    blocked_signals
    budget_deep_recursion
    budget_large_frames
    budget_many_mappings
    budget_many_mappings_listed
    budget_ring_memory
    control_call_tree
    coroutines
    coroutines_adjacent
    coroutines_adjacent_wall
    costly_samples
    count_arm_crowded
    count_arm_entries
    count_arm_guarded
    count_arm_lld
    count_arm_mold
    count_arm_registers
    count_arm_signals
    count_arm_veneers
    count_branch_into_entry
    count_constructor_thread
    count_data_in_text
    count_dlopen_with_threads
    count_endbr_plt_ifunc
    count_fault_in_entry
    count_flags_into_cold
    count_fork_counts
    count_fortran_entry
    count_fresh_stack
    count_ipa_ra
    count_libc_made_thread
    count_loop_at_entry
    count_own_gs
    count_table_into_entry
    count_tail_calls
    count_throw_through_entry
    count_tiny_functions
    crash_after_dlopen
    cut_stack
    daemon
    debug_frame
    deep_stacks
    end_abort
    end_sigkill
    end_sigsegv
    end_sigterm
    end_underscore_exit
    every_signal
    exceptions_longjmp
    fentry
    fork_exec
    fortified_longjmp
    fortran
    full_stack
    guard_within_stack
    instrument_functions
    interrupted_calls
    io_uring
    io_uring_unseen_handler
    kernel_time
    libc_time
    locked_memory
    make_wrapper
    moncontrol
    mutual_recursion
    nested_fentry
    no_pg_no_frame_pointer
    o2_clones
    old_mask_calls
    old_posix_spawn
    openmp
    own_alternate_stack
    own_preload
    own_sigprof
    own_timer_with_threads
    pg_at_compile_time_only
    rate_kernel_time
    rate_locked_to_tick
    rate_low
    rate_refused
    raw_fork
    rust
    same_address
    scribbled
    shared_and_dlopen
    short_threads
    signal_at_thread_start
    signal_blocked_behind_our_back
    signals_during_samples
    spawning
    stack_overflow
    static_fallback
    static_ifunc
    static_relinked
    std_thread
    stripped_libraries
    thread_edges
    thread_sanitizer
    threads_hammer
    threads_past_wrapper
    undisturbed_calls
    unloading_cost
    unloading_stand_in
    vector_arguments
    wall_at_exit
    wall_hidden
    wall_threads
    wall_waits
    wall_without_pg
}

#[test]
fn every_case_is_listed() {
    let entries = project("tests/record/cases").read_dir().unwrap().map(|entry| entry.unwrap());
    let mut folders: Vec<_> =
        entries.filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name()).collect();
    folders.sort();
    assert_eq!(folders, CASES);
}

#[test]
fn no_privileges_are_needed() {
    for name in ["wall_threads", "fork_exec", "shared_and_dlopen", "coroutines"] {
        check(name, true);
    }
}

/// The same case with no hooks: it is built without -pg, and recorded with `--count`.
fn check_with_count(name: &str, confined: bool) {
    let mut case = case(name);
    case["build"] = words(&case["build"]).map(|command| command.replace(" -pg", "")).collect();
    case["record"] = words(&case["record"]).chain(["--count"]).collect();
    check_case(name, case, confined);
}

#[test]
fn the_promises_of_hooks_hold_with_count() {
    for name in ["end_sigkill", "moncontrol", "raw_fork", "same_address", "thread_edges", "vector_arguments"]
    {
        check_with_count(name, false);
    }
    for name in ["fork_exec", "locked_memory", "shared_and_dlopen"] {
        check_with_count(name, true);
    }
}

#[test]
#[ignore = "takes minutes; docs/testing.md says how to run it"]
fn every_case_holds_with_count() {
    let applies = |name: &&&str| {
        case(name)["not_with_count"].is_null() && !words(&case(name)["record"]).any(|flag| flag == "--count")
    };
    let fails = |name: &&&str| std::panic::catch_unwind(|| check_with_count(name, false)).is_err();
    assert_eq!(CASES.iter().filter(applies).filter(fails).collect::<Vec<_>>(), [&""; 0]);
}

fn case(name: &str) -> Value {
    let text = std::fs::read(project(&format!("tests/record/cases/{name}/case.json"))).unwrap();
    serde_json::from_slice(&text).unwrap()
}

fn check(name: &str, confined: bool) {
    // An emulated machine runs one case at a time, and has had it built; see tests/aarch64/run.
    match std::env::var_os("WITH_COUNT") {
        Some(_) => check_with_count(name, confined),
        None => check_case(name, case(name), confined),
    }
}

fn check_case(name: &str, case: Value, confined: bool) {
    if case["machine"].as_str().is_some_and(|machine| machine != std::env::consts::ARCH) {
        return;
    }
    let scratch = build(name, &case);

    let mut record =
        if confined || case["confined"] == true { confined_arcprof(&scratch) } else { arcprof(&scratch) };
    record.args(["record", "--clock", case["clock"].as_str().unwrap()]).args(words(&case["record"]));
    record.args(["--", "./prog"]).args(words(&case["args"]));
    record.envs(pairs(&case["env"]).map(|(name, value)| (name, value.as_str().unwrap())));
    let outcome = Outcome::of(&mut record).exits(case["exit"].as_i64().unwrap() as i32);
    assert_eq!(outcome.stdout, case["stdout"], "stdout");
    outcome.says(case["stderr"].as_str().unwrap_or("profile.arcprof"));
    assert!(!scratch.path("gmon.out").exists());

    let problems = problems(&case, &scratch.report(&[]));
    assert!(problems.is_empty(), "{name}:\n{}\n{}", problems.join("\n"), scratch.arcprof(&["report"]).stdout);
}

/// A folder that holds the case's `./prog`.
fn build(name: &str, case: &Value) -> Scratch {
    if let Ok(folder) = std::env::var("PREBUILT_CASE") {
        return Scratch::with(&[&folder]);
    }
    let sources = format!("tests/record/cases/{}", case["sources"].as_str().unwrap_or(name));
    let scratch = Scratch::with(&[&sources, "tests/programs/burn.h", "tests/programs/functions.h"]);
    for command in words(&case["build"]) {
        scratch.sh(command).ok();
    }
    scratch
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn words(value: &Value) -> impl Iterator<Item = &str> {
    items(value).map(|word| word.as_str().unwrap())
}

fn pairs(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Every way in which a report differs from the truth.
fn problems(case: &Value, report: &Value) -> Vec<String> {
    // Several modules can have a function of one name.
    let sum = |table: &str, key: &str, keep: &dyn Fn(&Value) -> bool| -> f64 {
        items(&report[table]).filter(|row| keep(row)).filter_map(|row| row[key].as_f64()).sum()
    };
    let function = |name: &str, key: &str| sum("functions", key, &|row| row["name"] == name);
    let arc =
        |arc: &Value, key: &str| sum("arcs", key, &|row| row["caller"] == arc[0] && row["callee"] == arc[1]);

    // Each check is a label, the value found, and the number or the range expected.
    let mut checks: Vec<(String, f64, &Value)> = Vec::new();
    for (key, column) in [
        ("calls", "calls"),
        ("self_percent", "self_percent"),
        ("total_percent", "total_percent"),
        ("function_seconds", "total_seconds"),
    ] {
        checks.extend(
            pairs(&case[key])
                .map(|(name, want)| (format!("{column} of {name}"), function(name, column), want)),
        );
    }
    for (key, column) in [("arcs", "calls"), ("arc_percent", "total_percent")] {
        checks.extend(
            items(&case[key])
                .map(|row| (format!("{column} of {} -> {}", row[0], row[1]), arc(row, column), &row[2])),
        );
    }
    for (name, want) in pairs(&case["module_percent"]) {
        checks.push((
            format!("percent of {name}"),
            sum("functions", "self_percent", &|row| row["module"] == **name),
            want,
        ));
    }
    for (name, want) in pairs(&case["waiting_percent"]) {
        let percent = 100.0 * function(name, "total_waiting_seconds") / function(name, "total_seconds");
        checks.push((format!("waiting percent of {name}"), percent, want));
    }
    for key in ["total_seconds", "overhead_seconds", "rate_hz"] {
        checks.extend(case.get(key).map(|want| (key.to_owned(), report[key].as_f64().unwrap(), want)));
    }

    let is_right = |found: f64, want: &Value| match want.as_f64() {
        Some(exact) => found == exact,
        None => (want[0].as_f64().unwrap()..=want[1].as_f64().unwrap())
            .contains(&((found * 100.0).round() / 100.0)),
    };
    let wrong = checks.into_iter().filter(|(_, found, want)| !is_right(*found, want));
    let mut problems: Vec<_> =
        wrong.map(|(label, found, want)| format!("{label} is {found}, expected {want}")).collect();
    if case.get("lower_bounds").is_some() {
        for (name, _) in pairs(&case["calls"]) {
            let is_bound = items(&report["functions"])
                .any(|row| row["name"] == **name && row["calls_are_lower_bound"] == true);
            if is_bound != words(&case["lower_bounds"]).any(|it| it == name) {
                problems.push(format!("calls_are_lower_bound of {name} is {is_bound}"));
            }
        }
    }
    let codes = findings(report);
    problems.extend(
        words(&case["findings"])
            .filter(|code| !codes.contains(code))
            .map(|code| format!("no finding {code}")),
    );
    problems.extend(
        words(&case["no_findings"]).filter(|code| codes.contains(code)).map(|code| format!("finding {code}")),
    );
    if report["clock"] != case["clock"] {
        problems.push(format!("the clock is {}", report["clock"]));
    }
    problems
}
