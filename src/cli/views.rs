//! The flags that choose what `report` shows, and how much of it.

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};

use crate::analysis::groups::Grouping;
use crate::analysis::tree::Direction;
use crate::profile::FunctionId;
use crate::report::text::{self, Options, Order};
use crate::report::view::Views;

const DEFAULT_MIN_PERCENT: f64 = 1.0;
const DEFAULT_DRAWN_FUNCTIONS: usize = 60;

#[derive(Args)]
#[command(next_help_heading = "Views (text and JSON)")]
pub struct ViewFlags {
    /// Show the call tree from the roots down, with the hot path marked
    #[arg(long)]
    top_down: bool,

    /// Show each function's self time, divided among the paths that led to it
    #[arg(long)]
    bottom_up: bool,

    /// Rank source lines
    #[arg(long)]
    lines: bool,

    /// Divide the time by thread, thread-name, process, process-name, rank, module or file
    #[arg(long, value_enum, value_name = "GROUP", hide_possible_values = true)]
    by: Option<By>,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Thread,
    ThreadName,
    Process,
    ProcessName,
    Rank,
    Module,
    File,
}

impl ViewFlags {
    pub fn views(&self, focus: Vec<FunctionId>) -> Views {
        let trees = [(self.top_down, Direction::TopDown), (self.bottom_up, Direction::BottomUp)];
        Views {
            focus,
            grouping: self.by.map(|by| match by {
                By::Thread => Grouping::Thread,
                By::ThreadName => Grouping::ThreadName,
                By::Process => Grouping::Process,
                By::ProcessName => Grouping::ProcessName,
                By::Rank => Grouping::Rank,
                By::Module => Grouping::Module,
                By::File => Grouping::File,
            }),
            trees: trees.into_iter().filter_map(|(wanted, direction)| wanted.then_some(direction)).collect(),
            lines: self.lines,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Layout (text; --top and --all also for dot)")]
pub struct LayoutFlags {
    /// Show this many rows of each table [default: 20], or functions of a graph [default: 60]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=u64::from(u32::MAX)))]
    top: Option<usize>,

    /// Show every row, start-up frames too
    #[arg(long, conflicts_with = "top")]
    all: bool,

    /// Sort the flat profile and the lines by this column
    #[arg(long, value_enum, value_name = "COLUMN", default_value = "self")]
    sort: Sort,

    /// Leave paths with a smaller share out of trees [default: 1]
    #[arg(long, value_name = "P", value_parser = percentage)]
    min_percent: Option<f64>,

    /// Let names run past the terminal's width, so that none is shortened
    #[arg(long)]
    full_names: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
    #[value(name = "self")]
    Own,
    Total,
    Calls,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give a number from 0 to 100")
}

impl LayoutFlags {
    pub fn drawn_functions(&self) -> usize {
        if self.all { usize::MAX } else { self.top.unwrap_or(DEFAULT_DRAWN_FUNCTIONS) }
    }

    pub fn options(&self, width: usize) -> Options {
        Options {
            width,
            rows: (!self.all).then_some(self.top.unwrap_or(text::DEFAULT_ROWS)),
            order: match self.sort {
                Sort::Own => Order::Own,
                Sort::Total => Order::Total,
                Sort::Calls => Order::Calls,
            },
            min_percent: self.min_percent.unwrap_or(if self.all { 0.0 } else { DEFAULT_MIN_PERCENT }),
            full_names: self.full_names,
        }
    }
}
