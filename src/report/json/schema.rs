//! The keys of the report. docs/json.md describes every one, and none is ever removed.

use std::cell::RefCell;

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use crate::analysis::ranks::Spread;
use crate::analysis::summary::Share;
use crate::report::findings::Diagnostic;

#[derive(Serialize)]
pub struct Report<'a> {
    pub schema: u32,
    pub clock: &'a str,
    pub unit: &'a str,
    pub estimated: bool,
    pub total_seconds: f64,
    pub running_seconds: f64,
    pub waiting_seconds: f64,
    pub kernel_seconds: Option<f64>,
    pub ready_seconds: Option<f64>,
    pub overhead_seconds: f64,
    pub unsampled_seconds: f64,
    pub unfiltered_seconds: f64,
    pub filters: &'a [String],
    pub samples: u64,
    pub lost_samples: u64,
    pub rate_hz: Option<f64>,
    pub runs: usize,
    pub ranks: Option<usize>,
    pub total_over_ranks: Option<OverRanks>,
    pub counted_modules: Vec<&'a str>,
    pub executions: Vec<Execution<'a>>,
    pub functions: List<'a, Function<'a>>,
    pub arcs: List<'a, Arc<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub focus: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<List<'a, Group<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_down: Option<List<'a, Node<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bottom_up: Option<List<'a, Node<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<List<'a, Line<'a>>>,
    pub diagnostics: Vec<Diagnostic<'a>>,
}

#[derive(Serialize)]
pub struct Execution<'a> {
    pub command: &'a [String],
    pub host: Option<&'a str>,
    pub rank: Option<u32>,
    pub started: Option<u64>,
    pub wall_seconds: Option<f64>,
    pub cpu_seconds: Option<f64>,
    pub timer_rate_hz: Option<f64>,
    pub exit_status: Option<i32>,
    pub signal: Option<i32>,
    pub attached_pid: Option<u32>,
    pub recorded_whole: bool,
    pub recorded: Option<Vec<[f64; 2]>>,
}

#[derive(Serialize)]
pub struct Function<'a> {
    pub name: &'a str,
    pub symbol: &'a str,
    pub aliases: &'a [String],
    pub module: &'a str,
    pub module_path: &'a str,
    #[serde(flatten)]
    pub place: Place<'a>,
    #[serde(flatten)]
    pub own: Figures,
    #[serde(flatten)]
    pub total: Figures,
    pub calls: Option<u64>,
    pub calls_are_lower_bound: bool,
    pub overhead_seconds: f64,
    pub cycle: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub self_over_ranks: Option<OverRanks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_over_ranks: Option<OverRanks>,
}

#[derive(Serialize)]
pub struct Arc<'a> {
    pub caller: &'a str,
    pub callee: &'a str,
    pub caller_index: usize,
    pub callee_index: usize,
    pub calls: Option<u64>,
    pub calls_are_lower_bound: bool,
    pub caller_is_inferred: bool,
    #[serde(flatten)]
    pub total: Figures,
}

#[derive(Serialize)]
pub struct Group<'a> {
    pub kind: &'a str,
    pub name: Option<&'a str>,
    pub module: Option<&'a str>,
    pub rank: Option<u32>,
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    pub arguments: Option<Vec<&'a str>>,
    pub threads: Option<usize>,
    #[serde(flatten)]
    pub own: Figures,
    #[serde(flatten)]
    pub total: Figures,
    pub calls: Option<u64>,
    pub calls_are_lower_bound: bool,
    pub functions: Vec<Member<'a>>,
}

#[derive(Serialize)]
pub struct Member<'a> {
    #[serde(flatten)]
    pub function: Reference<'a>,
    #[serde(flatten)]
    pub own: Figures,
}

#[derive(Serialize)]
pub struct Node<'a> {
    #[serde(flatten)]
    pub function: Reference<'a>,
    pub parent: Option<usize>,
    pub hot: bool,
    #[serde(flatten)]
    pub own: Option<Figures>,
    #[serde(flatten)]
    pub total: Figures,
}

#[derive(Serialize)]
pub struct Line<'a> {
    #[serde(flatten)]
    pub place: Place<'a>,
    #[serde(flatten)]
    pub function: Reference<'a>,
    #[serde(flatten)]
    pub own: Figures,
    #[serde(flatten)]
    pub total: Figures,
    pub calls: Option<u64>,
}

#[derive(Serialize)]
pub struct Reference<'a> {
    pub function: &'a str,
    pub function_index: usize,
}

#[derive(Serialize)]
pub struct Place<'a> {
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

#[derive(Serialize)]
pub struct OverRanks {
    pub min_seconds: f64,
    pub mean_seconds: f64,
    pub max_seconds: f64,
    pub max_rank: u32,
}

impl From<Spread> for OverRanks {
    fn from(spread: Spread) -> Self {
        Self {
            min_seconds: spread.min,
            mean_seconds: spread.mean,
            max_seconds: spread.max,
            max_rank: spread.max_rank,
        }
    }
}

/// A share under its keys. All are null if the share is unknown.
pub struct Figures(&'static [&'static str; 9], Option<Share>);

macro_rules! keys {
    ($prefix:literal) => {
        &[
            concat!($prefix, "_seconds"),
            concat!($prefix, "_percent"),
            concat!($prefix, "_percent_interval"),
            concat!($prefix, "_could_be_zero"),
            concat!($prefix, "_samples"),
            concat!($prefix, "_running_seconds"),
            concat!($prefix, "_waiting_seconds"),
            concat!($prefix, "_kernel_seconds"),
            concat!($prefix, "_ready_seconds"),
        ]
    };
}

pub fn own(share: Share) -> Figures {
    Figures(keys!("self"), Some(share))
}

pub fn total(share: impl Into<Option<Share>>) -> Figures {
    Figures(keys!("total"), share.into())
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(
            [seconds, percent, interval, could_be_zero, samples, running, waiting, kernel, ready],
            share,
        ) = *self;
        let measured = share.filter(|share| share.interval.is_some());
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(seconds, &share.map(|share| share.seconds))?;
        map.serialize_entry(percent, &share.map(|share| share.percent))?;
        map.serialize_entry(interval, &share.and_then(|share| share.interval))?;
        map.serialize_entry(could_be_zero, &measured.map(|share| share.could_be_zero))?;
        map.serialize_entry(samples, &measured.map(|share| share.samples))?;
        map.serialize_entry(running, &share.map(|share| share.running_seconds()))?;
        map.serialize_entry(waiting, &share.map(|share| share.waiting_seconds))?;
        map.serialize_entry(kernel, &share.and_then(|share| share.kernel_seconds))?;
        map.serialize_entry(ready, &share.and_then(|share| share.ready_seconds))?;
        map.end()
    }
}

/// Rows that are made as they are written, so that no table is held whole. It can be written once.
pub struct List<'a, Row>(RefCell<Box<dyn Iterator<Item = Row> + 'a>>);

impl<'a, Row> List<'a, Row> {
    pub fn of(rows: impl Iterator<Item = Row> + 'a) -> Self {
        Self(RefCell::new(Box::new(rows)))
    }
}

impl<Row: Serialize> Serialize for List<'_, Row> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}
