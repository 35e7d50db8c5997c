//! Whether a gmon file belongs to an executable. The file names no program, so its addresses must tell.

use std::ops::Range;

use super::parse::{Arc, Gmon};
use super::sum::Sum;
use crate::profile::{Finding, LinkAddr};
use crate::symbols::Image;

/// Loaders move a program by whole pages.
const PAGE: u64 = 4096;
/// Another build shows in far fewer arcs than this, and thousands of files may have to be checked.
const MAX_ARCS_TO_CHECK: usize = 256;

pub struct Fitter<'a> {
    image: &'a Image,
    /// The bounds that start-up code gives to the C library's profiler, rounded as that rounds them.
    starts: Vec<u64>,
    end: Option<u64>,
    /// A program under a C library whose profiler it does not start.
    lacks_profiler: bool,
}

impl<'a> Fitter<'a> {
    pub fn new(image: &'a Image) -> Self {
        let (mut starts, mut end) = (Vec::new(), None);
        for symbol in image.symbols() {
            match symbol.name {
                b"__executable_start" | b"_start" | b"eprol" | b"__eprol" => starts.push(symbol.address & !3),
                b"etext" | b"_etext" | b"__etext" => end = symbol.address.checked_next_multiple_of(4),
                _ => {}
            }
        }
        let lacks_profiler = !image.facts().linked_with_pg && image.is_hosted();
        Self { image, starts, end, lacks_profiler }
    }

    /// Moves a file's addresses from where the program ran to where it was linked, if that is needed
    /// and the distance is certain. Returns what the user should know about the file.
    pub fn fit(&self, gmon: &mut Gmon<'_>) -> Vec<Finding> {
        let mut notes = Vec::new();
        if !self.touches_code(gmon)
            && let Some(bias) = self.bias_by_histogram(gmon).or_else(|| self.bias_by_arcs(gmon))
        {
            relocate(gmon, bias);
            let evidence = format!(
                "the profile holds the addresses at which the program was loaded, so they were moved by {bias:#x};"
            );
            let cure =
                "link with -no-pie (on Windows, -Wl,--disable-dynamicbase) if other tools must read it";
            notes.push(Finding::advice("relocated", evidence).cure(cure));
        }
        if let Some(misfit) = self.misfit(gmon) {
            let evidence = format!(
                "the profile does not belong to this build of {}: {misfit}, so names and figures may be wrong;",
                self.image.path().display()
            );
            let cure = "run the program again, or name the executable that wrote the profile";
            notes.push(Finding::fault("other-build", evidence).cure(cure));
        }
        notes
    }

    fn is_code(&self, address: u64) -> bool {
        self.image.code_section_at(address).is_some()
    }

    fn overlaps_code(&self, range: &Range<u64>) -> bool {
        let sections = self.image.code_sections();
        let first = sections.partition_point(|section| section.addresses.end <= range.start);
        sections.get(first).is_some_and(|section| section.addresses.start < range.end)
    }

    fn touches_code(&self, gmon: &Gmon<'_>) -> bool {
        gmon.histograms.iter().any(|histogram| self.overlaps_code(&histogram.addresses))
            || some_arcs(gmon).any(|arc| self.is_code(arc.to))
    }

    /// Certain if it takes both ends of the histogram to the bounds of the program's code.
    fn bias_by_histogram(&self, gmon: &Gmon<'_>) -> Option<u64> {
        let start = gmon.histograms.iter().map(|histogram| histogram.addresses.start).min()?;
        let end = gmon.histograms.iter().map(|histogram| histogram.addresses.end).max()?;
        let bias = end.wrapping_sub(self.end?);
        let start = start.wrapping_sub(bias);
        // The start-up code for Windows marks the start with a label that is not kept.
        let start_fits = self.starts.contains(&start) || self.image.is_pe() && self.is_code(start);
        (bias.is_multiple_of(PAGE) && start_fits).then_some(bias)
    }

    /// Certain if it alone takes every callee's address to the return from a hook.
    fn bias_by_arcs(&self, gmon: &Gmon<'_>) -> Option<u64> {
        let first =
            gmon.arcs.first().filter(|_| self.image.facts().is_position_independent || self.image.is_pe())?;
        let last_page = self.image.code_sections().last()?.addresses.end / PAGE;
        let first_page = self.image.code_sections().first()?.addresses.start / PAGE;
        let pages = (first_page..=last_page).take(self.image.bytes().len() / PAGE as usize + 2);
        let mut biases =
            pages.map(|page| (first.to & !(PAGE - 1)).wrapping_sub(page * PAGE)).filter(|&bias| {
                some_arcs(gmon).all(|arc| {
                    self.is_code(arc.from.wrapping_sub(bias))
                        && self.image.follows_call(arc.to.wrapping_sub(bias)) == Some(true)
                })
            });
        let (bias, rival) = (biases.next()?, biases.next());
        (rival.is_none() && gmon.arcs.iter().any(|arc| arc.to != first.to)).then_some(bias)
    }

