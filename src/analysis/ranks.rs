//! How evenly the ranks of a parallel job share each function's time.

use super::stats::{Sums, Trials};
use crate::profile::Profile;

/// A time over all ranks. A rank that has none of it counts as 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    pub min: f64,
    pub mean: f64,
    pub max: f64,
    /// The lowest rank that has `max`.
    pub max_rank: u32,
}

#[derive(Clone, Debug)]
pub struct Balance {
    /// In rising order.
    pub ranks: Vec<u32>,
    pub whole: Spread,
    /// By function.
    pub own: Vec<Spread>,
    /// By function; `None` for gmon files, whose totals are only estimated for the sum.
    pub total: Option<Vec<Spread>>,
}

impl Balance {
    /// `None` unless the profile has two ranks or more. Runs that have no rank are left out.
    pub fn of(profile: &Profile) -> Option<Self> {
        let mut ranks: Vec<u32> = profile.runs.iter().filter_map(|run| run.rank).collect();
        ranks.sort_unstable();
        ranks.dedup();
        if ranks.len() < 2 {
            return None;
        }
        let parts = Trials::split(profile, ranks.len(), |run| ranks.binary_search(&profile[run].rank?).ok());
        let spreads = |rows: Vec<Sums>| rows.iter().map(|sums| Spread::of(sums, &ranks)).collect::<Vec<_>>();
        let function = |stack| Some(profile.function_of(stack).index());
        let count = profile.functions.len();
        Some(Self {
            whole: spreads(parts.own(1, |_| Some(0)))[0],
            own: spreads(parts.own(count, |sample| function(sample.stack))),
            total: profile.has_stacks().then(|| spreads(parts.inclusive(count, function))),
            ranks,
        })
    }
}

impl Spread {
    fn of(sums: &Sums, ranks: &[u32]) -> Self {
        let extremes = sums.extremes;
        Self {
            min: if extremes.trials < ranks.len() { 0.0 } else { extremes.least },
            mean: sums.all.seconds / ranks.len() as f64,
            max: extremes.most,
            max_rank: ranks[extremes.most_in],
        }
    }
}
