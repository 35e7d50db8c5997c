//! Pure computations on a profile: totals, the call graph, statistics, comparison and diagnosis.

pub mod diagnose;
pub mod stats;
