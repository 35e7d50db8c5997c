//! From the file's columns to the model's rows. Indices and amounts are checked afterwards.

use super::column::Column;
use super::{DecodeError, damaged, schema};
use crate::profile::limits::{self, Limit};
use crate::profile::*;

type Result<T> = std::result::Result<T, DecodeError>;

pub fn profile(message: schema::Profile) -> Result<Profile> {
    limits::ARGUMENTS.check(message.arguments.rows)?;
    limits::NOTES.check(message.notes.rows)?;
    limits::ALIASES.check(message.aliases.rows)?;
    limits::INLINED.check(message.inlined.rows)?;
    let samples = samples(message.samples)?;
    Ok(Profile {
        period: None,
        self_is_estimated: false,
        origin: match message.origin {
            1 => Origin::Recording,
            2 => Origin::Gmon,
            other => return Err(damaged(format_args!("unknown origin {other}"))),
        },
        clock: match message.clock {
            1 => Clock::Cpu,
            2 => Clock::Wall,
            other => return Err(damaged(format_args!("unknown clock {other}"))),
        },
        unit: message.unit,
        runs: runs(message.runs, message.arguments, message.notes)?,
        processes: processes(message.processes)?,
        threads: threads(message.threads)?,
        modules: modules(message.modules)?,
        files: files(message.files)?,
        functions: functions(message.functions, message.aliases)?,
        locations: locations(message.locations, message.inlined)?,
        stacks: stacks(message.stacks)?,
        timeline: super::timeline::read(message.spans, &samples)?,
        samples,
        calls: calls(message.calls)?,
    })
}

/// Room grows as rows are really read, so a false count costs no memory.
fn rows<T>(count: u64, limit: Limit, mut row: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
    limit.check(count)?;
    (0..count).map(|_| row()).collect()
}

/// The next `count` rows of a table that holds the lists of another, and has `left` rows unread.
fn list<T>(count: u64, left: &mut u64, mut row: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
    *left = left.checked_sub(count).ok_or_else(|| damaged("a list is longer than its table"))?;
    (0..count).map(|_| row()).collect()
}

fn runs(mut table: schema::Runs, mut words: schema::Arguments, mut notes: schema::Notes) -> Result<Vec<Run>> {
    let ending = |(signalled, number): (bool, u32)| match signalled {
        false => Ending::Exit(number.cast_signed()),
        true => Ending::Signal(number.cast_signed()),
    };
    let mut notes_left = notes.rows;
    rows(table.rows, limits::RUNS, || {
        Ok(Run {
            command: list(table.arguments.pop()?, &mut words.rows, || words.text.pop())?,
            host: table.host.pop()?,
            processor: table.processor.pop_or_default()?,
            pair: table.pair.pop_or_default()?,
            distribution: table.distribution.pop_or_default()?,
            rank: table.rank.pop()?,
            started: table.started.pop()?,
            wall_seconds: table.wall_seconds.pop()?,
            cpu_seconds: table.cpu_seconds.pop()?,
            idle_seconds: table.idle_seconds.pop()?,
            ending: table.ending.pop::<Option<_>>()?.map(ending),
            attached_pid: table.attached_pid.pop_or_default()?,
            coverage: table.coverage.pop_or_default()?,
            rate: table.rate.pop()?,
            grain: table.grain.pop_or_default()?,
            lost_samples: table.lost_samples.pop()?,
            unsampled_seconds: table.unsampled_seconds.pop()?,
            too_deep_seconds: table.too_deep_seconds.pop_or_default()?,
            bin_parts: table.bin_parts.pop_or_default()?,
            notes: list(table.notes.pop()?, &mut notes_left, || super::notes::read_next(&mut notes))?,
        })
    })
}

fn processes(mut table: schema::Processes) -> Result<Vec<Process>> {
    rows(table.rows, limits::PROCESSES, || {
        Ok(Process {
            run: RunId(table.run.pop()?),
            pid: table.pid.pop()?,
            name: table.name.pop()?,
            executable: table.executable.pop::<Option<_>>()?.map(ModuleId),
            arguments: Arguments(table.arguments.pop_or_default()?),
        })
    })
}

fn threads(mut table: schema::Threads) -> Result<Vec<Thread>> {
    rows(table.rows, limits::THREADS, || {
        Ok(Thread {
            process: ProcessId(table.process.pop()?),
            tid: table.tid.pop()?,
            name: table.name.pop()?,
        })
    })
}

