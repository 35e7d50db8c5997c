//! The reports that people read in a terminal. They carry ANSI styles, which the caller may strip.

mod annotate;
mod assembly;
mod cells;
mod flat;
mod graph;
mod header;
mod labels;
mod margin;
mod page;
mod parts;
mod startup;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod whole_file;

use std::path::Path;

pub use annotate::annotate;
pub use assembly::annotate_instructions;
pub use whole_file::annotate_file;

use super::names;
use super::portions;
use super::view::{Subject, Views};
use crate::analysis::diagnose;
use crate::analysis::filter::Idle;
use crate::analysis::ranks::Balance;
use crate::analysis::summary::Summary;
use crate::format::native::DEFAULT_PROFILE;
use crate::profile::{Clock, Profile};
use page::Page;

pub const DEFAULT_ROWS: usize = 20;
/// The rows that `record` shows.
const BRIEF_ROWS: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub width: usize,
    /// The most rows in a table; `None` shows everything, start-up frames too.
    pub rows: Option<usize>,
    pub order: Order,
    /// The share of the total below which trees stop.
    pub min_percent: f64,
    /// Whether names may run past the width, so that none is shortened.
    pub full_names: bool,
}

/// What the flat profile and the lines are sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Own,
    Total,
    Calls,
}

impl Options {
    pub fn new(width: usize) -> Self {
        Self { width, rows: Some(DEFAULT_ROWS), order: Order::Own, min_percent: 0.0, full_names: false }
    }
}

/// The views that were asked for or, if none was, the flat profile and the call graph.
pub fn render(subject: &Subject, views: &Views, options: Options) -> String {
    let mut page = Page::new(subject, options);
    header::write(&mut page);
    if let Some(grouping) = views.grouping {
        parts::groups(&mut page, grouping);
    }
    for &direction in &views.trees {
        tree::write(&mut page, direction);
    }
    if views.lines {
        parts::lines(&mut page);
    }
    if !views.replace_tables() {
        let balance = Balance::of(subject.profile);
        if views.focus.is_empty() {
            overview(&mut page, balance.as_ref());
        } else {
            graph::focus(&mut page, &views.focus, balance.as_ref());
        }
    }
    page.legend();
    page.findings();
    page.finish()
}

fn overview(page: &mut Page, balance: Option<&Balance>) {
    if flat::profile(page) {
        if page.profile.clock == Clock::Wall {
            flat::waiting(page);
        }
        if let Some(balance) = balance {
            flat::ranks(page, balance);
        }
        graph::write(page);
    }
}

/// What `record` says when it has written `profile` to `path`: the top functions, and what to try next.
pub fn brief(profile: &Profile, path: &Path, width: usize) -> String {
    let (findings, idle) = (diagnose::findings(profile), Idle::of(profile, &[]));
    let busy = idle.as_ref().map(|idle| idle.leave_out(profile.clone()));
    let profile = busy.as_ref().unwrap_or(profile);
    let summary = Summary::of(profile);
    let subject = Subject { idle: idle.as_ref(), ..Subject::unfiltered(profile, &summary, &findings) };
    let mut page = Page::new(&subject, Options { rows: Some(BRIEF_ROWS), ..Options::new(width) });
    let mut file = path.to_string_lossy().into_owned();
    if file.starts_with('-') {
        file.insert_str(0, "./");
    }
    let file = names::quoted(&file);
    let idle = portions::idle(&subject).map(|said| format!("; {said}")).unwrap_or_default();
    page.paragraph(&format!("arcprof: wrote {file}: {}{idle}", header::in_brief(&page)));
    flat::top(&mut page);
    page.findings();
    let operand = if path == DEFAULT_PROFILE { String::new() } else { format!(" {file}") };
    page.blank();
    page.line(format!("Next: arcprof report{operand}"));
    page.finish()
}
