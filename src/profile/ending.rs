//! How a run ended, in words.

use super::{Ending, Run};

/// Linux's names for signals 1 and up.
const SIGNALS: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE",
    "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ",
    "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

impl Run {
    pub fn how_it_ended(&self) -> String {
        match self.ending {
            Some(Ending::Exit(status)) => format!("exit status {status}"),
            Some(Ending::Signal(number)) => match SIGNALS.iter().zip(1..).find(|&(_, at)| at == number) {
                Some((name, _)) => format!("killed by SIG{name}"),
                None => format!("killed by signal {number}"),
            },
            None => "unknown: the recording stopped first".to_owned(),
        }
    }
}
