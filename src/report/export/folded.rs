//! Folded stacks: one line for each stack, its frames joined by semicolons, then its microseconds.

use std::collections::BTreeMap;

use super::millionths;
use super::stacks::{Stacks, check_size, frame_name};
use crate::analysis::summary::Summary;
use crate::error::Result;
use crate::profile::name::Parts;
use crate::profile::{FunctionId, Profile};

#[derive(Clone, Copy)]
pub enum Names {
    Full,
    /// Without return types, template arguments and parameters.
    Short,
}

pub fn render(profile: &Profile, summary: &Summary, length: Names) -> Result<String> {
    let stacks = Stacks::of(profile, summary);
    let mut seconds = vec![0.0; stacks.steps.len()];
    for weight in &stacks.weights {
        seconds[weight.step] += weight.seconds;
    }
    let timed = || (0..seconds.len()).filter(|&step| millionths(seconds[step]) > 0);

    let functions = (0..profile.functions.len()).map(|index| Some(FunctionId::new(index)));
    let names: Vec<String> = std::iter::once(None)
        .chain(functions)
        .map(|function| folded_name(&frame_name(profile, function), length))
        .collect();
    let name = |function: Option<FunctionId>| names[function.map_or(0, |id| id.index() + 1)].as_str();
    let sizes = stacks.sizes(|function| name(function).len() + 1);
    check_size("folded", timed().map(|step| sizes[step]))?;

    // Functions can share a name, and short ones often do.
    let mut sums = BTreeMap::<String, f64>::new();
    for step in timed() {
        let frames: Vec<&str> = stacks.path(step).into_iter().map(name).collect();
        *sums.entry(frames.join(";")).or_default() += seconds[step];
    }
    let mut lines: Vec<String> =
        sums.into_iter().map(|(stack, seconds)| format!("{stack} {}\n", millionths(seconds))).collect();
    lines.sort_unstable();
    Ok(lines.concat())
}

/// The format has no escapes, and Rust's array types hold semicolons: `[u8; 4]`.
fn folded_name(name: &str, length: Names) -> String {
    match length {
        Names::Full => name.replace(';', ":"),
        Names::Short => Parts::of(name).bare().replace(';', ":"),
    }
}
