//! The finding for a function whose time is really the kernel's, spent giving it memory.

use super::{heaviest, mention, percent};
use crate::profile::{Finding, FunctionId, Profile, State};

/// Interrupts also enter the kernel without a system call, but never take this much of a function.
const MOSTLY_PERCENT: f64 = 50.0;
/// Any program takes some faults as it starts. They matter from this share of the running time on.
const MATERIAL_PERCENT: f64 = 10.0;
const LEAST_SAMPLES: f64 = 10.0;

pub fn finding(profile: &Profile) -> Option<Finding> {
    // By function: seconds of running, and the seconds and samples of faults.
    let mut sums = vec![[0.0; 3]; profile.functions.len()];
    for sample in profile.samples.iter().filter(|sample| sample.state.is_running()) {
        let [running, faulting, samples] = &mut sums[profile.function_of(sample.stack).index()];
        *running += sample.seconds;
        if sample.state == State::Fault {
            *faulting += sample.seconds;
            *samples += sample.count;
        }
    }
    let all: f64 = sums.iter().map(|[running, ..]| running).sum();
    let suspects = sums.iter().enumerate().filter(|&(_, &[running, faulting, samples])| {
        percent(faulting, running) > MOSTLY_PERCENT && samples >= LEAST_SAMPLES
    });
    let (at, faulting) = heaviest(suspects.map(|(at, &[_, faulting, _])| (at, faulting)))?;
    if percent(faulting, all) < MATERIAL_PERCENT {
        return None;
    }
    let function = FunctionId::new(at);
    let caller = caller_in_program(profile, function).map(|id| format!(", under {},", mention(profile, id)));
    let evidence = format!(
        "{}{} spends {:.0}% of its own time in the kernel without a system call: it is taking page faults, \
         which are {:.0}% of all running time.",
        mention(profile, function),
        caller.unwrap_or_default(),
        percent(faulting, sums[at][0]),
        percent(faulting, all),
    );
    Some(Finding::advice("page-faults", evidence).cure(
        "The cost is in touching memory for the first time, not in its code. Reuse buffers instead of \
         freeing them, or ask for huge pages with madvise(MADV_HUGEPAGE); for a mapped file, use MAP_POPULATE \
         or read it.",
    ))
}

/// For a library's function, such as `memset`, the program's function under which it faults most.
fn caller_in_program(profile: &Profile, function: FunctionId) -> Option<FunctionId> {
    let is_program = |id: FunctionId| profile[profile[id].module].is_executable;
    // By stack, the innermost of its functions that is the program's.
    let mut owners: Vec<Option<FunctionId>> = Vec::with_capacity(profile.stacks.len());
    for stack in &profile.stacks {
        let own = Some(profile[stack.location].function).filter(|&id| is_program(id));
        owners.push(own.or_else(|| owners[stack.parent?.index()]));
    }
    let mut seconds = vec![0.0; profile.functions.len()];
    for sample in profile.samples.iter().filter(|sample| sample.state == State::Fault) {
        if let Some(owner) =
            owners[sample.stack.index()].filter(|_| profile.function_of(sample.stack) == function)
        {
            seconds[owner.index()] += sample.seconds;
        }
    }
    let (at, most) = heaviest(seconds.into_iter().enumerate())?;
    Some(FunctionId::new(at)).filter(|&caller| most > 0.0 && caller != function)
}
