//! Pure computations on a profile: totals, the call graph, statistics, comparison and diagnosis.

pub mod callgraph;
pub mod compare;
pub mod diagnose;
pub mod filter;
pub mod groups;
pub mod lines;
pub mod ranks;
pub mod sampling;
pub mod stats;
pub mod summary;
pub mod tree;
