//! Passing each function's time on to its callers, as if all its calls cost the same.

use super::CallGraph;

/// Estimated times, in the unit of the samples given. Each is already multiplied by its weight.
pub struct Times {
    /// By node and cycle: time in its own code.
    pub own: Vec<f64>,
    /// By node and cycle: time in what it calls outside its unit.
    pub children: Vec<f64>,
    /// By node and cycle: `children` without the weight.
    pub below: Vec<f64>,
    /// By arc: its share of the callee's unit's own time, and of that unit's children's. Both are 0
    /// for an arc within a unit.
    pub arcs: Vec<(f64, f64)>,
}

impl CallGraph {
    /// Estimates inclusive times from the samples of each node.
    pub fn propagate(&self, samples: &[f64]) -> Times {
        self.propagate_weighted(samples, &vec![1.0; self.size()])
    }

    /// For each node and cycle, the fraction of its time that counts. A unit inherits the mean weight
    /// of its calls, or 0 without any; `adjust(node, inherited)` then decides for each of its nodes.
    pub fn weights(&self, adjust: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        let mut weights = vec![0.0; self.size()];
        for unit in self.top_down() {
            let mut inherited = 0.0;
            if self.calls[unit] > 0 {
                for arc in self.entries(unit) {
                    inherited += weights[arc.caller] * (arc.count as f64 / self.calls[unit] as f64);
                }
            }
            weights[unit] = inherited;
            for &member in self.members(unit) {
                weights[member] = adjust(member, inherited);
            }
        }
        weights
    }

    /// Like `propagate`, but nothing passes through a node of weight 0.
    pub fn propagate_weighted(&self, samples: &[f64], weights: &[f64]) -> Times {
        let mut samples = samples.to_vec();
        for members in &self.cycles {
            let counted = members.iter().filter(|&&member| weights[member] != 0.0);
            samples.push(counted.fold(0.0, |sum, &member| sum + samples[member]));
        }
        let mut times = Times {
            own: std::iter::zip(&samples, weights).map(|(samples, weight)| samples * weight).collect(),
            children: vec![0.0; self.size()],
            below: vec![0.0; self.size()],
            arcs: vec![(0.0, 0.0); self.arcs.len()],
        };
        let mut callers = Vec::new();
        for &unit in &self.bottom_up {
            callers.clear();
            callers.extend(self.members(unit).iter().filter(|&&member| weights[member] != 0.0));
            callers.sort_unstable();
            for &caller in &callers {
                self.collect(caller, &samples, weights, &mut times);
            }
        }
        times
    }

    /// Gives `caller`, and its cycle, their share of each callee's time.
    fn collect(&self, caller: usize, samples: &[f64], weights: &[f64], times: &mut Times) {
        let (unit, weight) = (self.units[caller], weights[caller]);
        for index in self.arcs_from(caller).rev() {
            let arc = self.arcs[index];
            let callee = self.units[arc.callee];
            if arc.count == 0 || callee == unit || weights[arc.callee] == 0.0 {
                continue;
            }
            let fraction = arc.count as f64 / self.calls[callee] as f64;
            let (own, below) = (samples[callee] * fraction, times.below[callee] * fraction);
            times.arcs[index] = (own * weight, below * weight);
            for receiver in std::iter::once(caller).chain((unit != caller).then_some(unit)) {
                times.below[receiver] += own + below;
                times.children[receiver] += weight * (own + below);
            }
        }
    }
}
