//! Every point at which GNU gprof gives a wrong answer, and `--gnu-exact` gives the same one.
//!
//! The rest of the reports ask the `Policy` and never test which one it is. Each method says what
//! GNU gprof does; the other branch is the right answer.

mod implied_file;
mod lines;
mod selection;
pub(super) mod static_arcs;
mod symbols;

use std::borrow::Cow;
use std::ops::Range;

use object::Architecture;

pub(super) use self::lines::Locator;
use super::options::Options;
use super::table::{Symbol, Table};
use super::tally::Tally;
use crate::format::gmon::{self, Bin, Decoder, Dialect, Format, Gmon, Sum};
use crate::report::{names, source};
use crate::symbols::Image;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Correct,
    GnuExact,
}

use Policy::{Correct, GnuExact};

/// Reading profiles.
impl Policy {
    /// GNU neither relocates a profile nor checks that it is the executable's, and takes all bins to
    /// be evenly spaced. It also takes the padding after a 64-bit MinGW count for its upper half.
    pub(super) fn decoder(self, image: &Image, format: Format) -> Decoder<'_> {
        match self {
            Correct => Decoder::fitting(image, format),
            GnuExact => Decoder::literal(Dialect { has_narrow_counts: false, ..Dialect::of(image) }, format),
        }
    }

    /// GNU sums tagged histograms as if all had the first one's rate.
    pub(super) fn adjust_rates(self, gmon: &mut Gmon<'_>, sum: &Sum) {
        let first = sum
            .histograms
            .first()
            .map(|first| first.rate)
            .or(gmon.histograms.first().map(|first| first.rate));
        if let (GnuExact, Some(rate), Some(_)) = (self, first, gmon.version) {
            gmon.histograms.iter_mut().for_each(|histogram| histogram.rate = rate);
        }
    }

    /// The rate when there is no histogram. GNU's is 0, which makes every time "-nan".
    pub(super) fn rate_without_samples(self) -> f64 {
        if self == GnuExact { 0.0 } else { 1.0 }
    }

    /// GNU divides by a rate of 0.
    pub(super) fn accepts_zero_rate(self) -> bool {
        self == GnuExact
    }

    /// Calls `credit(symbol, samples)` for each share of a bin, and returns the samples that are left.
    /// GNU divides by the mean width of a bin, so the shares need not add up, and it skips the last symbol.
    pub(super) fn share_out(
        self,
        bin: &Bin,
        scale: f64,
        symbols: &[Symbol<'_>],
        mut credit: impl FnMut(usize, f64),
    ) -> u64 {
        if self == Correct {
            let is_shared = bin.share_out(symbols, |symbol| symbol.addresses.clone(), credit);
            return if is_shared { 0 } else { bin.count };
        }
        let Range { start: low, end: high } = bin.halfwords;
        let first = symbols.partition_point(|symbol| symbol.address() / 2 <= low).saturating_sub(1);
        for (index, pair) in
            (first..).zip(symbols[first..].windows(2)).take_while(|(_, pair)| pair[0].address() / 2 < high)
        {
            let overlap = high.min(pair[1].address() / 2).saturating_sub(low.max(pair[0].address() / 2));
            if overlap > 0 {
                credit(index, overlap as f64 * bin.count as f64 / scale);
            }
        }
        0
    }

    /// GNU's total is the raw counts less the excluded shares, so it keeps samples that no symbol got,
    /// and rounding errors where everything is excluded.
    pub(super) fn flat_total(self, remainder: f64, samples: &[f64]) -> f64 {
        if self == GnuExact { remainder } else { samples.iter().fold(0.0, |total, samples| total + samples) }
    }

    /// GNU drops the calls from an address that has no symbol.
    pub(super) fn counts_unknown_callers(self) -> bool {
        self == Correct
    }

    /// GNU keeps the counts of ten basic blocks for each symbol.
    pub(super) fn blocks_per_symbol(self) -> usize {
        if self == GnuExact { 10 } else { usize::MAX }
    }

    /// The sum to write. GNU moves each arc to the starts of its symbols, and lets counts wrap.
    pub(super) fn prepare_sum(self, sum: &mut Sum, table: &Table<'_>, tally: &Tally, count_bits: u32) {
        if self == Correct {
            return;
        }
        sum.histograms.iter_mut().flat_map(|histogram| &mut histogram.bins).for_each(|bin| *bin &= 0xffff);
        let start = |symbol: usize| table.symbols[symbol].address();
        let arcs = tally.arcs.iter().rev().map(|arc| gmon::Arc {
            from: start(arc.caller),
            to: start(arc.callee),
            count: arc.count & u64::MAX >> (64 - count_bits),
        });
        sum.arcs = arcs.collect();
        sum.arcs.sort_by_key(|arc| arc.from);
        sum.blocks = tally.blocks.values().flatten().copied().collect();
    }

    /// A sum that keeps its addresses needs no line symbols, unless it comes with a report.
    pub(super) fn needs_lines(self, options: &Options) -> bool {
        self == GnuExact || !options.sum || options.asked != Default::default() || !options.choices.is_empty()
    }
}

