//! What a profile holds, and what it is of.

use super::{Module, ModuleId, Origin, Platform, Profile};

const SYSTEM_FOLDERS: [&str; 9] = [
    "/lib/",
    "/lib64/",
    "/usr/lib/",
    "/usr/lib64/",
    "/usr/libexec/",
    "/usr/bin/",
    "/bin/",
    "/usr/sbin/",
    "/sbin/",
];

/// Something about a program, or the way it was profiled, that decides which cures can work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Circumstance {
    /// The program wrote the profile itself, as a gmon file.
    Gmon,
    Rust,
    /// A static program that lacks arcprof's runtime.
    Static,
    Go,
    /// A program that came with the system, and so cannot be built with other flags.
    Packaged,
    /// `record` cannot run it: it is firmware, or is for Windows or another processor.
    Unrecordable,
    Firmware,
}

impl Profile {
    /// Whether its samples have whole stacks. Without them, totals are estimated from call counts.
    pub fn has_stacks(&self) -> bool {
        self.origin == Origin::Recording
    }

    /// Whether any calls were counted.
    pub fn has_counts(&self) -> bool {
        !self.calls.is_empty()
    }

    /// The executable whose processes took most time, or failing any time the last to start: the
    /// program, as opposed to the shell or `make` that ran it.
    pub fn main_program(&self) -> Option<ModuleId> {
        let seconds = self.seconds_by_executable();
        let executables = self.processes.iter().filter_map(|process| process.executable);
        executables.max_by(|a, b| seconds[a.index()].total_cmp(&seconds[b.index()]))
    }

    pub fn circumstances(&self) -> Vec<Circumstance> {
        let program = self.main_program().map(|id| &self[id]);
        // A recording is proof that it can be recorded.
        let platform = program.filter(|_| self.origin == Origin::Gmon).map(|program| program.platform);
        let tests = [
            (Circumstance::Go, program.is_some_and(|program| program.is_go)),
            (Circumstance::Packaged, program.is_some_and(Module::is_system)),
            (Circumstance::Unrecordable, platform.is_some_and(|platform| platform != Platform::Recordable)),
            (Circumstance::Firmware, platform == Some(Platform::Firmware)),
            (Circumstance::Gmon, self.origin == Origin::Gmon),
            (
                Circumstance::Rust,
                self.functions.iter().any(|function| function.name.starts_with("std::rt::")),
            ),
            (Circumstance::Static, program.is_some_and(|program| program.needs_relinking)),
        ];
        tests.into_iter().filter_map(|(circumstance, holds)| holds.then_some(circumstance)).collect()
    }
}

impl Module {
    /// Those that decide how it can be built again. They need not be the program's.
    pub fn circumstances(&self) -> Vec<Circumstance> {
        let tests = [(Circumstance::Go, self.is_go), (Circumstance::Packaged, self.is_system())];
        tests.into_iter().filter_map(|(circumstance, holds)| holds.then_some(circumstance)).collect()
    }

    /// Whether it came with the system, so that the user is unlikely to have built it.
    pub fn is_system(&self) -> bool {
        self.path.starts_with('[') || SYSTEM_FOLDERS.iter().any(|folder| self.path.starts_with(folder))
    }
}
