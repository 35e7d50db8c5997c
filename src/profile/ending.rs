//! How a run ended, in words.

use super::{Ending, Run};

/// Linux's names for signals 1 and up.
const SIGNALS: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE",
    "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ",
    "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

/// The signals by which a program dies of its own fault, and what each means.
const CRASHES: [(&str, &str); 7] = [
    ("SIGILL", "illegal instruction"),
    ("SIGTRAP", "trap"),
    ("SIGABRT", "aborted"),
    ("SIGBUS", "bus error"),
    ("SIGFPE", "arithmetic error"),
    ("SIGSEGV", "segmentation fault"),
    ("SIGSYS", "forbidden system call"),
];

/// `name` lacks its `SIG`.
pub fn signal_number(name: &str) -> Option<i32> {
    SIGNALS.into_iter().zip(1..).find_map(|(known, at)| (known == name).then_some(at))
}

pub fn signal_name(number: i32) -> String {
    let name = SIGNALS.iter().zip(1..).find(|&(_, at)| at == number);
    name.map_or_else(|| format!("signal {number}"), |(name, _)| format!("SIG{name}"))
}

impl Ending {
    /// What follows "the program", if it died of a signal. As in a shell, Ctrl-C and a closed pipe
    /// need no mention.
    pub fn death(self) -> Option<String> {
        let Self::Signal(number) = self else { return None };
        let name = Some(signal_name(number)).filter(|name| name != "SIGINT" && name != "SIGPIPE")?;
        Some(match CRASHES.iter().find(|(crash, _)| *crash == name) {
            Some((_, meaning)) => format!("crashed: {name} ({meaning})"),
            None => format!("was killed by {name}"),
        })
    }
}

impl Run {
    pub fn how_it_ended(&self) -> String {
        match self.ending {
            Some(Ending::Exit(status)) => format!("exit status {status}"),
            Some(Ending::Signal(number)) => format!("killed by {}", signal_name(number)),
            None => "unknown: the recording stopped first".to_owned(),
        }
    }
}
