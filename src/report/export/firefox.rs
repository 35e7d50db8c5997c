//! The Firefox Profiler's processed format.

use fxprof_processed_profile as fx;
use rustc_hash::FxHashMap;

use super::order::{self, Piece};
use super::stacks::{MAX_BYTES, Stacks, Weight, frame_name};
use crate::analysis::summary::Summary;
use crate::error::{Error, Result};
use crate::profile::timeline::SPARE_SPANS;
use crate::profile::{FunctionId, ProcessId, Profile, ThreadId};
use crate::report::{names, titles};

/// A sample's weight is a 32-bit number, so a longer time is written as several samples.
const MAX_MILLISECONDS: f64 = 1e6 * i32::MAX as f64;
/// Roughly what the tables take, for each thread and for each of its stacks.
const BYTES_PER_THREAD: u64 = 2000;
const BYTES_PER_STACK: u64 = 100;
/// The viewer gives a sample's whole weight to the instant at which it starts, so a long wait is cut into
/// samples of this many milliseconds. They are longer if the profile would else have more than so many.
const SAMPLE_MILLISECONDS: f64 = 10.0;
const MOST_CUTS: f64 = 200_000.0;

pub fn render(profile: &Profile, summary: &Summary) -> Result<String> {
    if summary.total_seconds * 1e3 > MAX_MILLISECONDS {
        return Err(Error::new("the amounts are too large for the firefox format; choose speedscope"));
    }
    let mut stacks = Stacks::of(profile, summary);
    check_size(profile, &stacks)?;
    round_to_milliseconds(&mut stacks.weights);
    let longest = match profile.grain() {
        Some(_) => (summary.total_seconds * 1e3 / MOST_CUTS).max(SAMPLE_MILLISECONDS) as i32,
        None => i32::MAX,
    };
    let mut writer = Writer::new(profile, &stacks);
    for pieces in order::by_thread(profile, &stacks, SPARE_SPANS) {
        writer.add_thread(&pieces, longest);
    }
    if stacks.weights.is_empty() {
        writer.add_thread(&[], longest);
    }
    Ok(serde_json::to_string(&writer.out).map_err(Error::new)? + "\n")
}

/// The whole milliseconds by which `seconds` take a running `sum` on. Rounding the sum, and not each
/// part, keeps the errors from adding up.
fn advance(sum: &mut f64, seconds: f64) -> u64 {
    let before = std::mem::replace(sum, *sum + seconds * 1e3);
    (sum.round() - before.round()) as u64
}

/// The format's weights are whole numbers.
fn round_to_milliseconds(weights: &mut [Weight]) {
    for weights in weights.chunk_by_mut(|a, b| a.thread == b.thread) {
        let mut sum = 0.0;
        weights.iter_mut().for_each(|weight| weight.seconds = advance(&mut sum, weight.seconds) as f64 / 1e3);
    }
}

/// Each thread gets its own copy of the stacks and names that it shares with others.
fn check_size(profile: &Profile, stacks: &Stacks) -> Result<()> {
    // The last thread that had each step and each function.
    let (mut steps, mut functions) = (vec![None; stacks.steps.len()], vec![None; profile.functions.len()]);
    let mut bytes = 0;
    for (thread, weights) in stacks.weights.chunk_by(|a, b| a.thread == b.thread).enumerate() {
        let is_new = |last: &mut Option<usize>| last.replace(thread) != Some(thread);
        bytes += BYTES_PER_THREAD;
        for weight in weights {
            let outward = std::iter::successors(Some(weight.step), |&at| stacks.steps[at].parent);
            for at in outward.take_while(|&at| is_new(&mut steps[at])) {
                let named = stacks.steps[at].function.filter(|id| is_new(&mut functions[id.index()]));
                bytes += BYTES_PER_STACK + named.map_or(0, |id| profile[id].name.len() as u64);
            }
        }
        if bytes > MAX_BYTES {
            return Err(Error::new(format_args!(
                "the firefox format repeats stacks for each thread, which would pass the limit of {} MiB; \
                 narrow the profile with --hide or --thread, or choose html or callgrind",
                MAX_BYTES >> 20
            )));
        }
    }
    Ok(())
}

struct Writer<'a> {
    profile: &'a Profile,
    stacks: &'a Stacks,
    out: fx::Profile,
    program: fx::CategoryHandle,
    library: fx::CategoryHandle,
    waiting: fx::CategoryHandle,
    processes: FxHashMap<Option<ProcessId>, fx::ProcessHandle>,
    names: FxHashMap<Option<FunctionId>, fx::StringHandle>,
    /// The current thread's stacks, by step. Each thread has tables of its own.
    known: FxHashMap<usize, fx::StackHandle>,
}

fn at(milliseconds: f64) -> fx::Timestamp {
    fx::Timestamp::from_millis_since_reference(milliseconds)
}

