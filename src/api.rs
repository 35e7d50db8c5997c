//! The public interface: open a profile and ask about its functions.
//!
//! The types are opaque and borrow from the [`Profile`], so that what lies behind them can change.

use std::fmt;
use std::path::Path;

use crate::analysis::diagnose;
use crate::analysis::summary::{self, Summary};
use crate::error::Error;
use crate::load;
use crate::profile::{self, FunctionId};

/// One or more runs of a program, summed and analysed.
pub struct Profile {
    model: profile::Profile,
    summary: Summary,
    ranked: Vec<FunctionId>,
    /// The code and the message of each.
    findings: Vec<(String, String)>,
}

/// What a profile's times measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clock {
    /// Time on a CPU, summed over threads.
    Cpu,
    /// Elapsed time, running or waiting, summed over threads.
    Wall,
}

impl Profile {
    /// Opens an `.arcprof` file.
    ///
    /// # Errors
    /// If the file cannot be read, is damaged, or is of another kind or a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_all([path])
    }

    /// Opens and sums files as `arcprof report` does its operands: `.arcprof` files, or gmon files
    /// and the executable that wrote them, in any order.
    ///
    /// # Errors
    /// As for [`Profile::open`], and if there are no files or they differ in clock, unit or kind.
    pub fn open_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        if paths.is_empty() {
            return Err(Error::new("no profile was named; name at least one"));
        }
        let model = load::load(&paths, |_, _| {})?;
        let summary = Summary::of(&model);
        let findings =
            diagnose::findings(&model).into_iter().map(|it| (it.code.clone(), it.message())).collect();
        Ok(Self { ranked: summary.ranked(&model), findings, summary, model })
    }

    /// The clock that was sampled.
    pub fn clock(&self) -> Clock {
        match self.model.clock {
            profile::Clock::Cpu => Clock::Cpu,
            profile::Clock::Wall => Clock::Wall,
        }
    }

    /// What every time in the profile counts: `"seconds"`, unless a gmon file names another unit.
    pub fn unit(&self) -> &str {
        &self.model.unit
    }

    /// How many times the work was done. The ranks of a parallel job make one run.
    pub fn runs(&self) -> usize {
        self.summary.runs
    }

    /// All sampled time over all runs, without the profiler's own.
    pub fn total_seconds(&self) -> f64 {
        self.summary.total_seconds
    }

    /// Whether total times are estimated from call counts, as for gmon files, and not measured.
    pub fn totals_are_estimated(&self) -> bool {
        self.summary.estimated
    }

    /// The functions that were sampled or called, those with most self time first.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.ranked.iter().map(|&id| Function { profile: self, id })
    }

    /// The function with this demangled name. Of several, it is the one with most self time.
    /// Failing that, one that shares its code, or an instance of the Rust function with this name.
    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        let is_also_called = |function: &Function| {
            crate::profile::name::undecorated(function.name()) == name
                || self.model[function.id].aliases.iter().any(|alias| alias == name)
        };
        self.functions()
            .find(|function| function.name() == name)
            .or_else(|| self.functions().find(is_also_called))
    }

    /// What makes the profile misleading, if anything does.
    pub fn findings(&self) -> impl ExactSizeIterator<Item = Finding<'_>> {
        self.findings.iter().map(Finding)
    }
}

/// A function of the source, with the compiler's clones folded into it.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    profile: &'a Profile,
    id: FunctionId,
}

impl<'a> Function<'a> {
    /// Its demangled name, which need not be unique.
    pub fn name(self) -> &'a str {
        &self.profile.model[self.id].name
    }

    /// The file name of its executable or library.
    pub fn module(self) -> &'a str {
        let model = &self.profile.model;
        model[model[self.id].module].name()
    }

    /// The time in its own code.
    pub fn self_seconds(self) -> f64 {
        self.figures().own.seconds
    }

    /// The time in it and in all that it called. Recursion counts once.
    pub fn total_seconds(self) -> f64 {
        self.figures().total.seconds
    }

    /// The 95% interval, `[low, high]`, of its self time as a percentage of all the time.
    pub fn self_percent_interval(self) -> Option<[f64; 2]> {
        self.figures().own.interval
    }

    /// The same for its total time; `None` where that is estimated.
    pub fn total_percent_interval(self) -> Option<[f64; 2]> {
        self.figures().total.interval
    }

    /// How often it was entered; `None` if its calls were not counted.
    pub fn calls(self) -> Option<u64> {
        self.figures().calls
    }

    /// The edges that lead to it, those with most time first.
    pub fn callers(self) -> impl ExactSizeIterator<Item = Edge<'a>> {
        self.edges(&self.figures().callers)
    }

    /// The edges that leave it, those with most time first.
    pub fn callees(self) -> impl ExactSizeIterator<Item = Edge<'a>> {
        self.edges(&self.figures().callees)
    }

    fn figures(self) -> &'a summary::FunctionSummary {
        &self.profile.summary[self.id]
    }

    fn edges(self, arcs: &'a [usize]) -> impl ExactSizeIterator<Item = Edge<'a>> {
        arcs.iter().map(move |&at| Edge { profile: self.profile, arc: &self.profile.summary.arcs[at] })
    }
}

/// An arc of the call graph: all the calls from one function to another.
#[derive(Clone, Copy)]
pub struct Edge<'a> {
    profile: &'a Profile,
    arc: &'a summary::Arc,
}

impl<'a> Edge<'a> {
    /// The function that made the calls.
    pub fn caller(self) -> Function<'a> {
        Function { profile: self.profile, id: self.arc.caller }
    }

    /// The function that was called.
    pub fn callee(self) -> Function<'a> {
        Function { profile: self.profile, id: self.arc.callee }
    }

    /// The number of calls; `None` if they were not counted.
    pub fn calls(self) -> Option<u64> {
        self.arc.calls
    }

    /// The time that these calls took, with all that they called in turn.
    pub fn total_seconds(self) -> f64 {
        self.arc.total.seconds
    }
}

/// A fault in a profile or in the way it was made.
#[derive(Clone, Copy, Debug)]
pub struct Finding<'a>(&'a (String, String));

impl<'a> Finding<'a> {
    /// A name that never changes, such as `few-samples`.
    pub fn code(self) -> &'a str {
        &self.0.0
    }

    /// The evidence and the cure, in words that may change.
    pub fn message(self) -> &'a str {
        &self.0.1
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Profile")
            .field("runs", &self.runs())
            .field("clock", &self.clock())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Function")
            .field("name", &self.name())
            .field("module", &self.module())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Edge<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Edge")
            .field("caller", &self.caller())
            .field("callee", &self.callee())
            .finish_non_exhaustive()
    }
}
