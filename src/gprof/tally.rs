//! Samples, calls and basic blocks, moved from addresses to symbols.

use std::collections::BTreeMap;

use super::quirks::Policy;
use super::selection::Selections;
use super::table::Table;
use crate::analysis::callgraph::Arc;
use crate::format::gmon::{self, Block, Sum, Unit};
use crate::symbols::Image;

/// How samples become time.
pub struct Timing {
    /// Samples per unit.
    pub rate: f64,
    pub unit: Vec<u8>,
    pub unit_letter: u8,
    pub bytes_per_bin: u64,
}

pub struct Tally {
    /// By symbol.
    pub samples: Vec<f64>,
    /// What the flat profile's percentages are of.
    pub total: f64,
    pub timing: Timing,
    /// One for each pair of symbols, oldest first.
    pub arcs: Vec<Arc>,
    /// By symbol.
    pub blocks: BTreeMap<usize, Vec<Block>>,
}

/// Finds the symbols of an arc's two addresses.
pub struct ArcMapper<'m, 'a> {
    image: &'m Image,
    table: &'m Table<'a>,
    selections: &'m Selections,
    /// The symbol for calls from where there is none.
    unknown: Option<usize>,
    /// For each symbol, the nearest function at or before it.
    functions: Vec<Option<u32>>,
}

impl<'m, 'a> ArcMapper<'m, 'a> {
    pub fn new(
        image: &'m Image,
        table: &'m Table<'a>,
        selections: &'m Selections,
        unknown: Option<usize>,
    ) -> Self {
        let functions = table.placed().iter().zip(0..).scan(None, |last, (symbol, index)| {
            *last = symbol.is_function().then_some(index).or(*last);
            Some(*last)
        });
        Self { image, table, selections, unknown, functions: functions.collect() }
    }

    /// `None` if the arc is to be dropped.
    pub fn map(&self, arc: &gmon::Arc) -> Option<Arc> {
        let callee = self.functions[self.table.at(arc.to)?]? as usize;
        let caller = match self.unknown {
            Some(unknown) => self.caller(arc, callee).unwrap_or(unknown),
            None => self.table.at(arc.from)?,
        };
        self.selections.keeps_arc(caller, callee).then_some(Arc { caller, callee, count: arc.count })
    }

    /// The machine code is read only where the rounding of the address can have crossed into another symbol.
    fn caller(&self, arc: &gmon::Arc, callee: usize) -> Option<usize> {
        let (nearest, window) =
            (arc.caller(|address| self.table.at(address)), arc.return_addresses(self.image));
        let holds_call = |&symbol: &usize| {
            let code = &self.table.symbols[symbol].addresses;
            code.start < window.start && window.end <= code.end
        };
        nearest.filter(holds_call).or_else(|| {
            let entry = self.table.symbols[callee].address();
            arc.call_instruction(self.image, |target| target == entry)
                .and_then(|call| self.table.at(call))
                .or(nearest)
        })
    }
}

impl Tally {
    pub fn new(sum: &Sum, mapper: &ArcMapper<'_, '_>, policy: Policy) -> Self {
        let first = sum.histograms.first();
        let unit = first.map_or(Unit::SECONDS, |histogram| histogram.unit);
        let mut tally = Self {
            samples: vec![0.0; mapper.table.symbols.len()],
            total: 0.0,
            timing: Timing {
                rate: first.map_or(policy.rate_without_samples(), |histogram| histogram.rate.into()),
                unit: unit.name().to_vec(),
                unit_letter: unit.letter,
                bytes_per_bin: policy.bytes_per_bin(first.map_or(0.0, |histogram| histogram.scale())),
            },
            arcs: Vec::with_capacity(sum.arcs.len()),
            blocks: BTreeMap::new(),
        };
        tally.add_samples(sum, mapper, policy);
        tally.add_arcs(sum.arcs.iter().filter_map(|arc| mapper.map(arc)));
        tally
    }

    /// The samples of a symbol outside the flat selection reach no report.
    fn add_samples(&mut self, sum: &Sum, mapper: &ArcMapper<'_, '_>, policy: Policy) {
        for histogram in &sum.histograms {
            for bin in histogram.filled_bins() {
                self.total += bin.count as f64;
                let mut credit = |symbol: usize, samples: f64| match mapper.selections.flat.selects(symbol) {
                    true => self.samples[symbol] += samples,
                    false => self.total -= samples,
                };
                let left = policy.share_out(&bin, histogram.scale(), mapper.table.placed(), &mut credit);
                if let Some(unknown) = mapper.unknown.filter(|_| left > 0) {
                    credit(unknown, left as f64);
                }
            }
        }
        self.total = policy.flat_total(self.total, &self.samples);
    }

    /// Arcs between the same two symbols merge into the oldest.
    pub fn add_arcs(&mut self, new: impl Iterator<Item = Arc>) {
        let arcs = &mut self.arcs;
        arcs.extend(new);
        // glibc lists arcs by caller already, so this is one pass, and far kinder to the cache than hashing.
        let mut by_caller: Vec<u32> = (0..arcs.len() as u32).collect();
        by_caller.sort_by_key(|&index| arcs[index as usize].caller);
        // By callee: the last caller that was met, and the oldest arc from it.
        let mut latest = vec![(u32::MAX, 0); self.samples.len()];
        let mut is_merged = vec![false; arcs.len()];
        for index in by_caller {
            let Arc { caller, callee, count } = arcs[index as usize];
            match latest[callee] {
                (known, oldest) if known as usize == caller => {
                    arcs[oldest as usize].count = arcs[oldest as usize].count.saturating_add(count);
                    is_merged[index as usize] = true;
                }
                _ => latest[callee] = (caller as u32, index),
            }
        }
        let mut is_merged = is_merged.into_iter();
        arcs.retain(|_| is_merged.next() == Some(false));
    }

    pub fn add_blocks(&mut self, blocks: &[Block], table: &Table<'_>, policy: Policy) {
        for &block in blocks {
            let Some(symbol) = table.at(block.address) else { continue };
            let known = self.blocks.entry(symbol).or_default();
            if known.len() < policy.blocks_per_symbol() {
                known.push(block);
            }
        }
    }
}
