//! What later stages may take for granted: indices in range, stacks that end, finite amounts.

use super::id::*;
use super::model::*;
use super::timeline::MOST_MICROSECONDS;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Invalid {
    #[error("has {found} {what}, over the limit of {most}; record or merge less into one profile")]
    TooMany { what: &'static str, found: u64, most: u64 },
    #[error("damaged (row {row} of its {table} is not valid); copy or record it again")]
    Row { table: &'static str, row: usize },
}

/// The sizes past which a profile is refused. docs/file-format.md lists them.
pub mod limits {
    use super::Invalid;

    #[derive(Clone, Copy)]
    pub struct Limit {
        pub what: &'static str,
        pub most: u64,
    }

    impl Limit {
        pub fn check(self, found: u64) -> Result<(), Invalid> {
            let Self { what, most } = self;
            if found > most { Err(Invalid::TooMany { what, found, most }) } else { Ok(()) }
        }
    }

    pub const RUNS: Limit = Limit { what: "runs", most: 1_000_000 };
    pub const ARGUMENTS: Limit = Limit { what: "command arguments", most: 10_000_000 };
    pub const NOTES: Limit = Limit { what: "notes", most: 10_000_000 };
    pub const PROCESSES: Limit = Limit { what: "processes", most: 10_000_000 };
    pub const THREADS: Limit = Limit { what: "threads", most: 10_000_000 };
    pub const MODULES: Limit = Limit { what: "modules", most: 1_000_000 };
    pub const FILES: Limit = Limit { what: "source files", most: 1_000_000 };
    pub const FUNCTIONS: Limit = Limit { what: "functions", most: 10_000_000 };
    pub const LOCATIONS: Limit = Limit { what: "locations", most: 20_000_000 };
    pub const ALIASES: Limit = Limit { what: "aliases of functions", most: 10_000_000 };
    pub const INLINED: Limit = Limit { what: "inlined frames", most: 50_000_000 };
    pub const STACKS: Limit = Limit { what: "stacks", most: 50_000_000 };
    pub const SAMPLES: Limit = Limit { what: "sample rows", most: 50_000_000 };
    pub const CALLS: Limit = Limit { what: "call rows", most: 50_000_000 };
    pub const SPANS: Limit = Limit { what: "spans of time", most: 60_000_000 };
    pub const DEPTH: Limit = Limit { what: "frames in one stack", most: 4_000_000 };
    /// Reports repeat a name for every arc and path that it is on.
    pub const NAME: Limit = Limit { what: "bytes in one name or path", most: 65_536 };
}

/// Amounts are summed, squared and divided by one another. Within this range, none of that overflows.
fn is_amount(value: f64) -> bool {
    value == 0.0 || (1e-30..=1e30).contains(&value)
}

fn table<T>(rows: &[T], limit: limits::Limit, valid: impl FnMut(&T) -> bool) -> Result<(), Invalid> {
    limit.check(rows.len() as u64)?;
    match rows.iter().map(valid).position(|is_valid| !is_valid) {
        Some(row) => Err(Invalid::Row { table: limit.what, row }),
        None => Ok(()),
    }
}

impl Profile {
    /// Checks everything that analyses and reports rely on without checking again.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.validate_runs()?;
        self.validate_code()?;
        self.validate_names()?;
        self.validate_stacks()?;
        let thread = |id: ThreadId| id.index() < self.threads.len();
        table(&self.samples, limits::SAMPLES, |row| {
            thread(row.thread)
                && row.stack.index() < self.stacks.len()
                && is_amount(row.count)
                && is_amount(row.seconds)
        })?;
        table(&self.timeline, limits::SPANS, |row| {
            row.start < row.end
                && row.end <= MOST_MICROSECONDS
                && (1..=MOST_MICROSECONDS).contains(&row.weight)
        })?;
        table(&self.calls, limits::CALLS, |row| {
            thread(row.thread)
                && row.site.is_none_or(|id| id.index() < self.locations.len())
                && row.callee.index() < self.functions.len()
        })
    }

    fn validate_runs(&self) -> Result<(), Invalid> {
        limits::ARGUMENTS.check(self.runs.iter().map(|run| run.command.len() as u64).sum())?;
        limits::NOTES.check(self.runs.iter().map(|run| run.notes.len() as u64).sum())?;
        table(&self.runs, limits::RUNS, |row| {
            let is_stretch =
                |at: &std::ops::Range<f64>| is_amount(at.start) && is_amount(at.end) && at.start <= at.end;
            let amounts = [
                row.wall_seconds,
                row.cpu_seconds,
                row.idle_seconds,
                Some(row.rate),
                Some(row.unsampled_seconds),
                Some(row.too_deep_seconds),
            ];
            amounts.into_iter().flatten().all(is_amount)
                && row.coverage.stretches().unwrap_or_default().iter().all(is_stretch)
        })?;
        table(&self.processes, limits::PROCESSES, |row| {
            row.run.index() < self.runs.len()
                && row.executable.is_none_or(|id| id.index() < self.modules.len())
        })?;
        table(&self.threads, limits::THREADS, |row| row.process.index() < self.processes.len())
    }

    fn validate_code(&self) -> Result<(), Invalid> {
        limits::MODULES.check(self.modules.len() as u64)?;
        limits::FILES.check(self.files.len() as u64)?;
        limits::ALIASES.check(self.functions.iter().map(|row| row.aliases.len() as u64).sum())?;
        limits::INLINED.check(self.locations.iter().map(|row| row.inlined.len() as u64).sum())?;
        let line =
            |at: Option<SourceLine>| at.is_none_or(|at| at.file.index() < self.files.len() && at.line > 0);
        let frame = |function: FunctionId, at| function.index() < self.functions.len() && line(at);
        table(&self.functions, limits::FUNCTIONS, |row| {
            row.module.index() < self.modules.len() && line(row.start)
        })?;
        table(&self.locations, limits::LOCATIONS, |row| {
            frame(row.function, row.line) && row.inlined.iter().all(|inner| frame(inner.function, inner.line))
        })
    }

    fn validate_names(&self) -> Result<(), Invalid> {
        (self.functions.iter().flat_map(|row| [&row.name, &row.symbol].into_iter().chain(&row.aliases)))
            .chain(self.modules.iter().map(|row| &row.path))
            .chain(self.files.iter().map(|row| &row.path))
            .chain(self.processes.iter().flat_map(|row| [&row.name, &row.arguments.0]))
            .chain(self.threads.iter().map(|row| &row.name))
            .chain([&self.unit])
            .try_for_each(|name| limits::NAME.check(name.len() as u64))
    }

    fn validate_stacks(&self) -> Result<(), Invalid> {
        let mut depths: Vec<u32> = Vec::new();
        table(&self.stacks, limits::STACKS, |row| {
            let callers = row.parent.map_or(Some(0), |id| depths.get(id.index()).copied());
            depths.push(callers.unwrap_or(0) + 1);
            callers.is_some() && row.location.index() < self.locations.len()
        })?;
        limits::DEPTH.check(depths.into_iter().max().unwrap_or(0).into())
    }
}
