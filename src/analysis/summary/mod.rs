//! The figures for each function and each arc, which every report reads.

mod arcs;
mod share;
#[cfg(test)]
mod tests;

pub use arcs::Arc;
pub use share::{Share, Shares};

use super::callgraph::{self, CallGraph};
use crate::profile::{FunctionId, Profile, State};

#[derive(Clone, Debug)]
pub struct Summary {
    /// Whether totals and arcs' times come from call counts, as gprof finds them, and not from stacks.
    pub estimated: bool,
    /// All sampled time but the overhead: what every percentage is of.
    pub total_seconds: f64,
    /// The part of `total_seconds` spent blocked or ready without a CPU.
    pub waiting_seconds: f64,
    /// The part of running that was in the kernel, and the part of waiting that was for a CPU; `None` if
    /// the profile cannot tell.
    pub kernel_seconds: Option<f64>,
    pub ready_seconds: Option<f64>,
    /// Time in the counting hooks.
    pub overhead_seconds: f64,
    /// The observations behind `total_seconds`.
    pub samples: f64,
    /// Repetitions of the work. The ranks of one job are one.
    pub runs: usize,
    /// One row for each of the profile's functions, in its order: `summary[id]` gives the row.
    pub functions: Vec<FunctionSummary>,
    /// One row for each pair of functions that was counted or sampled, by caller and then callee.
    pub arcs: Vec<Arc>,
    /// The members of each group of two or more functions that call each other.
    pub cycles: Vec<Vec<FunctionId>>,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionSummary {
    /// Time in the function's own code.
    pub own: Share,
    /// Time with the function anywhere on the stack. A sample counts once, however deep the recursion.
    pub total: Share,
    /// Time in the hook that counts its calls.
    pub overhead_seconds: f64,
    /// Every entry, recursive ones too; `None` if no call to it was counted.
    pub calls: Option<u64>,
    /// The part of `calls` whose caller is unknown, and so is in no arc.
    pub unknown_caller_calls: u64,
    /// An index into `Summary::cycles`.
    pub cycle: Option<usize>,
    /// Indices into `Summary::arcs`, heaviest first.
    pub callers: Vec<usize>,
    pub callees: Vec<usize>,
}

impl FunctionSummary {
    /// Whether the profile says anything about the function.
    pub fn is_active(&self) -> bool {
        self.total.seconds > 0.0
            || self.overhead_seconds > 0.0
            || self.calls.is_some()
            || !self.callers.is_empty()
            || !self.callees.is_empty()
    }

    /// `seconds` for each call; `None` if the calls are unknown.
    pub fn per_call(&self, seconds: f64) -> Option<f64> {
        self.calls.filter(|&calls| calls > 0).map(|calls| seconds / calls as f64)
    }
}

impl std::ops::Index<FunctionId> for Summary {
    type Output = FunctionSummary;

    fn index(&self, id: FunctionId) -> &FunctionSummary {
        &self.functions[id.index()]
    }
}

impl Summary {
    pub fn of(profile: &Profile) -> Self {
        let shares = Shares::new(profile);
        let whole = shares.whole();
        let mut summary = Self {
            estimated: !profile.has_stacks(),
            total_seconds: whole.seconds,
            waiting_seconds: whole.waiting_seconds,
            kernel_seconds: profile.tells_kernel_time().then_some(whole.kernel_seconds),
            ready_seconds: profile.tells_ready_time().then_some(whole.ready_seconds),
            overhead_seconds: 0.0,
            samples: whole.samples,
            runs: shares.runs(),
            functions: function_times(profile, &shares),
            arcs: arcs::of(profile, &shares),
            cycles: Vec::new(),
        };
        summary.add_overhead(profile);
        summary.add_calls(profile);
        summary.add_call_graph();
        summary.link_arcs();
        summary
    }

