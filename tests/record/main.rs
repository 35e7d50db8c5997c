//! `arcprof record` on real programs.

#![cfg(can_record)]

#[path = "../support/mod.rs"]
mod support;

mod harness;
mod truth;
