//! From an executable and its gmon files to a profile.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::histogram::Bin;
use super::parse::{Arc, Format, GmonError};
use super::{Decoder, Histogram, Sum};
use crate::error::{Error, Result};
use crate::profile::{
    BinPart, Builder, Circumstance, Clock, Cure, Finding, LinkAddr, LocationId, Origin, Process, Profile,
    Run, Sample, State, Thread, ThreadId,
};
use crate::symbols::{self, CallSite, Callee, CountedCall, Image, Resolver};

/// What is reported in place of a unit when the rate is 0.
const RAW_UNIT: &str = "samples";
/// Samples outside all functions, as in a boot ROM, get a row for each address. Those of a damaged
/// file could be millions, so past this many the rest join the nearest row before them.
const MAX_STRAY_BINS: usize = 20_000;
/// A smaller part of a sample is dropped, so that its time stays within what a profile can hold.
const LEAST_SHARE: f64 = 1e-18;

/// Where an arc starts, if that is known, and what it enters.
type Ends = (Option<CallSite>, Callee);

/// Reads gmon files of one executable, each as one run.
pub struct Reader<'a> {
    image: &'a Image,
    decoder: Decoder<'a>,
    builder: Builder,
    resolver: Resolver<'a>,
    unit: Option<String>,
    /// By the two addresses of an arc; `None` if the callee is outside the executable.
    ends: FxHashMap<(u64, u64), Option<Ends>>,
    /// The addresses of the bins that lie outside all functions.
    strays: BTreeSet<u64>,
    /// By run.
    bin_parts: Vec<Vec<BinPart>>,
}

impl<'a> Reader<'a> {
    pub fn new(image: &'a Image) -> Self {
        let mut builder = Builder::new(Origin::Gmon, Clock::Cpu);
        Self {
            image,
            decoder: Decoder::fitting(image, Format::Auto),
            resolver: Resolver::new(image, &mut builder),
            builder,
            unit: None,
            ends: FxHashMap::default(),
            strays: BTreeSet::new(),
            bin_parts: Vec::new(),
        }
    }

