//! The flags that narrow or reshape a profile before any report is made from it.

use clap::Args;

use super::output;
use crate::analysis::filter::{self, Ranks, Selection};
use crate::error::Result;
use crate::profile::{FunctionId, Profile};
use crate::report::names;

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Keep only the time from this second on, counted from the program's start or from attaching
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    from: Option<f64>,

    /// Keep only the time up to this second. Calls are unknown in a range of time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    to: Option<f64>,

    /// Keep only threads with this id or name; * and ? are wildcards. Can be repeated
    #[arg(long, value_name = "THREAD")]
    thread: Vec<String>,

    /// Keep only processes with this id, name or command line; * and ? are wildcards. Can be repeated
    #[arg(long, value_name = "PROCESS")]
    process: Vec<String>,

    /// Keep only these ranks of a parallel job, such as 0,4-7
    #[arg(long, value_name = "RANKS", value_delimiter = ',')]
    rank: Vec<Ranks>,

    /// Remove matching functions and charge their time to their callers. Can be repeated
    #[arg(long, value_name = "FUNCTION")]
    hide: Vec<String>,

    /// Show inlined functions as frames of their own, not as part of their host
    #[arg(long)]
    inline: bool,

    /// Show only your own code, and charge it with the time of system libraries and the standard library
    #[arg(long)]
    own: bool,

    /// Make one function of all the instances of a template or a generic function
    #[arg(long)]
    merge_instances: bool,
}

/// Also takes a time as a report prints it, such as `1.5s` or `250ms`.
fn seconds(text: &str) -> Result<f64, &'static str> {
    let text = text.trim();
    let (number, per_second) =
        text.strip_suffix("ms").map_or((text.trim_end_matches('s'), 1.0), |it| (it, 1e3));
    let number = number.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.map(|number| number / per_second).ok_or("give a number of seconds, such as 2.5 or 250ms")
}

impl Filters {
    /// Whether the user has named the threads to show.
    pub fn names_threads(&self) -> bool {
        !self.thread.is_empty()
    }

    /// The filtered profile, and the functions in it that `wanted` names, sorted. Naming a function
    /// that exists only inlined turns `--inline` on.
    pub fn apply(&mut self, profile: Profile, wanted: &[String]) -> Result<(Profile, Vec<FunctionId>)> {
        let selection = Selection { threads: &self.thread, processes: &self.process, ranks: &self.rank };
        let mut profile = filter::between(selection.apply(profile)?, self.from, self.to)?;
        let mut functions = Vec::new();
        for pattern in wanted {
            let found = filter::find_functions(&profile, pattern)?;
            self.inline |= filter::only_inlined(&profile, &found);
            functions.extend(found);
        }
        let mut hidden = Vec::new();
        for pattern in &self.hide {
            // A script may well hide a function that this run happened not to sample.
            match filter::find_functions(&profile, pattern) {
                Ok(found) => hidden.extend(found),
                Err(miss) => output::warning(&format!("--hide: {miss}")),
            }
        }
        if self.own {
            hidden.extend(filter::keep_own_scopes(&mut profile));
        }
        if self.merge_instances {
            let merged = filter::merge_instances(&mut profile);
            functions.iter_mut().chain(&mut hidden).for_each(|id| *id = merged[id.index()]);
        }
        functions.sort_unstable();
        functions.dedup();
        hidden.retain(|id| functions.binary_search(id).is_err());
        if self.inline {
            profile = filter::expand_inlined(profile);
        }
        if !hidden.is_empty() {
            profile = filter::hide(profile, &hidden);
        }
        Ok((profile, functions))
    }

    /// Turns `--inline` on now if `apply` would for this profile, so that several are filtered alike.
    pub fn foresee(&mut self, profile: &Profile, wanted: &[String]) {
        let mut found = wanted.iter().filter_map(|pattern| filter::find_functions(profile, pattern).ok());
        self.inline |= found.any(|functions| filter::only_inlined(profile, &functions));
    }

    /// Has `apply` give inlined functions frames of their own.
    pub fn expand_inlined(&mut self) {
        self.inline = true;
    }

    /// The filters in force, as they would be typed.
    pub fn flags(&self) -> Vec<String> {
        let typed = |flag: &str, value: &String| format!("--{flag} {}", names::quoted(value));
        let ranks = self.rank.iter().map(|ranks| format!("--rank {ranks}"));
        (ranks.chain(self.process.iter().map(|value| typed("process", value))))
            .chain(self.thread.iter().map(|value| typed("thread", value)))
            .chain(self.from.map(|seconds| format!("--from {seconds}")))
            .chain(self.to.map(|seconds| format!("--to {seconds}")))
            .chain(self.hide.iter().map(|value| typed("hide", value)))
            .chain(self.inline.then(|| "--inline".to_owned()))
            .chain(self.own.then(|| "--own".to_owned()))
            .chain(self.merge_instances.then(|| "--merge-instances".to_owned()))
            .collect()
    }
}