impl<'a> Writer<'a> {
    fn new(profile: &'a Profile, stacks: &'a Stacks) -> Self {
        let started = profile.runs.first().map_or(0, |run| run.started);
        let started = fx::ReferenceTimestamp::from_millis_since_unix_epoch(started as f64 * 1e3);
        let mut out =
            fx::Profile::new(&titles::command(profile), started, fx::SamplingInterval::from_millis(1));
        out.set_symbolicated(true);
        Self {
            profile,
            stacks,
            program: out.add_category("Program", fx::CategoryColor::Orange),
            library: out.add_category("Library", fx::CategoryColor::Green),
            waiting: out.add_category("Waiting", fx::CategoryColor::Blue),
            out,
            processes: FxHashMap::default(),
            names: FxHashMap::default(),
            known: FxHashMap::default(),
        }
    }

    /// `longest` is the most milliseconds in one sample.
    fn add_thread(&mut self, pieces: &[Piece], longest: i32) {
        let weights = &self.stacks.weights;
        let thread = self.thread(pieces.first().and_then(|piece| weights[piece.weight].thread));
        self.known.clear();
        let mut sums = FxHashMap::<usize, f64>::default();
        // A sample states the CPU time since the one before it.
        let (mut now, mut cpu) = (0.0, 0.0);
        for (number, piece) in pieces.iter().enumerate() {
            if piece.gap > 0.0 && number > 0 {
                // Without it, the viewer would stretch the last stack across the gap.
                self.out.add_sample(
                    thread,
                    at(now),
                    None,
                    fx::CpuDelta::from_millis(std::mem::take(&mut cpu)),
                    0,
                );
            }
            now += piece.gap * 1e3;
            let weight = &weights[piece.weight];
            let whole = advance(sums.entry(piece.weight).or_default(), piece.seconds);
            for done in (0..whole).step_by(longest as usize) {
                let length = (whole - done).min(longest as u64) as i32;
                let start = now + piece.seconds * 1e3 * done as f64 / whole as f64;
                let stack = self.leaf(thread, weight);
                self.out.add_sample(thread, at(start), Some(stack), fx::CpuDelta::from_millis(cpu), length);
                cpu = if weight.waiting { 0.0 } else { f64::from(length) };
            }
            now += piece.seconds * 1e3;
        }
        self.out.set_thread_start_time(thread, at(pieces.first().map_or(0.0, |piece| piece.gap * 1e3)));
        self.out.set_thread_end_time(thread, at(now));
    }

    fn thread(&mut self, id: Option<ThreadId>) -> fx::ThreadHandle {
        let profile = self.profile;
        let process = id.map(|id| profile[id].process);
        let pid = process.map_or(0, |process| profile[process].pid);
        let process = *self.processes.entry(process).or_insert_with(|| {
            let name = process.map_or_else(|| titles::command(profile), |id| titles::process(profile, id));
            self.out.add_process(&name, pid, at(0.0))
        });
        let tid = id.map_or(0, |id| profile[id].tid);
        let thread = self.out.add_thread(process, tid, at(0.0), tid == pid);
        if let Some(id) = id {
            self.out.set_thread_name(thread, &names::safe(&profile[id].name));
        }
        let in_seconds = profile.unit == "seconds";
        let weights = if in_seconds { fx::WeightType::TracingMs } else { fx::WeightType::Samples };
        self.out.set_thread_samples_weight_type(thread, weights);
        thread
    }

    /// The viewer takes a sample's category from its innermost frame.
    fn leaf(&mut self, thread: fx::ThreadHandle, weight: &Weight) -> fx::StackHandle {
        let step = self.stacks.steps[weight.step];
        let parent = self.stack(thread, step.parent);
        self.push(thread, parent, step.function, weight.waiting)
    }

    fn stack(&mut self, thread: fx::ThreadHandle, step: Option<usize>) -> Option<fx::StackHandle> {
        let steps = &self.stacks.steps;
        let outward = std::iter::successors(step, |&at| steps[at].parent);
        let missing: Vec<usize> = outward.take_while(|at| !self.known.contains_key(at)).collect();
        for at in missing.into_iter().rev() {
            let parent = steps[at].parent.map(|parent| self.known[&parent]);
            let stack = self.push(thread, parent, steps[at].function, false);
            self.known.insert(at, stack);
        }
        step.map(|step| self.known[&step])
    }

    fn push(
        &mut self,
        thread: fx::ThreadHandle,
        parent: Option<fx::StackHandle>,
        function: Option<FunctionId>,
        waiting: bool,
    ) -> fx::StackHandle {
        let profile = self.profile;
        let category = match function {
            _ if waiting => self.waiting,
            Some(id) if !profile[profile[id].module].is_executable => self.library,
            _ => self.program,
        };
        let name = self
            .names
            .entry(function)
            .or_insert_with(|| self.out.intern_string(&frame_name(profile, function)));
        let frame = fx::Frame::Label(*name);
        let info = fx::FrameInfo { frame, category_pair: category.into(), flags: fx::FrameFlags::empty() };
        let frame = self.out.intern_frame(thread, info);
        self.out.intern_stack(thread, parent, frame)
    }
}
