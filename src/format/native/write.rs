//! From the model's rows to the file's columns.

use super::column::column;
use super::schema;
use crate::profile::*;

pub fn profile(profile: &Profile) -> schema::Profile {
    schema::Profile {
        origin: match profile.origin {
            Origin::Recording => 1,
            Origin::Gmon => 2,
        },
        clock: match profile.clock {
            Clock::Cpu => 1,
            Clock::Wall => 2,
        },
        unit: profile.unit.clone(),
        runs: runs(&profile.runs),
        arguments: arguments(&profile.runs),
        notes: super::notes::write(profile),
        processes: processes(&profile.processes),
        threads: threads(&profile.threads),
        modules: modules(&profile.modules),
        files: files(&profile.files),
        functions: functions(&profile.functions),
        aliases: aliases(&profile.functions),
        locations: locations(&profile.locations),
        inlined: inlined(&profile.locations),
        stacks: stacks(&profile.stacks),
        samples: samples(&profile.samples),
        calls: calls(&profile.calls),
        spans: super::timeline::write(profile),
    }
}

fn runs(rows: &[Run]) -> schema::Runs {
    let ending = |ending| match ending {
        Ending::Exit(status) => (false, status.cast_unsigned()),
        Ending::Signal(signal) => (true, signal.cast_unsigned()),
    };
    schema::Runs {
        rows: rows.len() as u64,
        arguments: column(rows, |row| row.command.len() as u64),
        processor: column(rows, |row| row.processor.clone()),
        pair: column(rows, |row| row.pair),
        distribution: column(rows, |row| row.distribution.clone()),
        host: column(rows, |row| row.host.clone()),
        rank: column(rows, |row| row.rank),
        started: column(rows, |row| row.started),
        wall_seconds: column(rows, |row| row.wall_seconds),
        cpu_seconds: column(rows, |row| row.cpu_seconds),
        idle_seconds: column(rows, |row| row.idle_seconds),
        ending: column(rows, |row| row.ending.map(ending)),
        attached_pid: column(rows, |row| row.attached_pid),
        coverage: column(rows, |row| row.coverage.clone()),
        rate: column(rows, |row| row.rate),
        grain: column(rows, |row| row.grain),
        lost_samples: column(rows, |row| row.lost_samples),
        unsampled_seconds: column(rows, |row| row.unsampled_seconds),
        too_deep_seconds: column(rows, |row| row.too_deep_seconds),
        bin_parts: column(rows, |row| row.bin_parts.clone()),
        notes: column(rows, |row| row.notes.len() as u64),
    }
}

fn arguments(runs: &[Run]) -> schema::Arguments {
    let rows = || runs.iter().flat_map(|run| &run.command);
    schema::Arguments { rows: rows().count() as u64, text: column(rows(), String::clone) }
}

fn processes(rows: &[Process]) -> schema::Processes {
    schema::Processes {
        rows: rows.len() as u64,
        run: column(rows, |row| row.run.0),
        pid: column(rows, |row| row.pid),
        name: column(rows, |row| row.name.clone()),
        executable: column(rows, |row| row.executable.map(|id| id.0)),
        arguments: column(rows, |row| row.arguments.0.clone()),
    }
}

fn threads(rows: &[Thread]) -> schema::Threads {
    schema::Threads {
        rows: rows.len() as u64,
        process: column(rows, |row| row.process.0),
        tid: column(rows, |row| row.tid),
        name: column(rows, |row| row.name.clone()),
    }
}

fn modules(rows: &[Module]) -> schema::Modules {
    schema::Modules {
        rows: rows.len() as u64,
        path: column(rows, |row| row.path.clone()),
        build_id: column(rows, |row| row.build_id.clone()),
        is_executable: column(rows, |row| row.is_executable),
        stripped: column(rows, |row| row.stripped),
        instrumented: column(rows, |row| row.instrumented),
        patched: column(rows, |row| row.patched),
        optimised: column(rows, |row| row.optimised),
        needs_relinking: column(rows, |row| row.needs_relinking),
        platform: column(rows, |row| row.platform),
        is_go: column(rows, |row| row.is_go),
        code: column(rows, |row| row.code),
    }
}

fn files(rows: &[SourceFile]) -> schema::Files {
    schema::Files {
        rows: rows.len() as u64,
        path: column(rows, |row| row.path.clone()),
        checksum: column(rows, |row| row.checksum),
        newer_than_module: column(rows, |row| row.newer_than_module),
    }
}

fn source_line(line: Option<SourceLine>) -> Option<(u32, u32)> {
    line.map(|at| (at.file.0, at.line))
}

fn functions(rows: &[Function]) -> schema::Functions {
    schema::Functions {
        rows: rows.len() as u64,
        name: column(rows, |row| row.name.clone()),
        symbol: column(rows, |row| (row.symbol != row.name).then(|| row.symbol.clone())),
        module: column(rows, |row| row.module.0),
        address: column(rows, |row| row.address.map(|address| address.0)),
        start: column(rows, |row| source_line(row.start)),
        aliases: column(rows, |row| row.aliases.len() as u64),
        calls_are_lower_bound: column(rows, |row| row.calls_are_lower_bound),
    }
}

fn aliases(functions: &[Function]) -> schema::Aliases {
    let rows = || functions.iter().flat_map(|function| &function.aliases);
    schema::Aliases { rows: rows().count() as u64, name: column(rows(), String::clone) }
}

fn locations(rows: &[Location]) -> schema::Locations {
    schema::Locations {
        rows: rows.len() as u64,
        address: column(rows, |row| row.address.0),
        function: column(rows, |row| row.function.0),
        line: column(rows, |row| source_line(row.line)),
        inlined: column(rows, |row| row.inlined.len() as u64),
    }
}

fn inlined(locations: &[Location]) -> schema::Inlined {
    let rows = || locations.iter().flat_map(|location| &location.inlined);
    schema::Inlined {
        rows: rows().count() as u64,
        function: column(rows(), |row| row.function.0),
        line: column(rows(), |row| source_line(row.line)),
    }
}

fn stacks(rows: &[Stack]) -> schema::Stacks {
    schema::Stacks {
        rows: rows.len() as u64,
        // A stack usually comes straight after its parent, so distances compress to almost nothing.
        parent_distance: column(rows.iter().zip(0u32..), |(row, at)| row.parent.map_or(0, |id| at - id.0)),
        location: column(rows, |row| row.location.0),
    }
}

fn samples(rows: &[Sample]) -> schema::Samples {
    let stored = |row: &Sample| {
        schema::STATES.iter().find(|(state, _)| *state == row.state).expect("every state is listed").1
    };
    schema::Samples {
        rows: rows.len() as u64,
        thread: column(rows, |row| row.thread.0),
        stack: column(rows, |row| row.stack.0),
        state: column(rows, |row| stored(row)[0]),
        kind: column(rows, |row| stored(row)[1]),
        cut: column(rows, |row| row.cut),
        count: column(rows, |row| row.count),
        seconds: column(rows, |row| row.seconds),
    }
}

fn calls(rows: &[Call]) -> schema::Calls {
    schema::Calls {
        rows: rows.len() as u64,
        thread: column(rows, |row| row.thread.0),
        site: column(rows, |row| row.site.map(|id| id.0)),
        callee: column(rows, |row| row.callee.0),
        certainty: column(rows, |row| row.certainty as u32),
        count: column(rows, |row| row.count),
    }
}