/// Printing.
impl Policy {
    /// GNU rounds the width of a bin down to whole halfwords.
    pub(super) fn bytes_per_bin(self, scale: f64) -> u64 {
        if self == GnuExact { 2 * (scale as u64).min(u64::MAX / 2) } else { (2.0 * scale).round() as u64 }
    }

    /// GNU's call graph says "seconds" whatever the histogram counts.
    pub(super) fn graph_unit(self, unit: &[u8]) -> &[u8] {
        if self == GnuExact { b"seconds" } else { unit }
    }

    /// GNU sends the control characters in a name or a path to the terminal.
    pub(super) fn text(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        if self == GnuExact || bytes.iter().all(|byte| matches!(byte, b' '..=b'~')) {
            return Cow::Borrowed(bytes);
        }
        Cow::Owned(names::safe(&String::from_utf8_lossy(bytes)).as_bytes().to_vec())
    }

    /// GNU shows the upper half of a 32-bit MIPS address space as 64-bit addresses.
    pub(super) fn widens_addresses(self, image: &Image) -> bool {
        self == GnuExact && matches!(image.machine(), Architecture::Mips | Architecture::Mips64_N32)
    }

    /// The lines of a source file, each with whether a line feed follows it. GNU copies carriage returns,
    /// and a byte-order mark, into the middle of its output.
    pub(super) fn source_lines(self, text: &[u8]) -> Box<dyn Iterator<Item = (&[u8], bool)> + '_> {
        if self == Correct {
            let (mut lines, is_ended) = (source::lines(text).peekable(), matches!(text, [.., b'\n' | b'\r']));
            return Box::new(std::iter::from_fn(move || {
                Some((lines.next()?, is_ended || lines.peek().is_some()))
            }));
        }
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        Box::new(lines.map(|line| line.strip_suffix(b"\n").map_or((line, false), |line| (line, true))))
    }

    /// GNU counts the lines that it marks `#####` as executed.
    pub(super) fn is_executed(self, count: u64, min_count: u64) -> bool {
        self == GnuExact || count >= min_count.max(1)
    }

    /// Under `-x`, GNU starts a line that has several symbols with the count of the line before, even
    /// if a block starts it.
    pub(super) fn repeats_count(self, symbols_on_line: usize) -> bool {
        self == GnuExact && symbols_on_line > 1
    }

    /// GNU cuts off the digits that do not fit in the margin of the source.
    pub(super) fn max_margin(self, width: usize) -> usize {
        if self == GnuExact { width } else { usize::MAX }
    }

    /// GNU leaves the last of the most-called functions out of a link order, and can list others twice.
    pub(super) fn orders_each_once(self) -> bool {
        self == Correct
    }
}
