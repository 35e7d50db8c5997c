//! Shares, times and calls as cells of a table, written the same way in every report.

use anstyle::Style;

use super::page::{DIM, HOT, PLAIN, Page, WARM};
use super::table::{Cell, Column, Need};
use crate::analysis::summary::{Arc, Share};
use crate::profile::{Certainty, Circumstance, FunctionId, Profile};
use crate::report::units;

const HOT_PERCENT: f64 = 20.0;
const WARM_PERCENT: f64 = 5.0;
/// Nearly every program has a trace of kernel time and of waiting for a CPU. From this share of the
/// total on, each is worth a column.
const COLUMN_PERCENT: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Margin,
    CouldBeZero,
    Unknown,
    Untimed,
    OutOfScope,
    Attached,
    Unhooked,
    LowerBound,
    InferredCaller,
    Entries,
    HotPath,
    OnlyChild,
}

impl Mark {
    /// The mark for unknown calls whose advice can be followed for this profile.
    pub fn for_unknown_calls(profile: &Profile) -> Self {
        let cannot_be_patched =
            |it: &Circumstance| matches!(it, Circumstance::Unrecordable | Circumstance::Static);
        if profile.period.is_some() {
            Self::Untimed
        } else if !profile.patched_modules().is_empty() {
            Self::OutOfScope
        } else if profile.runs.iter().any(|run| run.attached_pid.is_some()) {
            Self::Attached
        } else if profile.circumstances().iter().any(cannot_be_patched) {
            Self::Unhooked
        } else {
            Self::Unknown
        }
    }

    pub fn sign(self) -> &'static str {
        match self {
            Self::Margin => "±",
            Self::CouldBeZero => "~",
            Self::Unknown | Self::Untimed | Self::OutOfScope | Self::Attached | Self::Unhooked => "?",
            Self::LowerBound => "≥",
            Self::InferredCaller => "≈",
            Self::Entries => "▸",
            Self::HotPath => "*",
            Self::OnlyChild => "↳",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Margin => "covers the share's 95% interval, in percentage points",
            Self::CouldBeZero => "too few samples to tell this share from zero",
            Self::Unknown if cfg!(analyzer_only) => {
                "calls unknown: only code built with -pg or a like flag is counted"
            }
            Self::Unknown => "calls unknown: record with --count, and add libraries with --count-in",
            Self::Untimed => "calls unknown: they are counted for the whole run, not for a range of time",
            Self::OutOfScope => "calls unknown: inlined, jumped to, or in a module that --count-in can add",
            Self::Attached => "calls unknown: they cannot be counted in a process that is already running",
            Self::Unhooked => "calls unknown: this program counts only code built with -pg",
            Self::LowerBound => "a lower bound: inlined calls, or those from uncounted code, may be missing",
            Self::InferredCaller => "the caller is inferred: a tail jump through a pointer leaves no trace",
            Self::Entries => "calls to the function; other counts are of calls made from that line",
            Self::HotPath => "the hot path",
            Self::OnlyChild => "the one branch shown under the row above",
        }
    }
}

pub fn heat(share: &Share) -> Style {
    match share.percent {
        _ if share.could_be_zero => DIM,
        HOT_PERCENT.. => HOT,
        WARM_PERCENT.. => WARM,
        _ => PLAIN,
    }
}

/// The columns for `Page::share`, under one title. `need` applies to all but the percentage.
pub fn share_columns(title: &'static str, need: Need) -> Vec<Column> {
    let column = |heading, need| Column { title, need, ..Column::new(heading) };
    vec![column("%", Need::Always), column("±", need.max(Need::High)), column("time", need)]
}

