//! From the inputs to everything that the reports print.

use std::path::{Path, PathBuf};

use super::figures::{self, Figures};
use super::measured;
use super::options::{Options, Reports};
use super::print::{self, Page};
use super::quirks::static_arcs;
use super::selection::Selections;
use super::table::{Role, Table};
use super::tally::{ArcMapper, Tally};

use crate::analysis::callgraph::CallGraph;
use crate::analysis::summary::Summary;
use crate::error::{Error, Result};
use crate::format::gmon::{self, Decoder, Format, Sum};
use crate::profile::Profile;
use crate::symbols::Image;

/// The name for code outside every symbol.
pub(super) const UNKNOWN: &str = "<unknown>";

/// The gmon files of one executable, summed as they are read.
pub struct Inputs<'a> {
    image: &'a Image,
    options: &'a Options,
    decoder: Decoder<'a>,
    sum: Sum,
    /// For messages about all of them.
    first_path: PathBuf,
}

impl<'a> Inputs<'a> {
    pub fn new(image: &'a Image, options: &'a Options) -> Self {
        let decoder = options.policy.decoder(image, options.format);
        Self { image, options, decoder, sum: Sum::default(), first_path: PathBuf::new() }
    }

    /// Adds one file, and describes it on `page` if `-i` asks for that.
    pub fn add(
        &mut self,
        path: &Path,
        bytes: &[u8],
        page: &mut Page<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let (mut gmon, notes) = self.decoder.decode(path, bytes)?;
        let mut warn =
            |message: &dyn std::fmt::Display| warnings.push(Error::in_file(path, message).to_string());
        match &gmon.cut {
            Some(cut) if gmon.version.is_some() => {
                return Err(Error::in_file(
                    path,
                    format_args!("{cut}, or let `arcprof report` read the whole records"),
                ));
            }
            Some(cut) => warn(cut),
            None => {}
        }
        for note in notes {
            warn(&note.message());
        }
        let description = self.options.file_info.then(|| print::file_info(path, &gmon, self.options.policy));
        self.options.policy.adjust_rates(&mut gmon, &self.sum);
        self.decoder.add_to(&mut self.sum, path, gmon)?;
        if let Some(description) = description {
            page.describe_file(&description);
        }
        if self.first_path.as_os_str().is_empty() {
            path.clone_into(&mut self.first_path);
        }
        Ok(())
    }

    /// Charges what was read to the symbols.
    pub fn attribute(self, mut table: Table<'a>, warnings: &mut Vec<String>) -> Attributed<'a> {
        let (options, policy) = (self.options, self.options.policy);
        let unknown = policy.counts_unknown_callers().then(|| table.add_special(UNKNOWN, Role::Incidental));
        let indirect = table.add_special("<indirect child>", Role::Placeholder);
        let selections = Selections::new(&table, options, warnings);
        let mut tally =
            Tally::new(&self.sum, &ArcMapper::new(self.image, &table, &selections, unknown), policy);
        if options.by_line {
            tally.add_blocks(&self.sum.blocks, &table, policy);
        } else if self.sum.has_blocks {
            warnings.push("the profile holds basic-block counts, which are read only with -l".to_owned());
        }
        Attributed { inputs: self, table, selections, tally, unknown, indirect }
    }

    /// Fails if the profile lacks what a report needs.
    fn check(&self, reports: Reports) -> Result<()> {
        let has_zero_rate = self.sum.histograms.first().is_some_and(|histogram| histogram.rate == 0);
        let problem = if reports.flat && self.sum.histograms.is_empty() {
            "it has no histogram, so there is no flat profile; ask for the call graph with -q, or for counts with -C"
        } else if reports.graph && !self.sum.has_arcs {
            "it has no calls, so there is no call graph; compile with -pg as well as linking with it, or ask for -p alone"
        } else if (reports.flat || reports.graph) && has_zero_rate && !self.options.policy.accepts_zero_rate()
        {
            "it states a sampling rate of 0, so its times cannot be known; correct the code that wrote it, \
             or see its samples with `arcprof report`"
        } else {
            return Ok(());
        };
        Err(Error::in_file(&self.first_path, problem))
    }
}

/// Profiles whose addresses have been turned into symbols.
pub struct Attributed<'a> {
    inputs: Inputs<'a>,
    table: Table<'a>,
    selections: Selections,
    tally: Tally,
    unknown: Option<usize>,
    indirect: usize,
}

