//! pprof's gzipped protobuf. Time lies on whole stacks, and call counts on stacks of two frames.

use std::io::Write;

use flate2::write::GzEncoder;
use prost::Message;
use rustc_hash::FxHashMap;

use super::CREATOR;
use super::stacks::check_size;
use crate::error::{Error, Result};
use crate::profile::{
    Clock, Finding, Function, FunctionId, LocationId, ModuleId, Profile, SourceLine, State, ThreadId,
};
use crate::report::{names, titles};

mod layout;
mod schema;

/// What a location's id takes, at most, in all but huge profiles.
const BYTES_PER_FRAME: u64 = 3;
/// How many frames are held in memory before they are compressed.
const BATCH_FRAMES: usize = 1 << 16;

const GMON_NOTE: &str = "From a gmon file, which has no stacks: cumulative times equal self times";

pub fn render(profile: &Profile, findings: &[Finding]) -> Result<Vec<u8>> {
    check_depths(profile)?;
    let mut writer = Writer { profile, strings: Strings::new() };
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::default());
    // Protobuf messages that follow each other are read as one, so samples can go out in batches.
    let mut write = |message: schema::Profile| packed.write_all(&message.encode_to_vec()).map_err(Error::new);
    write(writer.header(findings))?;

    let labels: Vec<_> = (0..profile.threads.len()).map(|at| writer.labels(ThreadId::new(at))).collect();
    let (mut batch, mut frames) = (Vec::new(), 0);
    for (thread, location_id, values) in rows(profile) {
        frames += location_id.len();
        batch.push(schema::Sample {
            location_id,
            value: values.columns(profile),
            label: labels[thread.index()].clone(),
        });
        if frames >= BATCH_FRAMES {
            write(schema::Profile { sample: std::mem::take(&mut batch), ..Default::default() })?;
            frames = 0;
        }
    }
    let places = layout::places(profile);
    write(schema::Profile {
        sample: batch,
        mapping: writer.mappings(&places),
        location: locations(profile, &places),
        function: writer.functions(),
        string_table: writer.strings.table,
        ..Default::default()
    })?;
    packed.finish().map_err(Error::new)
}

fn check_depths(profile: &Profile) -> Result<()> {
    let mut depths: Vec<u64> = Vec::with_capacity(profile.stacks.len());
    for stack in &profile.stacks {
        depths.push(stack.parent.map_or(0, |parent| depths[parent.index()]) + 1);
    }
    check_size("pprof", profile.samples.iter().map(|sample| depths[sample.stack.index()] * BYTES_PER_FRAME))
}

#[derive(Default)]
struct Values {
    samples: i64,
    waiting: i64,
    calls: i64,
    time: i64,
}

impl Values {
    /// In the order of `Writer::header`.
    fn columns(&self, profile: &Profile) -> Vec<i64> {
        let waiting = (profile.clock == Clock::Wall).then_some(self.waiting);
        let calls = profile.has_counts().then_some(self.calls);
        [Some(self.samples), waiting, calls, Some(self.time)].into_iter().flatten().collect()
    }
}

/// Each sample and each counted arc, with its locations from the innermost out.
fn rows(profile: &Profile) -> impl Iterator<Item = (ThreadId, Vec<u64>, Values)> {
    let scale = if profile.unit == "seconds" { 1e9 } else { 1e3 };
    let times = profile.samples.iter().filter(|sample| sample.state != State::Overhead).map(move |sample| {
        let time = (sample.seconds * scale).round() as i64;
        let waiting = if sample.state.is_waiting() { time } else { 0 };
        let values = Values { samples: sample.count.round() as i64, waiting, calls: 0, time };
        (sample.thread, profile.frames(sample.stack).map(location_id).collect(), values)
    });
    let calls = profile.calls.iter().map(|call| {
        let stack = std::iter::once(entry_id(profile, call.callee)).chain(call.site.map(location_id));
        let values = Values { calls: i64::try_from(call.count).unwrap_or(i64::MAX), ..Values::default() };
        (call.thread, stack.collect(), values)
    });
    times.chain(calls)
}

/// pprof keeps id 0 for "none".
fn location_id(id: LocationId) -> u64 {
    u64::from(id.0) + 1
}

/// The id of the location that stands for a function's entry.
fn entry_id(profile: &Profile, id: FunctionId) -> u64 {
    (profile.locations.len() + id.index() + 1) as u64
}

fn locations(profile: &Profile, places: &[layout::Place]) -> Vec<schema::Location> {
    let location = |id, address: u64, function: FunctionId, line: Option<SourceLine>| {
        // pprof takes a line's file from its function, so a line of another file would mislead.
        let line = line.filter(|line| profile[function].start.is_some_and(|start| start.file == line.file));
        let line = schema::Line {
            function_id: u64::from(function.0) + 1,
            line: line.map_or(0, |at| at.line.into()),
        };
        schema::Location {
            id,
            mapping_id: u64::from(profile[function].module.0) + 1,
            address: address.saturating_add(places[profile[function].module.index()].bias),
            line: vec![line],
        }
    };
    let sampled = (profile.locations.iter().enumerate())
        .map(|(at, row)| location(location_id(LocationId::new(at)), row.address.0, row.function, row.line));
    let entries = profile.functions.iter().enumerate().map(|(at, row)| {
        let id = FunctionId::new(at);
        location(entry_id(profile, id), row.address.map_or(0, |address| address.0), id, row.start)
    });
    sampled.chain(entries).collect()
}