impl Page<'_> {
    /// The title of total times, which says if they are not measured.
    pub fn total_title(&self) -> &'static str {
        if self.summary.estimated { "estimated" } else { "total" }
    }

    /// A percentage, its margin and its time.
    pub fn share(&self, share: &Share, style: Style) -> Vec<Cell> {
        let style = if share.could_be_zero { DIM } else { style };
        let time = Cell::new(self.time(share.seconds), if share.could_be_zero { DIM } else { PLAIN });
        vec![Cell::new(self.percent(share), style), Cell::new(self.margin(share), DIM), time]
    }

    /// As `share`, but blank if there is no time, or it is unknown.
    pub fn share_if_any(&self, share: Option<Share>, style: Style) -> Vec<Cell> {
        match share.filter(|share| share.seconds > 0.0) {
            Some(share) => self.share(&share, style),
            None => vec![Cell::default(); 3],
        }
    }

    /// "12.3% ±1.2, 450ms"
    pub fn share_in_words(&self, share: &Share) -> String {
        let percent = format!("{}% {}", self.percent(share), self.margin(share));
        format!("{}, {}", percent.trim_end(), self.time(share.seconds))
    }

    fn percent(&self, share: &Share) -> String {
        let doubt =
            if share.could_be_zero && share.seconds > 0.0 { self.mark(Mark::CouldBeZero) } else { "" };
        format!("{doubt}{}", units::percent(share.percent))
    }

    fn margin(&self, share: &Share) -> String {
        let interval = share.interval.filter(|_| self.summary.total_seconds > 0.0);
        interval.map_or_else(String::new, |interval| {
            self.mark(Mark::Margin);
            units::margin(share.percent, interval)
        })
    }

    pub fn time_cell(&self, seconds: f64) -> Cell {
        Cell::new(self.time(seconds), if seconds > 0.0 { PLAIN } else { DIM })
    }

    /// The part of a share that was in the kernel; blank if the profile has too little, or cannot tell.
    pub fn kernel_cell(&self, share: &Share) -> Cell {
        self.part_cell(share.kernel_seconds, self.summary.kernel_seconds)
    }

    /// The same for waiting for a CPU.
    pub fn ready_cell(&self, share: &Share) -> Cell {
        self.part_cell(share.ready_seconds, self.summary.ready_seconds)
    }

    fn part_cell(&self, part: Option<f64>, whole: Option<f64>) -> Cell {
        let is_material = whole.is_some_and(|seconds| self.summary.percent(seconds) >= COLUMN_PERCENT);
        part.filter(|_| is_material).map_or_else(Cell::default, |seconds| self.time_cell(seconds))
    }

    /// Calls to `callee`, from everywhere or from an unknown caller.
    pub fn calls(&self, calls: Option<u64>, callee: FunctionId) -> Cell {
        let Some(calls) = calls else { return Cell::new(self.mark(self.unknown_calls), DIM) };
        let bound = if self.profile[callee].calls_are_lower_bound { self.mark(Mark::LowerBound) } else { "" };
        Cell::new(format!("{bound}{}", units::count(calls)), PLAIN)
    }

    pub fn calls_along(&self, arc: &Arc) -> Cell {
        let Some(calls) = arc.calls else { return Cell::new(self.mark(self.unknown_calls), DIM) };
        let doubt = match arc.certainty {
            Certainty::Exact => "",
            Certainty::LowerBound => self.mark(Mark::LowerBound),
            Certainty::InferredCaller => self.mark(Mark::InferredCaller),
        };
        Cell::new(format!("{doubt}{}", units::count(calls)), PLAIN)
    }

    /// Blank where there are no calls to divide by, or no samples to tell the time.
    pub fn per_call(&self, id: FunctionId, share: &Share) -> Cell {
        let Some(seconds) = self.summary[id].per_call(share.seconds).filter(|&seconds| seconds > 0.0) else {
            return Cell::default();
        };
        let bound = if self.profile[id].calls_are_lower_bound { "≤" } else { "" };
        Cell::new(format!("{bound}{}", self.time(seconds)), if share.could_be_zero { DIM } else { PLAIN })
    }
}

/// A count that is left out, not marked, where nothing was counted.
pub fn count_if_any(count: Option<u64>) -> Cell {
    Cell::new(count.map(units::count).unwrap_or_default(), PLAIN)
}