fn modules(mut table: schema::Modules) -> Result<Vec<Module>> {
    rows(table.rows, limits::MODULES, || {
        Ok(Module {
            path: table.path.pop()?,
            build_id: table.build_id.pop()?,
            is_executable: table.is_executable.pop()?,
            stripped: table.stripped.pop()?,
            instrumented: table.instrumented.pop()?,
            patched: table.patched.pop_or_default()?,
            optimised: table.optimised.pop()?,
            needs_relinking: table.needs_relinking.pop_or_default()?,
            platform: table.platform.pop_or_default()?,
            is_go: table.is_go.pop_or_default()?,
            code: table.code.pop_or_default()?,
        })
    })
}

fn files(mut table: schema::Files) -> Result<Vec<SourceFile>> {
    rows(table.rows, limits::FILES, || {
        Ok(SourceFile {
            path: table.path.pop()?,
            checksum: table.checksum.pop()?,
            newer_than_module: table.newer_than_module.pop()?,
        })
    })
}

fn source_line(stored: Option<(u32, u32)>) -> Option<SourceLine> {
    stored.map(|(file, line)| SourceLine { file: FileId(file), line })
}

fn functions(mut table: schema::Functions, mut aliases: schema::Aliases) -> Result<Vec<Function>> {
    rows(table.rows, limits::FUNCTIONS, || {
        let name: String = table.name.pop()?;
        Ok(Function {
            symbol: table.symbol.pop::<Option<_>>()?.unwrap_or_else(|| name.clone()),
            name,
            module: ModuleId(table.module.pop()?),
            address: table.address.pop::<Option<_>>()?.map(LinkAddr),
            start: source_line(table.start.pop()?),
            aliases: list(table.aliases.pop_or_default()?, &mut aliases.rows, || aliases.name.pop())?,
            calls_are_lower_bound: table.calls_are_lower_bound.pop()?,
        })
    })
}

fn locations(mut table: schema::Locations, mut inlined: schema::Inlined) -> Result<Vec<Location>> {
    rows(table.rows, limits::LOCATIONS, || {
        Ok(Location {
            address: LinkAddr(table.address.pop()?),
            function: FunctionId(table.function.pop()?),
            line: source_line(table.line.pop()?),
            inlined: list(table.inlined.pop()?, &mut inlined.rows, || {
                let function = FunctionId(inlined.function.pop()?);
                Ok(Inlined { function, line: source_line(inlined.line.pop()?) })
            })?,
        })
    })
}

fn stacks(mut table: schema::Stacks) -> Result<Vec<Stack>> {
    let mut next = 0u32;
    rows(table.rows, limits::STACKS, || {
        let parent = match table.parent_distance.pop()? {
            0 => None,
            distance => Some(next.checked_sub(distance).ok_or_else(|| damaged("a stack has no parent"))?),
        };
        next += 1;
        Ok(Stack { parent: parent.map(StackId), location: LocationId(table.location.pop()?) })
    })
}

/// A kind that only a later version knows leaves the state undivided.
fn state(state: u32, kind: u32) -> Result<State> {
    let find = |kind| schema::STATES.iter().find(|(_, stored)| *stored == [state, kind]);
    let found = find(kind).or_else(|| find(0));
    found.map(|&(state, _)| state).ok_or_else(|| damaged(format_args!("unknown thread state {state}")))
}

fn samples(mut table: schema::Samples) -> Result<Vec<Sample>> {
    rows(table.rows, limits::SAMPLES, || {
        Ok(Sample {
            thread: ThreadId(table.thread.pop()?),
            stack: StackId(table.stack.pop()?),
            state: state(table.state.pop()?, table.kind.pop_or_default()?)?,
            cut: table.cut.pop()?,
            count: table.count.pop()?,
            seconds: table.seconds.pop()?,
        })
    })
}

fn calls(mut table: schema::Calls) -> Result<Vec<Call>> {
    rows(table.rows, limits::CALLS, || {
        Ok(Call {
            thread: ThreadId(table.thread.pop()?),
            site: table.site.pop::<Option<_>>()?.map(LocationId),
            callee: FunctionId(table.callee.pop()?),
            count: table.count.pop()?,
            certainty: *(Certainty::ALL.get(table.certainty.pop_or_default::<u32>()? as usize))
                .ok_or_else(|| damaged("a count is of an unknown kind"))?,
        })
    })
}
