//! What to call a profile and its threads. All of it is safe to print.

use crate::profile::{Arguments, Clock, ProcessId, Profile, ThreadId};
use crate::report::{names, units};

/// The command that was profiled or, failing that, the executable's name.
pub fn command(profile: &Profile) -> String {
    match profile.runs.iter().find(|run| !run.command.is_empty()) {
        Some(run) => typed(&run.command),
        None => {
            let executable = profile.modules.iter().find(|module| module.is_executable);
            names::safe(executable.map_or("profile", |module| module.name())).into_owned()
        }
    }
}

/// A command as it would be typed to a shell.
pub fn typed(words: &[String]) -> String {
    words.iter().map(|word| names::quoted(word)).collect::<Vec<_>>().join(" ")
}

/// What the profile's amounts measure.
pub fn measure(profile: &Profile) -> String {
    match (profile.unit.as_str(), profile.clock) {
        ("seconds", Clock::Cpu) => "CPU time".to_owned(),
        ("seconds", Clock::Wall) => "wall time".to_owned(),
        (unit, _) => names::safe(unit).into_owned(),
    }
}

/// An amount with its unit, whichever that is.
pub fn amount(profile: &Profile, value: f64) -> String {
    let figure = units::amount(value, &profile.unit);
    if profile.unit == "seconds" { figure } else { format!("{figure} {}", names::safe(&profile.unit)) }
}

/// A program's name and its arguments, as they would be typed.
pub fn with_arguments(name: &str, arguments: &Arguments) -> String {
    arguments
        .words()
        .fold(names::safe(name).into_owned(), |line, word| format!("{line} {}", names::quoted(word)))
}

pub fn process(profile: &Profile, id: ProcessId) -> String {
    const COLUMNS: usize = 80;
    let command = with_arguments(&profile[id].name, &profile[id].arguments);
    qualified(profile, id, &names::clip(&command, COLUMNS), profile[id].pid)
}

pub fn thread(profile: &Profile, id: ThreadId) -> String {
    qualified(profile, profile[id].process, &profile[id].name, profile[id].tid)
}

/// A name with its id, and with its rank or run if there are several.
fn qualified(profile: &Profile, process: ProcessId, name: &str, id: u32) -> String {
    let run = profile[process].run;
    let mut title = names::safe(if name.is_empty() { "unnamed" } else { name }).into_owned();
    if id != 0 {
        title += &format!(" ({id})");
    }
    match profile[run].rank {
        Some(rank) => title + &format!(", rank {rank}"),
        None if profile.runs.len() > 1 => title + &format!(", run {}", run.index() + 1),
        None => title,
    }
}
