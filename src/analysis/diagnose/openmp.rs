//! The finding for OpenMP threads that spin while they wait for each other.

use rustc_hash::FxHashMap;

use super::{heaviest, mention, percent};
use crate::profile::{Finding, Function, FunctionId, ProcessId, Profile, ThreadId};

const SPINNING_PERCENT: f64 = 15.0;
const LEAST_SAMPLES: f64 = 10.0;
/// How the file names of the runtimes of GCC, LLVM, Intel and NVIDIA begin.
const LIBRARIES: [&str; 4] = ["libgomp", "libomp", "libiomp", "libnvomp"];
/// How their functions' names begin, for a runtime that is linked into the program.
const PREFIXES: [&str; 5] = ["GOMP_", "gomp_", "__kmp", "kmp_", "omp_"];
/// Parts of the names of entry points that do something else than wait for the team. Distributions
/// strip the runtimes, so these are the only names to go by.
const OTHER_WORK: [&str; 12] = [
    "_next",
    "_start",
    "_init",
    "_lock",
    "critical",
    "atomic",
    "ordered",
    "GOMP_task",
    "omp_task",
    "omp_get_",
    "alloc",
    "target",
];

/// Whose code the innermost frames of a stack are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Doing {
    /// The program's, outside any parallel region.
    Serial,
    /// The program's, within the region that has this function as its body.
    Region(FunctionId),
    /// The runtime's, or that of what it calls in the C library: waiting for other threads.
    Barrier,
    /// The same, but handing out work or taking a lock.
    Runtime,
}

/// By function.
fn in_runtime(profile: &Profile) -> Vec<bool> {
    let is_library = profile.modules_named(&LIBRARIES);
    let is_runtime = |function: &Function| {
        is_library[function.module.index()]
            || PREFIXES.iter().any(|prefix| function.name.starts_with(prefix))
                && !function.name.contains("outlined")
    };
    profile.functions.iter().map(is_runtime).collect()
}

fn is_other_work(name: &str) -> bool {
    // Every worker thread begins in this function, and waits in it between regions.
    name != "gomp_thread_start" && OTHER_WORK.iter().any(|part| name.contains(part))
}

/// By stack.
fn doings(profile: &Profile, in_runtime: &[bool]) -> Vec<Doing> {
    let mut doings: Vec<Doing> = Vec::with_capacity(profile.stacks.len());
    let is_system = profile.modules_named(&["libc.", "libpthread.", "[vdso]"]);
    for stack in &profile.stacks {
        let id = profile[stack.location].function;
        doings.push(match stack.parent.map_or(Doing::Serial, |parent| doings[parent.index()]) {
            Doing::Runtime if in_runtime[id.index()] => Doing::Runtime,
            _ if in_runtime[id.index()] && is_other_work(&profile[id].name) => Doing::Runtime,
            _ if in_runtime[id.index()] => Doing::Barrier,
            Doing::Barrier | Doing::Runtime if !is_system[profile[id].module.index()] => Doing::Region(id),
            caller => caller,
        });
    }
    doings
}

pub fn finding(profile: &Profile) -> Option<Finding> {
    let in_runtime = in_runtime(profile);
    if !in_runtime.contains(&true) {
        return None;
    }
    let doings = doings(profile, &in_runtime);
    let (mut running, mut spinning, mut samples) = (0.0, 0.0, 0.0);
    // By thread: its seconds of spinning, and of work.
    let mut threads = vec![[0.0; 2]; profile.threads.len()];
    let mut regions = FxHashMap::<(FunctionId, ThreadId), f64>::default();
    for sample in profile.samples.iter().filter(|sample| sample.state.is_running()) {
        let doing = doings[sample.stack.index()];
        running += sample.seconds;
        threads[sample.thread.index()][usize::from(doing != Doing::Barrier)] += sample.seconds;
        match doing {
            Doing::Barrier => (spinning, samples) = (spinning + sample.seconds, samples + sample.count),
            Doing::Region(body) => *regions.entry((body, sample.thread)).or_default() += sample.seconds,
            Doing::Serial | Doing::Runtime => {}
        }
    }
    if percent(spinning, running) < SPINNING_PERCENT || samples < LEAST_SAMPLES {
        return None;
    }

    let (waiter, _) = heaviest(threads.iter().map(|[spinning, _]| *spinning).enumerate())?;
    let process: ProcessId = profile.threads[waiter].process;
    let team = (0..threads.len()).filter(|&at| profile.threads[at].process == process);
    let (busiest, most) = heaviest(team.map(|at| (at, threads[at][1])))?;
    let time_in = |body, thread| regions.get(&(body, ThreadId::new(thread))).copied().unwrap_or(0.0);
    let bodies = (0..profile.functions.len()).map(FunctionId::new);
    let region = heaviest(bodies.map(|body| (body, time_in(body, busiest) - time_in(body, waiter))))
        .filter(|&(_, excess)| excess > (most - threads[waiter][1]) / 2.0 && excess > 0.0)
        .map(|(body, _)| {
            format!("; most of the difference is in {}", mention(profile, body).trim_end_matches('.'))
        });
    let evidence = format!(
        "{:.0}% of the running time is OpenMP threads spinning at barriers, waiting for each other. The thread \
         that spun most worked for {:.2} s, and the busiest for {most:.2} s{}.",
        percent(spinning, running),
        threads[waiter][1],
        region.unwrap_or_default(),
    );
    Some(Finding::advice("openmp-imbalance", evidence).cure(
        "Even out the work with schedule(dynamic) or schedule(guided), shorten serial parts, or join small \
         regions; use no more threads than free CPUs. With OMP_WAIT_POLICY=passive they sleep instead, which \
         shows the work alone.",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::sketch::Sketch;

    fn evidence(second_thread: &str) -> Option<String> {
        let main = Sketch::recording().time("main;libgomp.so.1!GOMP_parallel;solve._omp_fn.0;sweep", 4.0);
        let worker = main.thread("worker").time("libgomp.so.1!a;solve._omp_fn.0;libc.so.6!memcpy", 1.0);
        let profile = worker.time(second_thread, 3.0).finish();
        finding(&profile).map(|finding| finding.evidence)
    }

    #[test]
    fn spinning_at_a_barrier_is_told_from_the_runtimes_other_work() {
        for barrier in [
            "libgomp.so.1!a;libgomp.so.1!b",
            "libomp.so.5!a;libc.so.6!sched_yield",
            "gomp_thread_start;gomp_barrier_wait_end",
        ] {
            let said = evidence(barrier).unwrap();
            assert!(
                said.starts_with("38% ") && said.contains("1.00 s, and the busiest for 4.00 s; most"),
                "{said}"
            );
            assert!(said.ends_with("in solve._omp_fn.0."), "{said}");
        }
        for entry in ["GOMP_critical_start", "GOMP_loop_nonmonotonic_dynamic_next", "omp_set_lock"] {
            assert_eq!(
                evidence(&format!("libgomp.so.1!a;solve._omp_fn.0;libgomp.so.1!{entry};libgomp.so.1!b")),
                None
            );
        }
    }
}