    /// Adds the contents of a file, of which `path` is the name for messages. If the file is cut
    /// off, its whole records are kept and a note says what is missing.
    pub fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let (mut gmon, mut notes) = self.decoder.decode(path, bytes)?;
        if let Some(cut) = gmon.cut.take() {
            if gmon.histograms.iter().all(|histogram| histogram.bin_count == 0) && gmon.arcs.is_empty() {
                return Err(Error::in_file(path, cut));
            }
            notes.push(salvage_note(path, &cut, gmon.arcs.len()));
        }
        let mut sum = Sum::default();
        self.decoder.add_to(&mut sum, path, gmon)?;
        let first = sum.histograms.first();
        if let Some(histogram) = first {
            self.agree_on_unit(histogram).map_err(|cause| Error::in_file(path, cause))?;
        }
        notes.extend(Self::notes_on(&sum));
        let thread = self.add_run(first.map_or(0.0, |histogram| histogram.rate.into()), notes);
        let calls = self.calls(thread, &sum.arcs);
        symbols::add_calls(&mut self.builder, &calls);
        let mut parts = Vec::new();
        for histogram in &sum.histograms {
            let rate = f64::from(histogram.rate.max(1));
            let shares = self.share_out(histogram.filled_bins(), &mut parts);
            self.add_samples(thread, shares, rate, &calls);
        }
        parts.sort_by_key(|part| part.address);
        self.bin_parts.push(parts);
        Ok(())
    }

    pub fn finish(self) -> Profile {
        let mut profile = self.builder.finish();
        profile.runs.iter_mut().zip(self.bin_parts).for_each(|(run, parts)| run.bin_parts = parts);
        profile.unit = self.unit.unwrap_or(profile.unit);
        profile
    }

    fn agree_on_unit(&mut self, histogram: &Histogram<Vec<u64>>) -> Result<(), String> {
        let name = String::from_utf8_lossy(histogram.unit.name());
        let unit = if histogram.rate == 0 || name.is_empty() { RAW_UNIT } else { &name };
        match self.unit.get_or_insert_with(|| unit.to_owned()) {
            earlier if earlier == unit => Ok(()),
            earlier => Err(format!(
                "it counts {unit} but an earlier file counts {earlier}; report on them separately"
            )),
        }
    }

    fn notes_on(sum: &Sum) -> Vec<Finding> {
        let mut notes = Vec::new();
        if sum.histograms.first().is_some_and(|histogram| histogram.rate == 0) {
            let evidence =
                "the profile states a sampling rate of 0, so its figures are samples and not times;";
            let cure = "have the code that writes it store the timer's rate in the histogram's header";
            notes.push(Finding::fault("zero-rate", evidence).cure(cure));
        }
        let bins = sum.histograms.iter().flat_map(Histogram::filled_bins);
        if let Some(full) =
            bins.filter(|bin| bin.count == u64::from(u16::MAX)).map(|bin| bin.address()).next()
        {
            let evidence = format!(
                "the histogram's bin at {full:#x} holds 65535 samples, all that it can, so time there is missing;"
            );
            let cure = Cure::by_recording("sum several shorter runs, or use `arcprof record`");
            notes.push(
                Finding::fault("saturated-bins", evidence)
                    .cure(cure)
                    .cure_for(Circumstance::Unrecordable, "sum several shorter runs"),
            );
        }
        notes
    }

    fn add_run(&mut self, rate: f64, notes: Vec<Finding>) -> ThreadId {
        let module = self.resolver.module();
        let name = self.builder.profile()[module].name().to_owned();
        let command = vec![self.image.path().to_string_lossy().into_owned()];
        let run = self.builder.run(Run { command, rate, notes, ..Run::default() });
        let process = self.builder.process(Process {
            run,
            pid: 0,
            name: name.clone(),
            executable: Some(module),
            arguments: Default::default(),
        });
        self.builder.thread(Thread { process, tid: 0, name })
    }

    fn calls(&mut self, thread: ThreadId, arcs: &[Arc]) -> Vec<CountedCall> {
        let mut calls = Vec::with_capacity(arcs.len());
        for arc @ &Arc { from, to, count } in arcs {
            let ends = self.ends.get(&(from, to)).copied().unwrap_or_else(|| {
                let ends = self.resolve_arc(arc);
                self.ends.insert((from, to), ends);
                ends
            });
            calls.extend(ends.map(|(site, callee)| CountedCall {
                thread,
                site,
                callee,
                count,
                certainty: crate::profile::Certainty::Exact,
            }));
        }
        calls
    }

    fn resolve_arc(&mut self, arc: &Arc) -> Option<Ends> {
        let image = self.image;
        image.code_section_at(arc.to)?;
        let callee = self.resolver.callee(&mut self.builder, LinkAddr(arc.to));
        let is_callee = |target| {
            let target = LinkAddr(target);
            image.function_range(target).is_some_and(|code| code.start == target)
                && self.resolver.function(&mut self.builder, target) == callee.function
        };
        let address = arc
            .call_instruction(image, is_callee)
            .or_else(|| arc.caller(|at| image.function_range(LinkAddr(at)).map(|_| at)))
            .or_else(|| image.code_section_at(arc.from).map(|_| arc.from));
        Some((address.map(|at| self.resolver.call_site(&mut self.builder, LinkAddr(at))), callee))
    }

    /// The samples by address. What a function gets of a bin that it shares is also noted in `parts`.
    fn share_out(&mut self, bins: impl Iterator<Item = Bin>, parts: &mut Vec<BinPart>) -> Vec<(u64, f64)> {
        let functions = self.image.functions();
        let mut shares = Vec::new();
        for bin in bins {
            let first = shares.len();
            let credit = |index: usize, samples| {
                shares.push((bin.address().max(functions[index].addresses.start), samples))
            };
            if !bin.share_out(functions, |code| code.addresses.clone(), credit) {
                shares.push((self.stray_address(bin.address()), bin.count as f64));
            }
            if shares.len() > first + 1 {
                let bytes = (bin.halfwords.end - bin.halfwords.start).saturating_mul(2);
                parts.extend(shares[first..].iter().map(|&(address, samples)| BinPart {
                    address: LinkAddr(address),
                    bin: LinkAddr(bin.address()),
                    bin_bytes: bytes.try_into().unwrap_or(u32::MAX),
                    fraction: (samples / bin.count as f64).min(1.0),
                }));
            }
        }
        shares
    }

    fn add_samples(&mut self, thread: ThreadId, shares: Vec<(u64, f64)>, rate: f64, calls: &[CountedCall]) {
        let mut in_hooks = None;
        for (address, count) in shares {
            let location = self.resolver.location(&mut self.builder, LinkAddr(address));
            let profile = self.builder.profile();
            let symbol = &profile[profile[location].function].symbol;
            if symbols::hooks::IN_C_LIBRARY.contains(&symbol.strip_suffix("@plt").unwrap_or(symbol)) {
                in_hooks.get_or_insert((location, 0.0)).1 += count;
            } else {
                self.add_sample(thread, location, State::Running, count, rate);
            }
        }
        if let Some((hook, samples)) = in_hooks {
            for (location, count) in self.share_by_calls(samples, calls).unwrap_or(vec![(hook, samples)]) {
                self.add_sample(thread, location, State::Overhead, count, rate);
            }
        }
    }

    fn stray_address(&mut self, address: u64) -> u64 {
        if self.image.function_range(LinkAddr(address)).is_some() {
            return address;
        }
        if self.strays.len() < MAX_STRAY_BINS {
            self.strays.insert(address);
        }
        self.strays.range(..=address).next_back().or(self.strays.first()).copied().unwrap_or(address)
    }

    /// The file does not say who called the hook, but each call costs it about the same.
    fn share_by_calls(&mut self, samples: f64, calls: &[CountedCall]) -> Option<Vec<(LocationId, f64)>> {
        let total: f64 = calls.iter().map(|call| call.count as f64).sum();
        let shares = calls.iter().filter(|call| call.count > 0).filter_map(|call| {
            let entry = self.builder.profile()[call.callee.function].address?;
            Some((self.resolver.location(&mut self.builder, entry), samples * call.count as f64 / total))
        });
        (total > 0.0).then(|| shares.filter(|&(_, share)| share >= LEAST_SHARE).collect())
    }

    fn add_sample(&mut self, thread: ThreadId, location: LocationId, state: State, count: f64, rate: f64) {
        let stack = self.builder.stack(None, location);
        self.builder.sample(Sample { thread, stack, state, cut: false, count, seconds: count / rate });
    }
}

fn salvage_note(path: &Path, cut: &GmonError, whole_arcs: usize) -> Finding {
    let evidence = format!(
        "{}: {cut}. Only the whole records before it were read ({whole_arcs} of calls), so calls and \
         the totals that rest on them are missing",
        path.display()
    );
    Finding::fault("cut-off-file", evidence)
}
