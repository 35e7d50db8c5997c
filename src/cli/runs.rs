//! The runs that `record` has made so far, kept within the recorder's memory.

use crate::error::{Error, Result};
use crate::profile::Profile;
use crate::profile::coarsen::{Budget, Coarsener, Loss};
use crate::profile::merge::Merger;

pub struct Runs {
    budget: Budget,
    /// The first may be the sum of many.
    profiles: Vec<Profile>,
    /// Their stacks and rows, and the number at which they are next summed.
    rows: usize,
    limit: usize,
    coarsener: Coarsener,
}

impl Runs {
    pub fn new(budget: Budget) -> Self {
        Self { budget, profiles: Vec::new(), rows: 0, limit: budget.rows(), coarsener: Coarsener::default() }
    }

    pub fn add(&mut self, run: Profile) -> Result<()> {
        self.rows += run.rows() + run.locations.len() + run.calls.len();
        self.profiles.push(run);
        if self.rows > self.limit { self.sum().map(drop) } else { Ok(()) }
    }

    /// Whether what cannot be coarsened, each run's own rows of samples, leaves no room for more runs.
    pub fn is_full(&self) -> bool {
        /// These rows are in no index, so they take far less than a budget allows for.
        const CHEAPER_BY: usize = 3;
        self.profiles.first().is_some_and(|sum| sum.samples.len() > CHEAPER_BY * self.budget.rows())
    }

    /// `None` before the first run.
    pub fn sum(&mut self) -> Result<Option<&Profile>> {
        if let [first, _, ..] = &self.profiles[..] {
            let mut merger = Merger::new(first.origin, first.clock);
            self.profiles.drain(..).try_for_each(|run| merger.add(run)).map_err(Error::new)?;
            let mut sum = merger.finish();
            if sum.stacks.len() > self.budget.rows() / 2 {
                let room = self.budget.rows() / 4 + sum.samples.len();
                self.coarsener.shrink_profile(&mut sum, room);
            }
            self.rows = sum.rows();
            self.limit = self.rows + self.budget.rows() / 2;
            self.profiles.push(sum);
        }
        Ok(self.profiles.first())
    }

    pub fn finish(mut self) -> Result<Option<Profile>> {
        self.sum()?;
        let mut sum = self.profiles.pop();
        if let Some((sum, finding)) = sum.as_mut().zip(self.coarsener.finding(self.budget)) {
            // A report shows the first finding of each code, which must be the one that admits to most.
            let at = if self.coarsener.loss > Loss::RecursionDepth { 0 } else { sum.runs.len() - 1 };
            let notes = &mut sum.runs[at].notes;
            notes.insert(if at == 0 { 0 } else { notes.len() }, finding);
        }
        Ok(sum)
    }
}
