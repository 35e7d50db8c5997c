//! What the command line asks of the classic reports.

use std::path::PathBuf;

use super::quirks::Policy;
use crate::format::gmon::Format;

/// The reports that can be both asked for and withdrawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reports {
    pub flat: bool,
    pub graph: bool,
    pub counts: bool,
    pub source: bool,
}

/// A suggested order for the linker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ordering {
    Functions,
    /// Of the object files that this file lists.
    Objects(PathBuf),
}

/// What a symspec selects for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Flat,
    Graph,
    Time,
    Arcs,
    Counts,
    Source,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub subject: Subject,
    pub includes: bool,
    pub symspec: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Demangling {
    None,
    #[default]
    Auto,
    Cpp,
    Java,
    Ada,
    D,
    Rust,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub policy: Policy,
    pub asked: Reports,
    /// The reports that any option spoke of, which are therefore not printed by default.
    pub named: Reports,
    pub file_info: bool,
    pub sum: bool,
    pub ordering: Option<Ordering>,
    pub choices: Vec<Choice>,
    pub format: Format,

    pub external_symbols: Option<PathBuf>,
    pub no_statics: bool,
    pub only_functions: bool,
    pub by_line: bool,
    pub static_arcs: bool,

    pub brief: bool,
    pub show_unused: bool,
    pub traditional: bool,
    pub width: usize,
    pub full_paths: bool,
    pub inline_file_names: bool,
    pub demangling: Demangling,

    pub source_folders: Vec<PathBuf>,
    pub min_count: u64,
    pub top_lines: usize,
    pub all_lines: bool,
    pub separate_files: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            policy: Policy::Correct,
            asked: Reports::default(),
            named: Reports::default(),
            file_info: false,
            sum: false,
            ordering: None,
            choices: Vec::new(),
            format: Format::Auto,
            external_symbols: None,
            no_statics: false,
            only_functions: false,
            by_line: false,
            static_arcs: false,
            brief: false,
            show_unused: false,
            traditional: false,
            width: 80,
            full_paths: false,
            inline_file_names: false,
            demangling: Demangling::Auto,
            source_folders: Vec::new(),
            min_count: 1,
            top_lines: 10,
            all_lines: false,
            separate_files: false,
        }
    }
}

impl Options {
    pub fn choose(&mut self, subject: Subject, includes: bool, symspec: &[u8]) {
        self.choices.push(Choice { subject, includes, symspec: symspec.to_vec() });
    }

    /// Otherwise only the index names source files, and only those of static functions.
    pub(super) fn needs_every_source(&self) -> bool {
        let is_in_names = self.by_line || self.inline_file_names;
        is_in_names || self.asked.counts || self.asked.source || self.show_unused || !self.choices.is_empty()
    }

    /// What to print: what was asked for or, failing that, whatever the profile has data for.
    pub(super) fn reports(&self, has_histogram: bool, has_arcs: bool) -> Reports {
        if self.asked != Reports::default() || self.file_info || self.sum || self.ordering.is_some() {
            return self.asked;
        }
        Reports {
            flat: has_histogram && !self.named.flat,
            graph: has_arcs && !self.named.graph,
            counts: !has_histogram && !has_arcs && !self.named.counts,
            source: false,
        }
    }
}