    /// The evidence that the file is of another program or build.
    fn misfit(&self, gmon: &Gmon<'_>) -> Option<String> {
        if !self.touches_code(gmon) && (!gmon.histograms.is_empty() || !gmon.arcs.is_empty()) {
            return Some("none of its addresses is in the program's code".to_owned());
        }
        if let Some(evidence) = self.needs_profiler(gmon) {
            return Some(evidence);
        }
        let written_end = self.end_stated_by_c_library(gmon);
        if let Some((written, own)) = written_end.zip(self.end).filter(|(written, own)| written != own) {
            return Some(format!(
                "its program's code ended at {written:#x}, but this one's ends at {own:#x}"
            ));
        }
        let is_by_hook = written_end.is_some() || gmon.histograms.is_empty();
        let (checked, wrong) = some_arcs(gmon).fold((0, 0), |(checked, wrong), arc| {
            (checked + 1, wrong + usize::from(self.is_stray(arc, is_by_hook)))
        });
        // A stray arc or two can come from a boot loader or from code copied to RAM.
        if wrong > if is_by_hook { 0 } else { checked / 2 } {
            return Some(format!("{wrong} of {checked} calls that were checked do not match its code"));
        }
        if written_end.is_some() { None } else { self.stray_samples(gmon) }
    }

    /// Whether glibc wrote the file, as far as its shape tells.
    pub fn is_by_glibc(&self, gmon: &Gmon<'_>) -> bool {
        !self.image.is_pe() && self.end_stated_by_c_library(gmon).is_some()
    }

    /// The evidence that a profiler which the program lacks wrote the file. One that a simulator or a
    /// script made for a plain program has other bounds, and arcs that end where functions start.
    fn needs_profiler(&self, gmon: &Gmon<'_>) -> Option<String> {
        if !self.lacks_profiler {
            return None;
        }
        let calls_hook = self.image.facts().calls_hook;
        let is_stray = |arc: &&Arc| {
            self.is_code(arc.to) && !self.is_start(arc.to) && self.image.follows_call(arc.to) == Some(false)
        };
        let (checked, wrong) = (some_arcs(gmon).count(), some_arcs(gmon).filter(is_stray).count());
        if self.has_glibcs_shape(gmon) && (!calls_hook || wrong > 0) {
            return Some("a program linked with -pg wrote it, and this one was not".to_owned());
        }
        (!calls_hook && wrong > checked / 2).then(|| {
            format!("it was built without -pg, and {wrong} of {checked} calls that were checked do not match its code")
        })
    }

    /// glibc's histogram starts at the file's header, before any code.
    fn has_glibcs_shape(&self, gmon: &Gmon<'_>) -> bool {
        let ([histogram], [first, ..]) = (&gmon.histograms[..], self.image.code_sections()) else {
            return false;
        };
        let Range { start, end } = histogram.addresses;
        start.is_multiple_of(PAGE)
            && start < first.addresses.start
            && self.has_glibcs_bins(end - start, histogram.bin_count as u64)
    }

    fn has_glibcs_bins(&self, bytes: u64, bins: u64) -> bool {
        2 * bins == (bytes / 2).next_multiple_of(self.image.layout().word_size as u64)
    }

    fn is_start(&self, address: u64) -> bool {
        self.image.function_range(LinkAddr(address)).is_some_and(|code| code.start.0 == address)
    }

    /// The end of the histogram, if that has the start and the size that a C library would give it.
    fn end_stated_by_c_library(&self, gmon: &Gmon<'_>) -> Option<u64> {
        let [histogram] = &gmon.histograms[..] else { return None };
        let Range { start, end } = histogram.addresses;
        let (bytes, bins) = (end - start, histogram.bin_count as u64);
        let is_usual = if self.image.is_pe() {
            // There the start is a nameless label, some way into the code.
            bins == bytes / 4
                && self.image.code_section_at(start).is_some_and(|code| code.addresses.start < start)
        } else {
            self.has_glibcs_bins(bytes, bins) && self.starts.contains(&start)
        };
        (is_usual && self.image.facts().linked_with_pg).then_some(end)
    }

    /// The callee may be in a shared library, and the caller's address is rounded, but one of them
    /// must be in the program. A hook notes its own return address; a sum notes the function's start.
    fn is_stray(&self, arc: &Arc, is_by_hook: bool) -> bool {
        if !self.is_code(arc.to) {
            return !self.is_code(arc.from) || self.end.is_some_and(|end| arc.to < end);
        }
        is_by_hook
            && self.image.facts().calls_hook
            && self.image.follows_call(arc.to) == Some(false)
            && !self.is_start(arc.to)
    }

    fn stray_samples(&self, gmon: &Gmon<'_>) -> Option<String> {
        let mut sum = Sum::default();
        let histograms =
            Gmon { version: gmon.version, histograms: gmon.histograms.clone(), ..Gmon::default() };
        sum.add(histograms, self.image.layout()).ok()?;
        let (mut all, mut outside) = (0, 0);
        for bin in sum.histograms.iter().flat_map(|histogram| histogram.filled_bins()) {
            let addresses = bin.address()..bin.halfwords.end.saturating_add(1).saturating_mul(2);
            all += bin.count;
            outside += if self.overlaps_code(&addresses) { 0 } else { bin.count };
        }
        (outside > all / 2).then(|| format!("{outside} of its {all} samples are outside the program's code"))
    }
}

/// Arcs from all over the file.
fn some_arcs<'a>(gmon: &'a Gmon<'_>) -> impl Iterator<Item = &'a Arc> {
    gmon.arcs.iter().step_by(gmon.arcs.len().div_ceil(MAX_ARCS_TO_CHECK).max(1))
}

fn relocate(gmon: &mut Gmon<'_>, bias: u64) {
    for histogram in &mut gmon.histograms {
        let Range { start, end } = histogram.addresses;
        let moved = start.wrapping_sub(bias);
        histogram.addresses = moved..moved.saturating_add(end - start);
    }
    for arc in &mut gmon.arcs {
        (arc.from, arc.to) = (arc.from.wrapping_sub(bias), arc.to.wrapping_sub(bias));
    }
    for block in &mut gmon.blocks {
        block.address = block.address.wrapping_sub(bias);
    }
}
