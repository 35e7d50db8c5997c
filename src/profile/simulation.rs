//! Profiles of imaginary programs whose true times are known, for seeded tests of the estimators.

use super::*;

/// The seconds between samples.
pub const TICK: f64 = 0.004;

/// SplitMix64. Tests that count successes need the very same numbers for ever, which a library's
/// generator does not promise.
pub struct Random(pub u64);

impl Random {
    pub fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (((mixed ^ mixed >> 31) >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    pub fn normal(&mut self) -> f64 {
        distrs::Normal::ppf(self.uniform(), 0.0, 1.0)
    }
}

/// An executable whose function number `n` has `FunctionId(n)`.
pub struct Program {
    builder: Builder,
}

impl Program {
    pub fn new(functions: &[&str]) -> Self {
        let mut builder = Builder::new(Origin::Recording, Clock::Cpu);
        let module =
            Module { path: "/opt/prog".into(), is_executable: true, instrumented: true, ..Module::default() };
        let module = builder.module(module);
        for (address, &name) in (0..).map(LinkAddr).zip(functions) {
            let function = builder.function(Function {
                name: name.into(),
                symbol: name.into(),
                module,
                address: Some(address),
                start: None,
                aliases: Vec::new(),
                calls_are_lower_bound: false,
            });
            builder.location(Location { address, function, line: None, inlined: Vec::new() });
        }
        Self { builder }
    }

    /// Starts a run, and gives its one thread.
    pub fn run(&mut self, rank: Option<u32>) -> ThreadId {
        let run = self.builder.run(Run { rank, ..Run::default() });
        let process = self.builder.process(Process {
            run,
            pid: 1,
            name: "prog".into(),
            executable: Some(ModuleId(0)),
            arguments: Arguments::default(),
        });
        self.builder.thread(Thread { process, tid: 1, name: "prog".into() })
    }

    /// `frames` are the numbers of functions, outermost first.
    pub fn sample(&mut self, thread: ThreadId, frames: &[u32], count: f64, seconds: f64) {
        let stack = frames.iter().fold(None, |parent, &at| Some(self.builder.stack(parent, LocationId(at))));
        self.builder.sample(Sample {
            thread,
            stack: stack.unwrap(),
            state: State::Running,
            cut: false,
            count,
            seconds,
        });
    }

    pub fn calls(&mut self, thread: ThreadId, callee: u32, count: u64) {
        self.builder.call(Call {
            thread,
            site: None,
            callee: FunctionId(callee),
            count,
            certainty: super::Certainty::Exact,
        });
    }

    /// Samples a thread on which the functions truly take `seconds`, finely interleaved.
    pub fn spend(&mut self, thread: ThreadId, seconds: &[f64], tick: f64, random: &mut Random) {
        let total: f64 = seconds.iter().sum();
        let ticks = (total / tick).round();
        let mut hits = vec![0.0; seconds.len()];
        for _ in 0..ticks as usize {
            let mut left = random.uniform() * total;
            let holds = |part: &f64| {
                left -= part;
                left < 0.0
            };
            hits[seconds.iter().position(holds).unwrap_or(0)] += 1.0;
        }
        for (function, count) in (0..).zip(hits).filter(|&(_, count)| count > 0.0) {
            self.sample(thread, &[function], count, count * total / ticks);
        }
    }

    pub fn finish(self) -> Profile {
        self.builder.finish()
    }
}
