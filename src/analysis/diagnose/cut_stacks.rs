//! The finding for stacks that lack their outer frames.

use super::{Times, heaviest, mention};
use crate::profile::{Finding, FunctionId, Profile};

const CUT_PERCENT: f64 = 5.0;

pub fn finding(profile: &Profile, times: &Times) -> Option<Finding> {
    let share = times.percent(times.cut);
    // One cut sample among ten is over the threshold, yet is no evidence of anything.
    if share <= CUT_PERCENT || share / 100.0 * times.samples < 3.0 {
        return None;
    }
    let evidence = format!(
        "{share:.0}% of the time is in stacks whose outer frames are missing, so the totals of outer \
         functions are too low; self times are right."
    );
    let last = last_function(profile)?;
    let (function, module) = (mention(profile, last), profile[profile[last].module].name());
    let too_deep: f64 = profile.runs.iter().map(|run| run.too_deep_seconds).sum();
    let (cause, cure) = if too_deep > times.cut / 2.0 {
        let cause =
            format!("Most go on, above {function} in {module}, past the part of a stack that is copied.");
        (cause, "Try an input that recurses less, or move large local arrays to the heap.")
    } else {
        (
            format!("They most often end in {module}, where no caller of {function} could be found."),
            cure(profile, last),
        )
    };
    Some(Finding::fault("cut-stacks", format!("{evidence} {cause}")).cure(cure))
}

/// In the module where the most cut time ends, the function where most of that does.
fn last_function(profile: &Profile) -> Option<FunctionId> {
    let mut outermost: Vec<FunctionId> = Vec::with_capacity(profile.stacks.len());
    for stack in &profile.stacks {
        outermost
            .push(stack.parent.map_or(profile[stack.location].function, |parent| outermost[parent.index()]));
    }
    let (mut functions, mut modules) = (vec![0.0; profile.functions.len()], vec![0.0; profile.modules.len()]);
    for sample in profile.samples.iter().filter(|sample| sample.cut) {
        let function = outermost[sample.stack.index()];
        functions[function.index()] += sample.seconds;
        modules[profile[function].module.index()] += sample.seconds;
    }
    let (module, _) = heaviest(modules.into_iter().enumerate())?;
    let functions = functions.into_iter().enumerate().map(|(at, seconds)| (FunctionId::new(at), seconds));
    heaviest(functions.filter(|&(function, _)| profile[function].module.index() == module))
        .map(|(last, _)| last)
}

/// What can be done about the code of a function from which no caller was found.
fn cure(profile: &Profile, last: FunctionId) -> &'static str {
    let (function, module) = (&profile[last], &profile[profile[last].module]);
    let line = function
        .start
        .or_else(|| profile.locations.iter().filter(|at| at.function == last).find_map(|at| at.line));
    let extension =
        line.and_then(|line| profile[line.file].name().rsplit_once('.')).map(|(_, extension)| extension);
    let is_go = profile
        .functions
        .iter()
        .any(|other| other.module == function.module && other.name.starts_with("runtime."));
    if function.address.is_none() {
        "That code has no file, and so can be unwound only by frame pointers: have its generator keep them, \
         as Java does with -XX:+PreserveFramePointer."
    } else if is_go {
        "Go runs its scheduler, its collector and calls into C on stacks of their own, and nothing joins \
         those to the goroutine's; read that time by its self time."
    } else if module.is_system() {
        "Install that package's debug symbols, which may hold its unwind tables; otherwise read that \
         time by its self time."
    } else if matches!(extension, Some("s" | "S" | "asm")) {
        "Describe its frame with .cfi directives, or mark it with `.cfi_undefined` for the return address \
         if it begins a coroutine."
    } else {
        "If it is compiled code, build it with -fasynchronous-unwind-tables. If it is assembly, or begins a \
         coroutine, give it .cfi directives."
    }
}
