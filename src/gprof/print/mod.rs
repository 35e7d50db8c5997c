//! The layout of each classic report.

mod counts;
mod flat;
mod graph;
mod index;
mod names;
mod order;
mod page;
mod prose;
mod source;

use std::path::Path;

use self::names::Names;
pub use self::page::Page;
pub use self::source::SourceReader;
use super::options::Ordering;
use super::quirks::Policy;
use super::report::Report;
use super::table::{ObjectMap, Role};
use crate::format::gmon::Gmon;

/// What `-i` says of one file.
pub fn file_info(path: &Path, gmon: &Gmon<'_>, policy: Policy) -> Vec<u8> {
    let mut text = format!("' (version {}) contains:\n", gmon.version.unwrap_or(0));
    for (count, kind) in [
        (gmon.histograms.len(), "histogram"),
        (gmon.arcs.len(), "call-graph"),
        (gmon.block_records, "basic-block count"),
    ] {
        text += &format!("\t{count} {kind} record{}\n", if count == 1 { "" } else { "s" });
    }
    [b"File `", &*policy.text(path.as_os_str().as_encoded_bytes()), text.as_bytes()].concat()
}

impl Report<'_> {
    /// Prints the reports that were asked for. `objects` is the file of `-R`.
    pub fn print(&self, page: &mut Page<'_>, objects: Option<&ObjectMap>, sources: &mut dyn SourceReader) {
        let names = Names::new(self);
        let (reports, graph_first) = (self.reports, self.options.traditional);
        if reports.graph && graph_first {
            graph::print(self, &names, page);
        }
        if reports.flat {
            flat::print(self, &names, page);
        }
        if reports.graph {
            if !graph_first {
                graph::print(self, &names, page);
            }
            index::print(self, &names, page);
        }
        if reports.counts {
            counts::print(self, page);
        }
        if reports.source {
            source::print(self, page, sources);
        }
        match (&self.options.ordering, objects) {
            (Some(Ordering::Functions), _) => order::print_functions(self, page),
            (_, Some(objects)) => order::print_objects(self, objects, page),
            _ => {}
        }
    }

    /// Whether a symbol belongs in a list, given whether the profile has anything for it there.
    fn lists(&self, symbol: usize, is_used: bool) -> bool {
        match self.table.symbols[symbol].role {
            Role::Placeholder => false,
            Role::Incidental => is_used,
            _ => is_used || self.options.show_unused,
        }
    }

    fn has_samples_or_calls(&self, symbol: usize) -> bool {
        self.tally.samples[symbol] != 0.0 || self.figures.graph.calls(symbol) > 0
    }

    /// Starts the line that says how fine the histogram is.
    fn print_granularity(&self, page: &mut Page<'_>) {
        page.text("\ngranularity: each sample hit covers ")
            .integer(self.tally.timing.bytes_per_bin, 0)
            .text(" byte(s)");
    }

    /// Goes on with what one sample is worth.
    fn print_sample_share(&self, page: &mut Page<'_>, total: f64, unit: &[u8]) {
        page.text(" for ").fixed(100.0 / total, 0, 2).text("% of ").fixed(
            total / self.tally.timing.rate,
            0,
            2,
        );
        page.text(" ").text(self.options.policy.text(unit)).text("\n\n");
    }
}