impl<'a> Attributed<'a> {
    /// The contents of `gmon.sum`.
    pub fn summed_file(&mut self, path: &Path) -> Result<Vec<u8>> {
        let dialect = self.inputs.decoder.dialect();
        let Inputs { image, options, ref mut sum, .. } = self.inputs;
        if self.selections.restricts_arcs() {
            let mapper = ArcMapper::new(image, &self.table, &self.selections, self.unknown);
            sum.arcs.retain(|arc| mapper.map(arc).is_some());
        }
        let is_tagged = matches!(options.format, Format::Auto | Format::Tagged);
        let count_bits = if is_tagged { 32 } else { 8 * dialect.layout.word_size as u32 };
        options.policy.prepare_sum(sum, &self.table, &self.tally, count_bits);
        gmon::write(sum, dialect, options.format).map_err(|cause| Error::in_file(path, cause))
    }

    pub fn into_report(self, warnings: &mut Vec<String>) -> Result<Report<'a>> {
        let Self { inputs, table, selections, mut tally, indirect, .. } = self;
        let Inputs { image, options, ref sum, .. } = inputs;
        let (policy, has_arcs) = (options.policy, sum.has_arcs);
        let reports = options.reports(!sum.histograms.is_empty(), has_arcs);
        inputs.check(reports)?;
        if options.static_arcs && has_arcs {
            match static_arcs::find(image, &table, sum, indirect, policy) {
                Some(arcs) => tally.add_arcs(arcs.into_iter()),
                None => {
                    warnings.push(format!("-c cannot read {:?} code, so it adds no arcs", image.machine()))
                }
            }
        }
        drop(inputs);
        let graph = CallGraph::new(table.symbols.len(), std::mem::take(&mut tally.arcs));
        let times = figures::estimate(&graph, &tally.samples, &selections.time, policy);
        let figures = Figures::new(graph, times, &table, &selections.graph, policy);
        Ok(Report { options, reports, table, selections, tally, figures, has_arcs, is_measured: false })
    }
}

/// Everything that the reports print.
pub struct Report<'a> {
    pub(super) options: &'a Options,
    pub(super) reports: Reports,
    pub(super) table: Table<'a>,
    pub(super) selections: Selections,
    pub(super) tally: Tally,
    pub(super) figures: Figures,
    pub(super) has_arcs: bool,
    /// Whether inclusive times come from stacks.
    pub(super) is_measured: bool,
}

impl<'a> Report<'a> {
    /// The reports on a profile in arcprof's own format.
    pub fn of_profile(
        profile: &'a Profile,
        options: &'a Options,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        if let Some(option) = measured::unsupported_option(options) {
            return Err(Error::new(format_args!(
                "{option} needs an executable and gmon files; for a recording, use `arcprof report` or `arcprof merge`"
            )));
        }
        let summary = Summary::of(profile);
        let table = measured::table(profile);
        let selections = Selections::new(&table, options, warnings);
        let mut tally = measured::tally(profile, &summary, &selections.flat);
        let graph = CallGraph::new(table.symbols.len(), std::mem::take(&mut tally.arcs));
        let times = match summary.estimated {
            true => figures::estimate(&graph, &tally.samples, &selections.time, options.policy),
            false => measured::times(profile, &summary, &graph, tally.timing.rate),
        };
        let figures = Figures::new(graph, times, &table, &selections.graph, options.policy);
        let reports = options.reports(true, true);
        Ok(Self {
            options,
            reports,
            table,
            selections,
            tally,
            figures,
            has_arcs: true,
            is_measured: !summary.estimated,
        })
    }
}