    /// The active functions, by self time, then total time, then calls.
    pub fn ranked(&self, profile: &Profile) -> Vec<FunctionId> {
        let all = (0..self.functions.len()).map(FunctionId::new);
        let mut active: Vec<FunctionId> = all.filter(|&id| self[id].is_active()).collect();
        active.sort_by(|&a, &b| {
            (self[b].own.seconds.total_cmp(&self[a].own.seconds))
                .then(self[b].total.seconds.total_cmp(&self[a].total.seconds))
                .then(self[b].calls.cmp(&self[a].calls))
                .then_with(|| profile[a].name.cmp(&profile[b].name))
        });
        active
    }

    /// `seconds` as a percentage of the total.
    pub fn percent(&self, seconds: f64) -> f64 {
        if self.total_seconds > 0.0 { 100.0 * (seconds / self.total_seconds).min(1.0) } else { 0.0 }
    }

    /// A share that no samples measure, and so has no interval.
    pub fn estimate(&self, seconds: f64) -> Share {
        // Rounding in a long sum must not carry a part past the whole.
        let seconds = seconds.min(self.total_seconds);
        Share { seconds, percent: self.percent(seconds), ..Share::default() }
    }

    fn add_overhead(&mut self, profile: &Profile) {
        for sample in profile.samples.iter().filter(|sample| sample.state == State::Overhead) {
            self.functions[profile.function_of(sample.stack).index()].overhead_seconds += sample.seconds;
            self.overhead_seconds += sample.seconds;
        }
    }

    fn add_calls(&mut self, profile: &Profile) {
        for call in &profile.calls {
            let callee = &mut self.functions[call.callee.index()];
            callee.calls = Some(callee.calls.unwrap_or(0).saturating_add(call.count));
            if call.site.is_none() {
                callee.unknown_caller_calls = callee.unknown_caller_calls.saturating_add(call.count);
            }
        }
    }

    fn add_call_graph(&mut self) {
        // Unknown callers are one more node, so that the known ones are not charged for their calls.
        let unknown = self.functions.len();
        let known = self.arcs.iter().map(|arc| callgraph::Arc {
            caller: arc.caller.index(),
            callee: arc.callee.index(),
            count: arc.calls.unwrap_or(0),
        });
        let others = (self.functions.iter().enumerate())
            .map(|(callee, row)| callgraph::Arc { caller: unknown, callee, count: row.unknown_caller_calls })
            .filter(|arc| arc.count > 0);
        let graph = CallGraph::new(unknown + 1, known.chain(others).collect());
        let ids = |members: &Vec<usize>| members.iter().copied().map(FunctionId::new).collect();
        self.cycles = graph.cycles().iter().map(ids).collect();
        for (node, row) in self.functions.iter_mut().enumerate() {
            row.cycle = graph.cycle_of(node);
        }
        if self.estimated {
            self.estimate_totals(&graph);
        }
    }

    fn estimate_totals(&mut self, graph: &CallGraph) {
        let own: Vec<f64> = self.functions.iter().map(|row| row.own.seconds).chain([0.0]).collect();
        let times = graph.propagate(&own);
        for (node, (own, children)) in
            own.into_iter().zip(times.children).enumerate().take(self.functions.len())
        {
            self.functions[node].total = self.estimate(own + children);
        }
        for (at, (own, children)) in times.arcs.into_iter().enumerate().take(self.arcs.len()) {
            self.arcs[at].total = self.estimate(own + children);
        }
    }

    fn link_arcs(&mut self) {
        let mut order: Vec<usize> = (0..self.arcs.len()).collect();
        order.sort_by(|&a, &b| {
            let (a, b) = (&self.arcs[a], &self.arcs[b]);
            b.total.seconds.total_cmp(&a.total.seconds).then(b.calls.cmp(&a.calls))
        });
        for at in order {
            self.functions[self.arcs[at].caller.index()].callees.push(at);
            self.functions[self.arcs[at].callee.index()].callers.push(at);
        }
    }
}

fn function_times(profile: &Profile, shares: &Shares) -> Vec<FunctionSummary> {
    let function = |stack| Some(profile.function_of(stack).index());
    let own = shares.own(profile.functions.len(), |sample| function(sample.stack));
    let total = shares.total(profile.functions.len(), function);
    own.into_iter()
        .zip(total)
        .map(|(own, total)| FunctionSummary { own, total, ..Default::default() })
        .collect()
}