struct Strings {
    table: Vec<String>,
    known: FxHashMap<String, i64>,
}

impl Strings {
    fn new() -> Self {
        let mut strings = Self { table: Vec::new(), known: FxHashMap::default() };
        strings.index("");
        strings
    }

    fn index(&mut self, text: &str) -> i64 {
        *self.known.entry(names::safe(text).into_owned()).or_insert_with_key(|text| {
            self.table.push(text.clone());
            self.table.len() as i64 - 1
        })
    }
}

struct Writer<'a> {
    profile: &'a Profile,
    strings: Strings,
}

impl Writer<'_> {
    fn value_type(&mut self, name: &str, unit: &str) -> schema::ValueType {
        schema::ValueType { r#type: self.strings.index(name), unit: self.strings.index(unit) }
    }

    fn header(&mut self, findings: &[Finding]) -> schema::Profile {
        let profile = self.profile;
        let time = match profile.unit.as_str() {
            "seconds" => self.value_type(profile.clock.name(), "nanoseconds"),
            unit => self.value_type(&format!("milli{unit}"), "count"),
        };
        let waiting = (profile.clock == Clock::Wall).then(|| self.value_type("waiting", "nanoseconds"));
        let calls = profile.has_counts().then(|| self.value_type("calls", "count"));
        let types = [Some(self.value_type("samples", "count")), waiting, calls, Some(time)];

        let mut comments = vec![format!("{CREATOR}: {}", titles::command(profile))];
        comments.extend((!profile.has_stacks()).then(|| GMON_NOTE.to_owned()));
        comments.extend(findings.iter().map(Finding::line));
        let run = profile.runs.first();
        let rate = run.map(|run| run.rate).filter(|&rate| rate > 0.0 && profile.unit == "seconds");
        let alone = run.filter(|_| profile.runs.len() == 1);
        schema::Profile {
            sample_type: types.into_iter().flatten().collect(),
            time_nanos: run
                .and_then(|run| i64::try_from(run.started).ok()?.checked_mul(1_000_000_000))
                .unwrap_or(0),
            duration_nanos: alone
                .and_then(|run| run.wall_seconds)
                .map_or(0, |seconds| (seconds * 1e9) as i64),
            period_type: Some(time),
            period: rate.map_or(0, |rate| (1e9 / rate).round() as i64),
            comment: comments.iter().map(|comment| self.strings.index(comment)).collect(),
            default_sample_type: time.r#type,
            ..Default::default()
        }
    }

    fn labels(&mut self, id: ThreadId) -> Vec<schema::Label> {
        let (thread, process) = (&self.profile[id], &self.profile[self.profile[id].process]);
        let known = |id: u32| (id != 0).then(|| id.to_string());
        let labels = [
            ("thread", Some(thread.name.clone())),
            ("tid", known(thread.tid)),
            ("process", Some(process.name.clone())),
            ("pid", known(process.pid)),
            ("rank", self.profile[process.run].rank.map(|rank| rank.to_string())),
        ];
        (labels.into_iter())
            .filter_map(|(key, value)| Some((key, value.filter(|value| !value.is_empty())?)))
            .map(|(key, value)| schema::Label {
                key: self.strings.index(key),
                str: self.strings.index(&value),
            })
            .collect()
    }

    fn mappings(&mut self, places: &[layout::Place]) -> Vec<schema::Mapping> {
        let profile = self.profile;
        let mapping = |id: ModuleId| {
            let (module, place) = (&profile[id], &places[id.index()]);
            let build_id: String = module.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
            schema::Mapping {
                id: u64::from(id.0) + 1,
                memory_start: place.addresses.start,
                memory_limit: place.addresses.end,
                file_offset: place.file_offset,
                filename: self.strings.index(&module.path),
                build_id: self.strings.index(&build_id),
                // These keep pprof from looking for the files, to name addresses again.
                has_functions: true,
                has_filenames: true,
                has_line_numbers: true,
            }
        };
        layout::order(profile).into_iter().map(mapping).collect()
    }

    fn functions(&mut self) -> Vec<schema::Function> {
        let profile = self.profile;
        let function = |(at, row): (usize, &Function)| schema::Function {
            id: at as u64 + 1,
            name: self.strings.index(&row.name),
            // pprof cuts brackets out of a name that equals its symbol, to simplify it.
            system_name: if row.symbol == row.name { 0 } else { self.strings.index(&row.symbol) },
            filename: row.start.map_or(0, |start| self.strings.index(&profile[start.file].path)),
            start_line: row.start.map_or(0, |start| start.line.into()),
        };
        profile.functions.iter().enumerate().map(function).collect()
    }
}
