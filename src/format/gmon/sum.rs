//! Adding up gmon files one at a time, in memory that does not grow with their number.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::histogram::Histogram;
use super::parse::{Arc, Block, Gmon};
use crate::symbols::Layout;

/// Writers round the same scale differently by less than this.
const SCALE_TOLERANCE: f64 = 1e-6;

/// Why a histogram cannot be added to those before it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Conflict {
    #[error("its histogram counts {new} but an earlier one counts {old}; report on the two separately")]
    Unit { old: String, new: String },
    #[error(
        "its histogram was sampled at {new} Hz but an earlier one at {old} Hz; \
         `arcprof report` sums files of different rates"
    )]
    Rate { old: u32, new: u32 },
    #[error("its histogram has bins of another size than an earlier one; sum only profiles of one build")]
    Scale,
    #[error("its histogram covers other addresses than an earlier one; sum only profiles of one build")]
    Range,
}

/// Records with equal addresses, summed. Each list is in order of first appearance.
#[derive(Default)]
pub struct Sum {
    pub histograms: Vec<Histogram<Vec<u64>>>,
    /// A pair of addresses that the first file repeats stays repeated.
    pub arcs: Vec<Arc>,
    pub blocks: Vec<Block>,
    /// Whether there was a record of the kind, even an empty one.
    pub has_arcs: bool,
    pub has_blocks: bool,
    by_start: BTreeMap<u64, usize>,
    /// Covers the first `indexed_arcs`.
    arc_index: FxHashMap<(u64, u64), usize>,
    indexed_arcs: usize,
    block_index: FxHashMap<u64, usize>,
}

impl Sum {
    pub fn add(&mut self, gmon: Gmon<'_>, layout: Layout) -> Result<(), Conflict> {
        for histogram in &gmon.histograms {
            let index = self.place_for(histogram, gmon.version.is_some())?;
            add_bins(&mut self.histograms[index].bins, histogram.bins, layout);
        }
        self.has_arcs |= !gmon.arcs.is_empty() || gmon.version.is_none();
        self.has_blocks |= gmon.block_records > 0;
        self.add_arcs(gmon.arcs);
        for block in gmon.blocks {
            let index = *self.block_index.entry(block.address).or_insert_with(|| {
                self.blocks.push(Block { count: 0, ..block });
                self.blocks.len() - 1
            });
            self.blocks[index].count = self.blocks[index].count.saturating_add(block.count);
        }
        Ok(())
    }

    /// Only tagged files can bring further ranges.
    fn place_for(&mut self, new: &Histogram<&[u8]>, is_tagged: bool) -> Result<usize, Conflict> {
        if let Some(first) = self.histograms.first() {
            check_alike(first, new)?;
        }
        let Histogram { addresses, bin_count, rate, unit, geometry, .. } = new.clone();
        let last_address = addresses.end.saturating_sub(1).max(addresses.start);
        if let Some((_, &index)) = self.by_start.range(..=last_address).next_back() {
            let old = &self.histograms[index];
            if old.addresses == addresses && old.bin_count == bin_count {
                return Ok(index);
            } else if old.addresses.end > addresses.start {
                return Err(Conflict::Range);
            }
        }
        if !is_tagged && !self.histograms.is_empty() {
            return Err(Conflict::Range);
        }
        self.by_start.insert(addresses.start, self.histograms.len());
        self.histograms.push(Histogram {
            addresses,
            bin_count,
            rate,
            unit,
            geometry,
            bins: vec![0; bin_count],
        });
        Ok(self.histograms.len() - 1)
    }

    fn add_arcs(&mut self, arcs: Vec<Arc>) {
        if self.arcs.is_empty() {
            self.arcs = arcs;
            return;
        }
        // Runs of one program list much the same arcs in the same order, which spares most look-ups.
        let mut expected = 0;
        for arc in arcs {
            let is_expected =
                self.arcs.get(expected).is_some_and(|old| (old.from, old.to) == (arc.from, arc.to));
            let index = if is_expected { expected } else { self.find_or_add(arc) };
            self.arcs[index].count = self.arcs[index].count.saturating_add(arc.count);
            expected = index + 1;
        }
    }

    fn find_or_add(&mut self, arc: Arc) -> usize {
        for (index, old) in self.arcs.iter().enumerate().skip(self.indexed_arcs) {
            self.arc_index.entry((old.from, old.to)).or_insert(index);
        }
        self.indexed_arcs = self.arcs.len();
        self.arc_index.get(&(arc.from, arc.to)).copied().unwrap_or_else(|| {
            self.arcs.push(Arc { count: 0, ..arc });
            self.arcs.len() - 1
        })
    }
}

fn check_alike(old: &Histogram<Vec<u64>>, new: &Histogram<&[u8]>) -> Result<(), Conflict> {
    if (old.unit.name(), old.unit.letter) != (new.unit.name(), new.unit.letter) {
        let [old, new] = [old.unit, new.unit]
            .map(|unit| format!("{} ({})", unit.name().escape_ascii(), unit.letter.escape_ascii()));
        Err(Conflict::Unit { old, new })
    } else if old.rate != new.rate {
        Err(Conflict::Rate { old: old.rate, new: new.rate })
    } else if (old.scale() - new.scale()).abs() > SCALE_TOLERANCE {
        Err(Conflict::Scale)
    } else {
        Ok(())
    }
}

/// Most bins are empty. Skipping them in blocks is fast, and leaves their pages of `sums` untouched.
fn add_bins(sums: &mut [u64], bytes: &[u8], layout: Layout) {
    const BLOCK: usize = 64;
    for (sums, bytes) in std::iter::zip(sums.chunks_mut(BLOCK), bytes.chunks(2 * BLOCK)) {
        if bytes.iter().fold(0, |any, byte| any | byte) == 0 {
            continue;
        }
        for (sum, &bin) in std::iter::zip(sums, bytes.as_chunks().0) {
            *sum +=
                u64::from(if layout.big_endian { u16::from_be_bytes(bin) } else { u16::from_le_bytes(bin) });
        }
    }
}
