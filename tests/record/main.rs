//! `arcprof record` on real programs.

#![cfg(not(analyzer_only))]

#[path = "../support/mod.rs"]
mod support;

mod attach;
mod c_library;
mod clusters;
mod counting;
mod failures;
mod floors;
mod foreign;
mod generated;
mod harness;
mod kernels;
mod left_alone;
mod libraries;
mod limits;
mod phases;
mod repeats;
mod runtime;
mod shell;
mod signals;
mod stress;
mod transparency;
mod truth;
