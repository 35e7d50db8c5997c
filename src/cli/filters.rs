//! The flags that narrow or reshape a profile before any report is made from it.

use clap::Args;

use crate::error::Result;
use crate::profile::Profile;
use crate::profile::filter::{self, Ranks, Selection};
use crate::report::names;

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Keep only threads with this id or name; * and ? are wildcards. Can be repeated
    #[arg(long, value_name = "THREAD")]
    thread: Vec<String>,

    /// Keep only processes with this id or name; * and ? are wildcards. Can be repeated
    #[arg(long, value_name = "PROCESS")]
    process: Vec<String>,

    /// Keep only these ranks of a parallel job, such as 0,4-7
    #[arg(long, value_name = "RANKS", value_delimiter = ',')]
    rank: Vec<Ranks>,

    /// Show inlined functions as frames of their own, not as part of their host
    #[arg(long)]
    inline: bool,
}

impl Filters {
    pub fn apply(&self, profile: Profile) -> Result<Profile> {
        let selection = Selection { threads: &self.thread, processes: &self.process, ranks: &self.rank };
        let mut profile = selection.apply(profile)?;
        if self.inline {
            profile = filter::expand_inlined(profile);
        }
        Ok(profile)
    }

    /// The filters in force, as they would be typed.
    pub fn flags(&self) -> Vec<String> {
        let typed = |flag: &str, value: &String| format!("--{flag} {}", names::quoted(value));
        let ranks = self.rank.iter().map(|ranks| format!("--rank {ranks}"));
        (ranks.chain(self.process.iter().map(|value| typed("process", value))))
            .chain(self.thread.iter().map(|value| typed("thread", value)))
            .chain(self.inline.then(|| "--inline".to_owned()))
            .collect()
    }
}
