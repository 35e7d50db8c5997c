//! Profiles for tests, written as text or drawn at random.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::Config;

use super::*;

/// Samples a second in every sketch.
const RATE: f64 = 100.0;

/// A function is written `NAME` or `MODULE!NAME`, and a stack is `outer;inner`.
pub struct Sketch {
    builder: Builder,
    thread: Option<ThreadId>,
}

impl Sketch {
    pub fn new(origin: Origin, clock: Clock) -> Self {
        Self { builder: Builder::new(origin, clock), thread: None }
    }

    pub fn recording() -> Self {
        Self::new(Origin::Recording, Clock::Cpu)
    }

    pub fn gmon() -> Self {
        Self::new(Origin::Gmon, Clock::Cpu)
    }

    /// Starts a run of one process with one thread, to which what follows belongs.
    pub fn run(mut self, run: Run) -> Self {
        let pid = 100 + self.builder.profile().threads.len() as u32;
        let run = self.builder.run(run);
        let process = self.builder.process(Process {
            run,
            pid,
            name: "prog".to_owned(),
            executable: None,
            arguments: Arguments::default(),
        });
        self.thread = Some(self.builder.thread(Thread { process, tid: pid, name: "prog".to_owned() }));
        self
    }

    pub fn rank(self, rank: u32) -> Self {
        self.run(Run { rank: Some(rank), ..Run::default() })
    }

    /// Starts another thread in the same process.
    pub fn thread(self, name: &str) -> Self {
        let (mut sketch, sibling) = self.current();
        let profile = sketch.builder.profile();
        let (process, tid) = (profile[sibling].process, 100 + profile.threads.len() as u32);
        sketch.thread = Some(sketch.builder.thread(Thread { process, tid, name: name.to_owned() }));
        sketch
    }

    pub fn time(self, stack: &str, seconds: f64) -> Self {
        self.sample(stack, State::Running, seconds)
    }

    pub fn sample(self, stack: &str, state: State, seconds: f64) -> Self {
        let (mut sketch, thread) = self.current();
        let stack = stack.split(';').fold(None, |parent, frame| {
            let location = sketch.location(frame);
            Some(sketch.builder.stack(parent, location))
        });
        let stack = stack.unwrap();
        sketch.builder.sample(Sample { thread, stack, state, cut: false, count: seconds * RATE, seconds });
        sketch
    }

    /// An empty `caller` is unknown.
    pub fn calls(self, caller: &str, callee: &str, count: u64) -> Self {
        let (mut sketch, thread) = self.current();
        let site = (!caller.is_empty()).then(|| sketch.location(caller));
        let callee = sketch.function(callee);
        sketch.builder.call(Call { thread, site, callee, count, certainty: super::Certainty::Exact });
        sketch
    }

    pub fn finish(self) -> Profile {
        self.builder.finish()
    }

    fn current(self) -> (Self, ThreadId) {
        match self.thread {
            Some(thread) => (self, thread),
            None => self.run(Run { command: vec!["./prog".to_owned()], ..Run::default() }).current(),
        }
    }

    fn function(&mut self, written: &str) -> FunctionId {
        let (path, name) = written.split_once('!').unwrap_or(("prog", written));
        let module = Module { path: path.to_owned(), is_executable: path == "prog", ..Module::default() };
        let module = self.builder.module(module);
        self.builder.function(Function {
            name: name.to_owned(),
            symbol: name.to_owned(),
            module,
            address: None,
            start: None,
            aliases: Vec::new(),
            calls_are_lower_bound: false,
        })
    }

    fn location(&mut self, written: &str) -> LocationId {
        let function = self.function(written);
        self.builder.location(Location { address: LinkAddr(0), function, line: None, inlined: Vec::new() })
    }
}

/// The first function of that name.
pub fn id(profile: &Profile, name: &str) -> FunctionId {
    FunctionId::new(profile.functions.iter().position(|function| function.name == name).unwrap())
}

/// Equal but for rounding.
pub fn close(left: f64, right: f64) -> bool {
    (left - right).abs() <= 1e-9 * left.abs().max(right.abs()).max(1.0)
}

pub fn seeded() -> Config {
    arbitrary::seeded(128)
}

/// Up to three ranks running a few functions, `f0` and up, so that recursion and cycles are common.
pub fn any_profile() -> impl Strategy<Value = Profile> {
    let name = || (0..7_u8).prop_map(|number| format!("f{number}"));
    let state = prop::sample::select(&State::ALL[..]);
    let sample = (vec(name(), 1..9), state, 0.001..5.0_f64);
    let call = (prop::option::weighted(0.9, name()), name(), 0..1000_u64);
    (any::<bool>(), vec((vec(sample, 1..12), vec(call, 0..6)), 1..4)).prop_map(|(has_stacks, ranks)| {
        let mut sketch =
            if has_stacks { Sketch::new(Origin::Recording, Clock::Wall) } else { Sketch::gmon() };
        for ((samples, calls), rank) in ranks.into_iter().zip(0..) {
            sketch = sketch.rank(rank);
            for (frames, state, seconds) in samples {
                sketch = match has_stacks {
                    true => sketch.sample(&frames.join(";"), state, seconds),
                    false => sketch.time(&frames[0], seconds),
                };
            }
            for (caller, callee, count) in calls {
                sketch = sketch.calls(&caller.unwrap_or_default(), &callee, count);
            }
        }
        sketch.finish()
    })
}
