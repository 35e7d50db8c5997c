//! Saying which modules `--count` left alone, and why.

use std::collections::BTreeMap;

use wildmatch::WildMatch;

use super::clerk::{Decision, Verdict};
use super::scope;
use crate::capture::Counting;
use crate::code::patch::Refusal;
use crate::profile::{Ending, Finding};
use crate::protocol::office::outcome;

const USE_HOOKS: &str = "For its counts, build it with -pg.";
const MORE_MEMORY: &str = "Raise `ulimit -v` and `ulimit -f`, or count fewer modules.";

/// For each way in which applying a plan can fail: the reason, which follows a module's name, and the cure.
const FAILURES: [(u32, &str, &str); 8] = [
    (
        outcome::CHANGED,
        "differs in memory from its file, as it does with a breakpoint or a probe in it",
        "Remove those.",
    ),
    (
        outcome::DEBUGGED,
        "runs under a debugger, whose breakpoints and the patches would break each other",
        "Record it outside the debugger.",
    ),
    (
        outcome::NOT_WRITABLE,
        "runs where the system does not let code be changed",
        "Lift MemoryDenyWriteExecute or the like, or build it with -pg.",
    ),
    (outcome::NO_MEMORY, "found no memory for its stubs and counters", MORE_MEMORY),
    (
        outcome::NO_GS,
        if cfg!(target_arch = "aarch64") {
            "is in a process that sets the thread pointer itself"
        } else {
            "is in a process that needs the gs register itself, or may not set it"
        },
        USE_HOOKS,
    ),
    (outcome::CROWDED, "has no free addresses near enough for a jump to reach its stubs", USE_HOOKS),
    (outcome::THREADS_RUNNING, "was running in other threads before it could be patched", USE_HOOKS),
    (
        outcome::SHADOW_STACK,
        "runs with a shadow stack, which forbids moving a call",
        "Take glibc.cpu.hwcaps=SHSTK out of GLIBC_TUNABLES.",
    ),
];

/// What went uncounted and why, and the cure.
pub type Omission = (String, &'static str);

/// A profile has one finding of each kind, so this tells of them all.
pub fn finding(omissions: Vec<Omission>) -> Option<Finding> {
    let (evidence, mut cures): (Vec<_>, Vec<_>) = omissions.into_iter().unzip();
    cures.sort_unstable();
    cures.dedup();
    let evidence = format!("{} Times are measured all the same.", evidence.join(" "));
    (!cures.is_empty()).then(|| Finding::fault("not-counted", evidence).cure(cures.join(" ")))
}

/// The modules that were in scope but not counted everywhere. Each decision comes with the outcomes of
/// applying its plan.
pub fn left_alone<'a>(decisions: impl Iterator<Item = (&'a Decision, u32)>) -> Vec<Omission> {
    const MOST_NAMED: usize = 4;
    let mut by_reason = BTreeMap::<(String, &'static str), Vec<_>>::new();
    for (decision, outcomes) in decisions {
        let reasons = match decision.verdict {
            // No one expects the loader to be counted, even with '*'.
            Verdict::OutOfScope | Verdict::Refused(Refusal::Loader) => Vec::new(),
            Verdict::Refused(refusal @ Refusal::Go) => {
                vec![(refusal.to_string(), "For counts, build it with `go build -cover -covermode=count`.")]
            }
            Verdict::Refused(refusal) => vec![(refusal.to_string(), USE_HOOKS)],
            Verdict::Unreadable => {
                vec![(
                    "could not be read as it was loaded".into(),
                    "Keep it readable and unchanged until the recording ends.",
                )]
            }
            Verdict::NoRoom => {
                vec![("came after the room for plans and counters was used up".into(), MORE_MEMORY)]
            }
            Verdict::Patch(_) => FAILURES
                .iter()
                .filter(|it| outcomes & it.0 != 0)
                .map(|&(_, reason, cure)| (reason.into(), cure))
                .collect(),
        };
        let name = decision.path.file_name().unwrap_or_default().to_string_lossy();
        reasons.into_iter().for_each(|reason| by_reason.entry(reason).or_default().push(name.clone()));
    }
    let omission = |((reason, cure), names): ((String, &'static str), Vec<std::borrow::Cow<str>>)| {
        let others = match &names[1..] {
            [] => String::new(),
            rest if rest.len() < MOST_NAMED => format!(" The same goes for {}.", rest.join(", ")),
            rest => format!(
                " The same goes for {} and {} more.",
                rest[..MOST_NAMED - 1].join(", "),
                rest.len() + 1 - MOST_NAMED
            ),
        };
        (format!("{} {reason}, so --count left its code alone.{others}", names[0]), cure)
    };
    by_reason.into_iter().map(omission).collect()
}

pub fn unmatched(counting: &Counting, decisions: &[Decision]) -> Option<Finding> {
    let added = counting.added.iter().map(|pattern| ("--count-in", pattern));
    let flags = added.chain(counting.left_out.iter().map(|pattern| ("--no-count-in", pattern)));
    let unmatched = flags.filter(|(_, pattern)| {
        let pattern = WildMatch::new(pattern);
        !decisions.iter().any(|decision| scope::matches(&pattern, &decision.path))
    });
    let evidence: Vec<_> = unmatched
        .map(|(flag, pattern)| format!("{flag} '{pattern}' matches no module that was loaded."))
        .collect();
    let cure = "Give a module's file name, as `arcprof report --by module` lists them, or a wildcard.";
    (!evidence.is_empty()).then(|| Finding::fault("count-in-unmatched", evidence.join(" ")).cure(cure))
}

pub fn nothing_in_scope() -> Omission {
    (
        "Every module that was loaded is the system's or was left out, so --count counted nothing.".into(),
        "If the command is a script or starts another program, add that, as with --count-in 'python3*'.",
    )
}

pub fn loadings_missed() -> Omission {
    (
        "A process opened a library when it could not reach the recorder, so every count is a lower bound."
            .into(),
        "Have it open its libraries before it changes user or root folder, and leave it a free descriptor.",
    )
}

pub fn loader_unwatched() -> Omission {
    (
        "The dynamic loader could not be watched, so libraries that were opened with dlopen are not counted."
            .into(),
        "Name them in LD_PRELOAD, so that they are there from the start.",
    )
}

/// For a program that has failed with some of its code patched.
pub fn failure(ending: Ending) -> Option<Finding> {
    /// SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV. Other signals come from outside.
    const CRASHES: [i32; 6] = [4, 5, 6, 7, 8, 11];
    let has_failed = match ending {
        Ending::Exit(status) => status != 0,
        Ending::Signal(signal) => CRASHES.contains(&signal),
    };
    has_failed.then(|| {
        Finding::advice("failed-while-counted", "The program failed while --count had its code patched.").cure(
            "To rule that out, record it without --count. If it then works, leave modules out with --no-count-in \
             until it works with --count too.",
        )
    })
}
